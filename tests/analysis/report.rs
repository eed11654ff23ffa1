use omikin::data::{Dataset, Results, Table};
use omikin::{network, predict, report};
use quick_xml::events::Event;

use crate::common::{options, run};
use crate::fitted::{CELLS, FITTED};

fn page(dataset: &Dataset, results: &Results) -> String {
    run(|job| report::html(job, dataset, results, &options("seed=7")))
}

/// The page's elements by name, and its text. It must be well formed.
fn parse(page: &str) -> (Vec<String>, String) {
    let body = &page[page.find("<body>").unwrap()..page.rfind("</html>").unwrap()];
    let (mut reader, mut elements, mut text) =
        (quick_xml::Reader::from_str(body), Vec::new(), String::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => elements.push(tag.name().as_ref().to_owned()),
            Event::Text(piece) => text += &piece,
            Event::Eof => return (elements, text),
            _ => {}
        }
    }
}

#[test]
fn every_part_is_shown_offline_and_names_stay_text() {
    let mut dataset = FITTED.dataset.clone();
    dataset.rna.features.iter_mut().for_each(|name| *name = format!("<script>{name}&\"</svg>"));
    let mut results = Results::new().with("steps", Table::new().with("step", vec!["<script>"]));
    let genes = FITTED.results.table("genes").unwrap();
    let names = Vec::from_iter(
        genes.numbers("index").unwrap().iter().map(|&at| &*dataset.rna.features[at as usize]),
    );
    results.nest(
        "velocity/",
        &FITTED.results.clone().with("genes", genes.clone().with("gene", names)),
    );
    run(|job| {
        let few = options("models=ols,ridge variable_targets=4 random_targets=0");
        results.nest("predict/", &predict::fit(job, &dataset, &few)?.1);
        results.nest(
            "network/",
            &network::fit(
                job,
                &dataset,
                &options("genes=30 hidden_layers=0 subsamples=2 max_fdr=1"),
            )?
            .1,
        );
        report::add_layout(job, &dataset, &mut results, 0)
    });
    assert_eq!(results.dense("velocity/embeddings/velocity_layout").unwrap().dim(), (CELLS, 2));
    let page = page(&dataset, &results);
    let (elements, text) = parse(&page);
    for title in [
        "Latent time and velocity",
        "Support for the direction",
        "Training",
        "strongest edges",
        "Scores by model",
        "rna counts",
        "All options",
    ] {
        assert!(text.contains(title), "{title}");
    }
    assert!(page.contains("&lt;script&gt;Tf") && !elements.iter().any(|name| name == "script"));
    assert!(!page.contains(" src=") && !page.contains("url(") && page.len() < 3_000_000);
}

#[test]
fn a_page_without_any_method_still_shows_the_input() {
    let (elements, text) = parse(&page(&FITTED.dataset, &Results::new()));
    assert_eq!(elements.iter().filter(|name| *name == "svg").count(), 3);
    assert!(
        text.contains("Seed7")
            && text.contains(env!("CARGO_PKG_VERSION"))
            && !text.contains("Velocity")
    );
}
