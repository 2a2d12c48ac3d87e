"""Builds every example into a site: python examples/gallery.py [FOLDER]"""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent
# The nightly example's flights end on this day. The others share it, or the site would say that it had missed runs.
LAST_NIGHT = "2013-10-31"
GATE_FAILED = 1


def run(specs: list[Path], folder: Path, date: str) -> None:
    options = ["--out", folder / "reports", "--site", folder / "site", "--date", date]
    status = subprocess.run([sys.executable, "-m", "reportgen", "run", *specs, *options], check=False).returncode
    # The nightly example fails its gates on purpose.
    if status > GATE_FAILED:
        sys.exit(status)


def build(folder: Path) -> None:
    nightly = sorted(EXAMPLES.glob("nightly/*.yaml"))
    run(nightly, folder, f"2013-10-01..{LAST_NIGHT}")
    run(sorted(set(EXAMPLES.glob("*/*.yaml")) - set(nightly)), folder, LAST_NIGHT)


if __name__ == "__main__":
    build(Path(sys.argv[1] if sys.argv[1:] else "reports/gallery"))
