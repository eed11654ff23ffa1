//! Helpers that the test binaries share. Each uses only some of them.
#![allow(dead_code)]

use std::path::PathBuf;

use omikin::compute::{Context, Job};
use omikin::data::{Entry, Options, Result, Results};
use omikin::simulate::Simulation;

/// Options from `"name=value name=value"`.
pub fn options(settings: &str) -> Options {
    let set = |options: Options, setting: &str| {
        let (name, value) = setting.split_once('=').expect("name=value");
        options.with(name, value).unwrap()
    };
    settings.split_whitespace().fold(Options::new(), set)
}

pub fn attempt<T: Send>(work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
    Context::with_threads(2).run(work)
}

pub fn run<T: Send>(work: impl FnOnce(&Job) -> Result<T> + Send) -> T {
    attempt(work).unwrap()
}

/// The message of the error that `work` must end in.
pub fn refusal<T: Send>(work: impl FnOnce(&Job) -> Result<T> + Send) -> String {
    match attempt(work) {
        Ok(_) => panic!("the work was not refused"),
        Err(omikin::data::Error::Internal(message)) => panic!("internal error: {message}"),
        Err(error) => error.to_string(),
    }
}

pub fn simulation(settings: &str) -> Simulation {
    run(|job| omikin::simulate::simulate(job, &options(settings)))
}

/// A file or folder under `OMIKIN_TEST_DATA`, for a test that is ignored without `cfg(test_data)`.
pub fn test_data(relative: &str) -> PathBuf {
    let folder = std::env::var_os("OMIKIN_TEST_DATA").expect("OMIKIN_TEST_DATA must be set");
    let path = PathBuf::from(folder).join(relative);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// Asserts that two results hold the same entries, bit for bit.
pub fn assert_same_bits(left: &Results, right: &Results) {
    fn bits(entry: &Entry) -> Vec<u8> {
        let encoded = run(|_| match entry {
            Entry::Table(table) => omikin::io::model_file::encode(table),
            Entry::Dense(dense) => omikin::io::model_file::encode(&dense.values()?),
            Entry::Sparse(matrix) => omikin::io::model_file::encode(matrix),
            Entry::Text(text) => Ok(text.as_bytes().to_vec()),
        });
        assert!(!encoded.is_empty());
        encoded
    }
    let names = |results: &Results| results.iter().map(|e| e.0.to_owned()).collect::<Vec<_>>();
    assert_eq!(names(left), names(right));
    for ((name, left), (_, right)) in left.iter().zip(right.iter()) {
        assert!(bits(left) == bits(right), "entry {name} differs");
    }
}
