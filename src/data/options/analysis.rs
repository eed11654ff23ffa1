//! Options of the analyses of a fitted velocity model.

use super::Scope::*;
use super::{Kind, Spec};

pub const OPTIONS: &[Spec] = &[
    Spec {
        name: "arrows",
        scopes: &[Velocity, Knockout, Perturb, Direction],
        kind: Kind::List,
        default: "",
        help: "The embeddings to draw arrows on. By default, all that have two or three \
               dimensions.",
    },
    Spec {
        name: "terminal_count",
        scopes: &[Velocity, Differential, Dynamics, Drivers, Knockout, Perturb],
        kind: Kind::Integer(0, 100),
        default: "0",
        help: "How many terminal states to keep, the most prominent first. 0 decides from the \
               data.",
    },
    Spec {
        name: "label_column",
        scopes: &[Velocity, Differential, Dynamics, Drivers, Knockout, Perturb],
        kind: Kind::Text,
        default: "",
        help: "The cell column whose labels name the terminal states. By default, one with a usual \
               name, such as cell_type or clusters. It changes nothing but the names.",
    },
    Spec {
        name: "terminal_column",
        scopes: &[Velocity, Differential, Dynamics, Drivers, Knockout, Perturb],
        kind: Kind::Text,
        default: "",
        help: "A cell column that names the terminal state of some cells and is empty for the \
               rest, to use in place of the states found.",
    },
    Spec {
        name: "groups",
        scopes: &[Differential, Dynamics, Direction],
        kind: Kind::Text,
        default: "",
        help: "The cell column that holds the groups, such as cell types.",
    },
    Spec {
        name: "group_1",
        scopes: &[Differential, Dynamics],
        kind: Kind::List,
        default: "",
        help: "The labels of the first group. May be left out if the column has two.",
    },
    Spec {
        name: "group_2",
        scopes: &[Differential, Dynamics],
        kind: Kind::List,
        default: "",
        help: "The labels of the second group. By default, all other labelled cells.",
    },
    Spec {
        name: "replicate",
        scopes: &[Differential, Dynamics],
        kind: Kind::Text,
        default: "",
        help: "The cell column that holds the replicates, such as animals; those that gave cells to \
               both groups are compared in pairs. By default a column sample, or the model's \
               batch, if the groups are made of whole values of it, and otherwise the cells.",
    },
    Spec {
        name: "match_states",
        scopes: &[Differential, Dynamics],
        kind: Kind::Flag,
        default: "true",
        help: "Compare groups of samples within matched cell states, so that a shift in cell types \
               does not pass for a change in genes.",
    },
    Spec {
        name: "cell_types",
        scopes: &[Differential, Dynamics],
        kind: Kind::Text,
        default: "",
        help: "A cell column whose labels' shares of each sample are compared too, beside the \
               fates' and the times'.",
    },
    Spec {
        name: "quantities",
        scopes: &[Differential, Dynamics],
        kind: Kind::Choices(&[
            "kc",
            "rho",
            "c",
            "u",
            "s",
            "decoupling",
            "coupling",
            "velocity_c",
            "velocity_u",
            "velocity",
        ]),
        default: "kc,rho,c,u,s,decoupling,coupling,velocity_c,velocity_u,velocity",
        help: "What to test. Those that need chromatin are left out for an RNA-only model.",
    },
    Spec {
        name: "test_genes",
        scopes: &[Differential, Dynamics, Drivers, Peaks],
        kind: Kind::Names,
        default: "",
        help: "The genes to analyse. By default, all that are expressed.",
    },
    Spec {
        name: "test_cells",
        scopes: &[Differential, Dynamics, Peaks],
        kind: Kind::Integer(10, 200_000_000),
        default: "5000",
        help: "At most this many cells of a group, or of a sample, are used, drawn at random.",
    },
    Spec {
        name: "fdr",
        scopes: &[Differential, Dynamics],
        kind: Kind::Number(0.0, 1.0),
        default: "0.05",
        help: "The false-discovery rate up to which a gene is marked significant.",
    },
    Spec {
        name: "least_effect",
        scopes: &[Differential],
        kind: Kind::Number(0.0, 100.0),
        default: "0",
        help: "A difference counts only if its log2 fold change or log difference is larger \
               than this.",
    },
    Spec {
        name: "time_bins",
        scopes: &[Dynamics],
        kind: Kind::Integer(3, 200),
        default: "50",
        help: "Into at most how many windows latent time is cut. Small groups get fewer.",
    },
    Spec {
        name: "curve_genes",
        scopes: &[Dynamics],
        kind: Kind::Integer(0, 100_000),
        default: "50",
        help: "For how many genes, the most significant first, the curves over time are \
               returned.",
    },
    Spec {
        name: "trend_genes",
        scopes: &[Drivers],
        kind: Kind::Integer(0, 100_000),
        default: "1000",
        help: "For how many genes, the best of each fate first, trends and lags are returned.",
    },
    Spec {
        name: "perturb_genes",
        scopes: &[Knockout, Perturb],
        kind: Kind::List,
        default: "",
        help: "The genes that perturb changes together, or the regulators that knockout takes in turn, \
               by default all.",
    },
    Spec {
        name: "perturb_factor",
        scopes: &[Knockout, Perturb],
        kind: Kind::Number(0.0, 100.0),
        default: "0",
        help: "Multiplies the perturbed genes: 0 is a knock-out, and over 1 an over-expression.",
    },
    Spec {
        name: "knockout_time",
        scopes: &[Knockout],
        kind: Kind::Number(0.001, 10.0),
        default: "1",
        help: "For how long the regulator has been changed, as a share of the span of latent time. \
               A short time leaves only its direct targets changed.",
    },
    Spec {
        name: "known_transitions",
        scopes: &[Direction],
        kind: Kind::List,
        default: "",
        help: "Known transitions between groups, each written as Source>Target. By default, \
               those of the table transitions.",
    },
];
