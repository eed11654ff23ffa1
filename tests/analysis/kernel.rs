use approx::assert_abs_diff_eq;
use ndarray::{Array2, array};
use omikin::data::{Csr, random};
use omikin::prep::transitions::{self, Kernel};

use crate::common::run;

#[test]
fn cosines_agree_with_their_definition() {
    let mut rng = random::stream(0, "kernel", 0);
    let [state, velocity] = [0.0, 0.5]
        .map(|mean| Array2::from_shape_simple_fn((6, 37), || mean + random::normal(&mut rng)));
    let graph = Csr::from_dense(Array2::ones((6, 6)).view());
    let kernel = Kernel::new(state.view(), vec![1.0; 37]);
    let cosines = run(|job| kernel.rows(job, &graph, 0, velocity.view()));
    assert_eq!(cosines.nnz(), 30);
    for (from, to, cosine) in cosines.triplets() {
        let (step, own) = (&state.row(to) - &state.row(from), velocity.row(from));
        let expected = step.dot(&own) / (step.dot(&step) * own.dot(&own)).sqrt();
        assert_abs_diff_eq!(cosine, expected, epsilon = 1e-5);
    }
}

#[test]
fn no_row_of_transitions_is_empty() {
    // Cell 0 has an identical neighbour, cell 1 no velocity, and cell 3 no neighbour.
    let graph = Csr::from_triplets(
        4,
        4,
        vec![(0, 1, 1.0), (0, 2, 1.0), (1, 0, 1.0), (1, 2, 1.0), (2, 0, 1.0)],
    );
    let (state, velocity) =
        (array![[0.0], [0.0], [1.0], [5.0]], array![[1.0], [0.0], [1.0], [1.0]]);
    let cosines =
        run(|job| Kernel::new(state.view(), vec![1.0]).rows(job, &graph, 0, velocity.view()));
    let along = 1.0 / (1.0 + (-2.0_f32).exp());
    let expected = array![
        [0.0, 1.0 - along, along, 0.0],
        [0.5, 0.0, 0.5, 0.0],
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 1.0]
    ];
    assert!(
        (transitions::softmax(&cosines, 2.0).to_dense() - expected)
            .iter()
            .all(|gap| gap.abs() < 1e-6)
    );
}
