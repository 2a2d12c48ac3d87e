"""Changing a site: one writer at a time, runs first, then the pages that link to them."""

import datetime
import logging
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from reportgen.errors import Problem, Refused, suggest
from reportgen.files import write_whole
from reportgen.render.exports import metrics_csv
from reportgen.sections.registry import sections_of
from reportgen.site import holders, pages
from reportgen.site.archive import Archive
from reportgen.site.entries import Entry, counted
from reportgen.site.holders import Holder
from reportgen.site.standing import Standing, standing

progress = logging.getLogger("reportgen")
# The index reads no more of an audit's runs than this, unless its trouble is older.
INDEX_RUNS = 60
READ_BY_OTHERS = stat.S_IRGRP | stat.S_IXGRP | stat.S_IROTH | stat.S_IXOTH


@dataclass(frozen=True)
class Site:
    root: Path
    templates: Path | None = None
    # A back-fill draws the trends only once, at its end.
    draws_trends: bool = True

    def archive(self, name: str) -> Archive:
        return Archive(self.root / name)

    @property
    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("*/runs") if path.is_dir())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Hold the site's lock, and rewrite its index afterwards."""
        self._make_root()
        # The system frees the lock of a process that is killed.
        with _as_readable_as(self.root), FileLock(self.root / ".lock"):
            for left_by_a_kill in (*self.root.glob(".*.partial"), *self.root.glob("*/.*.partial")):
                left_by_a_kill.unlink()
            yield
            self._write_index()

    def _make_root(self) -> None:
        if self.root.exists():
            return
        self.root.mkdir(parents=True, exist_ok=True)
        if not self.root.stat().st_mode & READ_BY_OTHERS:
            progress.warning(
                "%s: only you can read it, by your umask\n  Fix: to serve it, chmod -R go+rX it once", self.root
            )

    def _write_index(self) -> None:
        recent = {name: entries for name in self.names if (entries := self.archive(name).entries(last=INDEX_RUNS))}
        lasts = [counted(entries)[-1] for name, entries in recent.items() if not self.archive(name).is_retired]
        dates = [last.date for last in lasts if not last.is_future] or [last.date for last in lasts]
        newest = max(dates, default=None)
        standings = []
        for name, entries in recent.items():
            audit = self._standing(name, entries, newest)
            first_read = audit.reports[0] if audit.reports else entries[0]
            if len(entries) == INDEX_RUNS and audit.since and audit.since <= first_read.date:
                audit = self._standing(name, self.archive(name).entries(), newest)
            standings.append(audit)
        write_whole(self.root / "index.html", pages.index_page(standings, newest, self.templates).encode())

    def _standing(self, name: str, entries: list[Entry], newest: datetime.date | None = None) -> Standing:
        return standing(name, entries, is_retired=self.archive(name).is_retired, newest=newest)

    def begin(self, name: str, date: datetime.date, holder: Holder | None) -> None:
        """Until the run is stored, the site shows it as unfinished: that is all a killed run can leave."""
        with self._writing():
            self.archive(name).mark_started(date)
            if holder is not None:
                write_whole(self.root / name / holders.FILE, holder.model_dump_json().encode())
            entries = self.archive(name).entries()
            self._write_status(name, entries)
            self._write_latest(name, entries)

    def publish(
        self,
        name: str,
        date: datetime.date,
        files: Mapping[str, bytes],
        retention: int | None = None,
        pinned: Collection[datetime.date] = (),
    ) -> Entry:
        """Store a run, and delete those over `retention` days older unless their dates are `pinned`."""
        archive = self.archive(name)
        if "report.html" in files:
            page = pages.dated_page(files["report.html"].decode(), None, [], self.templates)
            files = {**files, "report.html": page.encode()}
        with self._writing():
            archive.store(date, files)
            entries = archive.entries()
            of_date = [entry for entry in entries if entry.date == date]
            self._write_banners(name, of_date[:-1], entries)
            expired = []
            if of_date[-1].is_future:
                progress.warning("%s: %s is in the future, so it does not count as the latest run", name, date)
            # While a gate fails or warns, the older runs are its yardstick.
            elif retention is not None and counted(entries)[-1].status in ("passed", "pending"):
                expired = archive.expired(date - datetime.timedelta(retention), pinned)
            self._refresh(name, [each for each in entries if each.folder not in expired])
            # Only now, when no page links to them.
            for folder in expired:
                archive.delete(folder)
                progress.warning("%s: deleted the run of %s, which is past its retention", name, folder)
        return of_date[-1]

    def retire(self, name: str, date: datetime.date | None, *, undo: bool) -> None:
        """An audit, or its runs of one date. Nothing is deleted."""
        archive = self.archive(name)
        if name not in self.names:
            fix = suggest(name, self.names) if self.names else "give the folder passed to --site"
            raise Refused(Problem(str(self.root), None, "", f'it holds no audit "{name}"', fix))
        folders = [entry.folder for entry in archive.entries() if entry.date == date] if date else None
        if folders == []:
            raise Refused(
                Problem(str(archive.folder), None, "", f"it has no run of {date}", "give a date in its history")
            )
        with self._writing():
            archive.set_retired(not undo, folders)
            entries = archive.entries()
            self._write_banners(name, [entry for entry in entries if entry.date == date], entries)
            self._refresh(name, entries)

    def refresh(self, name: str) -> None:
        with self._writing():
            self._refresh(name, self.archive(name).entries())

    def rebuild(self) -> None:
        """Every page, from the stored runs alone."""
        with self._writing():
            for name in self.names:
                archive = self.archive(name)
                for entry in archive.entries():
                    if entry.has_results and "report.html" not in entry.files:
                        self._restore_report(archive, entry)
                entries = archive.entries()
                self._write_banners(name, entries, entries)
                if entries:
                    self._refresh(name, entries)

    def _restore_report(self, archive: Archive, entry: Entry) -> None:
        from reportgen.render.page import Pages

        results = archive.load(entry)
        if results is not None:
            sections = sections_of(results.setting.task, results.setting.analyses)
            page = Pages(results, metrics_csv(results), sections, self.templates).html()
            write_whole(archive.runs / entry.folder / "report.html", page.encode())

    def _refresh(self, name: str, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.status == "damaged" and not entry.is_retired:
                progress.warning("%s: %s", self.archive(name).runs / entry.folder, entry.message)
        self._write_latest(name, entries)
        if self.draws_trends:
            self._write_history(name, entries)
        else:
            self._write_status(name, entries)
        self.archive(name).remember(entries)

    def _write_history(self, name: str, entries: list[Entry]) -> None:
        audit = self._standing(name, entries)
        results = self.archive(name).load(audit.reported) if audit.reported else None
        page = pages.history_page(audit, entries, results, self.templates)
        write_whole(self.root / name / "index.html", page.encode())

    def _write_status(self, name: str, entries: list[Entry]) -> None:
        """The history's top line alone, which takes no drawing."""
        path = self.root / name / "index.html"
        page = _text_of(path)
        if page is None or not pages.BANNER.search(page):
            self._write_history(name, entries)
        else:
            write_whole(path, pages.with_status(page, self._standing(name, entries), self.templates).encode())

    def _write_latest(self, name: str, entries: list[Entry]) -> None:
        audit = self._standing(name, entries)
        report = _text_of(self.archive(name).runs / audit.reported.folder / "report.html") if audit.reported else None
        write_whole(self.root / name / "latest.html", pages.latest_page(audit, report, self.templates).encode())

    def _write_banners(self, name: str, changed: list[Entry], entries: list[Entry]) -> None:
        for entry in changed:
            path = self.archive(name).runs / entry.folder / "report.html"
            report = _text_of(path)
            if report is not None and (page := pages.dated_page(report, entry, entries, self.templates)) != report:
                # Written outside the run's folder, which a kill must leave as it was.
                write_whole(staged := self.root / name / ".report.partial", page.encode())
                staged.replace(path)


def _text_of(path: Path) -> str | None:
    with suppress(OSError, UnicodeError):
        return path.read_bytes().decode()
    return None


@contextmanager
def _as_readable_as(root: Path) -> Iterator[None]:
    """Whoever may read the site's folder may read what is written to it, whatever the job's umask."""
    umask = os.umask(0o077)
    os.umask(umask & ~(root.stat().st_mode & READ_BY_OTHERS))
    try:
        yield
    finally:
        os.umask(umask)
