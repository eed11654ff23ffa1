"""Fails unless each loop that is compiled for x86's vectors has NEON's in a build for Arm.

It takes a program with line tables, and counts the arithmetic that each such function gave rise to,
wherever that was inlined.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
# From its mark to the end of the item.
HOT = re.compile(
    r"^(?:#\[multiversion\(.*?\bfn (\w+)|impl[^\n]* WithSimd for (\w+)).*?^}",
    re.DOTALL | re.MULTILINE,
)
VECTOR = re.compile(
    r"(f(add|sub|mul|div|ml[as]|m[ai][xn]\w*|cm\w+)|[us]?q?add\w*|cm\w+|ushll2?)\s+v\d+\."
)
SCALAR = re.compile(r"f(add|sub|n?mul|div|n?madd|n?msub)\s+[sd]\d+")


def hot_lines() -> dict[str, str]:
    """The name of the hot loop at each FILE:LINE."""
    names = {}
    for path in sorted(ROOT.glob("src/**/*.rs")):
        text, file = path.read_text(), path.relative_to(ROOT)
        for item in HOT.finditer(text):
            first, last = (text.count("\n", 0, place) + 1 for place in item.span())
            for line in range(first, last + 1):
                names[f"{file}:{line}"] = f"{file}: {item[1] or item[2]}"
    return names


def binutils(tool: str, *arguments: str, given: str = "") -> str:
    command = [f"aarch64-linux-gnu-{tool}", *arguments]
    return subprocess.run(command, input=given, text=True, capture_output=True, check=True).stdout


def count(program: str, listing: str, kind: re.Pattern[str], names: dict[str, str]) -> Counter[str]:
    addresses = [line.split(":")[0].strip() for line in listing.splitlines() if kind.search(line)]
    origins = binutils("addr2line", "-ai", "-e", program, given="\n".join(addresses))
    counts: Counter[str] = Counter()
    for chain in origins.split("\n0x"):
        counts.update({names[at] for at in re.findall(r"src/[\w/]+\.rs:\d+", chain) if at in names})
    return counts


def main(program: str) -> None:
    names = hot_lines()
    listing = binutils("objdump", "-d", "--no-show-raw-insn", program)
    vector, scalar = (count(program, listing, kind, names) for kind in (VECTOR, SCALAR))
    loops = list(dict.fromkeys(names.values()))
    print("vector scalar")
    for loop in loops:
        print(f"{vector[loop]:6} {scalar[loop]:6}  {loop}")
    # A vector loop has a scalar twin for its last values, and a sum over lanes ends in scalars.
    lacking = [loop for loop in loops if not vector[loop] or scalar[loop] > 2 * vector[loop] + 40]
    if lacking or not loops:
        sys.exit(f"too little NEON in: {lacking}")


if __name__ == "__main__":
    main(sys.argv[1])
