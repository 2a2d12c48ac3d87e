"""reportgen beside its peers, whole process against whole process. Prints a Markdown table."""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import WORK, data, ours, spec, timed

PEERS = Path(__file__).resolve().parent / "peers"
# Each peer, with the most rows that it is given.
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
    python = peers_python()
    ours(spec(data(5_000)), formats="html,pdf")
    for peer in ("with_skore", "with_evidently"):
        timed(python, PEERS / f"{peer}.py", data(5_000))
    print("| Rows | reportgen, HTML | With the PDF | skore | evidently | By hand |\n|---|---|---|---|---|---|")
    for rows in parser.parse_args().rows:
        path, small = data(rows), rows < 100_000
        cells = [ours(spec(path), formats=formats, repeats=3) for formats in ("html", "html,pdf")]
        theirs = (
            timed(python, PEERS / f"{peer}.py", path, repeats=3 if small and peer != "by_hand" else 1)
            if rows <= most
            else "not run"
            for peer, most in MOST_ROWS.items()
        )
        print(f"| {rows:,} | {' | '.join(map(str, [*cells, *theirs]))} |", flush=True)


if __name__ == "__main__":
    main()
