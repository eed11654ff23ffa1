//! Sparse operations against their dense definitions.

use ndarray::{Array2, Axis};
use omikin::data::{ColumnMoments, Csr, RowView, Sum};
use proptest::prelude::*;

use crate::{seeded, table};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_order_of_entries_and_repeats_gives_one_form(dense in table(), turn in 0..100_usize) {
        let mut triplets: Vec<(u32, u32, f32)> = dense
            .indexed_iter()
            .flat_map(|((i, j), &x)| [(i as u32, j as u32, x - 1.0), (i as u32, j as u32, 1.0)])
            .collect();
        triplets.reverse();
        let turn = turn % triplets.len();
        triplets.rotate_left(turn);
        let matrix = Csr::from_triplets(dense.nrows(), dense.ncols(), triplets);
        prop_assert_eq!(&matrix, &Csr::from_dense(dense.view()));
        prop_assert_eq!(matrix.nnz(), dense.iter().filter(|&&x| x != 0.0).count());
    }

    #[test]
    fn a_sum_of_some_rows_reads_as_the_dense_one(dense in table()) {
        let (own, other) = (dense.mapv(f32::abs), dense.mapv(|x| f32::from(x <= 0.0 && x > -3.0)));
        let rows = Vec::from_iter((0..dense.nrows()).rev().step_by(2));
        let views = [&own, &other].map(|all| RowView::from(Csr::from_dense(all.view())).narrowed(&rows));
        let (sum, wanted) = (Sum(views.iter().collect()), (own + other).select(Axis(0), &rows));
        let all = Vec::from_iter(0..rows.len());
        let read = sum.of_rows(&all, &|_, columns, values| {
            Vec::from_iter(columns.iter().copied().zip(values.iter().copied()))
        });
        prop_assert_eq!(Csr::from_rows(dense.ncols(), read), Csr::from_dense(wanted.view()));

        let mut moments = [(); 2].map(|()| ColumnMoments::new(dense.ncols()));
        all.chunks(2).for_each(|block| sum.add_moments(block, &vec![0.5; all.len()], &mut moments));
        for (moments, factor) in moments.iter().zip([1.0, 0.5]) {
            let wanted = wanted.mapv(|x| factor * f64::from(x));
            let expected = [wanted.mean_axis(Axis(0)).unwrap(), wanted.var_axis(Axis(0), 0.0)];
            for (found, expected) in [moments.means(), moments.variances()].iter().zip(expected) {
                approx::assert_relative_eq!(found[..], expected.to_vec()[..], epsilon = 1e-9, max_relative = 1e-9);
            }
        }
    }

    #[test]
    fn transposes_sums_and_selections_match_dense_ones(dense in table()) {
        let matrix = Csr::from_dense(dense.view());
        prop_assert_eq!(matrix.transpose().to_dense(), dense.t());
        let rows: Vec<usize> = (0..dense.nrows()).rev().collect();
        let flipped = dense.select(Axis(0), &rows);
        prop_assert_eq!(matrix.add(&matrix.select_rows(&rows)).to_dense(), &dense + &flipped);
        let columns: Vec<usize> = (0..dense.ncols()).rev().step_by(2).collect();
        prop_assert_eq!(matrix.select_columns(&columns).to_dense(), dense.select(Axis(1), &columns));
    }

    #[test]
    fn column_moments_match_dense_ones(dense in table()) {
        let (means, variances) = Csr::from_dense(dense.view()).column_moments();
        let dense: Array2<f64> = dense.mapv(f64::from);
        for (j, column) in dense.columns().into_iter().enumerate() {
            approx::assert_abs_diff_eq!(means[j], column.mean().unwrap(), epsilon = 1e-9);
            approx::assert_abs_diff_eq!(variances[j], column.var(0.0), epsilon = 1e-9);
        }
    }
}

#[test]
fn what_is_known_of_the_values_follows_every_change_to_them() {
    let known = |matrix: &Csr| {
        let survey = matrix.survey();
        (survey.row_sums.clone(), [survey.is_finite, survey.has_negative, survey.is_whole])
    };
    // Long enough for both the vectors and the values after them.
    let mut matrix = Csr::from_rows(40, [(0..35).map(|column| (column, 2.0))]);
    assert_eq!(known(&matrix), (vec![70.0], [true, false, true]));
    matrix.push_row([(3, 0.5)]);
    assert_eq!(known(&matrix), (vec![70.0, 0.5], [true, false, false]));
    matrix.append(&Csr::from_rows(40, [[(0, -1.0)]]));
    assert_eq!(known(&matrix), (vec![70.0, 0.5, -1.0], [true, true, false]));
    let doubled = matrix.map_values(&|values| values.iter_mut().for_each(|value| *value *= 2.0));
    assert_eq!(known(&doubled), (vec![140.0, 1.0, -2.0], [true, true, true]));
    assert!(!doubled.map_values(&|values| values[7] = f32::NAN).survey().is_finite);
}
