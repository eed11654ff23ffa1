//! An option takes effect or is refused.

use omikin::data::options::{self, Kind, Scope, Spec};
use omikin::data::{Dataset, Error, Modality, Options};
use omikin::operations::{self, METHODS};

use crate::common::{attempt, options};
use crate::{PLANTED, baseline};

fn refusal(operation: Scope, settings: &str, dataset: &Dataset) -> Option<String> {
    match operations::check_options(operation, &options(settings), Some(dataset)) {
        Ok(()) => None,
        Err(Error::Option(message)) => Some(message),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn an_option_that_another_leaves_idle_is_refused() {
    for (operation, idle, cause) in [
        (Scope::Velocity, "corrected=false", ""),
        (Scope::Velocity, "link_reach=1000", "rna_only=true"),
        (Scope::Network, "hidden_units=8", "hidden_layers=0"),
        (Scope::Network, "root=cell1", "pseudotime=time"),
        (Scope::Predict, "trees=5", "models=ridge"),
        (Scope::Predict, "variable_targets=5", "targets=Gene9"),
        (Scope::Predict, "null_draws=5", "procedure=paper"),
        (Scope::Run, "qc_mads=3", "qc=paper"),
        (Scope::Simulate, "scale=log", ""),
    ] {
        let message = refusal(operation, &format!("{idle} {cause}"), &PLANTED).expect(idle);
        let name = idle.split('=').next().unwrap();
        assert!(message.starts_with(&format!("option `{name}` has no effect")), "{message}");
        assert!(cause.is_empty() || refusal(operation, idle, &PLANTED).is_none(), "{idle}");
    }
    let rna = Dataset { atac: Modality::default(), ..PLANTED.clone() };
    assert!(refusal(Scope::Predict, "peak_reach=1000", &rna).unwrap().contains("chromatin"));
}

#[test]
fn an_option_that_one_step_heeds_or_that_asks_for_none_passes() {
    assert_eq!(refusal(Scope::Run, "root=cell1 pseudotime=time", &PLANTED), None);
    assert_eq!(refusal(Scope::Predict, "targets=Gene9 random_targets=0", &PLANTED), None);
}

/// A value other than the default, where the kind has one that needs no data.
fn another_value(spec: &Spec) -> Option<String> {
    Some(match spec.kind {
        Kind::Flag => (spec.default != "true").to_string(),
        Kind::Integer(least, _) => (least.max(1) + 2).to_string(),
        Kind::Number(least, most) => (least + (most - least) / 3.0).to_string(),
        Kind::Choice(all) | Kind::Choices(all) => all[all.len() - 1].into(),
        Kind::Text | Kind::List | Kind::Names => return None,
    })
}

#[test]
fn apply_refuses_or_heeds_every_option() {
    // An upper limit that this small simulation does not reach, and weights that are equal in it.
    let idle_on_this_input = ["terminal_count", "graph_weights"];
    for method in METHODS {
        let model = &baseline(method).0;
        let apply = |given: &Options| {
            attempt(|job| {
                let results = model.apply(job, &PLANTED, given)?;
                let tables = results.iter().filter_map(|(name, _)| results.table(name).ok());
                Ok(format!("{:?}", Vec::from_iter(tables)))
            })
        };
        let plain = apply(&Options::new()).unwrap();
        for spec in options::of(&[method]).filter(|spec| !idle_on_this_input.contains(&spec.name)) {
            let Some(value) = another_value(spec) else { continue };
            let changed = apply(&Options::new().with(spec.name, &value).unwrap());
            assert!(changed.as_ref() != Ok(&plain), "{method:?} ignores {}={value}", spec.name);
        }
    }
}

#[test]
fn an_analysis_refuses_what_only_a_fit_could_change() {
    let model = &baseline(Scope::Velocity).0;
    let check = |settings| model.check_options(Some(Scope::Peaks), &options(settings));
    assert!(check("latent_size=3").unwrap_err().to_string().contains("only a new fit"));
    assert_eq!(check("neighbours=10 test_cells=100"), Ok(()));
}
