//! The flow, perturbations, peaks and direction scores of a fitted model.

use approx::assert_abs_diff_eq;
use ndarray::{Array2, Axis};
use omikin::data::{Csr, Omic, Table, random};
use omikin::prep::stats;
use omikin::prep::transitions::Kernel;
use omikin::velocity::analysis::direction::{LabelledGraph, mann_whitney};
use omikin::velocity::analysis::peaks::mutual_information;
use omikin::velocity::analysis::{direction, peaks, perturb};

use crate::common::{run, simulation};
use crate::fitted::{CELLS, FITTED, Fitted, GENES};

/// The planted fate of each terminal state's first cell.
fn terminal_fates(cells: &Table) -> Vec<(String, f64)> {
    let (labels, fates) = (cells.texts("terminal_state").unwrap(), FITTED.planted("fate"));
    let mut ends = Vec::from_iter(labels.into_iter().zip(fates).filter(|cell| !cell.0.is_empty()));
    ends.sort_by(|a, b| a.0.cmp(&b.0));
    ends.dedup_by(|a, b| a.0 == b.0);
    ends
}

#[test]
fn the_fit_has_a_terminal_state_for_each_fate() {
    let cells = FITTED.results.table("cells").unwrap();
    let (ends, likeliest) = (terminal_fates(cells), cells.texts("fate").unwrap());
    assert!(ends.len() == 2 && ends[0].1 != ends[1].1, "{ends:?}");
    let (time, fate) = (FITTED.planted("time"), FITTED.planted("fate"));
    let late = Vec::from_iter((0..CELLS).filter(|&cell| time[cell] > 0.6));
    let right = late.iter().filter(|&&cell| ends.contains(&(likeliest[cell].clone(), fate[cell])));
    assert!(right.count() as f64 > 0.95 * late.len() as f64);
}

#[test]
fn knocking_out_the_markers_of_a_fate_turns_cells_from_it() {
    let (time, fate, spliced) = (
        FITTED.planted("time"),
        FITTED.planted("fate"),
        FITTED.truth.dense("layers/spliced").unwrap(),
    );
    let late = [1.0, 2.0].map(|own| {
        let cells =
            Vec::from_iter((0..CELLS).filter(|&cell| fate[cell] == own && time[cell] > 0.5));
        spliced.select(Axis(0), &cells).mean_axis(Axis(0)).unwrap().mapv(f64::from)
    });
    for own in 0..2 {
        let markers = stats::top(&(&late[own] / &late[1 - own]).to_vec(), 3);
        let names = Vec::from_iter(markers.iter().map(|&gene| &*FITTED.dataset.rna.features[gene]));
        let results =
            FITTED.analyse(perturb, &FITTED.dataset, &format!("perturb_genes={}", names.join(",")));
        let ends = terminal_fates(results.table("cells").unwrap());
        let changes = results.table("fates").unwrap().numbers("change").unwrap();
        let change: f64 = ends
            .iter()
            .zip(&changes)
            .filter(|(end, _)| end.1 == own as f64 + 1.0)
            .map(|x| x.1)
            .sum();
        println!("without {names:?}, fate {} changes by {change:.3}", own + 1);
        assert!(change < 0.0);
        assert_abs_diff_eq!(changes.iter().sum::<f64>(), 0.0, epsilon = 1e-5);
        let means = results.dense("layers/velocity_change").unwrap().mean_axis(Axis(0)).unwrap();
        let listed = results.table("genes").unwrap().numbers("velocity_change").unwrap();
        assert!(means.iter().zip(listed).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-3));
    }
}

#[test]
fn a_factor_of_one_changes_nothing() {
    let results = FITTED.analyse(perturb, &FITTED.dataset, "perturb_genes=tf1 perturb_factor=1");
    let changes = results.dense("layers/velocity_change").unwrap();
    assert!(changes.dim() == (CELLS, GENES) && changes.iter().all(|change| change.abs() < 1e-3));
    assert!(
        FITTED.refusal(perturb, "perturb_genes=Gata1").contains("\"Gata1\" is not in the data")
    );
    assert!(FITTED.refusal(perturb, "").contains("must name a gene"));
}

#[test]
fn a_gene_without_kinetics_is_perturbed_through_those_that_follow_it() {
    let (time, fate) = (FITTED.planted("time"), FITTED.planted("fate"));
    let is_late = |cell: usize| fate[cell] == 1.0 && time[cell] > 0.5;
    let dataset = FITTED.with_genes(&["Hormone".into()], |cell, _| 3.0 * f32::from(is_late(cell)));
    let results = FITTED.analyse(perturb, &dataset, "perturb_genes=Hormone");
    let moves = results.table("cells").unwrap().numbers("state_change").unwrap();
    let [late, rest] = [true, false].map(|late| {
        stats::median(&Vec::from_iter(
            (0..CELLS).filter(|&at| is_late(at) == late).map(|at| moves[at]),
        ))
    });
    assert!(late > 0.01 && late > 10.0 * rest, "{late} {rest}");
    let changes = results.table("genes").unwrap().numbers("s_change").unwrap();
    let spliced = FITTED.truth.dense("layers/spliced").unwrap();
    let marks = Vec::from_iter((0..CELLS).map(|cell| f32::from(is_late(cell))));
    let likeness = Vec::from_iter(
        spliced.columns().into_iter().map(|own| stats::pearson(&own.to_vec(), &marks)),
    );
    assert!(stats::spearman(&changes[..GENES], &likeness) < -0.5 && changes[GENES] < -0.5);
}

#[test]
fn a_perturbation_has_a_row_for_every_cell_and_a_column_for_every_gene() {
    let mut dataset = FITTED.with_genes(&["Hormone".into()], |cell, _| (cell % 3) as f32);
    for layer in ["spliced", "unspliced"] {
        let emptied =
            dataset.layer(Omic::Rna, layer).unwrap().map(|cell, _, x| x * f32::from(cell > 0));
        dataset.set_layer(Omic::Rna, layer, emptied).unwrap();
    }
    let results = FITTED.analyse(perturb, &dataset, "perturb_genes=Hormone");
    let cells = results.table("cells").unwrap();
    assert_eq!(cells.texts("cell").unwrap(), *dataset.cells);
    assert!(cells.numbers("state_change").unwrap()[0].is_nan());
    assert_eq!(results.dense("layers/velocity_change").unwrap().dim(), (CELLS, GENES + 1));
}

#[test]
fn perturb_keeps_the_terminal_states_that_the_fit_was_given() {
    let mut simulated = simulation("cell_count=300 gene_count=30");
    let types = simulated.dataset.cell_columns.texts("cell_type").unwrap();
    let ends =
        types.into_iter().map(|own| if own.starts_with("late") { own } else { String::new() });
    let ends = Vec::from_iter(ends);
    simulated.dataset.set_cell_column("ends", ends.clone().into()).unwrap();
    let root = stats::order(&simulated.truth.table("cells").unwrap().numbers("time").unwrap())[0];
    let given = format!("terminal_column=ends root={}", simulated.dataset.cells[root]);
    let fitted = Fitted::of(simulated, &given);
    let results = fitted.analyse(perturb, &fitted.dataset, "perturb_genes=Tf2");
    assert_eq!(results.table("cells").unwrap().texts("terminal_state").unwrap(), ends);
}

#[test]
fn planted_peaks_follow_kc_more_closely_than_chance_links() {
    let results = FITTED.analyse(peaks, &FITTED.dataset, "");
    let (table, planted) = (
        results.table("peaks").unwrap(),
        FITTED.truth.table("links").unwrap().texts("peak").unwrap(),
    );
    let [names, quantities] = ["peak", "quantity"].map(|column| table.texts(column).unwrap());
    for measure in ["spearman", "mutual_information"] {
        let values = table.numbers(measure).unwrap();
        let [real, chance] = [true, false].map(|real| {
            let rows = (0..table.nrows())
                .filter(|&row| quantities[row] == "kc" && planted.contains(&names[row]) == real);
            stats::median(&Vec::from_iter(rows.map(|row| values[row])))
        });
        println!("median {measure} with kc: {real:.2} for planted peaks, {chance:.2} for others");
        assert!(real > 1.5 * chance && real > 0.2);
    }
}

#[test]
fn mutual_information_is_that_of_a_bivariate_normal() {
    let mut rng = random::stream(0, "information", 0);
    let [x, noise] =
        [(); 2].map(|()| Vec::from_iter((0..20_000).map(|_| random::normal(&mut rng))));
    for correlation in [0.0_f32, 0.5] {
        let mixed =
            |(x, noise): (&f32, &f32)| correlation * x + (1.0 - correlation.powi(2)).sqrt() * noise;
        let y = Vec::from_iter(x.iter().zip(&noise).map(mixed));
        let expected = -0.5 * f64::from(1.0 - correlation.powi(2)).ln();
        let found = mutual_information(&stats::ranks(&x), &stats::ranks(&y));
        // Binning can only lose information.
        assert!((0.8 * expected..expected + 0.001).contains(&found), "{found}");
    }
    let ranks = stats::ranks(&x);
    assert_abs_diff_eq!(mutual_information(&ranks, &ranks), 10_f64.ln(), epsilon = 1e-3);
}

#[test]
fn planted_transitions_score_above_their_reverses() {
    let mut dataset = FITTED.dataset.clone();
    dataset.tables.insert("transitions".into(), FITTED.truth.table("transitions").unwrap().clone());
    let forward = FITTED.analyse(direction, &dataset, "groups=cell_type");
    let backward = FITTED.analyse(
        direction,
        &dataset,
        "groups=cell_type known_transitions=late1>early1,progenitor>stem",
    );
    for (measure, even) in [("cbdir", 0.0), ("gcbdir", 0.0), ("mann_whitney", 0.5)] {
        let [forward, backward] =
            [&forward, &backward].map(|r| r.table("direction").unwrap().numbers(measure).unwrap());
        println!("{measure}: {forward:.2?} forward, {backward:.2?} backward");
        assert!(stats::mean(&forward) > even + 0.15 && backward.iter().all(|&score| score < even));
    }
    assert!(FITTED.refusal(direction, "groups=cell_type").contains("no transition is known"));
    assert!(
        FITTED
            .refusal(direction, "groups=cell_type known_transitions=stem")
            .contains("Source>Target")
    );
}

#[test]
fn scores_on_a_line_are_exact() {
    let graph = Csr::from_dense(
        Array2::from_shape_fn((20, 20), |(i, j)| f32::from(i.abs_diff(j) == 1)).view(),
    );
    let (groups, places) =
        (Vec::from_iter((0..20).map(|cell| cell / 10)), Vec::from_iter((0..20_u8).map(f32::from)));
    let state = Array2::from_shape_vec((20, 1), places.clone()).unwrap();
    let kernel = Kernel::new(state.view(), vec![1.0]);
    let reversed = Vec::from_iter(places.iter().map(|place| -place));
    for (time, expected) in [(&places, 1.0), (&reversed, -1.0)] {
        let labelled = LabelledGraph { graph: &graph, groups: &groups, time };
        assert_eq!(labelled.boundary([0, 1]), [9]);
        let score = run(|job| labelled.score(job, &kernel, &[9], &Array2::ones((1, 1)), 1, 0));
        assert_eq!((score.cbdir, score.steps[0]), (1.0, [expected; 5]));
    }
    // R: wilcox.test(c(3, 5, 6, 9), c(1, 2, 4), "greater", exact = FALSE)
    let (share, p_value) = mann_whitney(&[3.0, 5.0, 6.0, 9.0], &[1.0, 2.0, 4.0]);
    assert_abs_diff_eq!(share, 11.0 / 12.0);
    assert_abs_diff_eq!(p_value, 0.0558, epsilon = 1e-4);
}
