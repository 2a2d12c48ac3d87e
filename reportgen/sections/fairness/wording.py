"""What the fairness review finds: its sentences, its warnings for page one, and the rows of its tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import inf
from typing import Any, Literal

from scipy.special import ndtri

from reportgen.monitor.gates import doubt_about_fairness
from reportgen.numerals import Sentences, agreeing, count, listed
from reportgen.results.figures import Figures
from reportgen.results.judged import Results, Verdict
from reportgen.results.records import Evidence, Finding, Metric
from reportgen.stats.intervals import Z
from reportgen.verdict.audit import Audit

FOUR_FIFTHS = 0.8
# With many rows every difference is clear. One in an error rate, or a fall in a ratio that stays above four fifths,
# must also be this large to be a warning.
NOTABLE = 0.05
MOST_TABLED = 12
MOST_REPEATED = 2

Standing = Literal["clearly under", "probably under", "cannot tell", "clearly over"]


@dataclass(frozen=True)
class _Review:
    evidence: Evidence
    verdict: Verdict

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.evidence.setting)

    @cached_property
    def shares(self) -> list[Metric]:
        if "favourable_share" in self.evidence.setting.own_metrics:
            return []
        return [row for row in self.evidence.metrics if row.metric == "favourable_share"]

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """For each attribute's reference, the other groups."""
        groups: dict[str, list[str]] = {}
        for name, reference in {row.slice: row.facts["against"] for row in self.shares}.items():
            groups.setdefault(reference, []).extend([name] if name != reference else [])
        return groups

    @cached_property
    def roles(self) -> dict[str, str]:
        """The model in use and the one proposed. If there is no proposal to measure, the best other one stands in."""
        measured = list(dict.fromkeys(row.model for row in self.shares))
        champion = self.evidence.setting.champion
        proposed = self.verdict.model and self.verdict.option
        roles = {champion: "in use"} if champion in measured else {}
        if proposed in measured and proposed != champion:
            return roles | {proposed: "proposed"}
        others = [name for name in [*self.verdict.leaderboard, *measured] if name in measured and name != champion]
        own = [name for name in others if self.evidence.model(name).role == "model"]
        return roles | dict.fromkeys(own[:1], "not chosen" if champion else "")

    @property
    def judged(self) -> list[str]:
        """The models that decide, or would, with the proposed one first."""
        return [name for name, role in reversed(self.roles.items()) if role != "not chosen"]

    def called(self, model: str) -> str:
        role = self.roles[model]
        return self.evidence.setting.phrase(model) + (f" ({role})" if role else "")

    @property
    def favourable(self) -> str:
        is_acting = self.shares[0].facts["favourable"] == "act"
        return f"{'to' if is_acting else 'not to'} {self.evidence.setting.action}"

    def ratio(self, model: str, group: str, versus: str = "") -> Metric:
        return self.evidence.get("impact_ratio", model, versus, within=group)

    def lowest_first(self, model: str, groups: list[str]) -> list[str]:
        return sorted(groups, key=lambda group: _or_last(self.ratio(model, group).value))

    def ends(self, row: Metric) -> tuple[float, float]:
        """Gives the row's interval with a Bonferroni correction, since some group among many falls short by chance."""
        if row.value is None or row.low is None or row.high is None:
            return -inf, inf
        widening = float(ndtri(1 - 0.025 / sum(map(len, self.groups.values())))) / Z
        return row.value - widening * (row.value - row.low), row.value + widening * (row.high - row.value)

    def standing(self, model: str, group: str) -> Standing:
        """Says how the group's impact ratio stands against four fifths."""
        ratio = self.ratio(model, group)
        if ratio.is_clearly_below(FOUR_FIFTHS):
            return "clearly under"
        if self.ends(ratio)[1] < 1 and ratio.number < FOUR_FIFTHS:
            return "probably under"
        is_shown = ratio.is_clearly_above(FOUR_FIFTHS) and not doubt_about_fairness(self.evidence, ratio)
        return "clearly over" if is_shown else "cannot tell"

    def short(self, model: str, groups: list[str]) -> list[str]:
        """Lists the groups that fall short, the clearest first."""
        short = [group for group in groups if self.standing(model, group).endswith("under")]
        return sorted(short, key=lambda group: _or_last(self.ratio(model, group).high))

    def worsens(self, group: str) -> bool:
        """Says whether the proposed model would leave the group clearly further behind than the one in use does."""
        if len(self.judged) < 2:
            return False
        proposed, in_use = self.judged
        change = self.ratio(proposed, group, in_use)
        if self.ends(change)[1] >= 0 or self.ratio(proposed, group).number >= 1:
            return False
        return change.number <= -NOTABLE or self.standing(proposed, group) != "clearly over"

    def warnings(self) -> Iterator[tuple[str, list[str]]]:
        """Yields each warning with its code.

        An attribute has at most one of each kind, so that page one stays a page.
        """
        for reference, groups in self.groups.items():
            found = {
                "fairness_shortfall": [*self._shortfall(reference, groups)] or [*self._reversal(reference, groups)],
                "fairness_worsens": [*self._worsening(reference, groups)],
                "fairness_errors": [*self._errors(reference, groups)],
            }
            yield from ((code, sentences) for code, sentences in found.items() if sentences)

    def _shortfall(self, reference: str, groups: list[str]) -> Sentences:
        model = next((name for name in self.judged if self.short(name, groups)), None)
        if model is None:
            return
        worst, *others = self.short(model, groups)
        ratio = self.figures.full(self.ratio(model, worst))
        yield self._shares(model, worst, reference)
        yield f"That is a ratio of {ratio}: {self.standing(model, worst)} four fifths, the customary limit."
        for other in self.judged:
            if other != model and not self.worsens(worst):
                yield f"With {self.called(other)} it is {self.figures.full(self.ratio(other, worst))}."
        if others:
            yield f"{self.evidence.setting.label(model)} also falls short for {listed(others)}."

    def _reversal(self, reference: str, groups: list[str]) -> Sentences:
        """Warns when the reference group is the one that falls short, which its choice must not hide."""
        for model, group in product(self.judged, groups):
            ratio = self.ratio(model, group)
            share, of_reference = self._share(model, group), self._share(model, reference)
            is_infinite = ratio.is_undefined and of_reference.is_clearly_below(FOUR_FIFTHS * (share.low or 0))
            if ratio.is_clearly_above(1 / FOUR_FIFTHS) or is_infinite:
                yield self._shares(model, reference, group)
                yield "So the reference itself gets clearly under four fifths of that group's share."
                return

    def _share(self, model: str, group: str) -> Metric:
        return self.evidence.get("favourable_share", model, within=group)

    def _shares(self, model: str, behind: str, ahead: str) -> str:
        lower, higher = (self.figures.value(self._share(model, group)) for group in (behind, ahead))
        return (
            f"With {self.called(model)}, {lower} of {behind} get the favourable decision ({self.favourable}), "
            f"against {higher} of {ahead}."
        )

    def _worsening(self, reference: str, groups: list[str]) -> Sentences:
        worse = list(filter(self.worsens, groups))
        if not worse:
            return
        proposed, in_use = self.judged
        worst, *others = self.lowest_first(proposed, worse)
        before, after = (self.figures.value(self.ratio(model, worst)) for model in (in_use, proposed))
        yield (
            f"Switching to {self.evidence.setting.phrase(proposed)} would make it worse for {worst}: its share of "
            f"favourable decisions would fall from {before} to {after} times that of {reference}, "
            f"a change of {self.figures.full(self.ratio(proposed, worst, in_use))}."
        )
        if others:
            yield f"It would also be worse for {listed(others)}."

    def _errors(self, reference: str, groups: list[str]) -> Sentences:
        """Warns of a gap in wrongful denials, among the groups that have no warning of a shortfall already."""
        short = {group for model in self.judged for group in self.short(model, groups)}
        for model in self.judged:
            gaps = (self.evidence.get("wrongly_denied_gap", model, within=name) for name in groups if name not in short)
            if clear := [gap for gap in gaps if self.ends(gap)[0] > 0 and gap.number >= NOTABLE]:
                gap = max(clear, key=lambda each: each.number)
                own, usual = (
                    self.evidence.get("wrongly_denied", model, within=name) for name in (gap.slice, reference)
                )
                yield (
                    f"With {self.called(model)}, {self.figures.value(own)} of those in {gap.slice} who merit the "
                    f"favourable decision ({self.favourable}) are denied it, against {self.figures.value(usual)} in "
                    f"{reference}: a gap of {self.figures.full(gap)}."
                )
                return

    def standings(self) -> Sentences:
        """Says what the intervals show of the groups that do not fall short."""
        model = next(iter(self.judged or self.roles))
        groups = [group for each in self.groups.values() for group in each]
        shown = [group for group in groups if self.standing(model, group) == "clearly over"]
        unsure = [group for group in groups if self.standing(model, group) == "cannot tell"]
        called = self.called(model)
        share = "four fifths of the reference's share of favourable decisions"
        if not groups:
            yield "Every row is in the reference, so there is no group to compare."
        if not self.judged and (short := self.short(model, groups)):
            yield f"With {called}, {listed(short)} would get under {share}."
        if unsure:
            doubt = doubt_about_fairness(self.evidence, self.ratio(model, unsure[0]))
            reason = f", since {doubt}" if doubt else ""
            yield f"With {called}, the rows cannot tell whether {agreeing(unsure, 'gets', 'get')} {share}{reason}."
        if shown:
            yield f"With {called}, {agreeing(shown, 'gets', 'get')} clearly over {share}."


def _or_last(value: float | None) -> float:
    return inf if value is None else value


def findings(audit: Audit) -> Iterator[Finding]:
    for code, sentences in _Review(audit.evidence, audit.verdict).warnings():
        yield Finding(level="warning", code=code, text=" ".join(sentences))


def steps(audit: Audit) -> Sentences:
    if any(_Review(audit.evidence, audit.verdict).warnings()):
        yield "Have the gaps between groups justified or closed before anyone signs."


def answer(audit: Audit) -> Sentences:
    review = _Review(audit.evidence, audit.verdict)
    if not review.roles:
        return
    warnings = [sentences for _, sentences in review.warnings()]
    for sentences in warnings[:MOST_REPEATED]:
        yield from sentences
    if more := len(warnings[MOST_REPEATED:]):
        yield f"Page one has {count(more, 'more warning')} from this review."
    proposed = audit.verdict.model
    if proposed and not audit.evidence.model(proposed).ranks:
        yield f"The choice, {audit.name(proposed)}, treats every group alike."
    yield from review.standings()


def view(results: Results) -> dict[str, Any]:
    review = _Review(results, results.verdict)
    first = next(iter(review.judged or review.roles))
    rows = []
    for reference, groups in review.groups.items():
        short = [group for model in review.roles for group in review.short(model, groups)]
        tabled = list(dict.fromkeys([*short, *review.lowest_first(first, groups)]))[:MOST_TABLED]
        rows += [reference, *(group for group in groups if group in tabled)]
    return {
        "roles": review.roles,
        "names": rows,
        "references": review.groups,
        "others": sum(map(len, review.groups.values())) + len(review.groups) - len(rows),
        "standing": review.standing,
        "favourable": review.favourable,
        "favours_acting": review.shares[0].facts["favourable"] == "act",
        "omitted": next((row.facts["omitted"] for row in review.shares if "omitted" in row.facts), ""),
    }
