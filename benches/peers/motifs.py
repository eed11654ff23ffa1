"""Scans random peaks for a JASPAR file's motifs with omikin and with MOODS, on one thread each.

Both use both strands, a flat background, a pseudocount of 1 and a p-value of 0.0001. Each time is
the best of three, and includes finding the thresholds.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import MOODS.scan
import MOODS.tools
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PEAK_WIDTH = 500
LARGEST_P = 1e-4
BACKGROUND = [0.25] * 4
ROUNDS = 3

Matrix = list[list[float]]
# Sequence, motif, start, strand.
Hit = tuple[int, int, int, int]


def read_jaspar(path: Path) -> list[Matrix]:
    def row(line: str) -> list[float]:
        return [float(word) for word in line.split("[")[1].rstrip(" ]").split()]

    records = path.read_text().split(">")[1:]
    return [[row(line) for line in record.splitlines()[1:5]] for record in records]


def run_omikin(motifs: Path, peaks: list[str]) -> tuple[float, set[Hit]]:
    with tempfile.TemporaryDirectory() as folder:
        sequences, hits = Path(folder, "sequences"), Path(folder, "hits")
        sequences.write_text("\n".join(peaks))
        command = ["cargo", "bench", "--quiet", "--bench", "motif_scan", "--"]
        command += [str(motifs.resolve()), str(sequences), str(hits), "1"]
        seconds = float(subprocess.check_output(command, cwd=ROOT))
        return seconds, set(map(tuple, np.fromfile(hits, "<u4").reshape(-1, 4).tolist()))


def run_moods(counts: list[Matrix], peaks: list[str]) -> tuple[float, dict[Hit, float]]:
    """Each hit comes with its margin over the threshold. One joined text is MOODS's fastest way."""
    text, seconds = "N".join(peaks), float("inf")
    for _ in range(ROUNDS):
        start = time.perf_counter()
        forward = [MOODS.tools.log_odds(matrix, BACKGROUND, 1.0) for matrix in counts]
        thresholds = [MOODS.tools.threshold_from_p(m, BACKGROUND, LARGEST_P) for m in forward]
        scanner = MOODS.scan.Scanner(7)
        matrices = forward + [MOODS.tools.reverse_complement(matrix) for matrix in forward]
        scanner.set_motifs(matrices, BACKGROUND, thresholds * 2)
        found = scanner.scan(text)
        seconds = min(seconds, time.perf_counter() - start)
    hits = {}
    for index, matches in enumerate(found):
        strand, motif = divmod(index, len(counts))
        for match in matches:
            sequence, position = divmod(match.pos, PEAK_WIDTH + 1)
            hits[sequence, motif, position, strand] = match.score - thresholds[motif]
    return seconds, hits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motifs", type=Path)
    parser.add_argument("--peaks", type=int, default=10_000)
    arguments = parser.parse_args()
    letters = np.random.default_rng(0).choice(list("ACGT"), (arguments.peaks, PEAK_WIDTH))
    peaks = ["".join(row) for row in letters.tolist()]
    own_seconds, own = run_omikin(arguments.motifs, peaks)
    peer_seconds, peer = run_moods(read_jaspar(arguments.motifs), peaks)
    missed = [margin for hit, margin in peer.items() if hit not in own]
    print(f"omikin: {own_seconds:.2f} s, {len(own)} hits, {len(own - peer.keys())} of them its own")
    print(f"MOODS: {peer_seconds:.2f} s, {len(peer)} hits, {len(missed)} of them its own")
    print(f"MOODS's own hits pass its thresholds by at most {max(missed, default=0):.4f} nats")


if __name__ == "__main__":
    main()
