//! Every later release must load each model under tests/models/, and get from it what the release
//! that wrote it did. Those files are never rewritten; a new format adds a folder.

use std::path::{Path, PathBuf};

use omikin::data::options::Scope;
use omikin::data::{Dataset, Results};
use omikin::io::model_file::{FORMAT_VERSION, decode, encode};
use omikin::operations::{METHODS, Model};

use crate::common::{options, run, simulation};
use crate::{fit, headline};

fn folder(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/models/format{format}"))
}

fn applied(model: &Model, cells: &Dataset) -> Vec<f64> {
    headline(model.method(), &run(|job| model.apply(job, cells, &options(""))))
}

#[test]
fn models_of_every_format_load_and_give_their_numbers() {
    for folder in [1, 2].map(folder) {
        let cells = run(|job| omikin::io::read_sample(job, &[folder.join("cells.h5mu")]));
        let expected: [Vec<f64>; 3] =
            decode(&std::fs::read(folder.join("expected")).unwrap()).unwrap();
        for (method, expected) in METHODS.into_iter().zip(expected) {
            let model = Model::load(&folder.join(format!("{}.omikin", method.name()))).unwrap();
            assert_eq!((model.method(), model.describe().is_ok()), (method, true));
            // Another processor rounds in another way.
            approx::assert_abs_diff_eq!(applied(&model, &cells)[..], expected[..], epsilon = 0.02);
            let saved_again = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
            assert_eq!(applied(&saved_again, &cells), applied(&model, &cells));
        }
    }
}

#[test]
#[ignore = "writes the folder of a new format"]
fn write_the_current_format() {
    let folder = folder(FORMAT_VERSION);
    std::fs::create_dir_all(&folder).unwrap();
    let planted = simulation("cell_count=120 gene_count=10 regulator_count=3");
    let time = planted.truth.table("cells").unwrap().numbers("time").unwrap();
    // So few genes show no direction by themselves.
    let cells = Dataset { root: Some(omikin::prep::stats::order(&time)[0]), ..planted.dataset };
    run(|job| omikin::io::write_dataset(job, &cells, &Results::new(), &folder.join("cells.h5mu")));
    let expected = METHODS.map(|method| {
        let small = if method == Scope::Predict { "variable_targets=1 trees=2" } else { "" };
        let model = run(|job| fit(job, method, &cells, small)).0;
        model.save(&folder.join(format!("{}.omikin", method.name()))).unwrap();
        applied(&model, &cells)
    });
    std::fs::write(folder.join("expected"), encode(&expected).unwrap()).unwrap();
}
