//! Options of the links from peaks to genes, and of the motifs in those peaks.

use super::Scope::*;
use super::{Kind, Spec};

pub const OPTIONS: &[Spec] = &[
    Spec {
        name: "link_reach",
        scopes: &[Velocity, Network, Links],
        kind: Kind::Integer(0, 10_000_000),
        default: "250000",
        help: "How far from a gene's start site, in bases, peaks are tested for a link with it. \
               0 keeps the promoter peaks alone.",
    },
    Spec {
        name: "link_fdr",
        scopes: &[Velocity, Network, Links],
        kind: Kind::Number(0.0, 1.0),
        default: "0.1",
        help: "The largest false discovery rate at which a peak is linked to a gene.",
    },
    Spec {
        name: "link_p",
        scopes: &[Velocity, Network, Links],
        kind: Kind::Number(0.0, 1.0),
        default: "0.1",
        help: "The largest p-value of a link: the share of like peaks elsewhere that follow the \
               gene as closely.",
    },
    Network.option(
        "motif_p",
        Kind::Number(1e-12, 0.01),
        "0.0001",
        "The largest p-value of a motif's site, at one position and on one strand.",
    ),
];
