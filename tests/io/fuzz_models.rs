//! Fuzzing the model loader. A checksum stops random damage, so these models are changed value by
//! value and then sealed again: one that loads must also be fit to use.

use ciborium::Value;
use omikin::compute::{Context, Job};
use omikin::data::options::Scope;
use omikin::data::random::{self, Rng};
use omikin::data::{Dataset, Entry, Error, Result};
use omikin::io::model_file;
use omikin::operations::{self, Model};
use rand::RngExt;

use crate::common::{options, refusal, run, simulation};
use crate::fuzz::rounds;

/// Changes one value somewhere below `value`, and says where and how.
fn mutate(value: &mut Value, rng: &mut Rng) -> String {
    let (how, pick) = (rng.random_range(0..4), rng.random_range(0..usize::MAX));
    match value {
        Value::Map(fields) if !fields.is_empty() => {
            // The deeper a field, the more often it is chosen.
            let weight = |field: &Value| {
                if field.is_map() {
                    12
                } else if field.is_array() {
                    4
                } else {
                    1
                }
            };
            let lots: Vec<usize> =
                (0..fields.len()).flat_map(|at| vec![at; weight(&fields[at].1)]).collect();
            let (name, field) = &mut fields[lots[pick % lots.len()]];
            return format!("{}/{}", name.as_text().unwrap_or("?"), mutate(field, rng));
        }
        Value::Array(items) if !items.is_empty() => {
            match (rng.random_range(0..8), pick % items.len()) {
                (0, at) => drop(items.remove(at)),
                (1, at) => items.push(items[at].clone()),
                (2, _) => items.clear(),
                (_, at) => return format!("{at}/{}", mutate(&mut items[at], rng)),
            }
        }
        Value::Integer(number) => {
            let next = u64::try_from(*number).unwrap_or(0).saturating_add(1);
            *number = [0, next, 1 << 31, u64::MAX][how].into();
        }
        Value::Float(number) => *number = [f64::NAN, 0.0, -1.0, 1e30][how],
        Value::Bool(flag) => *flag = !*flag,
        Value::Text(text) => *text = ["", "0", "x", "1000"][how].into(),
        _ => *value = Value::Integer(1.into()),
    }
    format!("{value:?}").chars().take(40).collect()
}

fn stored(model: &Model) -> Value {
    model_file::decode(&model.to_bytes().unwrap()).unwrap()
}

fn load_and_use(job: &Job, bytes: &[u8], dataset: &Dataset) -> Result<()> {
    let model = Model::from_bytes(bytes)?;
    model.describe()?;
    for (_, entry) in model.apply(job, dataset, &options(""))?.iter() {
        if let Entry::Dense(matrix) = entry {
            matrix.values()?;
        }
    }
    Ok(())
}

fn fuzz_model(method: Scope, settings: &str) {
    let dataset = simulation("cell_count=80 gene_count=8 regulator_count=3").dataset;
    let (model, _) = run(|job| operations::fit(job, method, &dataset, &options(settings)));
    let (whole, mut faults, mut accepted) = (stored(&model), Vec::new(), 0);
    for round in rounds(150) {
        let mut changed = whole.clone();
        let change = mutate(&mut changed, &mut random::stream(0, "fuzz", round as u64));
        println!("round {round}: {change}");
        let bytes = model_file::encode(&changed).unwrap();
        match Context::with_threads(1).run(|job| load_and_use(job, &bytes, &dataset)) {
            Ok(()) => accepted += 1,
            Err(Error::Internal(panic)) => faults.push(format!("{change}: {panic}")),
            Err(_) => {}
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(accepted > 0, "no changed model was applied");
}

#[test]
fn velocity_models() {
    fuzz_model(Scope::Velocity, "velocity_steps=20");
}

#[test]
fn network_models() {
    fuzz_model(Scope::Network, "network_steps=50 subsamples=2");
}

#[test]
fn prediction_models() {
    fuzz_model(
        Scope::Predict,
        "variable_targets=1 random_targets=0 models=ridge,forest,mlp trees=2 mlp_epochs=1",
    );
}

#[test]
fn false_lengths_and_deep_nesting_are_refused() {
    let sealed = |body: &[u8]| {
        let header = model_file::encode(&0).unwrap();
        let (checksum, length) = (crc32fast::hash(body), body.len() as u64);
        [&header[..12], &checksum.to_le_bytes(), &length.to_le_bytes(), body].concat()
    };
    // In CBOR: a map of one field, then an array, a text or bytes of length 2⁶² or nested arrays.
    let field = |name: &str| [&[0xa1, 0x60 + name.len() as u8], name.as_bytes()].concat();
    for name in ["version", "unknown"] {
        let huge = [0x9b, 0x7b, 0x5b].map(|kind| vec![kind, 0x40, 0, 0, 0, 0, 0, 0, 0]);
        for value in huge.into_iter().chain([vec![0x81; 1_000_000]]) {
            let outcome = Model::from_bytes(&sealed(&[field(name), value].concat()));
            assert!(matches!(outcome, Err(Error::Format(_))));
        }
    }
}

/// Sets every float that lies below a field named `field`.
fn set_floats(value: &mut Value, field: &str, is_below: bool, to: f64) {
    match value {
        Value::Map(fields) => {
            for (name, inner) in fields {
                set_floats(inner, field, is_below || name.as_text() == Some(field), to);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|it| set_floats(it, field, is_below, to)),
        Value::Float(number) if is_below => *number = to,
        _ => {}
    }
}

/// Found by fuzzing: cells with no finite distance left the neighbour search with empty rows.
#[test]
fn weights_that_place_cells_nowhere_are_refused() {
    let dataset = simulation("cell_count=80 gene_count=8 regulator_count=3").dataset;
    let quick = options("velocity_steps=20");
    let (model, _) = run(|job| operations::fit(job, Scope::Velocity, &dataset, &quick));
    let mut changed = stored(&model);
    set_floats(&mut changed, "centre", false, f64::NAN);
    let bytes = model_file::encode(&changed).unwrap();
    assert!(!refusal(|job| load_and_use(job, &bytes, &dataset)).is_empty());
}
