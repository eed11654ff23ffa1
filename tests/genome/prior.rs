use std::collections::BTreeSet;
use std::path::Path;

use omikin::data::{Dataset, Omic, Result, Table, random};
use omikin::io::{self, fasta};
use omikin::motifs::{MotifEdge, Settings, prior};
use omikin::simulate::Simulation;
use rand::RngExt;
use tempfile::TempDir;

use crate::common::{attempt, options, run, simulation};
use crate::{pairs, share};

/// A simulation with its motifs and genome attached, from files in the folder.
fn planted(settings: &str, genome: &str) -> (Simulation, TempDir) {
    let (mut simulated, folder) = (simulation(settings), tempfile::tempdir().unwrap());
    for (kind, file) in [("motifs", "motifs.jaspar"), ("genome", genome)] {
        io::entry::write(&simulated.truth, kind, &folder.path().join(file)).unwrap();
        run(|job| io::attach(job, &mut simulated.dataset, kind, &folder.path().join(file)));
    }
    (simulated, folder)
}

/// With the first ten genes as regulators.
fn edges(dataset: &Dataset) -> Result<Vec<MotifEdge>> {
    let genes = Vec::from_iter(0..dataset.rna.features.len());
    let cells = Vec::from_iter(0..dataset.cells.len());
    attempt(|job| prior(job, dataset, &cells, &genes[..10], &genes, &Settings::of(&options(""))))
        .map(Option::unwrap)
}

fn with_genome(mut dataset: Dataset, stretches: &Table, path: &Path) -> Dataset {
    fasta::write(stretches, path).unwrap();
    run(|job| io::attach(job, &mut dataset, "genome", path));
    dataset
}

#[test]
fn the_strongest_edges_are_planted_and_name_their_peak_and_motif() {
    let (simulated, _folder) = planted("gene_count=80 regulator_count=10", "genome.fa.gz");
    let (dataset, truth) = (&simulated.dataset, simulated.truth.table("edges").unwrap());
    let truth: BTreeSet<_> =
        truth.texts("regulator").unwrap().into_iter().zip(truth.texts("target").unwrap()).collect();
    let name = |gene: usize| dataset.rna.features[gene].clone();
    let is_true = |edge: &MotifEdge| truth.contains(&(name(edge.regulator), name(edge.target)));
    let mut found = edges(dataset).unwrap();
    found.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let best = &found[..truth.len() / 2];
    assert!(share(best.iter().map(is_true)) > 0.8);
    let links = pairs(simulated.truth.table("links").unwrap());
    assert!(share(best.iter().map(|e| links.contains(&(name(e.target), e.peak.clone())))) > 0.9);
    assert!(found.iter().all(|edge| edge.motif == format!("SM{:04}.1", edge.regulator + 1)));

    // Without ATAC only the third of the sites that lie in promoters is in view.
    let promoters = edges(&Dataset { atac: Default::default(), ..dataset.clone() }).unwrap();
    let recall = promoters.iter().filter(|edge| is_true(edge)).count() as f64 / truth.len() as f64;
    assert!(recall > 0.25, "{recall}");
    let tss = 1_000_000 * (promoters[0].target + 1);
    assert_eq!(promoters[0].peak, format!("chr1:{}-{}", tss - 2000, tss + 500));
}

#[test]
fn a_genome_of_another_build_or_naming_is_refused() {
    let (simulated, folder) = planted("cell_count=100 gene_count=20 regulator_count=10", "a.fa");
    let stretches = simulated.truth.table("genome").unwrap();
    let refused = |stretches: Table| {
        let dataset =
            with_genome(simulated.dataset.clone(), &stretches, &folder.path().join("b.fa"));
        edges(&dataset).unwrap_err().to_string()
    };
    let renamed = refused(stretches.clone().with("chrom", vec!["NC_000001.11"; stretches.nrows()]));
    assert!(renamed.contains("naming") && renamed.contains("NC_000001.11"), "{renamed}");
    for (shift, fault) in [(-30_000.0, "that chromosome ends at"), (30_000.0, "mostly N")] {
        let starts =
            Vec::from_iter(stretches.numbers("start").unwrap().iter().map(|at| at + shift));
        let message = refused(stretches.clone().with("start", starts));
        assert!(message.contains("another build") && message.contains(fault), "{message}");
    }
    let mut alone = simulated.dataset.clone();
    alone.tables.remove("genome");
    assert!(edges(&alone).unwrap_err().to_string().contains("give both"));
    let mut unmatched = simulated.dataset.clone();
    unmatched.rna.features.iter_mut().for_each(|name| name.insert(0, 'x'));
    assert!(edges(&unmatched).unwrap_err().to_string().contains("no motif is named after"));
}

#[test]
fn start_sites_that_miss_the_cpg_islands_show_another_build() {
    const SPACING: usize = 8000;
    let (simulated, folder) = planted("cell_count=10 gene_count=20 regulator_count=10", "a.fa");
    let (rng, mut bases) = (&mut random::stream(0, "islands", 0), String::new());
    while bases.len() < 320 * SPACING {
        let base = ['A', 'C', 'G', 'T'][rng.random_range(0..4)];
        let methylated = bases.len() % SPACING > 1000 && rng.random_bool(0.8);
        bases.push(if base == 'G' && bases.ends_with('C') && methylated { 'A' } else { base });
    }
    let genome = Table::new().with("chrom", vec!["1"]).with("start", vec![0.0]);
    let mut dataset = Dataset { tables: simulated.dataset.tables, ..Dataset::default() };
    dataset.set_features(Omic::Rna, (1..=300).map(|gene| format!("Tf{gene}")).collect()).unwrap();
    let mut dataset =
        with_genome(dataset, &genome.with("sequence", vec![bases]), &folder.path().join("b.fa"));
    let mut at = |offset: usize| {
        let sites = Vec::from_iter((1..=300).map(|gene| gene * SPACING + offset));
        dataset.rna.columns = Table::new().with("chrom", vec!["chr1"; 300]).with("tss", sites);
        edges(&dataset)
    };
    assert!(at(500).unwrap().len() > 100);
    assert!(at(3000).unwrap_err().to_string().contains("CpG islands"));
}

#[test]
fn motifs_lift_true_edges_of_the_network_and_are_named_on_them() {
    let settings = "cell_count=600 gene_count=80 regulator_count=10 gene_depth=2";
    let (simulated, _folder) = planted(settings, "genome.fa");
    let truth = &simulated.truth.table("edges").unwrap();
    let named = |table: &Table| {
        let [from, to] = ["regulator", "target"].map(|name| table.texts(name).unwrap());
        Vec::from_iter(from.into_iter().zip(to))
    };
    let known = named(truth);
    let [plain, guided] = [&simulation(settings).dataset, &simulated.dataset].map(|dataset| {
        let results = run(|job| omikin::network::fit(job, dataset, &options("hidden_layers=0"))).1;
        results.table("edges").unwrap().clone()
    });
    let right = |edges: &Table| {
        named(edges)[..known.len()].iter().filter(|pair| known.contains(pair)).count()
    };
    assert!(right(&guided) > right(&plain), "{} against {}", right(&guided), right(&plain));
    let [peaks, motifs] = ["peak", "motif"].map(|name| guided.texts(name).unwrap());
    let peaks_named =
        peaks[..10].iter().filter(|peak| simulated.dataset.atac.features.contains(peak));
    assert!(peaks_named.count() >= 7 && plain.get("motif").is_none());
    assert!(peaks.iter().zip(motifs).all(|(peak, motif)| peak.is_empty() == motif.is_empty()));
}
