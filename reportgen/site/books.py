"""What one run adds to the feeds and the digest: its followed figures, its money and the days that they are for."""

import datetime
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import TypeAdapter

from reportgen.monitor.history import part_of
from reportgen.monitor.versions import as_of, worse_version
from reportgen.render.exports import key_of
from reportgen.render.notices import ON_HOLD, threshold_in_words
from reportgen.results.definitions import Unit
from reportgen.results.details import Record
from reportgen.results.judged import Incident, Results, Rollout
from reportgen.results.records import Metric
from reportgen.spec.load import differs_each_day, offset_of
from reportgen.spec.values import Days

DAY = datetime.timedelta(1)
# The unit of an incident's cost in a classification that states no costs.
MISTAKES = "mistakes"
WORST_FIRST = ("failed", "warned", "watch", "pending", "passed")


# A row's set, slice, model, `versus`, class, variant and metric.
RowKey = tuple[str, str, str, str, str, str, str]


class Followed(NamedTuple):
    """A followed figure: its row of `metrics.csv`, its usual level, and the worst outcome of its gates."""

    dataset: str
    slice: str
    model: str
    versus: str
    of_class: str
    variant: str
    metric: str
    value: float | None
    low: float | None
    high: float | None
    se: float | None
    p: float | None
    note: str
    usual: float | None
    gate: str

    @property
    def place(self) -> RowKey:
        return self[:7]


class Lead(NamedTuple):
    """How far an option is ahead of the model in use, signed so that more is better."""

    value: float
    se: float
    # What the option gains over using no model, by which its lead is large or small.
    gain: float


class Advice(Record):
    """What a run asks of its owner, beyond going on as today."""

    text: str
    why: str
    # Whether it is to take another option than today's, as opposed to settling a doubt or going back a version.
    is_a_change: bool = False
    threshold: str = ""
    warning: str = ""


class Books(Record):
    lines: tuple[Followed, ...]
    owner: str = ""
    intended_use: str = ""
    locale: str
    paper: str
    # The first and last day of the rows, if that is known, and the days that the spec says a run covers.
    days: tuple[datetime.date, datetime.date] | None = None
    window: int = 1
    # The hash of the rows, and whether the run itself found them to be the last run's again.
    data: str
    is_stuck: bool = False
    # The date of the run that was the last one when this was judged.
    previous_run: datetime.date | None = None
    # The model in use, the spec's other models, the option of adjusting the first, and what the reader calls each.
    in_use: str = ""
    challengers: tuple[str, ...] = ()
    adjusted: str | None = None
    phrases: dict[str, str] = {}
    # A currency, "" for money in none, or `MISTAKES`. It is None where a loss cannot be added up.
    unit: str | None = None
    # Whether the first line is the money of the model in use: a gain over acting on nobody, or else a profit.
    has_money: bool = False
    is_gain: bool = False
    # Whether it leaves out some of the night's rows.
    is_partial: bool = False
    # Sentences on what that money rests on.
    caveats: tuple[str, ...] = ()
    # Without its parts. A challenger's costs nothing, since nobody acts on that model.
    incident: Incident | None = None
    # Page one's reason for the night's status, which formats 1 and 2 lack.
    why: str = ""
    # The option that the verdict takes.
    option: str
    advice: Advice | None = None
    # By option. Their metric's label is empty if they are in money.
    leads: dict[str, Lead] = {}
    leads_in: str = ""
    leads_unit: Unit = "money"
    ruled_out: tuple[str, ...] = ()
    rollouts: tuple[Rollout, ...] = ()

    @property
    def span(self) -> int:
        """The days from the first of the rows to the last."""
        return (self.days[1] - self.days[0]).days + 1 if self.days else 0

    @property
    def states_costs(self) -> bool:
        return self.unit not in (None, MISTAKES)

    @property
    def earned(self) -> float | None:
        return self.lines[0].value if self.has_money else None


def books_of(results: Results, followed: Iterable[Metric]) -> Books:
    setting = results.setting
    money = _money(results)
    in_use = setting.model_in_use or ""
    return Books(
        lines=_lines(results, [money, *followed] if money else followed),
        owner=setting.appearance.owner,
        intended_use=setting.appearance.intended_use,
        locale=setting.appearance.locale,
        paper=setting.appearance.paper,
        days=_days(results),
        window=setting.window,
        data=setting.set_named(setting.headline).sha256,
        is_stuck=results.is_stuck,
        previous_run=results.last_run,
        in_use=in_use,
        challengers=tuple(
            each.name for each in setting.models if in_use and each.role == "model" and each.name != in_use
        ),
        adjusted=setting.adjusted,
        phrases={model.name: setting.phrase(model.name) for model in setting.models},
        unit=_unit(results),
        has_money=money is not None,
        is_gain=setting.facts.acts_at_threshold,
        is_partial=_is_partial(results),
        caveats=tuple(_caveats(results)) if money else (),
        incident=_incident(results),
        why=next((each.text for each in results.health_lines if each.label == "Why"), ""),
        option=results.verdict.option,
        advice=_advice(results),
        leads=_leads(results),
        leads_in="" if setting.is_decided_in_money else setting.define(setting.decide_by).label,
        leads_unit=setting.define(_deciding_metric(results)).unit,
        rollouts=results.rollouts,
        ruled_out=tuple(name for name in results.verdict.leaderboard if results.verdict.hurdle(name)),
    )


def _lines(results: Results, rows: Iterable[Metric]) -> tuple[Followed, ...]:
    usual = {key_of(each.row): each.row.value for each in results.usual}
    outcomes: dict[RowKey, list[str]] = {}
    for gate in results.gates:
        outcome = "watch" if gate.is_watched else gate.outcome
        outcomes.setdefault(key_of(gate.rule.row_in(results)), []).append(outcome)

    def line(place: RowKey, row: Metric) -> Followed:
        gate = min(outcomes.get(place, ()), key=WORST_FIRST.index, default="")
        return Followed(*place, row.value, row.low, row.high, row.se, row.p, row.note, usual.get(place), gate)

    by_place = {key_of(row): row for row in rows}
    # A row that was not measured is worth a line only for the gate that asked for it.
    return tuple(line(place, row) for place, row in by_place.items() if row.basis != "missing" or place in outcomes)


def _today(results: Results) -> str | None:
    """Names the option that is the model in use as it runs, if its figures hold for all of the night's rows."""
    setting = results.setting
    can_be_judged = results.has_labels and results.has_typical_labels
    return (setting.today or setting.model_in_use) if setting.model_in_use and can_be_judged else None


def _money(results: Results) -> Metric | None:
    today = _today(results)
    if today is None or not results.setting.has_money:
        return None
    row = results.get(results.setting.money_metric, today)
    return None if row.value is None else row


def _unit(results: Results) -> str | None:
    setting = results.setting
    if setting.has_money:
        return setting.currency or ""
    return None if setting.facts.predicts_quantity else MISTAKES


def _is_partial(results: Results) -> bool:
    setting = results.setting
    judged = setting.set_named(setting.headline)
    is_split = sum(each.source == judged.source for each in setting.sets) > 1
    return not setting.scaled and (is_split or judged.unlabelled > judged.not_due or judged.unscored > 0)


def _caveats(results: Results) -> Iterator[str]:
    setting = results.setting
    rule = setting.catalogue.rules.get(results.model(setting.model_in_use or "").threshold_rule or "")
    if rule and rule.is_chosen_here:
        yield "The spec pins no threshold, so the money is for one that each run chose."
    if setting.scaled:
        yield "Each run's money is scaled to the spec's population."
    if setting.is_forecast:
        yield "Every forecast counts, so an outcome counts once for each horizon."


def _days(results: Results) -> tuple[datetime.date, datetime.date] | None:
    """Gives the days that a run stands for: by its window, or else by its rows' dates, or else by its dated path."""
    setting = results.setting
    datasets, delay = json.loads(part_of(results.provenance.spec, "datasets", "label_delay"))
    judged = setting.set_named(setting.headline)
    written = (datasets or {}).get(judged.source) or ""
    keys = written if isinstance(written, dict) else {"path": written}
    path = str(keys.get("path") or "")
    offset = offset_of(path)
    if keys.get("window"):
        if offset is None:
            offset = -TypeAdapter(Days).validate_python(delay if str(delay)[:1].isdigit() else 0) * DAY
        return results.date + offset - (setting.window - 1) * DAY, results.date + offset
    # A day's file that is not cut at midnight touches two days. One that touches more may be a snapshot of many.
    if differs_each_day(path, results.date) and (judged.days is None or judged.days[1] - judged.days[0] <= DAY):
        return (results.date + (offset or 0 * DAY),) * 2
    # A stray row from the future must not use up the days until then.
    return judged.days and (min(judged.days[0], results.date), min(judged.days[1], results.date))


def _incident(results: Results) -> Incident | None:
    incident = results.incident
    if incident is None:
        return None
    costs: dict[str, float | None] = {}
    if _unit(results) is None:
        costs = {"cost_tonight": None, "cost_so_far": None}
    elif incident.model and results.setting.model_in_use not in (None, incident.model) and not incident.bad_data_since:
        costs = {"cost_tonight": 0.0, "cost_so_far": 0.0}
    return incident.model_copy(update={"parts": (), **costs})


def going_back(worse: Rollout) -> str:
    return f"Consider going back from version {worse.version} to {worse.versus}."


def _advice(results: Results) -> Advice | None:
    verdict = results.verdict
    # A recommendation has its lines on worth and certainty, and any other verdict a paragraph.
    first_reason = " ".join([f"{each.label}: {each.text}" for each in verdict.lines[:2]] or verdict.text[:2])
    if not results.has_labels:
        return None
    if results.has_gaps_to_settle:
        gap = next(each.text for each in results.findings if each.code.startswith("fairness_"))
        return Advice(text=ON_HOLD, why=gap)
    if verdict.outcome == "in_doubt":
        return Advice(text=verdict.headline, why=first_reason)
    if worse := worse_version(results.rollouts, results.setting.model_in_use):
        # The date is no part of the text, by which one night's advice is known to be another's.
        return Advice(text=going_back(worse), why=" ".join([worse.text, *as_of(worse.sighting, results.date)]))
    if verdict.departs_from(results.setting.model_in_use):
        # That one night's rows are few says nothing against a lead over many.
        warning = next((each.text for each in results.warnings if each.code != "thin_data"), "")
        return Advice(
            text=verdict.headline,
            why=first_reason,
            is_a_change=True,
            threshold=threshold_in_words(results),
            warning=warning,
        )
    return None


def _deciding_metric(results: Results) -> str:
    setting = results.setting
    return setting.money_metric if setting.is_decided_in_money else setting.decide_by


def _leads(results: Results) -> dict[str, Lead]:
    today = _today(results)
    if today is None:
        return {}
    setting = results.setting
    metric = _deciding_metric(results)
    better = setting.define(metric).better
    constants = (results.get(metric, name).value for name in results.contenders if not results.model(name).ranks)
    without_model = max((better * value for value in constants if value is not None), default=None)
    leads = {}
    for name in (each for each in results.contenders if each not in (today, setting.model_in_use)):
        lead = results.get(metric, name, today)
        if lead.value is None:
            continue
        gain = 0.0
        if without_model is not None and results.has_a_fair_baseline:
            gain = better * results.number(metric, name) - without_model
        leads[name] = Lead(better * lead.value, lead.noise, gain)
    return leads
