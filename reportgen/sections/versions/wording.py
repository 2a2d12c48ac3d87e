"""What is said of a model's versions: the deploys, each comparison, and what to do about a worse version."""

from collections.abc import Iterator
from typing import Any

from reportgen.monitor.versions import Comparison, Releases
from reportgen.numerals import EMPTY, OTHER, Sentences, count, day_and_month, listed, percent, plain, rough
from reportgen.results.judged import Deploy, Results, Rollout
from reportgen.results.records import Evidence, Finding, Metric
from reportgen.stats.unpaired import AT_EVERY_LOOK
from reportgen.verdict.audit import Audit

MOST_COMPARISONS = 4
MOST_TRAITS = 2
# Before and after are each over at most this many runs.
MOST_RUNS = 14
MOST_TABLED = 6


def conclude(audit: Audit) -> dict[str, Any]:
    return {"deploys": tuple(new_deploys(audit)), "rollouts": tuple(rollouts(audit))}


def new_deploys(audit: Audit) -> list[Deploy]:
    return [each for own in audit.releases.values() for each in own.deploys if each.date == audit.context.date]


def when_seen(audit: Audit, deploy: Deploy) -> str:
    """Dates a deploy by its rows, which are older than the run where labels are late."""
    day = day_and_month(deploy.rows_since or deploy.date, audit.context.date)
    when = f"on {day}" if deploy.rows_since in (None, deploy.date) else f"in the rows of {day}"
    return f"seen again {when}" if deploy.is_return else f"first seen {when}"


def announced(audit: Audit, deploy: Deploy) -> str:
    releases = audit.releases[deploy.model]
    text = f"{audit.label(deploy.model)} {'is back on' if deploy.is_return else 'has a new'} version"
    text += f"{'' if deploy.is_return else ','} {deploy.version}, {when_seen(audit, deploy)}"
    share = releases.running.get(deploy.version)
    return f"{text}, which scores {percent(share)} of the rows." if share and len(releases.running) > 1 else f"{text}."


def rollouts(audit: Audit) -> Iterator[Rollout]:
    for releases in audit.releases.values():
        better = audit.setting.define(releases.metric).better
        # Before and after says little, so only the newest is kept.
        kept = [each for place, each in enumerate(releases.comparisons) if each.days or place == 0]
        for each in kept[:MOST_COMPARISONS]:
            yield Rollout(
                model=releases.model,
                version=each.version,
                versus=each.versus,
                nights=len(each.days),
                standing=each.standing(better),
                text=_side_by_side(audit, releases, each) if each.days else _apart(audit, releases, each),
                differ_in=each.differ_in,
                both_run=each.version in releases.running and each.versus in releases.running,
                sighting=releases.sighting(each.version),
            )


def _side_by_side(audit: Audit, releases: Releases, comparison: Comparison) -> str:
    new = f"Version {comparison.version} of {audit.name(releases.model)}"
    old = comparison.versus
    nights = f"the {count(len(comparison.days), 'night')}" if len(comparison.days) > 1 else "the one night"
    when = f"on {nights} on which both ran"
    if len(comparison.days) == 1 and not audit.days:
        # Rows without dates may be of any number of days.
        when = "in the one run that has both"
    gap = _gap(audit, releases, comparison)
    if comparison.differ_in:
        traits = listed(comparison.differ_in[:MOST_TRAITS])
        return (
            f"{new} cannot be compared fairly with {old}, since their rows differ in {traits}: on its own rows {gap}."
        )
    standing = comparison.standing(audit.setting.define(releases.metric).better)
    if standing == "too_close_to_call":
        return f"{new} cannot be told from {old} {when}: {gap}."
    return f"{new} does clearly {standing} than {old} {when}, if the split was random: {gap}."


def _gap(audit: Audit, releases: Releases, comparison: Comparison) -> str:
    """Writes the difference and its interval, to the two digits that are stored of each day's."""
    # As a difference, a rate is written in points.
    like = Metric(dataset="", metric=releases.metric, versus=releases.model, value=None)
    less, more = ("less", "more") if audit.setting.has_money else ("lower", "higher")

    def written(value: float) -> str:
        return f"{audit.figures.exact(like, rough(abs(value)), 2)} {more if value > 0 else less}"

    gap = f"its {audit.in_words(releases.metric)} is {written(comparison.value)}"
    if audit.setting.has_money:
        aside = ", budget aside" if audit.setting.budget else ""
        gap = f"its mistakes cost {written(comparison.value)} a case{aside}"
    if not comparison.se:
        return "no row shows a difference"
    reach = AT_EVERY_LOOK * comparison.se
    return f"{gap} (95%: {written(comparison.value - reach)} to {written(comparison.value + reach)})"


def _apart(audit: Audit, releases: Releases, comparison: Comparison) -> str:
    new = f"Version {comparison.version} of {audit.name(releases.model)}"
    old = comparison.versus
    if releases.shared_days(comparison.version, old):
        if not releases.knows_days:
            return f"{new} cannot be compared with {old}, since the rows of the window have no dates."
        return f"{new} has had too few rows with typical labels beside {old} to be compared with it."
    metric = "average_cost" if audit.setting.has_money else audit.setting.facts.slices_judged_by
    text = f"{new} never ran beside {old}, so before and after is all there is, which also holds whatever else changed"
    then, now = (_average(audit, releases, metric, name) for name in (old, comparison.version))
    if then is None or now is None:
        return f"{text}."
    subject = f"its {audit.in_words(metric)} was"
    if audit.setting.has_money and max(then, now) < 0:
        subject, then, now = "a case earned", -then, -now
    before, after = (audit.figures.exact(audit.get(metric, releases.model), rough(each, 3), 3) for each in (then, now))
    return f"{text}: {subject} {before} with {old} and {after} with {comparison.version}."


def _average(audit: Audit, releases: Releases, metric: str, version: str) -> float | None:
    """Gives a version's figure over its last runs, at tonight's costs. Only windows that do not overlap count."""
    within = f"{audit.setting.version_slices[releases.model]}={version}"
    like = audit.evidence.get(metric, releases.model, within=within)
    runs = [(audit.context.date, audit.evidence, like if like.value is not None else None)]
    runs += [(night.date, night.results, night.row(like)) for night in reversed(releases.nights)]
    found: list[tuple[int, float, Metric]] = []
    for date, evidence, row in runs:
        rows = evidence.get("rows", within=within).value
        if row and rows and (not found or found[-1][0] - date.toordinal() >= audit.setting.window):
            found.append((date.toordinal(), rows, row))
    found = found[:MOST_RUNS]
    if not found:
        return None
    return sum(rows * row.number for _, rows, row in found) / sum(rows for _, rows, _ in found)


def withdrawn(audit: Audit, rollout: Rollout) -> Sentences:
    """Says that a version is gone, if only rows without labels show it."""
    sighting = rollout.sighting
    if sighting and not sighting.is_running and rollout.version in audit.releases[rollout.model].running:
        day = day_and_month(sighting.day, audit.context.date)
        yield f"Version {rollout.version} no longer runs: it is not in the rows of {day}."


def findings(audit: Audit) -> Iterator[Finding]:
    for rollout in rollouts(audit):
        if rollout.is_running_and_worse:
            yield Finding(level="warning", code="worse_version", text=rollout.text)


def answer(audit: Audit) -> Sentences:
    compared = list(rollouts(audit))
    yield from (each.text for each in compared)
    yield from dict.fromkeys(text for each in compared for text in withdrawn(audit, each))
    for model, _ in _tables(audit.evidence):
        if all(each.model != model for each in compared):
            yield f"The versions of {audit.name(model)} have too few rows a day to be compared."
    for releases in audit.releases.values():
        named = {name for each in compared if each.model == releases.model for name in (each.version, each.versus)}
        yield from (announced(audit, each) for each in releases.deploys[-1:] if each.version in named)
    if any(each.nights for each in compared):
        yield "Versions score different rows, so a comparison is fair only if the traffic was split at random."
    if any(each.differ_in for each in compared):
        yield "Split it at random to learn which is better."


def view(results: Results) -> dict[str, Any]:
    return {"tables": _tables(results), "metrics": results.setting.watched[:3]}


def _tables(results: Evidence) -> list[tuple[str, list[tuple[str, str]]]]:
    """Lists tonight's largest versions of each model, if it has several."""
    setting = results.setting
    tables = []
    for own in results.versions:
        names = setting.slices.get(setting.version_slices[own.model], ())
        rows = {name: results.get("rows", within=name).value or 0 for name in names}
        largest = sorted(names, key=lambda name: -rows[name])[:MOST_TABLED]
        if sum(not name.endswith((EMPTY, OTHER)) for name in largest) > 1:
            tables.append((own.model, [(name, plain(rows[name])) for name in largest]))
    return tables
