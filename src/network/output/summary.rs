//! How the fit went.

use super::ranking::Ranking;
use crate::data::Table;
use crate::network::{Model, Response};

impl Model {
    fn diverged(&self) -> usize {
        self.fits.iter().filter(|fit| fit.granger.diverged).count()
    }

    pub(in crate::network) fn warnings(&self) -> Vec<String> {
        let (run, diverged, mut warnings) = (&self.run, self.diverged(), Vec::new());
        let [orphans, directed] = [run.cells_without_parents, run.cells]
            .map(|count| count.saturating_sub(run.cells_without_direction));
        if 2 * orphans > directed {
            warnings.push(format!(
                "{orphans} of {directed} cells have no earlier neighbour, so the lags say little"
            ));
        }
        if directed == 0 && run.response == Response::Expression {
            warnings.push(
                "with neither a direction nor unspliced RNA to explain, an edge says only that two \
                 genes vary together; `pseudotime` or `root` would order the cells"
                    .into(),
            );
        }
        if diverged > 0 {
            warnings.push(format!(
                "{diverged} networks diverged; those targets have the linear model alone"
            ));
        }
        warnings
    }

    /// What a caller should know of a fit that went well.
    pub(in crate::network) fn notes(&self, ranking: &Ranking) -> Vec<String> {
        if !self.settings.shard.is_whole() {
            return vec!["this is one shard: its scores are final only once all are merged".into()];
        }
        let mut notes = Vec::new();
        if self.run.cells_without_direction == self.run.cells {
            notes.push(
                "no cell has a direction, so regulators are read in each cell and its neighbours, \
                 and edges have no lag or speed"
                    .into(),
            );
        }
        for tiers in ranking.lifts.chunk_by(|a, b| a.prior == b.prior) {
            let (prior, edges) = (tiers[0].prior, tiers.iter().map(|own| own.edges).sum::<usize>());
            notes.push(match tiers.iter().map(|own| own.factor).fold(1.0, f32::max) {
                1.0 => format!(
                    "the data do not favour the {edges} edges from `{prior}`, so they get no weight"
                ),
                most => format!(
                    "the data favour the {edges} edges from `{prior}`, by odds of up to {most:.1}"
                ),
            });
        }
        let passed = ranking.edges.iter().filter(|edge| edge.is_reported).count();
        notes.push(format!("{passed} edges have an fdr of at most {}", self.settings.max_fdr));
        notes
    }

    pub(super) fn summary(&self, ranking: &Ranking) -> Table {
        let (run, edges) = (&self.run, &ranking.edges);
        let counts = [
            ("cells", run.cells),
            ("cells_set_aside", run.cells_set_aside),
            ("cells_without_parents", run.cells_without_parents),
            ("cells_without_direction", run.cells_without_direction),
            ("components", run.components),
            ("regulators", self.regulators().len()),
            ("targets", self.fits.len()),
            ("pairs", edges.len()),
            ("reported_edges", edges.iter().filter(|edge| edge.is_reported).count()),
            ("stable_edges", edges.iter().filter(|edge| self.is_stable(edge)).count()),
            ("targets_optimal", self.fits.iter().filter(|fit| fit.granger.optimal).count()),
        ];
        let table = Table::new()
            .with("graph", vec![run.graph.as_str()])
            .with("response", vec![run.response.name()]);
        counts
            .into_iter()
            .fold(table, |table, (name, count)| table.with(name, vec![count]))
            .with("max_fdr", vec![self.settings.options.number("max_fdr")])
            .with("regulators_per_target", vec![self.regulators_per_target()])
            .with("converged", vec![self.diverged() == 0])
            .with("warnings", vec![self.warnings().join("; ")])
    }
}
