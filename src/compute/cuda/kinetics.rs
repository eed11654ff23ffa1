//! Launches of `cuda/kinetics.cu`.

use super::Cuda;
use super::launch::{Argument, BLOCK, Grid, KINETICS, WARP, push_fields};
use crate::compute::Tensor;
use crate::compute::kinetics::{Fit, Kinetics, Observed, System};
use crate::compute::layers::Layers;
use crate::data::Result;

/// The fields of the kernels' struct `Transfer`.
const TRANSFER: usize = 6;
/// Rows are dealt into this many slices: with a thousand genes, enough threads to fill a GPU.
const SLICES: usize = 64;

impl Argument for System<'_> {
    fn push(&self, words: &mut Vec<u64>) {
        let rows =
            [self.parents.rows(), self.shares.rows(), self.durations.len(), self.batches.len()];
        assert_eq!(rows, [self.rows(); 4], "rows of a system");
        #[rustfmt::skip]
        push_fields(words, &[
            &self.genes(), &self.parts(), &self.starts.rows(), &self.anchors, &self.parents.columns(),
            self.starts, self.parents, self.shares, self.durations, self.batches,
            self.logits, self.gates, self.parameters,
        ]);
    }
}

impl Argument for Observed<'_> {
    fn push(&self, words: &mut Vec<u64>) {
        push_fields(words, &[self.targets, self.weights, self.precisions, self.responsibilities]);
    }
}

/// The struct of the kernels.
struct Partials {
    loss: Tensor,
    parameters: Tensor,
    durations: Tensor,
}

impl Argument for Partials {
    fn push(&self, words: &mut Vec<u64>) {
        let Self { loss, parameters, durations } = self;
        push_fields(
            words,
            &[&durations.columns(), &parameters.columns(), loss, parameters, durations],
        );
    }
}

fn by_genes(rows: usize, system: &System) -> Grid {
    Grid(rows, system.genes().div_ceil(BLOCK))
}

impl Cuda {
    /// Fills the anchors' rows of `ends`, and returns their transfers.
    fn solve_anchors(&self, system: &System, ends: &mut Tensor) -> Result<Tensor> {
        let transfers = Tensor::zeros(self, system.anchors, TRANSFER * system.genes())?;
        let arguments: [&dyn Argument; 3] = [system, &transfers, ends];
        self.launch(&KINETICS, "link_anchors", by_genes(system.anchors, system), &arguments)?;
        self.launch(&KINETICS, "chain_anchors", Grid::threads(system.genes()), &arguments)?;
        Ok(transfers)
    }
}

impl Kinetics for Cuda {
    fn kinetics_solve(&self, system: &System, states: &mut Tensor) -> Result<()> {
        states.resize(self, system.rows(), system.starts.columns())?;
        self.solve_anchors(system, states)?;
        self.launch(
            &KINETICS,
            "solve_rows",
            by_genes(system.rows() - system.anchors, system),
            &[system, states],
        )
    }

    fn kinetics_fit(&self, system: &System, observed: &Observed, fit: &mut Fit) -> Result<()> {
        let (rows, anchors, genes, width) =
            (system.rows(), system.anchors, system.genes(), system.starts.columns());
        assert_eq!(observed.targets.shape(), (rows - anchors, width), "the shape of the targets");
        let (mut ends, adjoints) =
            (Tensor::zeros(self, anchors, width)?, Tensor::zeros(self, rows, width)?);
        let partials = Partials {
            loss: Tensor::zeros(self, SLICES, genes)?,
            parameters: Tensor::zeros(self, SLICES, system.parameters.len())?,
            durations: Tensor::zeros(self, genes.div_ceil(WARP), rows)?,
        };
        fit.resize(self, system)?;
        let transfers = self.solve_anchors(system, &mut ends)?;
        let fit_rows = |first: usize, last: usize| {
            let arguments: [&dyn Argument; 8] =
                [system, observed, &first, &last, &ends, &adjoints, &fit.logits, &partials];
            self.launch(
                &KINETICS,
                "fit_rows",
                by_genes(SLICES.min(last - first), system),
                &arguments,
            )
        };
        fit_rows(anchors, rows)?;
        let known = Grid::row_tiles(system.starts.rows() + anchors, width);
        self.launch(&KINETICS, "gather_adjoints", known, &[system, &rows, &adjoints, &fit.starts])?;
        self.launch(
            &KINETICS,
            "unchain_anchors",
            Grid::threads(genes),
            &[system, &transfers, &adjoints, &fit.starts],
        )?;
        fit_rows(0, anchors)?;
        self.column_sums(&partials.loss, &mut fit.loss)?;
        self.column_sums(&partials.parameters, &mut fit.parameters)?;
        self.column_sums(&partials.durations, &mut fit.durations)?;
        // The sums came as single rows.
        fit.resize(self, system)
    }
}
