use ndarray::{Array2, ArrayView2, Axis, s};
use omikin::compute::counts::{LEAST_VARIANCE, Likelihood, Normal};
use omikin::compute::{Backend, Cpu, Reference, Tensor};
use statrs::distribution::{Discrete, NegativeBinomial};
use statrs::function::factorial::ln_factorial;

use crate::support::{assert_close, fixture, normal, wide};

const ROWS: usize = 3;
const WIDTH: usize = 37;
const WEIGHT: f32 = 0.5;
const BACKENDS: [(&dyn Backend, f64); 2] = [(&Reference, 2e-5), (&Cpu, 3e-4)];

fn tensor(values: &Array2<f32>) -> Tensor {
    Tensor::from_array(&Cpu, values.view()).unwrap()
}

fn read(tensor: &Tensor) -> Array2<f64> {
    wide(tensor.to_array().unwrap().view())
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// Each gradient is that of `WEIGHT · loss` for the input in its place, by central differences.
#[track_caller]
fn assert_gradients(
    loss: &dyn Fn(&[Array2<f64>]) -> f64,
    inputs: &[Array2<f64>],
    gradients: &[Array2<f64>],
    tolerance: f64,
) {
    for (which, gradient) in gradients.iter().enumerate() {
        let expected = Array2::from_shape_fn(inputs[which].dim(), |place| {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = inputs.to_vec();
                moved[which][place] += step;
                loss(&moved)
            });
            f64::from(WEIGHT) * (above - below) / 2e-5
        });
        assert_close(gradient.view(), expected.view(), tolerance);
    }
}

fn feature_gradient(out: &Likelihood) -> Array2<f64> {
    read(&out.feature_terms).sum_axis(Axis(0)).insert_axis(Axis(0))
}

/// By statrs' own negative binomial, less ln x!.
fn inflated_loss(counts: ArrayView2<f32>, inputs: &[Array2<f64>]) -> f64 {
    let loss = |((row, gene), &x): ((usize, usize), &f32)| {
        let shares = inputs[0].slice(s![row, ..WIDTH]).exp();
        let mean = f64::from(counts.row(row).sum()) * shares[gene] / shares.sum();
        let (added, theta) = (sigmoid(inputs[0][[row, WIDTH + gene]]), inputs[1][[0, gene]].exp());
        let drawn = NegativeBinomial::new(theta, theta / (theta + mean)).unwrap().pmf(x as u64);
        -(added * f64::from(x == 0.0) + (1.0 - added) * drawn).ln() - ln_factorial(x as u64)
    };
    counts.indexed_iter().map(loss).sum()
}

#[test]
fn the_negative_binomial_matches_its_density_and_finite_differences() {
    let counts = fixture("rna").slice(s![..ROWS, ..WIDTH]).to_owned();
    let inputs = [normal(ROWS, 2 * WIDTH, 1), normal(1, WIDTH, 2) * 1.5];
    let exact = inputs.each_ref().map(|input| wide(input.view()));
    let ([decoded, dispersion], mut out) = (inputs.each_ref().map(tensor), Likelihood::default());
    let loss = |inputs: &[Array2<f64>]| inflated_loss(counts.view(), inputs);
    for (backend, tolerance) in BACKENDS {
        backend
            .negative_binomial(&tensor(&counts), &decoded, &dispersion, WEIGHT, &mut out)
            .unwrap();
        assert!((out.loss.total().unwrap() - loss(&exact)).abs() < 10.0 * tolerance);
        assert_gradients(&loss, &exact, &[read(&out.gradient), feature_gradient(&out)], tolerance);
    }
}

#[test]
fn the_bernoulli_matches_its_density_and_finite_differences() {
    let counts = fixture("atac").slice(s![..ROWS, ..WIDTH]).to_owned();
    let inputs = [normal(ROWS, WIDTH, 1) * 2.0, normal(ROWS, 1, 2), normal(1, WIDTH, 3) + 1.0];
    let exact = inputs.each_ref().map(|input| wide(input.view()));
    let ([decoded, depth, region], mut out) =
        (inputs.each_ref().map(tensor), Likelihood::default());
    let loss = |inputs: &[Array2<f64>]| -> f64 {
        let open = inputs[0].mapv(sigmoid) * inputs[1].mapv(sigmoid) * inputs[2].mapv(sigmoid);
        open.iter().zip(&counts).map(|(&q, &x)| -(if x > 0.0 { q } else { 1.0 - q }).ln()).sum()
    };
    for (backend, tolerance) in BACKENDS {
        backend.bernoulli(&tensor(&counts), &decoded, &depth, &region, WEIGHT, &mut out).unwrap();
        assert!((out.loss.total().unwrap() - loss(&exact)).abs() < tolerance);
        let gradients = [read(&out.gradient), read(&out.depth_gradient), feature_gradient(&out)];
        assert_gradients(&loss, &exact, &gradients, tolerance);
    }
}

#[test]
fn extreme_inputs_stay_finite_and_close_to_the_reference() {
    let mut counts = fixture("rna").slice(s![..ROWS, ..WIDTH]).to_owned() * 0.7;
    counts.row_mut(0).fill(0.0);
    counts[[1, 1]] = 1e5;
    let (counts, features) = (tensor(&counts), tensor(&(normal(1, WIDTH, 2) * 6.0)));
    let [twice, once, depth] = [2 * WIDTH, WIDTH, 1].map(|n| tensor(&(normal(ROWS, n, 1) * 15.0)));
    let [expected, found] = BACKENDS.map(|(backend, _)| {
        let [mut rna, mut atac]: [Likelihood; 2] = Default::default();
        backend.negative_binomial(&counts, &twice, &features, 1.0, &mut rna).unwrap();
        backend.bernoulli(&counts, &once, &depth, &features, 1.0, &mut atac).unwrap();
        [rna, atac].map(|out| [out.loss, out.gradient, out.feature_terms].each_ref().map(read))
    });
    for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
        let scale = expected.abs() + 1.0;
        assert_close((found / &scale).view(), (expected / &scale).view(), 0.02);
    }
}

#[test]
fn joined_posteriors_match_their_definition_and_finite_differences() {
    let inputs = [1, 2, 3, 4].map(|seed| (normal(ROWS, 5, seed) * 0.3).exp());
    let adjoints = [5, 6].map(|seed| normal(ROWS, 5, seed));
    let exact = inputs.each_ref().map(|input| wide(input.view()));
    let variances = |x: &[Array2<f64>]| [1, 3].map(|at| x[at].pow2() + f64::from(LEAST_VARIANCE));
    let joint = |x: &[Array2<f64>]| {
        let [v1, v2] = variances(x);
        [(&x[0] + &x[2]) / 2.0, ((v1 + v2) / 2_f64.sqrt()).sqrt()]
    };
    let loss = |x: &[Array2<f64>]| {
        let ([v1, v2], squares) = (variances(x), (&x[0] - &x[2]).pow2());
        let divergence = ((&v1 + &squares) / &v2 + (&v2 + &squares) / &v1).sum() / 2.0;
        let through_joint = joint(x)
            .into_iter()
            .zip(&adjoints)
            .map(|(x, adjoint)| (x * wide(adjoint.view())).sum());
        divergence + through_joint.sum::<f64>() / f64::from(WEIGHT)
    };
    let ([m1, s1, m2, s2], adjoint) =
        (inputs.each_ref().map(tensor), adjoints.each_ref().map(tensor));
    let parts = [Normal { mean: &m1, sd: &s1 }, Normal { mean: &m2, sd: &s2 }];
    for (backend, tolerance) in BACKENDS {
        let [mut mean, mut sd] = Default::default();
        backend.join_posteriors(parts, &mut mean, &mut sd).unwrap();
        for (found, expected) in [&mean, &sd].into_iter().zip(joint(&exact)) {
            assert_close(read(found).view(), expected.view(), tolerance);
        }
        let adjoint = Normal { mean: &adjoint[0], sd: &adjoint[1] };
        backend.join_backward(parts, adjoint, WEIGHT, &mut mean, &mut sd).unwrap();
        assert_gradients(&loss, &exact, &[read(&mean), read(&sd)], tolerance);
    }
}
