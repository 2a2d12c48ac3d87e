"""Builds every example into a site, and a digest of the nightly ones: python examples/gallery.py [FOLDER]"""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent
# The nightly example's flights end on this day. The others share it, or the site would say that it had missed runs.
LAST_NIGHT = "2013-10-31"
OCTOBER = f"2013-10-01..{LAST_NIGHT}"
GATE_FAILED = 1


def reportgen(*arguments: object) -> None:
    status = subprocess.run([sys.executable, "-m", "reportgen", *map(str, arguments)], check=False).returncode
    # The nightly example fails its gates on purpose.
    if status > GATE_FAILED:
        sys.exit(status)


def build(folder: Path) -> None:
    site = folder / "site"
    places = ["--out", folder / "reports", "--site", site]
    nightly = sorted(EXAMPLES.glob("nightly/*.yaml"))
    reportgen("run", *nightly, *places, "--date", OCTOBER)
    # Before the other examples join the site, since they are not nightly audits.
    reportgen("digest", site, "--date", OCTOBER, "--out", folder)
    reportgen("run", *sorted(set(EXAMPLES.glob("*/*.yaml")) - set(nightly)), *places, "--date", LAST_NIGHT)


if __name__ == "__main__":
    build(Path(sys.argv[1] if sys.argv[1:] else "reports/gallery"))
