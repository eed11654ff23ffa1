//! Gene positions, and Cell Ranger ARC's tables.

use omikin::data::Table;

use crate::support::*;

pub const BED: &str = "track name=genes\nchr1\t100\t900\tSox2\t0\t+\nchr2\t2000\t5000\tA,B\t0\t-\n";
pub const GTF: &str = "#!genome-build test\n\
    chr1\th\tgene\t101\t900\t.\t+\t.\tgene_id \"G1\"; gene_name \"Sox2\";\n\
    chr1\th\texon\t301\t400\t.\t+\t.\tgene_id \"G1\"; gene_name \"Sox2\";\n\
    chr2\th\texon\t2001\t2100\t.\t-\t.\tgene_id \"G2\"; gene_name_source \"x\"; gene_name \"A,B\";\n\
    chr2\th\texon\t4901\t5000\t.\t-\t.\tgene_id \"G2\"; gene_name \"A,B\";\n";
pub const GFF3: &str = "##gff-version 3\n\
    chr1\t.\tchromosome\t1\t9000\t.\t.\t.\tID=chromosome:1\n\
    chr1\te\tgene\t101\t900\t.\t+\t.\tID=gene:G1;Name=Sox2\n\
    chr1\te\tmRNA\t151\t900\t.\t+\t.\tID=transcript:T1;Parent=gene:G1;Name=Sox2-201\n\
    chr2\te\tncRNA_gene\t2001\t5000\t.\t-\t.\tID=gene:G2;Name=A%2CB\n##FASTA\n>chr1\nACGT\n";
pub const PEAKS: &str = "peak\tgene\tdistance\tpeak_type\nchrUn_a_10_90\t\t\tintergenic\nchr1_100_600\tA;B\t0;-70\tpromoter;distal\n";
pub const LINKAGE: &str =
    "chr1\t100\t600\tchr1\t900\t901\t<A_distal><B>\t0.5\t.\t.\t7.25\t550\tpeak-gene\n";

fn side_table(kind: &str, content: impl AsRef<[u8]>) -> Table {
    attached(bare_cells(), kind, content).unwrap().tables.remove(kind).unwrap()
}

/// A table's rows, with `|` between the fields.
fn rows(table: &Table, names: &[&str]) -> Vec<String> {
    let row = |row: usize| {
        names
            .iter()
            .map(|name| table.texts(name).unwrap()[row].clone())
            .collect::<Vec<_>>()
            .join("|")
    };
    (0..table.nrows()).map(row).collect()
}

#[test]
fn bed_gtf_and_gff3_agree_on_each_genes_five_prime_end() {
    let transcripts = "chr1\t300\t900\tSox2\t+\nchr2 2e3 5000 A,B . -\nchr1\t100\t500\tSox2\t+\n";
    for text in [BED, GTF, GFF3, transcripts] {
        for content in [
            text.into(),
            gzip(text),
            format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes(),
        ] {
            let found = rows(
                &side_table("annotation", content),
                &["gene", "chrom", "start", "end", "strand", "tss"],
            );
            assert_eq!(found, ["Sox2|chr1|100|900|+|100", "A,B|chr2|2000|5000|-|4999"], "{text}");
        }
    }
    for text in [GTF, GFF3] {
        assert_eq!(side_table("annotation", text).texts("gene_id").unwrap(), ["G1", "G2"]);
    }
}

#[test]
fn genes_read_the_same_as_r_biomart_and_spreadsheets_save_them() {
    for text in [
        "chr1\t100\t900\tSox2\t0\t+\nchr2\t2000\t5000\tIns1\t0\t-\n",
        "\"chrom\"\t\"a\"\t\"b\"\t\"id\"\t\"score\"\t\"strand\"\n\"1\"\t\"chr1\"\t100\t900\t\"Sox2\"\t0\t\"+\"\n\"2\"\t\"chr2\"\t2e+03\t5000\t\"Ins1\"\t0\t\"-\"\n",
        "1\t1\t100\t900\tSox2\t0\t+\n2\t2\t2000\t5000\tIns1\t0\t-\n",
        "\"\",\"seqnames\",\"start\",\"end\",\"width\",\"strand\",\"symbol\"\n\"a\",\"1\",100,900,800,\"+\",\"Sox2\"\n\"b\",\"2\",2000,5000,3000,\"-\",\"Ins1\"\n",
        "Genes of mm10\n\nGene name;Strand;Chromosome/scaffold name;Gene start (bp);Gene end (bp)\nSox2;1;1;100;900\nIns1;-1;2;2000;5000\n",
        "1\th\tgene\t101\t900\t.\t+\t.\tgene_id  \"Sox2\"; pseudo;; note \"a;b\\c\"\n2\th\texon\t2001\t5000\t.\t-\t.\tlevel 2; gene_id Ins1; # made up\n",
        "1\th\tgene\t101\t900\t.\t+\t.\tID=a;Note=b; c; Name=Sox2;\n2\th\tgene\t2001\t5000\t.\t-\t.\tID=Ins1\n",
        "1 100 900 Sox2 0 + 100 900 0 2 9,9, 0,791,\n2 2000 5000 Ins1 0 - 2000 5000 0 1 3000, 0,\n",
        "V1\tV2\tV3\tV4\tV5\tV6\tV7\tV8\tV9\n\"1\"\th\tgene\t101\t9e+02\t.\t\"+\"\t.\t\"gene_id \\\"Sox2\\\";\"\n2\th\texon\t2001\t5000\t.\t- \t.\t\"gene_id \"\"Ins1\"\";\"\t\n",
    ] {
        let found = rows(&side_table("annotation", text), &["gene", "start", "end", "tss"]);
        assert_eq!(found, ["Sox2|100|900|100", "Ins1|2000|5000|4999"], "{text}");
    }
}

#[test]
fn a_third_column_with_no_known_header_is_the_weight() {
    for text in [
        "A\tB\t1\nB\tC\t0\n",
        "cause,effect,known\nA,B,1\nB,C,0\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" \"A\" \"B\" 1\n\"2\" \"B\" \"C\" 0\n",
        ",0,1,2\n0,A,B,1\n1,B,C,0\n",
        "1\tA\tB\t1\n2\tB\tC\t0\n",
    ] {
        let found = rows(&side_table("reference", text), &["regulator", "target", "weight"]);
        assert_eq!(found, ["A|B|1", "B|C|0"], "{text}");
    }
}

#[test]
fn a_faulty_side_file_is_refused_at_its_line() {
    for (kind, text, cause) in [
        ("annotation", "chr1\t1\t2\tA\nchr1\t5\t9\n", "line 2 has no gene name"),
        ("annotation", "chr1\t100\t900\tSox2\n", "no strand"),
        ("annotation", "chr1\t900\t100\tSox2\t0\t+\n", "no range"),
        ("annotation", "chr1\tNA\t9\tA\t0\t+\nchr1\t1\t9\tB\t0\t+\n", "line 1"),
        ("annotation", &GFF3.replace("\t1\t9000", "\tNA\t9000"), "line 2"),
        ("annotation", "Sox2\nPax6\n", "not BED"),
        ("annotation", "", "names no gene"),
        ("peak_annotation", BED, "peak_type"),
        ("peak_annotation", &PEAKS.replace("0;-70", "0"), "line 3"),
        ("feature_linkage", BED, "13"),
        ("feature_linkage", &LINKAGE.replace("0.5", "high"), "\"high\""),
        ("reference", "regulator,target\nA,B\nC,\n", "line 3"),
        ("proteome", BED, "choose from annotation"),
    ] {
        assert_mentions(&attached(bare_cells(), kind, text).unwrap_err().to_string(), &[cause]);
    }
}

#[test]
fn both_versions_of_the_peak_annotation_give_a_row_per_peak_and_gene() {
    let second = "chrom\tstart\tend\tgene\tdistance\tpeak_type\nchrUn_a\t10\t90\t\t\tintergenic\n\
                  chr1\t100\t600\tA\t0\tpromoter\nchr1\t100\t600\tB\t-70\tdistal\n";
    for text in [PEAKS, second] {
        let found = rows(
            &side_table("peak_annotation", text),
            &["chrom", "start", "end", "gene", "distance", "peak_type"],
        );
        assert_eq!(
            found,
            [
                "chrUn_a|10|90|||intergenic",
                "chr1|100|600|A|0|promoter",
                "chr1|100|600|B|-70|distal"
            ]
        );
    }
}

#[test]
fn the_feature_linkage_skips_its_strands() {
    let names = ["start2", "name", "score", "significance", "distance", "linkage_type"];
    assert_eq!(
        rows(&side_table("feature_linkage", LINKAGE), &names),
        ["900|<A_distal><B>|0.5|7.25|550|peak-gene"]
    );
}

#[test]
fn pairs_are_found_by_header_or_else_by_position() {
    for text in [
        "A\t1\nB\t2\n",
        "Gene1,Gene2,Type\nA,1,+\nB,2,-\n",
        "Target;TF\n1;A\n2;B\n",
        "\"regulator\" \"target\"\n\"1\" \"A\" \"1\"\n\"2\" \"B\" \"2\"\n",
    ] {
        assert_eq!(
            rows(&side_table("reference", text), &["regulator", "target"]),
            ["A|1", "B|2"],
            "{text}"
        );
    }
    let transitions = side_table("transitions", "from,to\nNgn3 low EP,Ngn3 high EP\n");
    assert_eq!(rows(&transitions, &["source", "target"]), ["Ngn3 low EP|Ngn3 high EP"]);
}
