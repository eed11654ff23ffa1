//! On public data, where `OMIKIN_TEST_DATA` has it.

use omikin::{io, velocity};

use crate::common::{options, run, test_data};

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn the_pancreas_starts_in_the_duct_and_ends_in_endocrine_cells() {
    let path = test_data("velocity/pancreas.h5ad");
    let dataset = run(|job| io::read_sample(job, &[path]));
    let results = run(|job| velocity::fit(job, &dataset, &options(""))).1;
    let (types, cells) =
        (dataset.cell_columns.texts("cell_type").unwrap(), results.table("cells").unwrap());
    let [roots, terminals] = ["root_state", "terminal_state"].map(|column| {
        let states = cells.texts(column).unwrap();
        Vec::from_iter(
            (0..types.len()).filter(|&cell| !states[cell].is_empty()).map(|cell| &*types[cell]),
        )
    });
    let count =
        |cells: &[&str], kinds: &[&str]| cells.iter().filter(|kind| kinds.contains(kind)).count();
    let endocrine = ["Alpha", "Beta", "Delta", "Epsilon"];
    println!(
        "terminal cells of {endocrine:?}: {:?}",
        endocrine.map(|kind| count(&terminals, &[kind]))
    );
    assert!(10 * count(&roots, &["Ductal", "Ngn3 low EP"]) >= 9 * roots.len());
    assert!(10 * count(&terminals, &endocrine) >= 9 * terminals.len());
    assert!(count(&terminals, &["Alpha"]) >= 10 && count(&terminals, &["Beta"]) >= 10);
}
