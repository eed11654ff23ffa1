//! The same bits from any thread count, from shards, and from a run that was interrupted.

use std::path::Path;
use std::sync::Arc;

use omikin::compute::{Context, Observer};
use omikin::data::{Dataset, Error, Omic};
use omikin::io::model_file::encode;
use omikin::predict::{self, Model};

use crate::common::{options, refusal};
use crate::support::*;

fn same_bits(left: &Model, right: &Model) -> bool {
    encode(left).unwrap() == encode(right).unwrap()
}

#[test]
fn the_thread_count_changes_no_bit() {
    let options =
        options(&format!("{QUICK} {ALL_MODELS} {CONTROLS} variable_targets=5 tuning=folds"));
    let dataset = small();
    let [one, three] = [1, 3].map(|threads| {
        Context::with_threads(threads).run(|job| predict::fit(job, &dataset, &options)).unwrap().0
    });
    assert!(same_bits(&one, &three));
}

fn shard(dataset: &Dataset, settings: &str, shard: usize, shards: usize) -> Arc<Model> {
    fit(dataset, &format!("{settings} shard={shard} shards={shards}")).0
}

#[test]
fn merged_shards_are_the_whole_run() {
    let dataset = small();
    // More shards than targets; targets that take turns; two parts for each target.
    for (settings, count) in [(ALL_MODELS, 4), ("variable_targets=24", 2), ("procedure=paper", 2)] {
        let settings = format!("{CONTROLS} {settings}");
        let whole = fit(&dataset, &settings).0;
        let shards: Vec<_> =
            (1..=count).rev().map(|at| shard(&dataset, &settings, at, count)).collect();
        let merged = Model::merge(&shards.iter().map(Arc::as_ref).collect::<Vec<_>>()).unwrap();
        assert!(same_bits(&merged, &whole), "{settings}");
    }
}

fn with_one_more_count() -> Dataset {
    let mut dataset = small();
    edit(&mut dataset, Omic::Atac, |counts| counts[[5, 5]] += 1.0);
    dataset
}

#[test]
fn shards_that_are_not_one_run_are_refused() {
    let [first, second] = [1, 2].map(|at| shard(&small(), "", at, 2));
    let message = |shards: &[&Model]| refusal(|_| Model::merge(shards));
    assert!(message(&[&first]).contains("shard 2 of 2 is missing"));
    assert!(message(&[&first, &second, &first]).contains("shard 1 of 2 is given twice"));
    for other in [
        shard(&small(), "seed=1", 2, 2),
        shard(&small(), "", 2, 3),
        shard(&with_one_more_count(), "", 2, 2),
    ] {
        assert!(message(&[&first, &other]).contains("different runs"));
    }
    assert!(refused(&small(), "shard=3 shards=2").contains("`shard` is 3"));
}

/// Hears how many targets are done, and whether the run resumed.
#[derive(Default)]
struct Listener {
    done: Vec<usize>,
    messages: String,
    cancels: bool,
}

impl Observer for Listener {
    fn progress(&mut self, stage: &str, done: usize, _total: usize) {
        self.done.extend((stage == "predicting targets").then_some(done));
    }

    fn log(&mut self, _level: omikin::compute::Level, message: &str) {
        self.messages += message;
    }

    fn cancelled(&mut self) -> bool {
        self.cancels && !self.done.is_empty()
    }
}

fn listen(
    dataset: &Dataset,
    settings: &str,
    folder: &Path,
    cancels: bool,
) -> (Result<Arc<Model>, Error>, Listener) {
    let options =
        options(&format!("{QUICK} {settings}")).with("checkpoint", folder.display()).unwrap();
    let mut listener = Listener { cancels, ..Listener::default() };
    let work = |job: &_| Ok(predict::fit(job, dataset, &options)?.0);
    (Context::with_threads(1).run_observed(&mut listener, work), listener)
}

fn kept_targets(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().contains("target")).collect()
}

#[test]
fn an_interrupted_run_resumes_without_redoing_its_targets() {
    let (dataset, folder) = (small(), tempfile::tempdir().unwrap());
    let settings = format!("{CONTROLS} variable_targets=20 models=ridge,forest trees=100");
    assert!(listen(&dataset, &settings, folder.path(), true).0.err() == Some(Error::Cancelled));
    let kept = kept_targets(folder.path());
    assert!((4..20).contains(&kept.len()));
    std::fs::write(&kept[0], &std::fs::read(&kept[0]).unwrap()[..100]).unwrap();
    let (resumed, listener) = listen(&dataset, &settings, folder.path(), false);
    assert!(listener.messages.contains("is damaged"));
    assert!(listener.messages.contains(&format!("{} of 20 targets", kept.len() - 1)));
    assert_eq!(listener.done[0], (kept.len() + 3).min(20));
    let whole = fit(&dataset, &settings).0;
    assert!(same_bits(&resumed.unwrap(), &whole));
    let (again, listener) = listen(&dataset, &settings, folder.path(), false);
    assert!(listener.done.is_empty() && same_bits(&again.unwrap(), &whole));
}

#[test]
fn another_runs_checkpoint_is_neither_read_nor_replaced() {
    let folder = tempfile::tempdir().unwrap();
    for (dataset, settings) in
        [(small(), ""), (with_one_more_count(), ""), (small(), "metacell_size=9")]
    {
        let (model, listener) = listen(&dataset, settings, folder.path(), false);
        assert!(!listener.messages.contains("resuming"));
        assert!(same_bits(&model.unwrap(), &fit(&dataset, settings).0));
    }
    assert_eq!(kept_targets(folder.path()).len(), 9);
}
