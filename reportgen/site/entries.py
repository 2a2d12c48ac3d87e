"""Which spec an audit on the site belongs to, and what the site's pages need to know of each run."""

import datetime
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple
from zlib import crc32

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from reportgen.monitor.history import meaningful_lines, problem_of, sources_of, terms_of
from reportgen.monitor.versions import Shares, shares_by_day
from reportgen.numerals import AND_OTHERS, written_for
from reportgen.render.notices import badge_of, worst_first
from reportgen.results.details import Record
from reportgen.results.figures import Figures
from reportgen.results.judged import Gate, Results, Status
from reportgen.results.records import Acceptance, Metric
from reportgen.site.books import Books, books_of

# Which spec an audit on the site belongs to.


FILE = ".spec"


class Holder(Record):
    """Where the spec was. The names are hashed, so that the site shows nothing of the machine."""

    file: str
    folder: str
    # Its whole path and its text, which earlier releases did not keep.
    path: str = ""
    text: str = ""
    # The spec's `notify`, for a night on which the spec cannot be read.
    notify: dict[str, str | None] | None = None

    @classmethod
    def of(cls, spec: Path, text: str = "", notify: dict[str, str | None] | None = None) -> "Holder":
        path = spec.resolve()
        parts = {"file": path.name, "folder": path.parent.name, "path": str(path), "text": text}
        return cls(**{key: _hashed(part) for key, part in parts.items()}, notify=notify)


class Subject(NamedTuple):
    """What a spec audits, as it is written there. `data` are its datasets' paths and queries."""

    file: str = ""
    target: str = ""
    data: tuple[str, ...] = ()


@lru_cache(maxsize=64)
def subject_of(file: str, spec: str) -> Subject:
    """Reads what a spec audits from its text, which every stored run holds."""
    try:
        keys = YAML(typ="base", pure=True).load(spec) or {}
    except (YAMLError, TypeError, RecursionError):
        # Such a spec is refused for its own faults.
        return Subject(file)
    target = keys.get("target")
    datasets = keys.get("datasets")
    written = datasets.values() if isinstance(datasets, dict) else ()
    data = (each.get("path") or each.get("sql") if isinstance(each, dict) else each for each in written)
    paths = tuple(each for each in data if isinstance(each, str))
    return Subject(file, target.casefold() if isinstance(target, str) else "", paths)


def differences(spec: Path, now: Subject, holder: Holder | None, before: Subject) -> list[str]:
    """Lists which of the spec's place, target and data differ from those of the last run."""
    own = Holder.of(spec)
    has_other_target = bool(now.target and before.target) and now.target != before.target
    is_renamed = now.file != before.file or (holder is not None and holder.folder != own.folder)
    # Every checkout has a new path, so that says something only together with a new target.
    is_elsewhere = holder is not None and holder.path not in ("", own.path)
    differs = {
        "file or folder": is_renamed or (is_elsewhere and has_other_target),
        "target": has_other_target,
        "data": not (_are_among(now.data, before.data) or _are_among(before.data, now.data)),
    }
    return [what for what, does in differs.items() if does]


def _are_among(paths: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return all(any(_may_be_the_same(path, other) for other in others) for path in paths)


def _may_be_the_same(first: str, second: str) -> bool:
    """Says whether two paths may name one file, since a spec that moves reaches its files by other relative paths.

    >>> _may_be_the_same("{date}.csv", "../scores/{date}.csv"), _may_be_the_same("a/{date}.csv", "b/{date}.csv")
    (True, False)
    """
    backwards = (reversed(PurePosixPath(path).parts) for path in (first, second))
    return all(one == other or ".." in (one, other) for one, other in zip(*backwards, strict=False))


def holder_of(audit: Path) -> Holder | None:
    """Reads which spec holds an audit's name. Gives None if there is no record, or only an earlier release's."""
    with suppress(OSError, ValueError):
        return Holder.model_validate_json((audit / FILE).read_bytes())
    return None


def audit_of(spec: Path, root: Path) -> str | None:
    """Finds the audit that a spec of this file name last ran as, by preference from the same path or folder name."""
    own = Holder.of(spec)
    found = []
    for mark in root.glob(f"*/{FILE}"):
        holder = holder_of(mark.parent)
        if holder is not None and holder.file == own.file:
            likeness = (holder.folder == own.folder) + (holder.path == own.path)
            found.append((likeness, mark.stat().st_mtime_ns, mark.parent.name))
    if not found:
        return None
    likeness, _, name = max(found)
    return name if likeness or len(found) == 1 else None


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()


MOST_TRENDS = 12
MOST_GATED_POINTS = 200
UNFINISHED = "The run began, and was stopped or is still going."
# These come before a run's other warnings.
FIRST_WARNINGS = ("same_data", "missing_days", "drift")
# A value, and the ends of its interval.
Point = tuple[float, float, float]


class Failure(Record):
    """`failure.json`: why a run has no report, or only part of one."""

    format: Literal[1] = 1
    status: Literal["refused", "broken"]
    message: str


class Key(NamedTuple):
    """What identifies the same row in another run. The headline set has no name here, so that it may get a new one."""

    dataset: str
    slice: str
    model: str
    versus: str
    of_class: str
    variant: str
    metric: str

    @classmethod
    def of(cls, row: Metric, results: Results) -> "Key":
        dataset = "" if row.dataset == results.setting.headline else row.dataset
        within = row.slice.removesuffix(AND_OTHERS)
        return cls(dataset, within, row.model, row.versus, row.of_class, row.variant, row.metric)

    def __str__(self) -> str:
        return "\t".join(self)


class Entry(Record):
    """`folder` is under `runs/`. `message` says what broke, or else is the night's `reason`."""

    folder: str
    date: datetime.date
    status: Status | Literal["broken", "refused", "unfinished", "damaged"]
    message: str
    is_retired: bool = False
    files: tuple[str, ...] = ()
    title: str = ""
    subject: Subject = Subject()
    # The night's own status if it is one of these, even where a part of the run broke, and its incident's first run.
    trouble: Literal["", "bad_data", "failing"] = ""
    since: datetime.date | None = None
    # Whether a gate on a model failed, which bad data must not hide.
    model_fails: bool = False
    reason: str = ""
    # Where an incident is, and what it has cost.
    details: str = ""
    has_labels: bool = False
    warnings: tuple[str, ...] = ()
    figure: str = ""
    figure_name: str = ""
    figure_key: Key | None = None
    # By `Key`: the followed rows, and those whose gates failed, warned or are on watch, or could not be judged.
    points: dict[str, Point] = {}
    failed: tuple[str, ...] = ()
    warned: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    # What tells whether another run's figures can stand on one line with these: see `monitor.history`.
    problem: tuple[str, ...] = ()
    sources: dict[str, str] = {}
    terms: int = 0
    currency: str | None = None
    on_terms: tuple[str, ...] = ()
    spec: int = 0
    accepted: Acceptance | None = None
    books: Books | None = None
    # By model: the versions of each day's rows.
    versions: dict[str, list[Shares]] = {}

    @property
    def has_results(self) -> bool:
        return "results.json" in self.files

    @property
    def is_future(self) -> bool:
        """Whether the run is dated in the future, allowing a day for time zones."""
        return self.date > datetime.date.today() + datetime.timedelta(1)


def counted(entries: list[Entry]) -> list[Entry]:
    """Drops the retired runs and those of a future date, unless nothing else is left."""
    kept = [entry for entry in entries if not entry.is_retired]
    return [entry for entry in kept if not entry.is_future] or kept or entries


def last_of_each_date(entries: Iterable[Entry]) -> list[Entry]:
    return list({entry.date: entry for entry in entries}.values())


def reports_among(entries: list[Entry]) -> list[Entry]:
    """Gives each date's last run that has results."""
    return last_of_each_date(entry for entry in entries if entry.has_results)


def watched_rows(results: Results) -> list[list[Metric]]:
    """Gives the models' rows for each watched metric, with the lead model's first."""
    lead = lead_model(results)
    models = sorted(results.rankers, key=lambda name: name != lead)
    return [[results.one(metric, name) for name in models] for metric in results.setting.watched if models]


def gated_rows(results: Results) -> list[Metric]:
    """Lists the gated rows, the worst first. Of the checks of the data, only the number of rows is followed."""
    gates = (gate for gate in worst_first(results) if not gate.is_of_data or gate.rule.metric == "rows")
    rows = (gate.rule.row_in(results) for gate in gates)
    return list({Key.of(row, results): row for row in rows}.values())[:MOST_GATED_POINTS]


def lead_model(results: Results) -> str:
    """Gives the champion if it is ranked, or else the model that the report is about."""
    champion = results.setting.champion
    if champion is not None and champion in results.rankers:
        return champion
    return results.subject


def fingerprint_of(spec: str) -> int:
    return crc32("\n".join(meaningful_lines(spec)).encode(errors="replace"))


def entry_of(folder: str, results: Results, files: tuple[str, ...]) -> Entry:
    with written_for(results.setting.appearance.locale):
        return _entry(folder, results, files)


def _entry(folder: str, results: Results, files: tuple[str, ...]) -> Entry:
    setting = results.setting
    rows = [*(row for chart in watched_rows(results) for row in chart), *gated_rows(results)]
    # Always kept, so that a night with too few has earlier ones to be drawn beside.
    followed = [*rows, results.get("rows")]
    reason = _reason(results)
    errors = (finding.text for finding in results.findings if finding.level == "error")
    warnings = [finding for finding in results.findings if finding.level == "warning" and finding.text not in reason]
    warnings.sort(key=lambda finding: [*FIRST_WARNINGS, finding.code].index(finding.code))
    entry = Entry(
        folder=folder,
        date=results.date,
        status=badge_of(results),
        message=next(errors, reason),
        files=files,
        title=results.title,
        subject=subject_of(results.provenance.spec_file, results.provenance.spec),
        trouble=results.status if results.status in ("bad_data", "failing") else "",
        since=(results.incident.bad_data_since or results.incident.since) if results.incident else None,
        model_fails=any(gate.outcome == "failed" and not gate.is_of_data for gate in results.gates),
        reason=reason,
        details=" ".join(results.health[2:]) if results.incident else "",
        has_labels=results.has_labels,
        warnings=tuple(finding.text for finding in warnings),
        points={str(Key.of(row, results)): _point(row, row.value) for row in followed if row.value is not None},
        failed=_keys(results, (gate for gate in results.gates if gate.outcome == "failed")),
        warned=_keys(results, (gate for gate in results.gates if gate.outcome == "warned" or gate.is_watched)),
        pending=_keys(results, (gate for gate in results.gates if gate.outcome == "pending" and not gate.is_watched)),
        problem=problem_of(setting),
        sources=sources_of(setting),
        terms=crc32(repr(terms_of(results.provenance.spec)).encode()),
        currency=setting.currency,
        on_terms=tuple(dict.fromkeys(row.metric for row in rows if _depends_on_terms(results, row))),
        spec=fingerprint_of(results.provenance.spec),
        accepted=setting.accepted,
        books=books_of(results, followed),
        versions={each.model: shares_by_day(results, results.date, each) for each in results.versions},
    )
    if not rows:
        return entry
    first = rows[0]
    figures = Figures(setting)
    figure = {
        "figure": figures.value(first),
        "figure_name": " of ".join(filter(None, [figures.label(first.metric), setting.phrase(first.model)])),
        "figure_key": Key.of(first, results),
    }
    return entry.model_copy(update=figure)


def _depends_on_terms(results: Results, row: Metric) -> bool:
    definition = results.setting.define(row.metric)
    return definition.unit in ("money", "money_per_case") or definition.needs == "budget"


def _keys(results: Results, gates: Iterable[Gate]) -> tuple[str, ...]:
    keys = (str(Key.of(gate.rule.row_in(results), results)) for gate in gates)
    return tuple(dict.fromkeys(keys))[:MOST_GATED_POINTS]


def _reason(results: Results) -> str:
    """Says why the night has its status or, if nothing is amiss, any advice that goes beyond the model in use."""
    lead = " ".join(results.health[:2])
    if tripped := [gate for gate in worst_first(results) if gate.has_tripped or gate.is_watched]:
        return lead or tripped[0].text
    has_advice = results.status == "unchecked" or results.verdict.departs_from(results.setting.model_in_use)
    return lead if lead and not has_advice else results.verdict.headline


def _point(row: Metric, value: float) -> Point:
    return value, value if row.low is None else row.low, value if row.high is None else row.high
