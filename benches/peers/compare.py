"""Runs omikin and its peers on the same input and threads, and prints how they compare."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from cases import HERE, Case, cases
from measure import Measurement, measure

ROOT = HERE.parent.parent
METHODS = ["velocity", "network", "knockout", "predict"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--method", nargs="+", choices=METHODS, help="default: all")
    add("--case", nargs="+", help="such as pancreas or forest; default: all")
    add("--tool", nargs="+", help="omikin, or peers such as multivelovae; default: all")
    add("--threads", type=int, default=1)
    add("--reuse", action="store_true", help="print the peers' stored measurements, if any")
    add("--omikin", type=Path, default=ROOT / "target/release/omikin", help="the command")
    add("--work", type=Path, default=ROOT / "target/peers/work", help="where results are stored")
    return parser.parse_args()


def command(case: Case, tool: str, folder: Path, settings: argparse.Namespace) -> list[str]:
    if tool in case.peers:
        return [*case.peers[tool], tool, str(folder), *case.peer_arguments]

    def omikin(output: str, *arguments: str) -> list[str]:
        shared = ["-o", str(folder / output), "--threads", str(settings.threads)]
        return [str(settings.omikin), *arguments, *shared]

    own = omikin(case.result, case.method, *case.arguments, *case.variants.get(tool, []))
    if not case.run_arguments:
        return own
    steps = [
        omikin("run", "run", *case.run_arguments),
        [*own, f"--model={folder}/run/model.omikin"],
    ]
    return ["sh", "-c", " && ".join(map(shlex.join, steps))]


def score(case: Case, result: Path) -> dict[str, float]:
    if not (case.truth.exists() and result.exists()):
        return {}
    call = [sys.executable, str(HERE / "scores.py"), case.method, str(result), str(case.truth)]
    return dict(json.loads(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout))


def measurement(case: Case, tool: str, settings: argparse.Namespace) -> Measurement:
    folder = settings.work / f"{case.method}-{case.name}" / f"{tool}-{settings.threads}"
    stored = folder / "measurement.json"
    if settings.reuse and tool in case.peers and stored.exists():
        return Measurement(**json.loads(stored.read_text()))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    result = measure(command(case, tool, folder, settings), folder, settings.threads)
    result.scores = score(case, folder / case.result)
    stored.write_text(json.dumps(asdict(result)))
    return result


def row(tool: str, result: Measurement, ours: list[Measurement]) -> str:
    ratio = " / ".join(f"{result.cpu / own.cpu:,.1f}" for own in ours)
    scores = ", ".join(f"{name} {value:.3f}" for name, value in result.scores.items())
    sample = result.sample and f" (extrapolated from {result.sample})"
    figures = f"{result.cpu:>12,.1f}{result.wall:>12,.1f}{result.peak_mb:>10,.0f}{ratio:>18}"
    return f"  {tool:<18}{figures}  {scores}{sample}"


def compare(case: Case, tools: list[str], settings: argparse.Namespace) -> None:
    print(f"\n{case.method}, {case.name}, {settings.threads} thread(s)")
    print(f"  {'':<18}{'CPU s':>12}{'wall s':>12}{'peak MB':>10}{'CPU / omikin':>18}  accuracy")
    ours: list[Measurement] = []
    for tool in tools:
        result = measurement(case, tool, settings)
        print(row(tool, result, ours if tool in case.peers else []), flush=True)
        if tool not in case.peers:
            ours.append(result)


def make_predict_input(folder: Path, omikin: Path) -> None:
    if not (folder / "scored.tsv").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        subprocess.run([sys.executable, HERE / "predict_input.py", omikin, folder], check=True)


def chosen(name: str, wanted: list[str] | None) -> bool:
    return wanted is None or name in wanted


def main() -> None:
    settings = parse_arguments()
    if "OMIKIN_TEST_DATA" not in os.environ:
        sys.exit("set OMIKIN_TEST_DATA to the data folder: see docs/benchmarks.md")
    settings.work.mkdir(parents=True, exist_ok=True)
    predict_input = settings.work / "predict-input"
    plan = [
        (case, tools)
        for case in cases(Path(os.environ["OMIKIN_TEST_DATA"]), settings.work, predict_input)
        if chosen(case.method, settings.method) and chosen(case.name, settings.case)
        if (tools := [tool for tool in case.tools() if chosen(tool, settings.tool)])
    ]
    if not plan:
        sys.exit("no case has that method, name and tool: see cases.py")
    for case, tools in plan:
        if case.method == "predict":
            make_predict_input(predict_input, settings.omikin)
        compare(case, tools, settings)


if __name__ == "__main__":
    main()
