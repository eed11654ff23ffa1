use omikin::data::names::Lookup;
use omikin::data::{Dataset, Result};
use omikin::io::{self, fasta};
use omikin::motifs::factors::named_by;
use omikin::motifs::pattern::Motif;
use omikin::prep::genome::Range;

use crate::common::{attempt, run, test_data};

fn read(text: &str) -> Result<Vec<Motif>> {
    let (folder, mut dataset) = (tempfile::tempdir().unwrap(), Dataset::default());
    let path = folder.path().join("Pax4.pfm");
    std::fs::write(&path, text).unwrap();
    attempt(|job| io::attach(job, &mut dataset, "motifs", &path))?;
    Motif::from_table(&dataset.tables["motifs"])
}

const JASPAR: &str = ">MA1.1\tPax4\nA [ 20 0 5 ]\nC [ 0 10 5 ]\nG [ 0 10 5 ]\nT [ 0 0 5 ]\n";
const MEME: &str = "MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\n\
    Background letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n\nMOTIF MA1.1 Pax4\n\
    log-odds matrix: alength= 4 w= 3\n9 -9 -9 -9\n-9 5 5 -9\n0 0 0 0\n\
    letter-probability matrix: alength= 4 w= 3 nsites= 20 E= 0\n\
    1.0 0 0 0\n 0\t0.5\t0.5\t0\n0.25 0.25 0.25 0.25\nURL https://example.invalid/MA1.1\n";

#[test]
fn every_way_of_saving_a_motif_gives_the_same_counts() {
    let counts = vec![[20.0, 0.0, 0.0, 0.0], [0.0, 10.0, 10.0, 0.0], [5.0; 4]];
    let expected = Motif { id: "MA1.1".into(), name: "Pax4".into(), counts };
    for text in [
        JASPAR,
        MEME,
        &MEME.replace(" nsites= 20", "").replace("w= ", "w=").replace('\n', "\r\n"),
        &format!("\u{feff}My motifs\r\r{}", JASPAR.replace('\n', "\r\r")),
        "> MA1.1 Pax4\n20 0 5\n0 10 5\n0 10 5\n0 0 5",
        "\">MA1.1\",Pax4,,\nt:,0,0,5\na:,20,0,5\n,,,\nc:,0,10,5\ng:,0,10,5\n",
        ">MA1.1 Pax4\n20 0 0 0\n0 10 10 0\n5 5 5 5\n",
    ] {
        assert_eq!(read(text).unwrap(), std::slice::from_ref(&expected), "{text}");
    }
    for text in [JASPAR, MEME] {
        assert_eq!(read(&text.repeat(2)).unwrap(), [expected.clone(), expected.clone()]);
    }
    assert_eq!(read("20 0 5\n0 10 5\n0 10 5\n0 0 5\n").unwrap()[0].name, "Pax4");
}

#[test]
fn a_broken_motif_is_named() {
    for (text, fault) in [
        (JASPAR.replace("T [ 0 0 5 ]", ""), "one row for each"),
        (JASPAR.replace("G [", "C ["), "one row for each"),
        (JASPAR.replace("0 0 5", "0 0"), "unequal length"),
        (JASPAR.replace("20", "-2"), "log-odds"),
        (JASPAR.replace("20", "many"), "not numbers"),
        (MEME.replace("0.25 0.25 0.25 0.25\n", ""), "cut off"),
        (MEME.replace("1.0 0 0 0", "1.0 0 0 0 0"), "four numbers"),
    ] {
        let message = read(&text).unwrap_err().to_string();
        assert!(message.contains(fault) && message.contains("MA1.1"), "{message}");
    }
    assert!(read("regulator\ttarget\n").unwrap_err().to_string().contains("neither JASPAR"));
}

#[test]
fn a_motifs_name_finds_its_genes() {
    let genes = ["Fos", "Jun", "Nkx2-1", "nkx2.2", "Ahr", "T", "Fli1"].map(String::from);
    for (name, expected) in [
        ("FOS::JUN", &[0, 1][..]),
        ("FOS::JUN(var.2)", &[0, 1]),
        ("NKX2-1", &[2]),
        ("NKX2.2", &[3]),
        ("MA0006.1.Ahr::Arnt", &[4]),
        ("AHR_MOUSE.H11MO.0.B", &[4]),
        ("(Jun)_(Mus_musculus)_(DBD_1.00)", &[1]),
        ("ARNT.H12CORE.0.T.B", &[]),
        ("EWSR1-FLI1", &[]),
    ] {
        assert_eq!(named_by(name, &Lookup::new(&genes)), expected, "{name}");
    }
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs OMIKIN_TEST_DATA")]
fn jaspars_vertebrates_are_read_whole() {
    let path = test_data("formats/motifs/jaspar2024_core_vertebrates.jaspar");
    let motifs = read(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert_eq!((motifs.len(), &*motifs[0].name), (879, "Runx1"));
    assert_eq!(motifs[0].counts[0], [123.0, 1072.0, 149.0, 656.0]);
}

#[test]
fn ranges_are_cut_from_a_fasta_however_its_lines_end() {
    // The long chromosome is read in several pieces.
    let long: String =
        (0..2_200_000_u64).map(|at| ['A', 'c', 'G'][(at * at / 7 % 3) as usize]).collect();
    let lines: Vec<&str> = (0..long.len()).step_by(50).map(|at| &long[at..at + 50]).collect();
    let range = |chromosome: &str, start, end| Range { chromosome: chromosome.into(), start, end };
    let ranges =
        [range("2", 1_000_000, 2_150_000), range("1", -5, 6), range("1", 6, 99), range("3", 0, 5)];
    for ending in ["\n", " \r\n"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = format!(">chr1 first\nACGT\n\nTTGA\n>2\n{}", lines.join("\n"));
        std::fs::write(&file, text.replace('\n', ending)).unwrap();
        let found = run(|job| fasta::extract(job, file.path(), &ranges));
        assert!(
            found.sequences == [&long[1_000_000..2_150_000], "ACGTTT", "GA", ""].map(Vec::from)
        );
        assert_eq!((found.chromosomes["1"].length, found.chromosomes["2"].length), (8, 2_200_000));
    }
}
