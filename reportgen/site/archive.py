"""One audit's stored runs. A run's folder appears whole, by one rename, and only its pages ever change."""

import datetime
import json
import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from reportgen.catalogue import CATALOGUE
from reportgen.errors import Refused
from reportgen.files import make_folder, write_whole
from reportgen.monitor.history import READ_BY_SLICE, is_same_problem
from reportgen.results.judged import PastRun, Results
from reportgen.results.store import load_results
from reportgen.site.entries import UNFINISHED, Entry, Failure, entry_of, reports_among

# A date, then the revision of a run that was repeated, or the mark of one that has begun.
RUN = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)(?:_(?P<revision>\d+)|\.started)?")
RUN_FILES = {"results.json", "metrics.csv", "junit.xml", "summary.md", "report.html", "report.pdf", "failure.json"}
STARTED = ".started"
RETIRED = ".retired"
MEMO = ".entries.json"
# Raise this when an entry gains a field, so that older caches are not trusted.
MEMO_VERSION = 8
STAGING = ".staging"
TURNED_AWAY = ".turned-away"
# It holds a time, since a file's own would not survive a checkout or a copy.
LAST_RUN = ".last-run"


class _Run(NamedTuple):
    """A name under `runs/`. Runs sort by date, then by revision, with the mark of a begun run last."""

    date: datetime.date
    is_unfinished: bool
    revision: int
    name: str


def _run_named(name: str) -> _Run | None:
    match = RUN.fullmatch(name)
    if match is None:
        return None
    try:
        date = datetime.date.fromisoformat(match["date"])
    except ValueError:
        return None
    revision = int(match["revision"]) if match["revision"] else 1
    return _Run(date, name.endswith(STARTED), revision, name)


@dataclass(frozen=True)
class Archive:
    """One audit's folder on a site. Only the holder of the site's lock may call the methods that write."""

    folder: Path

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    @property
    def has_runs(self) -> bool:
        return bool(self._listed())

    def holds_other_files(self, entry: Entry) -> bool:
        """Says whether someone has put a file into a run's folder, such as a signed copy. Hidden files do not count."""
        names = {path.name for path in (self.runs / entry.folder).glob("[!.]*")}
        return not names <= RUN_FILES

    def _listed(self) -> list[_Run]:
        """Lists the runs, oldest first."""
        if not self.runs.is_dir():
            return []
        # Here and in `_stamp`, `os` is several times as fast as `pathlib` over a year of runs.
        runs = [_run_named(name) for name in os.listdir(self.runs)]  # noqa: PTH208
        return sorted(run for run in runs if run is not None)

    def entries(self, last: int = 0) -> list[Entry]:
        """Gives an entry for every run, or for the `last` few, oldest first.

        A memo spares reading the runs whose files have not changed, and may be deleted.
        """
        memo: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            memo = dict(json.loads((self.folder / MEMO).read_bytes()))
        runs = self._listed()
        if last:
            runs = runs[-last:]
        retired = {path.name.removesuffix(RETIRED) for path in self.runs.glob(f"*{RETIRED}")}
        entries = (self._remembered(memo, run.name) or self._read(run) for run in runs)
        return [entry.model_copy(update={"is_retired": entry.folder in retired}) for entry in entries]

    def _remembered(self, memo: Mapping[str, Any], name: str) -> Entry | None:
        with suppress(KeyError, TypeError, ValueError):
            stamp, text = memo[name]
            if stamp == self._stamp(name):
                return Entry.model_validate_json(text)
        return None

    def remember(self, entries: list[Entry]) -> None:
        # Each entry is a text, so that reading the last few does not parse them all.
        memo = {
            entry.folder: [self._stamp(entry.folder), entry.model_dump_json()]
            for entry in entries
            if entry.status not in ("damaged", "unfinished")
        }
        write_whole(self.folder / MEMO, json.dumps(memo).encode())

    def _stamp(self, name: str) -> list[Any]:
        """Gives a cache key that changes when a run's files do, or the release that reads them."""
        try:
            with os.scandir(f"{self.folder}/runs/{name}") as listing:
                stats = {file.name: file.stat() for file in listing}
        except OSError:
            return []
        files = [[file, stat.st_size, stat.st_mtime_ns] for file, stat in sorted(stats.items())]
        return [_release(), MEMO_VERSION, *files]

    def _read(self, run: _Run) -> Entry:
        if run.is_unfinished:
            return Entry(folder=run.name, date=run.date, status="unfinished", message=UNFINISHED)
        try:
            return self._read_stored(run)
        except Refused as error:
            cause = error.problems[0].cause
        except (OSError, ValueError) as error:
            cause = type(error).__name__
        message = f"The stored run {run.name} cannot be read, and is skipped ({cause})."
        return Entry(folder=run.name, date=run.date, status="damaged", message=message)

    def _read_stored(self, run: _Run) -> Entry:
        folder = self.runs / run.name
        files = tuple(sorted(path.name for path in folder.iterdir()))
        overrides: dict[str, Any] = {"date": run.date}
        if "failure.json" in files:
            failure = Failure.model_validate_json((folder / "failure.json").read_bytes())
            overrides |= {"status": failure.status, "message": failure.message}
            if "results.json" not in files:
                return Entry(folder=run.name, **overrides)
        results = load_results(folder / "results.json", CATALOGUE, _trim_for_entry)
        if results.status in ("failing", "watch") and not results.health_lines:
            # It is of format 1 or 2, whose sentences name no gate, and may call the model in use healthy.
            results = results.model_copy(update={"health": ()})
        return entry_of(run.name, results, files).model_copy(update=overrides)

    def load(self, entry: Entry) -> Results | None:
        with suppress(Refused):
            return load_results(self.runs / entry.folder / "results.json", CATALOGUE)
        return None

    def history(self, before: datetime.date, gated: Collection[str] = ()) -> list[PastRun]:
        """Lists each earlier date's last run with results, newest first. Its results are loaded when first asked for.

        Of the rows for slices and pairs, they hold those that an incident needs and those of the `gated` metrics.
        """
        reports = reports_among([entry for entry in self.entries() if not entry.is_retired and entry.date < before])
        load = partial(self._figures, gated=frozenset(gated))
        return [PastRun(each.date, cache(partial(load, each))) for each in reversed(reports)]

    def _figures(self, entry: Entry, gated: frozenset[str]) -> Results | None:
        path = (self.runs / entry.folder / "results.json").absolute()
        with suppress(OSError, Refused):
            return _trimmed(path, path.stat().st_mtime_ns, gated)
        return None

    @property
    def is_retired(self) -> bool:
        return _is_mark(self.folder / "retired")

    def set_retired(self, is_retired: bool, runs: Collection[str] | None = None) -> None:
        """Retires or restores the whole audit, or some of its runs. Only a marker beside them changes."""
        markers = [self.folder / "retired"] if runs is None else [self.runs / f"{name}{RETIRED}" for name in runs]
        for marker in markers:
            if is_retired:
                _mark(marker)
            elif _is_mark(marker):
                marker.unlink()

    @property
    def turned_away(self) -> datetime.date | None:
        """The last date on which a run under this name was refused as another audit's."""
        with suppress(OSError, ValueError):
            return datetime.date.fromisoformat((self.folder / TURNED_AWAY).read_text("ascii"))
        return None

    def mark_turned_away(self, date: datetime.date) -> None:
        write_whole(self.folder / TURNED_AWAY, str(date).encode())

    @property
    def last_run(self) -> datetime.datetime | None:
        """When the run of the newest date was stored, if that was recorded."""
        with suppress(OSError, ValueError):
            return datetime.datetime.fromisoformat((self.folder / LAST_RUN).read_text("ascii"))
        return None

    def mark_last_run(self) -> None:
        write_whole(self.folder / LAST_RUN, datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds").encode())

    def _start_mark(self, date: datetime.date) -> Path:
        return self.runs / f"{date}{STARTED}"

    def mark_started(self, date: datetime.date) -> None:
        make_folder(self.runs)
        _mark(self._start_mark(date))
        (self.folder / TURNED_AWAY).unlink(missing_ok=True)
        # An audit that runs again must not fail unseen.
        self.set_retired(False)
        self.set_retired(False, [self._start_mark(date).name])

    def store(self, date: datetime.date, files: Mapping[str, bytes]) -> None:
        staging = self._empty_staging()
        try:
            for name, content in files.items():
                write_whole(staging / name, content)
            make_folder(self.runs)
            staging.rename(self.runs / self._next_name(date))
        finally:
            self._empty_staging()
        self._start_mark(date).unlink(missing_ok=True)

    def _next_name(self, date: datetime.date) -> str:
        revisions = [run.revision for run in self._listed() if run.date == date and not run.is_unfinished]
        revision = max(revisions, default=0) + 1
        return f"{date}_{revision}" if revision > 1 else f"{date}"

    def _empty_staging(self) -> Path:
        shutil.rmtree(self.folder / STAGING, ignore_errors=True)
        return self.folder / STAGING

    def replace_file(self, run: str, name: str, content: bytes) -> None:
        """Replaces a run's file atomically.

        It is staged outside the run's folder, which a kill must leave as it was.
        """
        staged = self.folder / f".{name}.{os.getpid()}.partial"
        write_whole(staged, content)
        staged.replace(self.runs / run / name)

    def delete(self, name: str) -> None:
        self.set_retired(False, [name])
        if name.endswith(STARTED):
            (self.runs / name).unlink()
        else:
            # Moved first, so that no half-deleted run is ever in the history.
            (self.runs / name).rename(self._empty_staging())
            self._empty_staging()


def _trim_for_entry(content: dict[str, Any]) -> None:
    """Drops the curves and the slices' rows that no gate judged, which are most of a run and no part of its entry."""
    gated = {gate["rule"]["metric"] for gate in content.get("gates", ()) if gate["rule"].get("slice")}
    rows = [row for row in content["metrics"] if not row.get("slice") or row["metric"] in gated]
    content |= {"metrics": rows, "curves": [], "profiles": [], "panel": None}


def _is_mark(path: Path) -> bool:
    """Says whether the path is one of our markers, which are empty files."""
    return path.is_file() and path.stat().st_size == 0


def _mark(path: Path) -> None:
    """Creates a marker unless it exists, since another user's cannot be touched."""
    if not path.exists():
        path.touch()


def expired(entries: list[Entry], stored: Entry, days: int, pinned: Collection[datetime.date]) -> list[Entry]:
    """Lists the runs over `days` older than the `stored` one, unless pinned or possibly of another target."""

    def is_own(entry: Entry) -> bool:
        return is_same_problem(entry.problem, stored.problem) if entry.has_results else entry.status != "damaged"

    before = stored.date - datetime.timedelta(days)
    return [entry for entry in entries if entry.date < before and entry.date not in pinned and is_own(entry)]


@lru_cache(maxsize=160)
def _trimmed(path: Path, _modified: int, gated: frozenset[str]) -> Results:
    """Loads the part of a run that the history needs. It is cached, since each night of a back-fill reads it again."""
    return load_results(path, CATALOGUE, partial(trim_for_history, gated=gated))


def trim_for_history(content: dict[str, Any], gated: frozenset[str]) -> None:
    """Drops what no later night reads from the content of a `results.json`."""
    whole = gated | {gate["rule"]["metric"] for gate in content.get("gates", ())}
    own_models = {"", *(model["name"] for model in content["setting"]["models"] if model["role"] == "model")}

    def is_needed(row: dict[str, Any]) -> bool:
        if row["metric"] in whole:
            return True
        if row.get("slice"):
            return row["metric"] in READ_BY_SLICE and row.get("model", "") in own_models
        return not row.get("versus")

    content |= {
        "metrics": list(filter(is_needed, content["metrics"])),
        "curves": [],
        "explorer": None,
        "panel": None,
    }


@cache
def _release() -> str:
    return version("reportgen")
