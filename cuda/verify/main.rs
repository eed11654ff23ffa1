//! The program behind `cuda/check` and `cuda/ci`: `cuda-check STAGE…` runs stages on GPU 0.

#[path = "../../tests/compute/cases/mod.rs"]
mod cases;
#[path = "../../tests/common/mod.rs"]
mod common;
mod counts;
mod fits;
mod host;
mod memory;
mod stand_in;

use std::process::ExitCode;
use std::time::Instant;

use cases::{FAMILIES, Peak, Probe, Scale};
use omikin::compute::{Allocator, Cuda, Reference, devices};
use omikin::data::Result;

/// As in the command and the C library, whose times this measures.
#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// What a stage found wrong.
type Faults = Result<Vec<String>>;

fn main() -> ExitCode {
    let mut passed = true;
    for name in std::env::args().skip(1) {
        println!("== {name}");
        let start = Instant::now();
        let faults = stage(&name).unwrap_or_else(|error| vec![error.to_string()]);
        faults.iter().for_each(|fault| println!("FAILED: {fault}"));
        println!("{} faults in {:.1} s", faults.len(), start.elapsed().as_secs_f64());
        passed &= faults.is_empty();
    }
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn stage(name: &str) -> Faults {
    match name {
        "devices" => list_devices(),
        "kernels" => compare_kernels(),
        "small-memory" => memory::run(),
        "short-fits" => fits::check_settings().and_then(|()| fits::compare(fits::SHORT)),
        "fits" => fits::compare(fits::FULL),
        "targets" => fits::time_targets(),
        "timings" => time_kernels(),
        "counts" => counts::check(),
        _ => match name.strip_prefix("host-") {
            Some(method) => host::measure(method),
            None => Ok(vec![format!("there is no stage {name}")]),
        },
    }
}

fn list_devices() -> Faults {
    for (name, description) in devices().texts("name")?.iter().zip(devices().texts("description")?)
    {
        println!("{name}: {description}");
    }
    Cuda::open(0).map(|_| Vec::new())
}

/// Each kernel against its scalar f64 twin, and against a repeat on another stream.
fn compare_kernels() -> Faults {
    let (gpu, again, mut faults) = (Cuda::open(0)?, Cuda::open(0)?, Vec::new());
    for &(name, family) in FAMILIES {
        let first = Probe::run(family, &gpu, Scale::Awkward)?;
        faults.extend(first.faults(&Probe::run(family, &Reference, Scale::Awkward)?));
        let repeat = stand_in::repeat(|| Probe::run(family, &again, Scale::Awkward))?;
        faults.extend(first.changes(&repeat));
        println!("{name}: {} outputs compared", first.outputs.len());
    }
    Ok(faults)
}

fn time_kernels() -> Faults {
    let gpu = Cuda::open(0)?;
    let peak = Peak::measure(&gpu, Scale::Atlas)?;
    println!(
        "Shares are of GEMM at {:.0} GFLOP/s or of a copy at {:.0} GB/s.",
        peak.flops / 1e9,
        peak.bytes / 1e9
    );
    for &(_, family) in FAMILIES {
        for timing in Probe::run(family, &gpu, Scale::Atlas)?.timings {
            println!(
                "{:68} {:10.1} µs {}",
                timing.name,
                timing.seconds * 1e6,
                peak.describe(&timing)
            );
        }
    }
    Ok(Vec::new())
}
