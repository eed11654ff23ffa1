use std::collections::BTreeSet;

use approx::assert_abs_diff_eq;
use ndarray::{Array2, Axis};
use omikin::data::{Dataset, Results, Table, random};
use omikin::prep::transitions;
use omikin::prep::{graph, neighbours, stats};
use omikin::velocity::analysis::flow::Flow;

use crate::common::{options, run, simulation};

fn flow_of(
    dataset: &Dataset,
    state: &Array2<f32>,
    velocity: &Array2<f32>,
    settings: &str,
) -> Results {
    run(|job| {
        let edges =
            graph::symmetrised(&graph::distances(&neighbours::nearest(job, state.view(), 20)?));
        let cosines = transitions::kernel(state.view()).rows(job, &edges, 0, velocity.view())?;
        let options = options(settings);
        let mut results =
            Results::new().with("cells", Table::new().with("cell", dataset.cells.clone()));
        let time = vec![0.0; state.nrows()];
        let settings = omikin::velocity::analysis::flow::Settings::of(&options);
        Flow::of(job, dataset, cosines, state.view(), &vec![false; state.nrows()], &settings)?
            .write(dataset, &time, &settings, &mut results)?;
        Ok(results)
    })
}

fn unnamed(cells: usize) -> Dataset {
    Dataset::new((0..cells).map(|cell| cell.to_string()).collect()).unwrap()
}

fn in_state(results: &Results, column: &str) -> Vec<(usize, String)> {
    let labels = results.table("cells").unwrap().texts(column).unwrap();
    labels.into_iter().enumerate().filter(|cell| !cell.1.is_empty()).collect()
}

#[test]
fn planted_velocities_give_the_planted_root_and_fates() {
    let simulated = simulation("cell_count=900 gene_count=100 fate_count=3");
    let [state, velocity] =
        ["layers/spliced", "layers/velocity"].map(|name| simulated.truth.dense(name).unwrap());
    let results = flow_of(&simulated.dataset, &state, &velocity, "");
    let truth = simulated.truth.table("cells").unwrap();
    let (time, fate) = (truth.numbers("time").unwrap(), truth.numbers("fate").unwrap());
    let roots = Vec::from_iter(in_state(&results, "root_state").iter().map(|cell| time[cell.0]));
    assert!(stats::median(&roots) < 0.15);
    let terminal = in_state(&results, "terminal_state");
    assert!(terminal.iter().all(|cell| time[cell.0] > 0.7));
    let ends =
        BTreeSet::from_iter(terminal.iter().map(|(cell, name)| (fate[*cell] as usize, name)));
    assert_eq!(Vec::from_iter(ends.iter().map(|end| end.0)), [1, 2, 3]);
    let cells = results.table("cells").unwrap();
    let (likeliest, entropy) =
        (cells.texts("fate").unwrap(), cells.numbers("fate_entropy").unwrap());
    let late = Vec::from_iter((0..900).filter(|&cell| time[cell] > 0.6));
    let right = late
        .iter()
        .filter(|&&cell| ends.contains(&(fate[cell] as usize, &likeliest[cell])))
        .count();
    assert!(right as f64 > 0.9 * late.len() as f64, "{right} of {}", late.len());
    assert!(stats::spearman(&entropy, &time) < -0.7);
    assert!(stats::spearman(&cells.numbers("potential").unwrap(), &time) > 0.9);
}

/// A trunk along the first axis, and a side route that swings far out and rejoins its end.
#[test]
fn a_branch_that_leaks_into_another_is_a_fate_and_takes_its_label() {
    let mut rng = random::stream(0, "leak", 0);
    let along =
        |cell: usize| if cell < 400 { cell as f32 / 4.0 } else { 50.0 + (cell - 400) as f32 / 3.0 };
    let out = |cell: usize| if cell < 400 { 0.0 } else { 35.0 - 1.4 * (along(cell) - 75.0).abs() };
    let state = Array2::from_shape_fn((550, 2), |(cell, axis)| {
        [along(cell), out(cell)][axis] + 0.3 * random::normal(&mut rng)
    });
    let velocity = Array2::from_shape_fn((550, 2), |(cell, axis)| {
        [1.0, f32::from(cell >= 400) * 1.4 * (75.0 - along(cell)).signum()][axis]
    });
    let mut dataset = unnamed(550);
    assert_eq!(
        texts_of(&flow_of(&dataset, &state, &velocity, ""), "state"),
        ["root_1", "terminal_1", "terminal_2"]
    );
    let labels = Vec::from_iter((0..550).map(|cell| if cell < 400 { "trunk" } else { "side" }));
    dataset.set_cell_column("Cell.Type", labels.into()).unwrap();
    let results = flow_of(&dataset, &state, &velocity, "");
    assert_eq!(texts_of(&results, "state"), ["root_1", "trunk", "side"]);
    let fates = results.table("cells").unwrap().texts("fate").unwrap();
    assert!(
        fates[300..380].iter().all(|fate| fate == "trunk")
            && fates[450..500].iter().all(|fate| fate == "side")
    );
    assert_eq!(
        texts_of(&flow_of(&dataset, &state, &velocity, "terminal_count=1"), "state"),
        ["root_1", "trunk"]
    );
}

fn texts_of(results: &Results, column: &str) -> Vec<String> {
    results.table("states").unwrap().texts(column).unwrap()
}

/// Two distant lines, along which cells move outwards from the middle.
fn two_lines() -> (Array2<f32>, Array2<f32>) {
    let mut rng = random::stream(0, "lines", 0);
    let place = |(cell, axis): (usize, usize)| {
        [(cell % 150) as f32 - 74.5, (cell / 150) as f32 * 1000.0][axis]
            + 0.1 * random::normal(&mut rng)
    };
    let state = Array2::from_shape_fn((300, 2), place);
    let velocity =
        Array2::from_shape_fn((300, 2), |(cell, axis)| [state[[cell, 0]].signum(), 0.0][axis]);
    (state, velocity)
}

#[test]
fn each_component_has_its_states_and_arrows_follow_the_velocity() {
    let (state, velocity) = two_lines();
    let mut dataset = unnamed(300);
    dataset.set_embedding("X_umap", -&state).unwrap();
    dataset.set_embedding("velocity_umap", state.clone()).unwrap();
    let results = flow_of(&dataset, &state, &velocity, "");
    let kinds = results.table("states").unwrap().texts("kind").unwrap();
    assert_eq!(kinds, ["root", "root", "terminal", "terminal", "terminal", "terminal"]);
    let arrows = results.dense("embeddings/velocity_umap").unwrap();
    assert!((1..149).all(|cell| arrows[[cell, 0]] * velocity[[cell, 0]] < 0.0));
    assert!(!results.contains("embeddings/velocity_velocity_umap"));
    let values = |name| results.sparse(name).unwrap().values();
    assert!(values("graphs/velocity_graph").iter().all(|&x| x > 0.0));
    assert!(values("graphs/velocity_graph_neg").iter().all(|&x| x < 0.0));
}

#[test]
fn fates_agree_with_a_dense_power_of_the_chain() {
    let (state, velocity) = two_lines();
    let mut dataset = unnamed(300);
    let label =
        |cell| ["left", "right", ""][[0, 149].iter().position(|&end| end == cell).unwrap_or(2)];
    dataset.set_cell_column("ends", Vec::from_iter((0..300).map(label)).into()).unwrap();
    let results = flow_of(&dataset, &state, &velocity, "terminal_column=ends");
    let transitions = results.sparse("graphs/transitions").unwrap();
    transitions.row_sums().iter().for_each(|&sum| assert_abs_diff_eq!(sum, 1.0, epsilon = 1e-6));
    let mixed = transitions.map(|cell, _, p| 0.8 * p + 0.2 / transitions.row(cell).0.len() as f32);
    let mut power = mixed.to_dense().mapv(f64::from);
    for end in [0, 149] {
        power.row_mut(end).fill(0.0);
        power[[end, end]] = 1.0;
    }
    (0..12).for_each(|_| power = power.dot(&power));
    let fates = results.dense("embeddings/fate_probabilities").unwrap();
    let gaps = fates.mapv(f64::from) - power.select(Axis(1), &[0, 149]);
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-4));
}
