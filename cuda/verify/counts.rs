//! What the library asks of a GPU, counted by the stand-in. Most kernels are skipped, so that real
//! shapes cost little.

use std::sync::Arc;

use ndarray::Array2;
use omikin::cells::{Cells, Order, Space};
use omikin::compute::granger::{NetworkShape, Penalty, Shrinkage, Training};
use omikin::compute::layers::Function;
use omikin::compute::{Context, Device, Indices, Job, LargeMatrix, Panels, Slots, Tensor};
use omikin::data::options::Scope::{self, Network, Predict};
use omikin::data::{Dataset, Result};
use omikin::{network, operations, velocity};

use crate::common::{options, run};
use crate::fits::rooted;
use crate::stand_in::{Counts, StandIn};

/// Of the H100 that the stand-in plays.
pub const MULTIPROCESSORS: usize = 132;

pub fn gpu(threads: usize) -> Result<Context> {
    Ok(Context { device: Device::open("cuda")?, ..Context::with_threads(threads) })
}

pub fn check() -> crate::Faults {
    let stand_in = &StandIn::find()?;
    a_context_keeps_its_device(stand_in)?;
    granger_fits_fill_the_device_and_share_their_lags(stand_in)?;
    a_network_trains_its_targets_together(stand_in)?;
    the_components_are_found_from_one_copy_of_the_counts(stand_in)?;
    a_training_step_waits_for_nothing(stand_in)?;
    the_forest_grows_while_the_device_works(stand_in).map(|()| Vec::new())
}

fn a_context_keeps_its_device(stand_in: &StandIn) -> Result<()> {
    let call = |job: &Job| {
        let x = Tensor::zeros(job.backend(), 1, 1 << 20)?;
        job.backend().map(Function::Sigmoid, &x, &mut Tensor::default())
    };
    let free = |context: &Context| context.run(|job| job.backend().free_bytes());
    let ((), counts) = stand_in.count(|| {
        let context = gpu(1)?;
        let before = free(&context)?;
        (0..19).try_for_each(|_| context.clone().run(call))?;
        assert_eq!(free(&gpu(1)?)?, before, "a call leaves memory behind");
        Ok(())
    })?;
    let found = ["contexts", "modules", "launches"].map(|name| counts.of(name));
    assert_eq!(found, [1, 1, 19]);
    Ok(())
}

/// One call of training and an evaluation, as a network of 1,800 targets makes them.
fn granger_fits_fill_the_device_and_share_their_lags(stand_in: &StandIn) -> Result<()> {
    let shape = &NetworkShape { slots: 12, lags: 6, width: 32, hidden: 1 };
    stand_in.skip("all");
    for (cells, regulators) in [(5000, 256), (30_000, 256), (250_000, 12)] {
        let (fits, counts) = gpu(1)?.run(|job| {
            let (backend, fits) = (job.backend(), network::fitted_together(cells, 1800));
            let features = LargeMatrix::new(backend, Array2::zeros((cells, regulators * 6)))?;
            let zeros = |columns| Tensor::zeros(backend, fits, columns);
            let (responses, thresholds, each) = (&zeros(cells)?, &zeros(shape.slots)?, &zeros(1)?);
            let (mut momentum, mut weights) =
                (zeros(shape.parameters())?, zeros(shape.parameters())?);
            let (chosen, cells) = (&Vec::from_iter(0..12), &Indices::zeros(backend, 64, 128)?);
            let slots = Vec::from_iter((0..fits).map(|_| Slots { chosen, own: None }));
            backend.wait()?;
            stand_in.count(|| {
                let panels = &Panels::new(backend, shape, &features, &slots)?;
                let training =
                    Training { shape, panels, responses, cells, contrast: 0.0, rates: each };
                let shrinkage = Shrinkage { penalty: Penalty::Group, thresholds, ridges: each };
                backend.train_networks(training, shrinkage, &mut momentum, &mut weights)?;
                let [mut predictions, mut slopes] = Default::default();
                backend.evaluate_networks(
                    shape,
                    panels,
                    &weights,
                    &mut predictions,
                    &mut slopes,
                )?;
                Ok(fits)
            })
        })?;
        println!("{fits} Granger fits of {cells} cells: {counts}");
        assert_eq!(counts.grids("train_networks"), [fits]);
        assert!(fits >= MULTIPROCESSORS && counts.grids("evaluate_networks")[0] == fits);
        let moved = ["bytes_up", "bytes_down", "waits"].map(|name| counts.of(name));
        assert_eq!(moved, [4 * fits * shape.inputs(), 0, 0], "only the choice of slots is sent");
    }
    Ok(())
}

fn fit(context: &Context, method: Scope, dataset: &Dataset, settings: &str) -> Result<()> {
    context.run(|job| operations::fit(job, method, dataset, &options(settings)).map(drop))
}

fn a_network_trains_its_targets_together(stand_in: &StandIn) -> Result<()> {
    let dataset = rooted("cell_count=300 gene_count=300 regulator_count=6")?.dataset;
    stand_in.skip("descend_lassos train_networks evaluate_networks");
    let settings = "components=4 subsamples=0 penalty_levels=2";
    let ((), counts) = stand_in.count(|| fit(&gpu(1)?, Network, &dataset, settings))?;
    println!("a network of 300 targets: {counts}");
    for kernel in ["descend_lassos", "train_networks"] {
        assert!(
            counts.share_in_grids_of(kernel, MULTIPROCESSORS) > 0.5,
            "{:?}",
            counts.grids(kernel)
        );
    }
    Ok(())
}

fn the_components_are_found_from_one_copy_of_the_counts(stand_in: &StandIn) -> Result<()> {
    let dataset = &rooted("cell_count=600 gene_count=600")?.dataset;
    let settings = omikin::cells::Settings::of(&options("rna_only=true components=2"))?;
    let cells = run(|job| Cells::new(job, dataset, &settings));
    let genes = Vec::from_iter(cells.genes.iter().copied().map(Some));
    let place = |job: &Job| Space::with_cells(job, &cells.rna.total_layer(&genes), &genes, 2);
    stand_in.skip("");
    let ((_, points), counts) = stand_in.count(|| gpu(1)?.run(place))?;
    println!("the components of 600 cells: {counts}");
    let stored = ["spliced", "unspliced"].map(|name| 8 * dataset.rna.layers[name].nnz());
    let once = stored.iter().sum::<usize>();
    assert!(
        (once..once + once / 4).contains(&counts.of("bytes_up")),
        "the counts have {once} bytes"
    );
    assert!((points - &cells.components).iter().all(|gap| gap.abs() < 0.01));
    Ok(())
}

/// A velocity model of 2,000 genes for each of these `velocity_steps`: its counts, and its seconds
/// in all. The cells are prepared on the CPU, and every kernel is skipped.
pub fn train_velocity(stand_in: &StandIn, steps: [usize; 2]) -> Result<[(f64, Counts); 2]> {
    let dataset = &rooted("cell_count=320 gene_count=2000")?.dataset;
    let settings =
        |steps| velocity::Settings::of(&options(&format!("rna_only=true velocity_steps={steps}")));
    let (cells, order) = run(|job| {
        let cells = Arc::new(Cells::new(job, dataset, &settings(20)?.cells)?);
        Order::find(job, dataset, &cells, &settings(20)?.order).map(|order| (cells, order))
    });
    stand_in.skip("all");
    let train = |steps| {
        let (context, settings) = (gpu(1)?, settings(steps)?);
        stand_in.count(|| {
            crate::host::cpu_seconds(|| {
                context
                    .run(|job| velocity::Fit::new(job, Arc::clone(&cells), &order, &settings))
                    .map(drop)
            })
        })
    };
    Ok([train(steps[0])?, train(steps[1])?])
}

fn a_training_step_waits_for_nothing(stand_in: &StandIn) -> Result<()> {
    // The first stage has three fifths as many steps.
    let ([(_, few), (_, many)], more) = (train_velocity(stand_in, [50, 100])?, 80);
    let each = |name| many.of(name).abs_diff(few.of(name)) as f64 / f64::from(more);
    let [launches, products, sent] = ["launches", "products", "bytes_up"].map(each);
    println!("a step of velocity: {launches} launches, {products} products, {sent} bytes sent");
    assert_eq!(["waits", "bytes_down", "allocations"].map(each), [0.0; 3]);
    assert!(launches < 100.0 && sent < 64_000.0, "a step sends only which cells it takes");
    assert!(many.share_in_grids_of("fit_rows", MULTIPROCESSORS) > 0.9);
    Ok(())
}

fn the_forest_grows_while_the_device_works(stand_in: &StandIn) -> Result<()> {
    let dataset = rooted("cell_count=300 gene_count=30 regulator_count=4")?.dataset;
    stand_in.skip("");
    let beside = |models: &str| {
        let settings = format!(
            "models={models} variable_targets=2 random_targets=0 null_draws=0 gain_splits=0"
        );
        stand_in.stall("solve_ridges");
        let ((), counts) = stand_in.count(|| fit(&gpu(2)?, Predict, &dataset, &settings))?;
        Ok::<_, omikin::data::Error>(counts.of("host_nanoseconds_in_stall") / 1000)
    };
    let (with, without) = (beside("ridge,forest trees=1000")?, beside("ridge")?);
    println!("while a kernel ran, the host worked for {with} µs with a forest, {without} without");
    assert!(with > 10 * without);
    Ok(())
}
