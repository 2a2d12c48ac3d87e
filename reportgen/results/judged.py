"""What was concluded, and the stored whole. A change that old files do not satisfy needs a new `FORMAT`."""

import datetime
from collections.abc import Callable
from itertools import chain
from math import inf
from typing import Literal, NamedTuple

from pydantic import JsonValue

from reportgen.results.details import Record, Sensitivity
from reportgen.results.records import ESTIMATE, Evidence, Finding, Metric, Provenance

FORMAT = 3
FRONT_RUNNERS = 6
STEPS_ON_PAGE_ONE = 3
# A harder option is worth its trouble for this share of what the best one gains over using no model.
LEAST_SHARE = 0.02

Standing = Literal["better", "worse", "too_close_to_call"]
Outcome = Literal[
    "clear",
    "too_close_to_call",
    "dev_and_test_disagree",
    "champion_stays",
    "no_decision",
    "awaiting_labels",
    "in_doubt",
]
Action = Literal["keep", "adjust", "switch", "adopt", "use_none"]
MoreData = Literal["helps", "does_not_help", "unknown"]


class Comparison(Record):
    """How the verdict's model stands against another, after Holm's adjustment."""

    metric: str
    versus: str
    standing: Standing


class CloseCall(Record):
    """The chance that no option is notably better than the verdict's, and the expected loss in the deciding metric."""

    chance: float
    cost: float
    # The further rows that are worth waiting for, and what a choice after them is expected to gain.
    rows_to_wait: int = 0
    gain_from_waiting: float = 0.0


class Statement(Record):
    """One labelled line of page one. `stress` is the part of its text that a reader should see first."""

    label: str
    text: str
    stress: str = ""
    # Whether that part is the page's one large figure.
    is_large: bool = False


class Verdict(Record):
    # None when no decision can be made.
    model: str | None
    action: Action | None
    outcome: Outcome
    # The score from which to act, and the same once the budget has had its say.
    threshold: float | None
    cut: float | None
    more_data: MoreData
    # The name under which the decision is measured: the model's, or that of the champion's twin. The names below are
    # of options too. With no decision, it is the option that comes nearest.
    option: str
    runner_up: str | None
    # The best on all the evidence, among those that pass the gates. An easier option may be taken before it.
    picked: str
    # The sets that had a say, in words, and whether dev is one of them beside the headline set.
    picked_on: str
    used_dev: bool = False
    # The lead in the deciding metric under which a harder option is not worth its trouble.
    least_lead: float = 0.0
    # The nights that the choice rests on, tonight among them.
    nights: int = 1
    # The verdict's option, then the others by their value on the headline set.
    leaderboard: tuple[str, ...]
    comparisons: tuple[Comparison, ...]
    # Those that a binding gate or the requirement rules out. If that is all of them, the gates are ignored.
    failing_gates: tuple[str, ...] = ()
    # Of those, the ones that miss the requirement. If that is all of them, there is no decision.
    missing_requirement: tuple[str, ...] = ()
    # Of those, the ones that meet it on the headline set, but with too little margin.
    short_of_margin: tuple[str, ...] = ()
    close_call: CloseCall | None = None
    # Only format 1 has a value.
    rows_to_settle: int | None
    headline: str = ""
    # A recommendation has its four lines. Any other verdict has a paragraph, as all have before format 3.
    lines: tuple[Statement, ...] = ()
    text: tuple[str, ...] = ()
    # Whether it is in doubt because a model seems to be misread, so that no advice follows from the figures.
    is_withheld: bool = False

    @property
    def option_to_act_on(self) -> str | None:
        return None if self.is_withheld or self.model is None else self.option

    @property
    def keeps_champion(self) -> bool:
        return self.outcome == "champion_stays"

    def departs_from(self, model: str | None) -> bool:
        """Says whether it advises anything other than going on with this model as it runs."""
        return self.model not in (None, model) or self.action == "adjust"

    @property
    def nothing_passes(self) -> bool:
        return self.option in self.failing_gates

    @property
    def nothing_meets(self) -> bool:
        return self.option in self.missing_requirement

    def hurdle(self, model: str) -> str:
        """Says what rules a model out, such as "fails a gate". It gives "" if nothing does."""
        if model in self.short_of_margin:
            return "is not sure to meet the requirement on new rows"
        if model in self.missing_requirement:
            return "misses the requirement"
        return "fails a gate" if model in self.failing_gates and not self.nothing_passes else ""

    @property
    def gates_had_a_say(self) -> bool:
        return bool(self.failing_gates) and not self.nothing_passes

    @property
    def recommended(self) -> str | None:
        """The option to highlight. Where the sets disagreed, format 1 stored dev's pick and claimed no winner."""
        if self.model is None or self.outcome == "in_doubt":
            return None
        if self.outcome == "dev_and_test_disagree" and self.option != self.leaderboard[0]:
            return None
        return self.option


class GateRule(Record):
    """One condition of a gate. `slice` may be a bare column, for each of its slices."""

    metric: str
    model: str = ""
    versus: str = ""
    dataset: str
    slice: str = ""
    # Its slice's column, where the first "=" does not end that: as in "region & plan", or "age>=65".
    crossing: str = ""
    of_class: str = ""
    variant: str = ""
    # The built-in checks of the data ask for what is "usual".
    condition: Literal["min", "max", "beats", "max_drop", "usual"]
    limit: float = 0.0
    # For `max_drop`: whether the limit is a share of the usual level.
    is_relative: bool = False
    against: datetime.date | None = None
    level: Literal["fail", "warn"] = "fail"
    # Whether the pick must pass it.
    binds: bool = False

    @property
    def column(self) -> str:
        """The column of its slice, which is named as column=value."""
        return self.crossing or self.slice.partition("=")[0]

    @property
    def asks_for_estimate(self) -> bool:
        return self.variant == ESTIMATE

    def row_in(self, evidence: Evidence) -> Metric:
        return evidence.get(
            self.metric,
            self.model,
            self.versus,
            on=self.dataset,
            of=self.of_class,
            variant=self.variant,
            within=self.slice,
        )


GateOutcome = Literal["passed", "failed", "warned", "pending"]


class Gate(Record):
    rule: GateRule
    outcome: GateOutcome
    name: str
    text: str
    # Whether it is pending because a fall past its limit is likely, but not yet clear.
    is_watched: bool = False
    # On the first night that it trips: the earlier night on which the fall began.
    began: datetime.date | None = None
    # Whether it says if the data is whole, and not how a model does.
    is_of_data: bool = False
    # Whether it comes from `require`, and not from the spec's `gates`.
    is_requirement: bool = False
    # Only format 2 has values.
    cusum: float = 0.0
    knew_usual: bool = False

    @property
    def has_tripped(self) -> bool:
        return self.outcome in ("failed", "warned")

    @property
    def finds_bad_data(self) -> bool:
        return self.is_of_data and self.has_tripped


class SlicePart(Record):
    """What a slice adds to an incident's cost, by having more or fewer cases and by doing worse on them."""

    slice: str
    mix: float
    within: float


class Sighting(Record):
    """Whether a version ran on the newest day whose rows, with labels or without, can tell."""

    version: str
    day: datetime.date
    is_running: bool


class Incident(Record):
    """The present run of nights with bad data or a failed gate. Costs are in the unit of the task's loss."""

    # The first failing run, and the date of the first bad rows.
    since: datetime.date
    rows_since: datetime.date
    # Those that explain the fall, costliest first. There are none if it is everywhere.
    slices: tuple[str, ...]
    # The model whose gate failed, which is the one in use if it can be. Empty for a gate on the set.
    model: str = ""
    # The likeliest first night of the fall, which may be before a gate could tell.
    began: datetime.date | None = None
    # The first run with bad data, if tonight's is bad. It is after `since` if the model was failing before.
    bad_data_since: datetime.date | None = None
    # The nights, or the windows that do not overlap, behind `cost_so_far`.
    nights: int = 1
    cost_tonight: float | None = None
    cost_so_far: float | None = None
    # Of `cost_so_far`, for the slices of one column.
    parts: tuple[SlicePart, ...] = ()
    # The version of the model that the fall came with, if it came with one.
    version: str = ""
    sighting: Sighting | None = None


class Deploy(Record):
    """A version's first night, or its return. `date` is that of the run, and `rows_since` that of its first rows."""

    model: str
    version: str
    # The version that had most of the rows before it, or "" if that is unknown.
    replaces: str = ""
    date: datetime.date
    rows_since: datetime.date | None = None
    is_return: bool = False


class Rollout(Record):
    """How a version stands against an earlier one, over the `nights` on which both ran.

    It is too close to call if there were none, or if the two versions' rows `differ_in` something.
    """

    model: str
    version: str
    versus: str
    nights: int
    standing: Standing
    text: str
    differ_in: tuple[str, ...] = ()
    # Whether both scored rows of the newest day.
    both_run: bool = False
    # Of `version`.
    sighting: Sighting | None = None

    @property
    def is_running_and_worse(self) -> bool:
        return self.standing == "worse" and self.sighting is not None and self.sighting.is_running


class Weakness(Record):
    """How a slice falls short of its column's other slices. `clear` allows for all that were looked at."""

    slice: str
    metric: str
    others: float
    clear: bool


class Move(Record):
    """A row in the last run, and tonight's minus that."""

    before: Metric
    change: Metric
    beyond_noise: bool


class Scenario(Record):
    """Its rows in the table have its name for `variant`, and the audit's own has none."""

    name: str
    metric: str
    model: str
    outcome: Outcome
    terms: tuple[str, ...]
    # What is done with `model`, in a few words: its threshold, share and spend, or its shift.
    action: tuple[str, ...] = ()
    # The choice in words, where it is not to use `model`.
    instead: str = ""
    # Whether no choice is made.
    is_open: bool = False


class UsualRange(Record):
    """The row's value is a figure's usual level, and its interval two standard errors either side of that."""

    row: Metric
    # The oldest of those nights.
    since: datetime.date


# A night has the first that applies.
Status = Literal["bad_data", "failing", "pending", "watch", "unchecked", "healthy"]


class Results(Evidence):
    format: int
    name: str
    title: str
    date: datetime.date
    status: Status
    verdict: Verdict
    next_steps: tuple[str, ...]
    # Each section's opening sentences.
    answers: dict[str, tuple[str, ...]]
    provenance: Provenance
    # The model that the sections speak of.
    subject: str
    gates: tuple[Gate, ...] = ()
    weaknesses: tuple[Weakness, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    last_run: datetime.date | None = None
    moves: tuple[Move, ...] = ()
    incident: Incident | None = None
    # The deploys that were first seen in this run, and the comparisons of versions that are in force.
    deploys: tuple[Deploy, ...] = ()
    rollouts: tuple[Rollout, ...] = ()
    # The night's status and its reason: a headline and its support. Only a run with a history has any.
    health: tuple[str, ...] = ()
    # That support as page one lays it out.
    health_lines: tuple[Statement, ...] = ()
    # For the watched and the gated figures that have enough usual nights.
    usual: tuple[UsualRange, ...] = ()
    # The earlier night from which the advice on models has been the same.
    advice_since: datetime.date | None = None
    # The amount that is most worth pinning down comes first.
    sensitivities: tuple[Sensitivity, ...] = ()
    # Only formats 1 and 2 have these: ranges that their sentences speak of, and the data of a panel that was not exact.
    leads: JsonValue = None
    explorer: JsonValue = None

    @property
    def front_runners(self) -> list[str]:
        """The part of the leaderboard that page one has room for."""
        board = self.verdict.leaderboard
        baseline = next((name for name in board if self.model(name).role == "baseline"), None)
        needed = [self.verdict.option, self.setting.today, self.setting.adjusted, self.verdict.runner_up, baseline]
        by_priority = list(dict.fromkeys(name for name in [*needed, *board] if name in board))
        # A line to say that one model was left out would take as much room as the model.
        if len(board) <= FRONT_RUNNERS + 1:
            return list(board)
        return [name for name in board if name in by_priority[:FRONT_RUNNERS]]

    @property
    def deciders(self) -> list[str]:
        """The `rankers` and any adjustment of the champion that is an option, for a table of decisions."""
        return [*self.rankers, *(name for name in self.verdict.leaderboard if name == self.setting.adjusted)]

    def weakest_slices(self, most: int) -> list[str]:
        """Gives the `most` weakest slices, weakest first. Those that are clearly weak are chosen before any other."""
        metric = self.slices_judged_by(self.subject)

        def merit(name: str) -> float:
            value = self.get(metric, self.subject, within=name).value
            return inf if value is None else value * self.setting.define(metric).better

        clearly_weak = [each.slice for each in self.weaknesses if each.clear]
        worst_first = sorted(chain(*self.setting.compared_slices.values()), key=merit)
        shown = list(dict.fromkeys(clearly_weak + worst_first))[:most]
        return sorted(shown, key=merit)

    @property
    def warnings(self) -> list[Finding]:
        """The errors and warnings, except one that the verdict already gives."""
        return [each for each in self.findings if each.level != "note" and each.text not in self.verdict.text]

    @property
    def has_gaps_to_settle(self) -> bool:
        """Whether a fairness review puts the recommendation on hold."""
        is_advice = self.verdict.recommended is not None and self.has_labels
        return is_advice and any(each.code.startswith("fairness_") for each in self.findings)

    @property
    def is_broken(self) -> bool:
        """Whether a model or a section raised an error."""
        return any(finding.level == "error" for finding in self.findings)

    @property
    def has_failed(self) -> bool:
        """Whether a gate fails the run. Bad data only warns in an audit whose own gates do."""
        return any(gate.outcome == "failed" for gate in self.gates)


class PastRun(NamedTuple):
    """An earlier date's last stored run. `load` gives None if it can no longer be read."""

    date: datetime.date
    load: Callable[[], Results | None]
