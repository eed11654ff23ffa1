//! Options of the simulator.

use super::Scope::Simulate;
use super::{Kind, Spec};

pub const OPTIONS: &[Spec] = &[
    Simulate.option("cell_count", Kind::Integer(10, 10_000_000), "1500", "Cells to simulate."),
    Simulate.option(
        "gene_count",
        Kind::Integer(2, 50_000),
        "200",
        "Genes to simulate, eight peaks each.",
    ),
    Simulate.option(
        "regulator_count",
        Kind::Integer(1, 5000),
        "20",
        "How many of the genes regulate the others; at most half of them do.",
    ),
    Simulate.option("idle_regulators", Kind::Integer(0, 5000), "0", "How many of the regulators, from the last, vary but drive nothing. If all are idle, every \
         other gene follows a programme of its own."),
    Simulate.option("regulators_per_target", Kind::Integer(0, 20), "0", "How many regulators each other gene has; 0 gives it one or two."),
    Simulate.option("repressor_share", Kind::Number(0.0, 1.0), "0.25", "The share of edges that repress."),
    Simulate.option("fluctuation", Kind::Number(0.0, 10.0), "1.3", "How much each regulator's drive fluctuates within a cell, as an SD in logits."),
    Simulate.option("lost_regulator", Kind::Text, "", "A regulator, such as Tf3, that is never transcribed. The cells are otherwise the same."),
    Simulate.option("knockout_truth", Kind::Flag, "false", "Add to the truth what the loss of each regulator does to each gene."),
    Simulate.option("topology", Kind::Choice(&["tree", "cycle"]), "tree", "Whether the moving cells lie on a tree of fates or on a cycle."),
    Simulate.option("resting_types", Kind::Integer(0, 100), "0", "Cell types at rest beside the moving cells, each with its own regulators on."),
    Simulate.option("resting_share", Kind::Number(0.0, 1.0), "0.4", "The share of cells in the resting types; 1 leaves no moving cell."),
    Simulate.option("fate_count", Kind::Integer(1, 20), "2", "Fates that branch from one trunk."),
    Simulate.option(
        "sample_count",
        Kind::Integer(1, 100),
        "1",
        "Samples, which differ in depth and in how well each feature is captured.",
    ),
    Simulate.option(
        "rna_only_samples",
        Kind::Integer(0, 100),
        "0",
        "How many of the samples, from the last, have no ATAC.",
    ),
    Simulate.option("treated_samples", Kind::Integer(0, 99), "0", "How many of the samples, from the last, are treated; the cell column condition says which."),
    Simulate.option("treated_genes", Kind::Integer(0, 50_000), "20", "How many genes the treatment raises or lowers threefold."),
    Simulate.option("treated_fate_shift", Kind::Number(0.0, 1.0), "0", "The share of treated cells that are sent to the first fate, whichever they had."),
    Simulate.option(
        "boosted_genes",
        Kind::Integer(0, 50_000),
        "0",
        "How many genes, from the last, have their transcription boosted late in time.",
    ),
    Simulate.option(
        "capture_count",
        Kind::Integer(0, 100),
        "0",
        "Time points for the cell column capture_time, 24 hours apart; 0 leaves it out.",
    ),
    Simulate.option(
        "gene_depth",
        Kind::Number(0.01, 10_000.0),
        "6",
        "Spliced counts in a cell of a typical gene that is fully on.",
    ),
    Simulate.option("unspliced_depth", Kind::Number(0.0, 100.0), "1", "A factor on the unspliced counts; 0 leaves out the spliced and unspliced layers."),
];
