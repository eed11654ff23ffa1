//! Asking for memory before it is read.

/// Asks for the cache lines of `count` values from `first` on. They need not exist.
#[inline(always)]
pub fn prefetch<T>(_first: *const T, _count: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0.._count * size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a hint never faults, and every x86-64 has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(_first.cast::<i8>().wrapping_add(offset)) };
    }
}
