"""reportgen beside its peers, whole process against whole process. Prints a Markdown table."""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median_low

from harness import WORK, data, ours, spec, timed

PEERS = Path(__file__).resolve().parent / "peers"
# Each peer, with the most rows that it is given, in the order of the columns.
MOST_ROWS = {"with_skore": 10_000_000, "with_evidently": 10_000_000, "by_hand": 5_000}


def peers_python() -> Path:
    """The peers live in an environment of their own."""
    if not (done := WORK / "peers/installed").exists():
        subprocess.run([sys.executable, "-m", "venv", done.parent], check=True)
        subprocess.run([done.parent / "bin/pip", "install", "--quiet", "-r", PEERS / "requirements.txt"], check=True)
        done.touch()
    return done.parent / "bin/python"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[5_000, 1_000_000, 10_000_000])
    parser.add_argument("--skore", action="store_true", help="only skore, which is the fastest of them")
    arguments = parser.parse_args()
    peers = ["with_skore"] if arguments.skore else list(MOST_ROWS)
    python = peers_python()
    ours(spec(data(5_000)), formats="html,pdf")
    for peer in peers[:2]:
        timed(python, PEERS / f"{peer}.py", data(5_000))
    print("| Rows | reportgen, HTML | With the PDF | skore | evidently | By hand |\n|---|---|---|---|---|---|")
    for rows in arguments.rows:
        path = data(rows)
        tools = [partial(ours, spec(path), formats=formats) for formats in ("html", "html,pdf")]
        tools += [partial(timed, python, PEERS / f"{peer}.py", path) for peer in peers if rows <= MOST_ROWS[peer]]
        # The tools take turns, so that a slow minute of the machine falls on all of them.
        rounds = [[tool() for tool in tools] for _ in range(5 if rows <= 1_000_000 else 1)]
        cells = [str(median_low(timings)) for timings in zip(*rounds, strict=True)]
        cells += ["not run" for peer, most in MOST_ROWS.items() if rows > most or peer not in peers]
        print(f"| {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
