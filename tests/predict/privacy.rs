//! A saved model can be shared: it names no cell, and holds the values of none.

use std::collections::HashSet;

use ciborium::Value;
use ndarray::Array2;
use omikin::data::random;
use omikin::io::model_file::encode;
use omikin::prep::groups::pools;

use crate::support::*;

fn visit(value: &Value, see: &mut dyn FnMut(&Value)) {
    see(value);
    match value {
        Value::Map(fields) => fields.iter().for_each(|(_, inner)| visit(inner, see)),
        Value::Array(items) => items.iter().for_each(|item| visit(item, see)),
        _ => {}
    }
}

#[test]
fn a_model_holds_no_barcode_and_no_cells_values() {
    let mut dataset = small().select_cells(&Vec::from_iter(0..397));
    dataset.cells.iter_mut().for_each(|name| *name = format!("PATIENT7-{name}"));
    let every_row = "prediction_splits=train,validation,test";
    for settings in ["", "metacell_size=1", "procedure=paper", "shards=2"] {
        let (model, results) = fit(&dataset, &format!("{ALL_MODELS} {every_row} {settings}"));
        assert!(!encode(&model).unwrap().windows(8).any(|bytes| bytes == b"PATIENT7"));

        let of_cells = ["observed", "unsmoothed", "both_ridge", "both_forest"]
            .map(|column| numbers(&results, "predictions", "", column));
        let of_cells: HashSet<u64> =
            of_cells.concat().into_iter().filter(|&x| x > 0.0).map(f64::to_bits).collect();
        let counts = ["cells", "cells_passed", "train", "validation", "test"]
            .map(|column| numbers(&results, "summary", "", column)[0] as usize);
        let mut found = 0;
        visit(&Value::serialized(&model).unwrap(), &mut |value| match value {
            Value::Float(number) => found += usize::from(of_cells.contains(&number.to_bits())),
            // A matrix is stored with its dimensions, as an array of two.
            Value::Array(items) => {
                let sides = items.iter().filter_map(Value::as_integer).filter(|_| items.len() == 2);
                for side in
                    sides.map(|side| usize::try_from(side).unwrap_or(0)).chain([items.len()])
                {
                    assert!(
                        !counts.contains(&side),
                        "something has a row for each of {side} cells"
                    );
                }
            }
            _ => {}
        });
        // Single-precision values coincide now and then.
        assert!(found < 3, "{found} of the cells' values are in the model ({settings})");
    }
}

#[test]
fn pools_are_disjoint_large_enough_and_keep_clusters_apart() {
    let mut rng = random::stream(0, "pools", 0);
    let cluster = |row: usize| usize::from(row >= 30) + usize::from(row >= 100);
    let points = Array2::from_shape_fn((257, 3), |(row, axis)| {
        random::normal(&mut rng) + 50.0 * f32::from(axis == cluster(row))
    });
    let found = pools(points.view(), 10);
    let mut all = found.concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..257));
    assert!(found.iter().all(|pool| (10..20).contains(&pool.len())));
    let mixed =
        found.iter().filter(|pool| pool.iter().any(|&row| cluster(row) != cluster(pool[0])));
    assert!(mixed.count() <= 2);
    assert_eq!(pools(Array2::zeros((25, 2)).view(), 10).len(), 2);
}
