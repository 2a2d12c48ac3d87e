"""Changing a site: one writer at a time, runs first, then the pages that link to them."""

import datetime
import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reportgen.errors import Problem, Refused, suggest
from reportgen.files import (
    READ_BY_OTHERS,
    as_readable_as,
    is_written_by_a_run,
    locked,
    refuse_to_replace_others,
    remove_partial_files,
    signed_page,
    write_whole,
)
from reportgen.render.exports import metrics_csv
from reportgen.sections.registry import sections_of
from reportgen.site import entries, feeds, pages
from reportgen.site.archive import RUN, Archive, expired
from reportgen.site.entries import Entry, Holder, counted, reports_among
from reportgen.site.ledger import Ledger
from reportgen.site.standing import Standing, is_calm

progress = logging.getLogger("reportgen")
# No more of another audit's runs than this are read, unless its trouble is older.
MOST_READ = 60


@dataclass(frozen=True)
class Site:
    root: Path
    templates: Path | None = None
    # A back-fill draws the trends only once, at its end.
    draws_trends: bool = True

    @classmethod
    def around(cls, folder: Path, templates: Path | None) -> "Site | None":
        """Finds the site in which `folder` is a stored run, if there is one."""
        runs = folder.parent
        is_run = runs.name == "runs" and RUN.fullmatch(folder.name) and (folder / "results.json").exists()
        root = runs.parent.parent
        return cls(root, templates) if is_run and (root / "index.html").exists() else None

    def archive(self, name: str) -> Archive:
        return Archive(self.root / name)

    @property
    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("*/runs") if path.is_dir())

    @contextmanager
    def _writing(self, name: str | None = None) -> Iterator[None]:
        """Holds the site's lock. `name` is an audit that may be new to the site."""
        self._make_root()
        with as_readable_as(self.root), locked(self.root):
            names = self.names
            # Until a folder holds runs, its pages may be anyone's.
            if not any(self.archive(each).has_runs for each in names):
                refuse_to_replace_others(self.root, ["index.html"], "--site")
            if name is not None and not self.archive(name).has_runs:
                refuse_to_replace_others(self.root / name, ["index.html", "latest.html"], "--site")
            for folder in (self.root, *(self.root / each for each in names)):
                remove_partial_files(folder)
            yield

    def _make_root(self) -> None:
        if self.root.exists():
            return
        self.root.mkdir(parents=True, exist_ok=True)
        if not self.root.stat().st_mode & READ_BY_OTHERS:
            progress.warning(
                "%s: only you can read it, by your umask\n  Fix: to serve it, chmod -R go+rX it once", self.root
            )

    def begin(self, name: str, date: datetime.date, holder: Holder | None) -> None:
        """Marks a run as unfinished until it is stored, so that a killed run shows on the site."""
        with self._writing(name):
            self.archive(name).mark_started(date)
            if holder is not None:
                write_whole(self.root / name / entries.FILE, holder.model_dump_json().encode())
            self._write_pages({})

    def turn_away(self, name: str, date: datetime.date) -> None:
        """Records that a run was refused an audit's name, since it may be that audit's own, from a spec that moved."""
        with self._writing():
            self.archive(name).mark_turned_away(date)
            self._write_pages({})

    def publish(
        self,
        name: str,
        date: datetime.date,
        files: Mapping[str, bytes],
        retention: int | None = None,
        pinned: Collection[datetime.date] = (),
    ) -> Standing:
        """Stores a run, and deletes those over `retention` days older unless their dates are `pinned`."""
        archive = self.archive(name)
        if "report.html" in files:
            page = pages.dated_page(files["report.html"].decode(), None, [], self.templates)
            files = {**files, "report.html": page.encode()}
        with self._writing(name):
            archive.store(date, files)
            entries = archive.entries()
            *replaced, stored = (entry for entry in entries if entry.date == date)
            # A back-fill of earlier dates must not hide that the scheduler has stopped.
            if date == max((entry.date for entry in entries if not entry.is_future), default=None):
                archive.mark_last_run()
            self._write_banners(name, replaced, entries)
            old = []
            if stored.is_future:
                progress.warning("%s: %s is in the future, so it does not count as the latest run", name, date)
            elif retention is not None and not Standing(name, entries).needs_its_past:
                past = expired(entries, stored, retention, pinned)
                old = [entry.folder for entry in past if not archive.holds_other_files(entry)]
                for entry in past:
                    if entry.folder not in old:
                        progress.warning("%s: kept the run of %s, since a file was added to it", name, entry.folder)
            standings = self._write_pages({name: [entry for entry in entries if entry.folder not in old]})
            # Only now, when no page links to them.
            for folder in old:
                archive.delete(folder)
                progress.warning("%s: deleted the run of %s, which is past its retention", name, folder)
        return standings[name]

    def redraw(self, folder: Path, file: str, content: bytes) -> None:
        """Replaces the HTML or PDF of the stored run in `folder`."""
        name = folder.parent.parent.name
        archive = self.archive(name)
        with self._writing():
            archive.replace_file(folder.name, file, content)
            entries = archive.entries()
            self._write_banners(name, [entry for entry in entries if entry.folder == folder.name], entries)
            self._write_pages({name: archive.entries()})

    def retire(self, name: str, date: datetime.date | None, *, undo: bool) -> None:
        """Retires an audit, or its runs of one date, or undoes that. Nothing is deleted."""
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
            self._write_pages({name: entries})

    def refresh(self, name: str) -> None:
        with self._writing():
            self._write_pages({name: self.archive(name).entries()})

    def rebuild(self) -> None:
        """Writes every page and feed, from the stored runs alone."""
        with self._writing():
            for name in self.names:
                archive = self.archive(name)
                for entry in archive.entries():
                    if entry.has_results and "report.html" not in entry.files:
                        self._restore_report(archive, entry)
                entries = archive.entries()
                self._write_banners(name, entries, entries)
            self._write_pages({name: self.archive(name).entries() for name in self.names})

    def _restore_report(self, archive: Archive, entry: Entry) -> None:
        from reportgen.render.page import Pages

        results = archive.load(entry)
        if results is not None:
            sections = sections_of(results.setting.task, results.setting.analyses)
            page = Pages(results, partial(metrics_csv, results), sections, self.templates).html()
            write_whole(archive.runs / entry.folder / "report.html", page.encode())

    def _write_pages(self, changed: Mapping[str, list[Entry]]) -> dict[str, Standing]:
        """Writes every page of the `changed` audits, given all their runs, and any other page that is out of date."""
        standings = self._standings(changed)
        for name, audit in standings.items():
            if name in changed:
                self._write_audit(audit)
            else:
                self._keep_in_step(audit)
        audits = list(standings.values())
        write_whole(self.root / "index.html", signed_page(pages.index_page(audits, self.templates)))
        _write_feed(self.root, "status.json", feeds.status_json(audits))
        _write_feed(self.root, "metrics.prom", feeds.metrics_prom(audits))
        return standings

    def _standings(self, known: Mapping[str, list[Entry]]) -> dict[str, Standing]:
        runs = {name: entries for name in self.names if (entries := known.get(name) or self._recent_runs(name))}
        retired = {name for name in runs if self.archive(name).is_retired}
        lasts = [counted(entries)[-1] for name, entries in runs.items() if name not in retired]
        dates = [last.date for last in lasts if not last.is_future] or [last.date for last in lasts]
        today = max(dates, default=None)
        archives = map(self.archive, runs)
        return {
            name: Standing(name, entries, name in retired, today, archive.turned_away, archive.last_run)
            for (name, entries), archive in zip(runs.items(), archives, strict=True)
        }

    def _recent_runs(self, name: str) -> list[Entry]:
        entries = self.archive(name).entries(last=MOST_READ)
        # The index lists the recent incidents, each from its start.
        older = [each for each in reports_among(entries) if each.date < entries[-1].date - pages.LOGGED_ON_INDEX]
        is_enough = len(entries) < MOST_READ or any(map(is_calm, older))
        return entries if is_enough else self.archive(name).entries()

    def _write_audit(self, audit: Standing) -> None:
        archive = self.archive(audit.name)
        for entry in audit.entries:
            if entry.status == "damaged" and not entry.is_retired:
                progress.warning("%s: %s", archive.runs / entry.folder, entry.message)
        history = feeds.history_rows(audit.name, Ledger(audit.entries))
        _write_feed(archive.folder, "history.csv", feeds.history_csv(history))
        self._write_standing(audit, None if self.draws_trends else _text_of(archive.folder / "index.html"))
        archive.remember(audit.entries)

    def _keep_in_step(self, audit: Standing) -> None:
        history = _text_of(self.root / audit.name / "index.html")
        if history is not None and pages.stamp_of(audit) in history:
            return
        try:
            if history is None or pages.STAMP not in history:
                self._write_audit(replace(audit, entries=self.archive(audit.name).entries()))
            else:
                self._write_standing(audit, history)
        except PermissionError:
            fix = "chmod -R g+w the site, and have its writers share its group"
            progress.warning("%s: its pages are out of date, and you may not write them\n  Fix: %s", audit.name, fix)

    def _write_standing(self, audit: Standing, history: str | None) -> None:
        """Writes `latest.html` and the history.

        Of a `history` that this release wrote, only the top line is replaced.
        """
        archive = self.archive(audit.name)
        report = _text_of(archive.runs / audit.reported.folder / "report.html") if audit.reported else None
        write_whole(archive.folder / "latest.html", pages.latest_page(audit, report, self.templates).encode())
        if history is None or pages.STAMP not in history:
            results = archive.load(audit.reported) if audit.reported else None
            history = pages.history_page(audit, results, self.templates)
        # Last, since its stamp vouches for both.
        write_whole(archive.folder / "index.html", pages.with_status(history, audit, self.templates).encode())

    def _write_banners(self, name: str, changed: list[Entry], entries: list[Entry]) -> None:
        archive = self.archive(name)
        for entry in changed:
            report = _text_of(archive.runs / entry.folder / "report.html")
            if report is not None and (page := pages.dated_page(report, entry, entries, self.templates)) != report:
                archive.replace_file(entry.folder, "report.html", page.encode())


def _write_feed(folder: Path, name: str, content: bytes) -> None:
    """Writes a feed, unless the site has a file of that name from someone else, which must not stop the audits."""
    if (folder / name).exists() and not is_written_by_a_run(folder, name):
        progress.warning(
            "%s: reportgen did not write this, so it stays\n  Fix: move it, to get the feed", folder / name
        )
    else:
        write_whole(folder / name, content)


def _text_of(path: Path) -> str | None:
    with suppress(OSError, UnicodeError):
        return path.read_bytes().decode()
    return None
