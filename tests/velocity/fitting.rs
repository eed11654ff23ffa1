//! One sample: what was planted is found, and the outputs are the fitted equations'.

use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2};
use omikin::compute::Context;
use omikin::prep::stats;
use omikin::velocity;

use crate::common::{assert_same_bits, options};
use crate::support::*;
use crate::tissue::{moment, pulse, tissue};

#[test]
fn a_multiome_gives_back_its_time_velocity_and_chromatin() {
    let Fitted { planted, results, .. } = &*MULTIOME;
    assert!(time_agreement(planted, results) > 0.95);
    let cosine = planted_cosine(planted, results);
    assert!(cosine > 0.55, "{cosine}");
    assert!(numbers(results, "summary", "velocity_genes")[0] >= 60.0);
    for (own, truth, least) in [
        ("shat", "spliced", 0.8),
        ("chat", "chromatin", 0.7),
        ("kc", "kc", 0.5),
        ("rho", "rho", 0.4),
    ] {
        let found = median_correlation(
            layer(results, own).view(),
            planted_layer(planted, results, truth).view(),
        );
        assert!(found > least, "{own}: {found}");
    }
    assert_eq!([summary(results, "stage"), summary(results, "converged")], ["2", "true"]);
    assert_eq!(summary(results, "warnings"), "");
}

#[test]
fn velocities_are_the_right_sides_of_the_papers_equations() {
    let results = &MULTIOME.results;
    let [alpha, alpha_c, beta, gamma, scaling_u, scaling_c] =
        ["alpha", "alpha_c", "beta", "gamma", "scaling_u", "scaling_c"].map(|name| {
            numbers(results, "genes", name).iter().map(|&x| x as f32).collect::<Array1<f32>>()
        });
    let [c, u, s, kc, rho] = ["chat", "uhat", "shat", "kc", "rho"].map(|name| layer(results, name));
    let (c, u) = (c / &scaling_c, u / &scaling_u);
    for (name, expected) in [
        ("velocity", &u * &beta - s * &gamma),
        ("velocity_u", (&rho * &alpha * &c - &u * &beta) * &scaling_u),
        ("velocity_c", (&kc - &c) * &alpha_c * &scaling_c),
        ("decoupling", &kc - &rho),
        ("coupling", &kc + &rho - 1.0),
    ] {
        let size = expected.fold(0.0, |most: f32, x| most.max(x.abs()));
        let worst = (layer(results, name) - expected).fold(0.0, |most: f32, x| most.max(x.abs()));
        assert!(worst < 1e-4 * size, "{name}: {worst} of {size}");
    }
    for ((state, kc), rho) in layer(results, "state").iter().zip(&kc).zip(&rho) {
        let (delta, kappa) = (kc - rho, kc + rho - 1.0);
        let leading = [-kappa, delta, kappa, -delta][*state as usize];
        assert_abs_diff_eq!(leading, delta.abs().max(kappa.abs()), epsilon = 1e-6);
    }
}

#[test]
fn the_second_stage_is_what_makes_the_velocity_right() {
    let planted = small("");
    let (first, both) =
        (quick_fit(&planted.dataset, "second_stage=false"), quick_fit(&planted.dataset, ""));
    assert_eq!([summary(&first, "stage"), summary(&both, "stage")], ["1", "2"]);
    assert!(planted_cosine(&planted, &both) > planted_cosine(&planted, &first) + 0.1);
}

#[test]
fn rna_alone_is_enough_and_a_forced_fallback_is_announced() {
    let mut planted = small("");
    let asked = quick_fit(&planted.dataset, "rna_only=true");
    assert!(time_agreement(&planted, &asked) > 0.9);
    assert!(!asked.contains("layers/Mc") && !summary(&asked, "warnings").contains("RNA alone"));
    planted.dataset.rna.columns = Default::default();
    let forced = quick_fit(&planted.dataset, "");
    assert_eq!(times(&forced), times(&asked));
    assert!(summary(&forced, "warnings").contains("no gene positions (give `annotation`)"));
}

#[test]
fn the_bases_tell_induced_genes_from_repressed_ones() {
    let drive = |_, gene: usize, time: f64| match gene % 4 {
        0 => f64::from(time < 0.0),
        _ => pulse(time, 0.35 + 0.6 * moment(gene)),
    };
    let results = quick_fit(&tissue(1, 0.5, &drive).dataset, "basis=true");
    let bases = texts(&results, "genes", "basis").into_iter().zip(positions(&results));
    let right =
        bases.filter(|(basis, gene)| basis == if gene % 4 == 0 { "repressed" } else { "induced" });
    assert!(right.count() >= 114);
}

#[test]
fn boosted_genes_are_seen_to_rise() {
    let planted = small("boosted_genes=10");
    let results = quick_fit(&planted.dataset, "basis=true");
    assert!(time_agreement(&planted, &results) > 0.9);
    let time = numbers(&planted.truth, "cells", "time");
    let (velocity, positions) = (layer(&results, "velocity"), positions(&results));
    for gene in (0..positions.len()).filter(|&gene| positions[gene] >= 50) {
        let boosted = (0..time.len()).filter(|&cell| (0.7..0.85).contains(&time[cell]));
        assert!(boosted.map(|cell| velocity[[cell, gene]]).sum::<f32>() > 0.0);
    }
}

#[test]
fn more_counts_leave_less_uncertainty() {
    let [shallow, deep] = ["gene_depth=2", "gene_depth=40"].map(|depth| {
        let results =
            fit(&small(depth).dataset, "rna_only=true rate_uncertainty=true velocity_steps=250").1;
        [("genes", "gamma_log_sd"), ("cells", "state_uncertainty"), ("cells", "latent_time_sd")]
            .map(|(table, column)| stats::median(&numbers(&results, table, column)))
    });
    assert!(
        deep.iter().zip(shallow).all(|(deep, shallow)| *deep < shallow),
        "{deep:?} {shallow:?}"
    );
}

#[test]
fn the_ellipse_test_wants_a_rising_loop() {
    let portrait = |lag: f32| {
        let wave = |shift: f32| {
            (0..200).map(|at| 2.0 + (at as f32 * 0.0314 + shift).sin()).collect::<Array1<f32>>()
        };
        velocity::is_ellipse(wave(lag).view(), wave(0.0).view())
    };
    assert!(portrait(0.3) && portrait(1.2) && !portrait(2.5));
    let flat = Array2::<f32>::ones((2, 50));
    assert!(!velocity::is_ellipse(flat.row(0), flat.row(1)));
}

#[test]
fn a_gene_of_pure_noise_is_no_velocity_gene() {
    let mut planted = small("");
    let scramble = |cell: usize, gene: usize| ((cell * 7919 + gene * 104_729) % 11 / 3) as f32;
    edit(
        &mut planted.dataset,
        "spliced",
        |cell, gene, count| if gene >= 55 { scramble(cell, gene) } else { count },
    );
    let results = quick_fit(&planted.dataset, "");
    let [used, likelihood, coherence] =
        ["velocity_genes", "likelihood", "coherence"].map(|name| numbers(&results, "genes", name));
    let noise = used.len() - 5;
    assert!(used[noise..].iter().sum::<f64>() <= 1.0);
    assert!(stats::median(&likelihood[noise..]) < stats::median(&likelihood[..noise]));
    assert!(stats::median(&coherence[..noise]) > 0.3);
}

#[test]
fn the_thread_count_changes_no_bit() {
    let (planted, settings) =
        (small("sample_count=2 gene_count=150"), options("velocity_steps=20 batch=sample"));
    let [one, three] = [1, 3].map(|threads| {
        Context::with_threads(threads)
            .run(|job| velocity::fit(job, &planted.dataset, &settings))
            .unwrap()
            .1
    });
    assert_same_bits(&one, &three);
}
