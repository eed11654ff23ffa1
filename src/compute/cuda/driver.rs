//! Finding the driver and its devices, and saying why one cannot be used.

use cudarc::driver::result::{self, DriverError, device};
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUresult};

use crate::compute::{Context, memory};
use crate::data::{Error, Result, Table};
use crate::ensure;

/// What the committed PTX needs: see `cuda/generate.py`.
const LEAST_DRIVER: i32 = 12_000;
const LEAST_CAPABILITY: (i32, i32) = (6, 0);
pub(super) const USE_CPU: &str = "or use the device \"cpu\"";

struct Gpu {
    name: String,
    memory: usize,
    /// The compute capability: major, minor.
    capability: (i32, i32),
}

/// The CPU, then the GPUs: name, description, and memory in bytes. With no usable driver there is
/// no GPU, and opening one says why.
pub fn devices() -> Table {
    let mut names = vec!["cpu".to_owned()];
    let mut descriptions = vec![format!("{} threads", Context::default().thread_count())];
    let mut bytes = vec![memory::Grant::new(0).least_limit() as usize];
    for number in 0..start().map_or(0, |driver| driver.devices) {
        if let Ok((_, Gpu { name, memory, capability: (major, minor) })) = describe(number) {
            names.push(format!("cuda:{number}"));
            descriptions.push(format!("{name}, compute capability {major}.{minor}"));
            bytes.push(memory);
        }
    }
    Table::new().with("name", names).with("description", descriptions).with("memory", bytes)
}

pub(super) fn failure(cause: DriverError) -> Error {
    if cause.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        return Error::Device(format!("the GPU has too little memory free; free some, {USE_CPU}"));
    }
    let name = cause.error_name().map(|name| name.to_string_lossy()).unwrap_or_default();
    Error::Device(format!("the CUDA driver failed with error {} {name}", cause.0 as u32))
}

struct Driver {
    /// 1000 · major + 10 · minor.
    version: i32,
    devices: usize,
}

fn start() -> Result<Driver> {
    // SAFETY: only loads the driver's library. Every other cudarc call panics without it.
    let present = unsafe { sys::is_culib_present() };
    let mut version = 0;
    // SAFETY: the library is present, and this call is allowed before `cuInit`.
    let answers = present && unsafe { sys::cuDriverGetVersion(&mut version) }.result().is_ok();
    ensure!(answers, Device, "no NVIDIA driver (libcuda.so.1) was found; install one, {USE_CPU}");
    ensure!(
        version >= LEAST_DRIVER,
        Device,
        "the NVIDIA driver is too old: it supports CUDA {}.{}, and 12.0 (driver 525) is needed; \
         update it, {USE_CPU}",
        version / 1000,
        version % 1000 / 10
    );
    let devices = match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => 0,
        started => started.and_then(|()| device::get_count()).map_err(failure)? as usize,
    };
    Ok(Driver { version, devices })
}

fn describe(number: usize) -> Result<(CUdevice, Gpu)> {
    use CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
    };
    let handle = device::get(number as i32).map_err(failure)?;
    // SAFETY: the handle is the driver's own.
    let (memory, major, minor) = unsafe {
        (
            device::total_mem(handle).map_err(failure)?,
            device::get_attribute(handle, MAJOR).map_err(failure)?,
            device::get_attribute(handle, MINOR).map_err(failure)?,
        )
    };
    Ok((
        handle,
        Gpu {
            name: device::get_name(handle).map_err(failure)?,
            memory,
            capability: (major, minor),
        },
    ))
}

/// The handle of a GPU that can run the kernels, and the driver's major CUDA version.
pub(super) fn choose(number: usize) -> Result<(CUdevice, i32)> {
    let Driver { version, devices } = start()?;
    ensure!(
        number < devices,
        Device,
        "there is no GPU number {number}: the NVIDIA driver sees {devices}, numbered from 0; \
         check CUDA_VISIBLE_DEVICES, {USE_CPU}"
    );
    let (handle, Gpu { name, capability: (major, minor), .. }) = describe(number)?;
    ensure!(
        (major, minor) >= LEAST_CAPABILITY,
        Device,
        "the GPU {name} is too old: its compute capability is {major}.{minor}, and 6.0 is needed; \
         choose another, {USE_CPU}"
    );
    Ok((handle, version / 1000))
}
