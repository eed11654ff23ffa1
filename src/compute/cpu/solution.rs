//! The closed form of `kinetics` and its gradients for one gene, with no branch, so that a loop
//! over genes vectorises.

use crate::compute::math::{exp_within, mul_add};

/// Rates that differ by less than this, times the duration, use the series.
const NEAR: f32 = 0.5;
/// 1/2!, 1/3! and so on.
const INVERSE_FACTORIALS: [f32; 8] = [
    1.0 / 2.0,
    1.0 / 6.0,
    1.0 / 24.0,
    1.0 / 120.0,
    1.0 / 720.0,
    1.0 / 5040.0,
    1.0 / 40320.0,
    1.0 / 362_880.0,
];

/// e⁻ˣ for x ≥ 0, kept far from the denormal numbers, which are slow.
#[inline(always)]
pub fn decay<const FUSED: bool>(x: f32) -> f32 {
    exp_within::<FUSED>(if x < 40.0 { -x } else { -40.0 })
}

/// E(x, y), and minus its derivatives: F(x, x, y) and F(x, y, y).
#[derive(Clone, Copy, Default)]
struct Pair {
    value: f32,
    first: f32,
    second: f32,
}

#[inline(always)]
fn pair<const FUSED: bool>(gap: f32, ex: f32, ey: f32) -> Pair {
    let [k2, k3, k4, k5, k6, k7, k8, _] = INVERSE_FACTORIALS;
    // Estrin's form, whose chain of dependent steps is half as long as Horner's.
    let (square, fused) = (gap * gap, mul_add::<FUSED>);
    let tail = fused(square, k8, fused(gap, -k7, k6));
    let series = fused(square, fused(square, tail, fused(gap, -k5, k4)), fused(gap, -k3, k2));
    let near = gap.abs() < NEAR;
    let inverse = 1.0 / if near { 1.0 } else { gap };
    let value = if near { ex - gap * ex * series } else { (ex - ey) * inverse };
    let first = if near { ex * series } else { (ex - value) * inverse };
    Pair { value, first, second: value - first }
}

/// F(x, y, z), and minus its derivatives by x and by z. The three derivatives sum to −F.
#[derive(Clone, Copy, Default)]
struct Triple {
    value: f32,
    first: f32,
    third: f32,
}

/// `a` = y − x and `b` = z − x. Each gap gives a quotient for the same value; weighting them by
/// the squared gaps lets the widest decide, without sorting.
#[inline(always)]
fn triple<const FUSED: bool>(a: f32, b: f32, ex: f32, xy: Pair, xz: Pair, yz: Pair) -> Triple {
    let d = b - a;
    let near = a * a + b * b + d * d < NEAR;
    let guard = if near { 1.0 } else { 0.0 };
    let value = (b * (xy.value - yz.value) + d * (xy.value - xz.value) + a * (xz.value - yz.value))
        / (a * a + b * b + d * d + guard);
    let first = (b * (xy.first - value) + a * (xz.first - value)) / (a * a + b * b + guard);
    let third = (d * (value - xz.second) + b * (value - yz.second)) / (d * d + b * b + guard);

    // The complete symmetric polynomials of (−a), (−a, −b) and (−a, −b, −b), degree by degree.
    let (a, b) = (a * guard, b * guard);
    let (mut single, mut double, mut treble) = (ex, ex, ex);
    let mut series = Triple::default();
    for degree in 0..7 {
        let fused = mul_add::<FUSED>;
        series.value = fused(double, INVERSE_FACTORIALS[degree], series.value);
        series.first = fused(double, INVERSE_FACTORIALS[degree + 1], series.first);
        series.third = fused(treble, INVERSE_FACTORIALS[degree + 1], series.third);
        single *= -a;
        double = fused(-b, double, single);
        treble = fused(-b, treble, double);
    }
    Triple {
        value: if near { series.value } else { value },
        first: if near { series.first } else { first },
        third: if near { series.third } else { third },
    }
}

/// Arrays are in the order u, s, c.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub start: [f32; 3],
    /// Rates times the duration: q, r, p.
    pub exponents: [f32; 3],
    pub rho: f32,
    pub kc: f32,
}

pub struct Solution<const CHROMATIN: bool> {
    pub inputs: Inputs,
    decays: [f32; 3],
    pq: Pair,
    qr: Pair,
    pqr: Triple,
}

impl<const CHROMATIN: bool> Solution<CHROMATIN> {
    /// `decays` are those of the exponents.
    #[inline(always)]
    pub fn new<const FUSED: bool>(inputs: Inputs, decays: [f32; 3]) -> Self {
        let ([q, r, p], [eq, er, ep]) = (inputs.exponents, decays);
        let qr = pair::<FUSED>(r - q, eq, er);
        if !CHROMATIN {
            let (pq, pqr) = Default::default();
            return Self { inputs, decays, pq, qr, pqr };
        }
        let pq = pair::<FUSED>(q - p, ep, eq);
        let pqr = triple::<FUSED>(q - p, r - p, ep, pq, pair::<FUSED>(r - p, ep, er), qr);
        Self { inputs, decays, pq, qr, pqr }
    }

    #[inline(always)]
    pub fn end(&self) -> [f32; 3] {
        let Inputs { start: [u0, s0, c0], exponents: [q, r, _], rho, kc } = self.inputs;
        let ([eq, er, ep], m) = (self.decays, rho * kc);
        let u = m + (u0 - m) * eq;
        let s = m + (s0 - m) * er + (u0 - m) * r * self.qr.value;
        if !CHROMATIN {
            return [u, s, 1.0];
        }
        let hq = rho * (c0 - kc) * q;
        [u + hq * self.pq.value, s + hq * r * self.pqr.value, kc + (c0 - kc) * ep]
    }

    /// The gradient for each input, given that for the end state.
    #[inline(always)]
    pub fn gradient(&self, [gu, gs, gc]: [f32; 3]) -> Inputs {
        let Inputs { start: [u0, s0, c0], exponents: [q, r, _], rho, kc } = self.inputs;
        let Self { decays: [eq, er, ep], pq, qr, pqr, .. } = *self;
        let (a, b) = (u0 - rho * kc, s0 - rho * kc);
        let (by_u0, by_s0) = (gu * eq + gs * r * qr.value, gs * er);
        let by_m = gu + gs - by_u0 - by_s0;
        let by_q = -a * (gu * eq + gs * r * qr.first);
        let by_r = gs * (a * (qr.value - r * qr.second) - b * er);
        if !CHROMATIN {
            let (start, exponents) = ([by_u0, by_s0, 0.0], [by_q, by_r, 0.0]);
            return Inputs { start, exponents, rho: by_m, kc: 0.0 };
        }
        let (d, second) = (c0 - kc, pqr.value - pqr.first - pqr.third);
        let (h, by_h) = (rho * d, q * (gu * pq.value + gs * r * pqr.value));
        let by_c0 = gc * ep + rho * by_h;
        Inputs {
            start: [by_u0, by_s0, by_c0],
            exponents: [
                by_q + h * (gu * (pq.value - q * pq.second) + gs * r * (pqr.value - q * second)),
                by_r + h * gs * q * (pqr.value - r * pqr.third),
                -gc * d * ep - h * q * (gu * pq.first + gs * r * pqr.first),
            ],
            rho: kc * by_m + d * by_h,
            kc: gc - by_c0 + rho * by_m,
        }
    }
}
