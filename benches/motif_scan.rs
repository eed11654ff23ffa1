//! Times the motif scan, thresholds included, and writes its hits. `benches/peers/motifs.py` runs
//! it beside MOODS.
//!
//!     cargo bench --bench motif_scan -- MOTIFS SEQUENCES HITS THREADS
//!
//! SEQUENCES has one a line. HITS gets four 32-bit numbers a hit: sequence, motif, start, strand.

use std::time::Instant;

use omikin::compute::Context;
use omikin::data::Dataset;
use omikin::motifs::pattern::{Motif, Pattern};
use omikin::motifs::scan::Scanner;
use rayon::prelude::*;

const ROUNDS: usize = 3;
const LARGEST_P: f64 = 1e-4;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    let [motif_file, sequence_file, hit_file, threads] = &arguments[..] else {
        println!("Run benches/peers/motifs.py for the motif scan.");
        return Ok(());
    };
    let text = std::fs::read_to_string(sequence_file)?;
    let sequences: Vec<Vec<u8>> = text.lines().map(Vec::from).collect();
    let (seconds, hits) = Context::with_threads(threads.parse()?).run(|job| {
        let mut dataset = Dataset::default();
        omikin::io::attach(job, &mut dataset, "motifs", motif_file.as_ref())?;
        let motifs = Motif::from_table(&dataset.tables["motifs"])?;
        let (mut seconds, mut hits) = (f64::INFINITY, Vec::new());
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let pattern = |motif: &Motif| Pattern::new(&motif.counts, 0.5, LARGEST_P);
            hits = Scanner::new(motifs.par_iter().map(pattern).collect()).scan(job, &sequences)?;
            seconds = seconds.min(start.elapsed().as_secs_f64());
        }
        Ok((seconds, hits))
    })?;
    let numbers = (0..).zip(&hits).flat_map(|(sequence, hits)| {
        hits.iter().flat_map(move |hit| [sequence, hit.motif, hit.start, hit.reverse.into()])
    });
    std::fs::write(hit_file, numbers.flat_map(u32::to_le_bytes).collect::<Vec<u8>>())?;
    println!("{seconds}");
    Ok(())
}
