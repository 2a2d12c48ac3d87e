"""A finished audit, and writing its files."""

import os
from collections.abc import Collection
from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd

from reportgen.render.exports import metrics_csv, metrics_frame
from reportgen.results.records import Results, Verdict
from reportgen.results.store import dump_results

FORMATS = ("html", "pdf")


class Report:
    """What `reportgen.run` returns."""

    def __init__(self, results: Results) -> None:
        self._results = results

    @property
    def metrics(self) -> pd.DataFrame:
        """The rows of `metrics.csv`."""
        return metrics_frame(self._results)

    @property
    def verdict(self) -> Verdict:
        return self._results.verdict

    @property
    def passed(self) -> bool:
        """False when a model or a section broke."""
        return all(finding.level != "error" for finding in self._results.findings)

    def save(self, directory: str | os.PathLike[str], formats: Collection[str] = FORMATS) -> Path:
        """Write the files to `directory/<name>/`, replacing an earlier run's, and return that folder.

        If the PDF cannot be made, the other files are written before the error is raised.
        """
        if unknown := set(formats) - set(FORMATS):
            raise ValueError(f"formats must be among {FORMATS}, not {sorted(unknown)}")
        folder = Path(directory, self._results.name)
        _write(folder / "results.json", dump_results(self._results).encode())
        # An earlier run's pages must not pass for this one's.
        for suffix in FORMATS:
            (folder / f"report.{suffix}").unlink(missing_ok=True)
        _write(folder / "metrics.csv", metrics_csv(self._results).encode())
        self._write_pages(folder, formats)
        return folder

    def _write_pages(self, folder: Path, formats: Collection[str]) -> None:
        if "html" in formats:
            _write(folder / "report.html", self._html.encode())
        if "pdf" in formats:
            from reportgen.render.pdf import render_pdf

            _write(folder / "report.pdf", render_pdf(self._html))

    @cached_property
    def _html(self) -> str:
        from reportgen.render.page import render_html

        return render_html(self._results)

    def __str__(self) -> str:
        flagged = [f"{each.level.title()}: {each.text}" for each in self._results.findings if each.level != "note"]
        return "\n  ".join([f"{self._results.name}: {self.verdict.headline}", *self.verdict.text, *flagged])

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        return f'<iframe sandbox title="Report" srcdoc="{escape(self._html)}" width="100%" height="900"></iframe>'


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
