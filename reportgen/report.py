"""A finished audit, and writing its files."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.data.sources import local_inputs
from reportgen.errors import Broken, redacted
from reportgen.files import FORMATS, ROWS, Content, signed_page, write_together
from reportgen.handover.handoff import handoff_of
from reportgen.handover.rows import rows_csv, rows_of
from reportgen.handover.sources import Sources
from reportgen.numerals import written_for
from reportgen.render.exports import metrics_csv, metrics_frame
from reportgen.render.notices import junit_xml, summary_md, terminal_lines
from reportgen.render.page import Pages
from reportgen.render.pdf import load_weasyprint, render_pdf
from reportgen.results.judged import Results, Verdict
from reportgen.results.store import dump_results
from reportgen.sections.registry import sections_of

HANDED_OVER = {"rows": rows_of, "hand-off": handoff_of}


class Report:
    """A finished audit, which `reportgen.run` builds and returns.

    It prints as its verdict, and a notebook shows its HTML. It holds on to its data for `rows` and the hand-off,
    but a pickled one does not.

    Parameters
    ----------
    results : Results
        All that was measured and concluded, as `results.json` stores it.
    templates : pathlib.Path, optional
        The folder of the user's own templates.
    sources : Sources, optional
        The spec, data and models, from which `rows` and the hand-off are made.
    """

    def __init__(self, results: Results, templates: Path | None = None, sources: Sources | None = None) -> None:
        self._inputs = local_inputs(sources.loaded) if sources else frozenset()
        self._results = results
        self._templates = templates
        self._sources = sources
        self._drawing_failures: list[str] = []
        # What was made ready before the data was let go, or the error that it gave.
        self._kept: dict[str, Any] = {}

    @property
    def metrics(self) -> pd.DataFrame:
        """The metrics table.

        Returns
        -------
        pandas.DataFrame
            The rows of `metrics.csv`.
        """
        return metrics_frame(self._results)

    @property
    def rows(self) -> pd.DataFrame:
        """The table of single cases, with their scores and actions.

        Returns
        -------
        pandas.DataFrame
            The rows of `rows.csv`, all in memory.

        Raises
        ------
        RuntimeError
            If the report no longer has the data to make them from, as after pickling.
        Refused
            If a file that must be read again has changed since the audit.
        """
        frames: Iterable[pd.DataFrame] = self._from_data("rows")
        # A batch with no label leaves that column's type open.
        return pd.concat(frames, ignore_index=True).infer_objects()

    def _from_data(self, part: str) -> Any:
        if part not in self._kept:
            if self._sources is None:
                raise Broken(f"this report no longer has its data, so it cannot give the {part}: run the audit again")
            with written_for(self._results.setting.appearance.locale):
                self._kept[part] = HANDED_OVER[part](self._sources, self._results)
        if isinstance(self._kept[part], Exception):
            raise self._kept[part]
        return self._kept[part]

    def _release_data(self, parts: Collection[str]) -> None:
        """Keeps only these parts of the hand-over, so that the data takes no memory while the pages are made."""
        for part in parts:
            try:
                self._from_data(part)
            except Exception as error:
                logging.getLogger("reportgen").debug("the %s could not be made", part, exc_info=True)
                self._kept[part] = Broken(f"the {part} could not be made: {redacted(error)}")
        self._sources = None

    @property
    def verdict(self) -> Verdict:
        """The audit's decision.

        Returns
        -------
        Verdict
            The `verdict` of `results.json`, with fields such as `model`, `outcome` and `threshold`.
        """
        return self._results.verdict

    @property
    def passed(self) -> bool:
        """Whether the audit passed.

        Returns
        -------
        bool
            False when a gate failed, nothing meets the requirement, or a model or a section broke.
        """
        return not (self._results.has_failed or self._results.is_broken)

    def save(
        self,
        directory: str | os.PathLike[str],
        formats: Collection[str] = FORMATS,
        *,
        rows: bool = False,
        handoff: bool = False,
    ) -> Path:
        """Writes the report's files, in place of an earlier run's.

        It always writes `results.json`, `metrics.csv`, `junit.xml` and `summary.md`. An earlier run's pages and
        `rows.csv` are removed even if they are not written again.

        Parameters
        ----------
        directory : str or path
            The files go in `directory/<name>/`, under the spec's name. Missing folders are made.
        formats : collection of {"html", "pdf"}, default both
            The forms in which to write the report itself.
        rows : bool, default False
            Whether to add `rows.csv`.
        handoff : bool, default False
            Whether to add the folder `handoff/`, if there is a decision to hand over.

        Returns
        -------
        pathlib.Path
            The folder `directory/<name>/`.

        Raises
        ------
        ValueError
            If `formats` holds an unknown format.
        Refused
            If it would replace an input, or a file that no run wrote. Nothing is written then.
        RuntimeError
            If a chart, the PDF, the rows or the hand-off cannot be made. The other files are written first.
        OSError
            If the folder or a file cannot be written.
        """
        if unknown := set(formats) - set(FORMATS):
            raise ValueError(f"formats must be among {FORMATS}, not {sorted(unknown)}")
        folder = Path(directory, self._results.name)
        files: dict[str, Content] = {}
        failures = []
        # The rows come last, since they are made as they are written.
        for made in (self._pages(formats), self._handoff_files(handoff, folder), self._rows_file(rows)):
            try:
                for name, content in made:
                    files[name] = content
            except Exception as error:
                failures.append(error)
        # An earlier run's pages and rows must not pass for this one's. Its hand-off stays, since it may be in use.
        stale = [ROWS, *(f"report.{suffix}" for suffix in FORMATS)]
        write_together(folder, self._tables | files, stale, self._inputs)
        if failures:
            raise failures[0]
        return folder

    def _rows_file(self, is_asked: bool) -> Iterator[tuple[str, Content]]:
        if is_asked:
            yield ROWS, rows_csv(self._from_data("rows"))

    def _handoff_files(self, is_asked: bool, folder: Path) -> Iterator[tuple[str, bytes]]:
        if not is_asked:
            return
        handoff = self._from_data("hand-off")
        if handoff is None:
            logging.getLogger("reportgen").warning("%s: there is no decision to hand over", self._results.name)
        else:
            yield from handoff.files_for(folder).items()

    @cached_property
    def _tables(self) -> dict[str, bytes]:
        texts = {
            "metrics.csv": metrics_csv(self._results),
            "junit.xml": junit_xml(self._results),
            "summary.md": summary_md(self._results),
        }
        return {"results.json": dump_results(self._results)} | {name: text.encode() for name, text in texts.items()}

    def _csv(self) -> str:
        """Gives `metrics.csv`. The page asks for it while its charts are drawn, a good time to make every table."""
        return self._tables["metrics.csv"].decode()

    def _pages(self, formats: Collection[str]) -> Iterator[tuple[str, bytes]]:
        if "pdf" in formats:
            # WeasyPrint loads while the charts are drawn. If it cannot, that is said once the HTML is made.
            self._renderer.draft("screen" if "html" in formats else "print")
            with suppress(Broken):
                load_weasyprint()
        if "html" in formats:
            yield "report.html", signed_page(self._html)
        if "pdf" in formats:
            yield "report.pdf", self._pdf
        if self._drawing_failures:
            raise Broken(self._drawing_failures[0])

    @cached_property
    def _renderer(self) -> Pages:
        setting = self._results.setting
        sections = sections_of(setting.task, setting.analyses)
        return Pages(self._results, self._csv, sections, self._templates, self._drawing_failures)

    @cached_property
    def _html(self) -> str:
        return self._renderer.html()

    @cached_property
    def _pdf(self) -> bytes:
        return render_pdf(self._renderer)

    def __getstate__(self) -> dict[str, object]:
        """A pickled report keeps what has been written, but not its renderer or its data."""
        return {key: value for key, value in vars(self).items() if key != "_renderer"} | {"_sources": None}

    def __str__(self) -> str:
        return "\n  ".join(line.text for line in terminal_lines(self._results))

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        frame = 'sandbox="allow-scripts allow-downloads" title="Report" width="100%" height="900"'
        return f'<iframe {frame} srcdoc="{escape(self._html)}"></iframe>'
