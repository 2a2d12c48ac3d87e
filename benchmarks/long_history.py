"""What a run costs on a site of 20 audits with 365 runs each, against an empty site."""

import datetime
import shutil
from pathlib import Path

from harness import WORK, data, ours, spec

from reportgen.site.archive import Archive
from reportgen.site.entries import entry_of

AUDITS, NIGHTS, FIRST = 20, 365, datetime.date(2025, 1, 1)


def main() -> None:
    file, full, empty = spec(data(5_000)), WORK / "full-site", WORK / "empty-site"
    file.write_text(file.read_text() + "gates: [{metric: roc_auc, max_drop: 0.02}]\n")
    for site in (full, empty):
        shutil.rmtree(site, ignore_errors=True)
    ours(file, "--site", empty, "--date", FIRST)
    model = Archive(empty / "audit")
    (first,) = model.entries()
    results, stored = model.load(first), (model.runs / first.folder / "results.json").read_text("utf-8")
    entry = entry_of(first.folder, results, first.files)
    for number in range(AUDITS):
        archive, entries = Archive(full / (f"other{number}" if number else "audit")), []
        for date in (FIRST + datetime.timedelta(night) for night in range(NIGHTS)):
            shutil.copytree(
                model.runs / first.folder, archive.runs / f"{date}", copy_function=lambda a, b: Path(b).hardlink_to(a)
            )
            if not number:
                (own := archive.runs / f"{date}/results.json").unlink()
                own.write_text(stored.replace(f'"{FIRST}"', f'"{date}"', 1), "utf-8")
            entries.append(entry.model_copy(update={"folder": f"{date}", "date": date}))
        archive.remember(entries)
    shutil.rmtree(empty)
    for name, site in (("An empty site", empty), (f"{AUDITS} audits of {NIGHTS} runs", full)):
        print(f"| {name} | {ours(file, '--site', site, '--date', FIRST + datetime.timedelta(NIGHTS), repeats=3)} |")


if __name__ == "__main__":
    main()
