use approx::assert_relative_eq;
use omikin::compute::Context;
use omikin::data::random::{self, Rng};
use omikin::motifs::pattern::{Pattern, code};
use omikin::motifs::scan::{Hit, Scanner};
use rand::RngExt;
use rand::seq::IndexedRandom;

fn counts(rng: &mut Rng, width: usize) -> Vec<[f64; 4]> {
    let count = |_| (100.0 * rng.random::<f64>().powi(4)).round();
    Vec::from_iter((0..4 * width).map(count)).as_chunks().0.to_vec()
}

fn penalty(pattern: &Pattern, bases: impl Iterator<Item = usize>) -> u32 {
    pattern.penalties.iter().zip(bases).map(|(position, base)| position[base]).sum()
}

#[test]
fn p_values_and_thresholds_are_those_of_listing_every_word() {
    let rng = &mut random::stream(0, "words", 0);
    for (width, gc, level) in [(8, 0.5, 1e-3), (7, 0.35, 1e-2), (9, 0.6, 1e-4), (5, 0.5, 1e-4)] {
        let counts = counts(rng, width);
        let pattern = Pattern::new(&counts, gc, level);
        let background = [1.0 - gc, gc, gc, 1.0 - gc].map(|share| share / 2.0);
        let log_odds = |(counts, base): (&[f64; 4], usize)| {
            let share = (counts[base] + background[base]) / (counts.iter().sum::<f64>() + 1.0);
            (share / background[base]).ln()
        };
        let word = |word: usize| {
            let bases = (0..width).map(move |at| word >> (2 * at) & 3);
            let chance: f64 = bases.clone().map(|base| background[base]).product();
            let score: f64 = counts.iter().zip(bases.clone()).map(log_odds).sum();
            (penalty(&pattern, bases), chance, score)
        };
        let mut words: Vec<_> = (0..1 << (2 * width)).map(word).collect();
        words.sort_by_key(|word| word.0);
        let mut p_value = 0.0;
        for tied in words.chunk_by(|a, b| a.0 == b.0) {
            let (penalty, _, score) = tied[0];
            assert!((words[0].2 - score - f64::from(penalty) / 1e3).abs() < 1e-3 * width as f64);
            p_value += tied.iter().map(|word| word.1).sum::<f64>();
            match pattern.p_value(penalty) {
                Some(own) => assert_relative_eq!(f64::from(own), p_value, max_relative = 1e-6),
                None => assert!(p_value > level && penalty > 0),
            }
            assert!(penalty == 0 || p_value <= level || penalty > pattern.threshold());
        }
    }
}

#[test]
fn the_scan_finds_what_scoring_every_window_does() {
    let rng = &mut random::stream(0, "scan", 0);
    let patterns: Vec<Pattern> =
        (0..70).map(|at| Pattern::new(&counts(rng, 3 + at % 36), 0.45, 2e-3)).collect();
    let letters = [&b"ACGTacgt".repeat(10)[..], b"N"].concat();
    let sequences = [0, 2, 30_000, 5, 40_000, 500, 39]
        .map(|length| (0..length).map(|_| *letters.choose(rng).unwrap()).collect::<Vec<u8>>());
    let by_hand = |sequence: &Vec<u8>| {
        let (codes, mut hits) =
            (Vec::from_iter(sequence.iter().map(|&l| usize::from(code(l)))), vec![]);
        for (motif, pattern) in (0..).zip(&patterns) {
            let windows = (0..).zip(codes.windows(pattern.penalties.len()));
            for (start, window) in windows.filter(|(_, window)| !window.contains(&4)) {
                let forward = penalty(pattern, window.iter().copied());
                let backward = penalty(pattern, window.iter().rev().map(|base| 3 - base));
                for (reverse, penalty) in [(false, forward), (true, backward)] {
                    let hit = |p_value| Hit { motif, start, reverse, p_value };
                    hits.extend(pattern.p_value(penalty).map(hit));
                }
            }
        }
        hits
    };
    let expected: Vec<Vec<Hit>> = sequences.iter().map(by_hand).collect();
    assert!(expected.concat().len() > 10_000);
    for threads in [1, 3] {
        let scan = |job: &_| Scanner::new(patterns.clone()).scan(job, &sequences);
        assert!(Context::with_threads(threads).run(scan).unwrap() == expected);
    }
}
