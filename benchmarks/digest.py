"""The time that a digest takes for 100 audits of 31 nights, each a copy of the nightly example with 19 slices.

The site's cache of its runs is fresh after any night, and is stale after an upgrade, so both are timed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import WORK, timed

AUDITS, OCTOBER = 100, "2013-10-01..2013-10-31"
SPEC = Path(__file__).resolve().parent.parent / "examples/nightly/late.yaml"


def main() -> None:
    site = WORK / "fleet"
    shutil.rmtree(site, ignore_errors=True)
    reportgen = [sys.executable, "-m", "reportgen"]
    options = ["--site", site, "--out", WORK / "out", "--date", OCTOBER, "--format", "html"]
    WORK.mkdir(parents=True, exist_ok=True)
    nights = subprocess.run([*reportgen, "run", SPEC, *options], cwd=WORK, capture_output=True, check=False)
    # The example fails its gates.
    assert nights.returncode == 1, nights.stderr
    for number in range(1, AUDITS):
        shutil.copytree(site / "late", site / f"copy{number}", copy_function=os.link)
    digest = [*reportgen, "digest", site, "--date", OCTOBER, "--out", "out"]
    print(f"With the cache: {timed(*digest)}")
    for cache in site.glob("*/.entries.json"):
        cache.unlink()
    print(f"Without it: {timed(*digest)}")


if __name__ == "__main__":
    main()
