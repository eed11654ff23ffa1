//! The moderated t-test, against closed forms and on values drawn from its own model.

use approx::assert_abs_diff_eq;
use ndarray::{Array2, array};
use omikin::data::random;
use omikin::prep::moderated::{Design, Prior};
use rand::RngExt;

const TESTS: usize = 5000;

fn three_a_side() -> Design {
    Design::Independent([vec![0, 1, 2], vec![3, 4, 5]])
}

/// Replicates × tests, whose variances are 2 · 8 / χ² with 8 degrees of freedom.
fn noise() -> Array2<f64> {
    let mut rng = random::stream(0, "moderated", 0);
    let chi = rand_distr::ChiSquared::<f64>::new(8.0).unwrap();
    let sds = Vec::from_iter((0..TESTS).map(|_| (16.0 / rng.sample(chi)).sqrt()));
    Array2::from_shape_fn((6, TESTS), |(_, test)| sds[test] * f64::from(random::normal(&mut rng)))
}

#[test]
fn a_test_alone_is_students() {
    let values = array![[5.0], [7.0], [9.0], [1.0], [2.0], [6.0]];
    let p_value = |design: Design| {
        design.compare(values.view(), values.mapv(|_| 1e-6).view())[0].p_value(0.0)
    };
    // R: t.test(c(5, 7, 9), c(1, 2, 6), var.equal = TRUE), and paired = TRUE
    assert_abs_diff_eq!(p_value(three_a_side()), 0.10496, epsilon = 1e-3);
    assert_abs_diff_eq!(
        p_value(Design::Paired(vec![[0, 3], [1, 4], [2, 5]])),
        0.0202,
        epsilon = 1e-3
    );
    assert!(p_value(Design::Independent([vec![0], vec![3]])).is_nan());
}

#[test]
fn the_prior_is_recovered_and_p_values_are_uniform() {
    let values = noise();
    let prior = Prior::fit(&values.var_axis(ndarray::Axis(0), 1.0).to_vec(), 5.0);
    assert!((prior.scale - 2.0).abs() < 0.1 && (prior.freedom - 8.0).abs() < 1.5, "{prior:?}");
    let estimates = three_a_side().compare(values.view(), values.mapv(|_| 1e-3).view());
    for level in [0.01, 0.05, 0.5] {
        let share =
            estimates.iter().filter(|own| own.p_value(0.0) < level).count() as f64 / TESTS as f64;
        assert!(
            (share - level).abs() < 3.0 * (level / TESTS as f64).sqrt(),
            "{share} under {level}"
        );
    }
}

#[test]
fn a_gene_that_follows_sex_keeps_its_own_variance() {
    let mut values = noise();
    values.column_mut(0).assign(&array![100.0, 100.0, 100.0, 100.0, 0.0, 0.0]);
    let estimates = three_a_side().compare(values.view(), values.mapv(|_| 1e-3).view());
    // R: t.test(c(100, 100, 100), c(100, 0, 0), var.equal = TRUE)
    assert_abs_diff_eq!(estimates[0].p_value(0.0), 0.1161, epsilon = 1e-3);
}
