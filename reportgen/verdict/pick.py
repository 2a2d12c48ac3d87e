"""Which model to use, and how sure that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb, copysign, hypot, inf, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from reportgen.monitor.advice import Choice
from reportgen.monitor.gates import Gatekeeper
from reportgen.results.judged import CloseCall, Comparison, GateRule, Outcome, Standing, Verdict
from reportgen.results.records import Evidence
from reportgen.verdict.decision import Decision
from reportgen.verdict.requirement import demands, missing_it, nearest
from reportgen.verdict.standing import by_merit, ranked, standings

# Pooling the evidence of dev and the headline set.


# Chance passes this many standard errors, in a given direction, one time in 200.
BEYOND_CHANCE = 2.58
DRAWS = 4000


def allowing_for(z: float, tries: int) -> float:
    """Gives the limit that chance passes as rarely in so many tries as it passes `z` in one (Bonferroni)."""
    return float(-ndtri(ndtr(-z) / max(tries, 1)))


@dataclass(frozen=True)
class Pool:
    """Some models' results, pooled over sets.

    Figures are signed so that more is better, and totals are scaled to the headline set.
    """

    evidence: Evidence
    names: list[str]
    sets: tuple[str, ...]

    @classmethod
    def of(cls, evidence: Evidence, names: list[str]) -> "Pool":
        """Pools the headline set with dev, if dev has a value for all the models and more than one outcome."""
        setting = evidence.setting
        has_values = all(evidence.get(setting.decide_by, name, on="dev").value is not None for name in names)
        has_one_class = any(each.code == "one_class" and each.dataset == "dev" for each in evidence.findings)
        uses_dev = setting.headline != "dev" and has_values and not has_one_class
        return cls(evidence, names, ("dev", setting.headline) if uses_dev else (setting.headline,))

    @property
    def uses_dev(self) -> bool:
        return len(self.sets) > 1

    @property
    def without_dev(self) -> "Pool":
        return Pool(self.evidence, self.names, self.sets[-1:])

    @property
    def _metric(self) -> str:
        return self.evidence.setting.decide_by

    def _factor(self, on: str) -> float:
        definition = self.evidence.setting.define(self._metric)
        if definition.unit != "money":
            return definition.better
        return definition.better * self.evidence.number("population") / self.evidence.number("population", on=on)

    @cached_property
    def _shares(self) -> dict[str, float]:
        rows = {on: self.evidence.number("rows", on=on) for on in self.sets}
        return {on: count / sum(rows.values()) for on, count in rows.items()}

    @cached_property
    def is_modelled(self) -> bool:
        """Says whether `pooled_gain` stands for the deciding metric, and was taken over these very sets."""
        setting = self.evidence.setting
        if not setting.facts.acts_at_threshold:
            return False
        pooled = self.evidence.get("pooled_gain", self.names[0])
        is_over_these_sets = ("with_dev" in pooled.facts) == self.uses_dev
        return self._metric == setting.budgeted("gain") and pooled.value is not None and is_over_these_sets

    def merit(self, name: str) -> float:
        if self.is_modelled:
            return self.evidence.number("pooled_gain", name)
        values = {on: self.evidence.get(self._metric, name, on=on).value for on in self.sets}
        return sum(
            -inf if value is None else value * self._factor(on) * self._shares[on] for on, value in values.items()
        )

    def best_first(self, names: list[str]) -> list[str]:
        return by_merit(self.evidence, {name: self.merit(name) for name in names})

    def z(self, model: str, versus: str) -> float:
        """Gives the standard errors by which `model` is ahead: the sum of z * sqrt(the set's share), after Stouffer.

        Each set's z comes from its p, which allows for few groups and heavy tails as a standard error does not.
        """
        total = 0.0
        for on, share in self._shares.items():
            lead = self.evidence.get(self._metric, model, versus, on=on)
            if lead.value and lead.p is not None:
                z = -float(ndtri(max(lead.p, 1e-300) / 2))
                total += copysign(z, lead.value * self._factor(on)) * sqrt(share)
        return total

    def disagree(self) -> bool:
        """Says whether the sets have different winners, and the lead between those two differs by more than chance."""
        if not self.uses_dev:
            return False
        earlier, later = (ranked(self.evidence, self._metric, self.names, on)[0] for on in self.sets)
        if earlier == later:
            return False
        leads = {on: self.evidence.get(self._metric, later, earlier, on=on) for on in self.sets}
        if any(lead.value is None or lead.se is None for lead in leads.values()):
            return False
        on_dev, on_headline = (lead.number * self._factor(on) for on, lead in leads.items())
        se = hypot(*(lead.noise * self._factor(on) for on, lead in leads.items()))
        # The two winners were picked by looking, from all the pairs of models.
        rankers = sum(self.evidence.model(name).ranks for name in self.names)
        return on_headline - on_dev > allowing_for(BEYOND_CHANCE, comb(rankers, 2)) * se

    def _variance(self, model: str, versus: str) -> float:
        total = 0.0
        for on, share in self._shares.items():
            lead = self.evidence.get(self._metric, model, versus, on=on)
            if "same_decisions" not in lead.facts:
                total += (lead.noise * self._factor(on) * share) ** 2
        return total

    def close_call(self, model: str, rivals: list[str]) -> CloseCall | None:
        """Takes the rivals' true leads L as jointly normal around their merits, with a flat prior.

        chance = P(every L <= 0),    cost = mean of max(0, the largest L)
        cov(Li, Lj) = (var(i - model) + var(j - model) - var(i - j)) / 2
        """
        rivals = sorted(rivals)
        means = np.array([self.merit(name) - self.merit(model) for name in rivals])
        own = np.array([self._variance(name, model) for name in rivals])
        if not own.any() or not np.isfinite(means).all():
            return None
        between = np.array([[self._variance(first, second) for second in rivals] for first in rivals])
        variances, axes = np.linalg.eigh((own[:, None] + own - between) / 2)
        root = axes * np.sqrt(variances.clip(0)) @ axes.T
        leads = means + np.random.default_rng(0).standard_normal((DRAWS, len(rivals))) @ root
        # A rival that makes the same decisions is level, whatever rounding says.
        regret = np.maximum(leads[:, own > 0].max(axis=1), 0)
        return CloseCall(chance=float(np.mean(regret == 0)), cost=float(regret.mean()))


# A challenger replaces the champion when it leads by this many standard errors on all the evidence.
LIKELY_BETTER = 1.8
# A fitted baseline is cheaper to run, so it is taken unless a model adds more than this share of the gain.
WORTH_RUNNING = 0.02
# The rival to name is the strongest one of the first of these standings.
MOST_DOUBTFUL_FIRST: tuple[Standing, ...] = ("worse", "too_close_to_call", "better")


def decide(
    evidence: Evidence,
    gates: Sequence[GateRule] = (),
    over_nights: Callable[[list[str]], Choice | None] = lambda _: None,
) -> Verdict:
    """Chooses the model to use, and says how sure that is.

    `over_nights` chooses among the models that are allowed, for an audit that has earlier nights.
    """
    setting = evidence.setting
    metric = setting.decide_by
    board = ranked(evidence, metric, evidence.contenders)
    candidates = [name for name in board if evidence.get(metric, name).value is not None] or board
    missing = missing_it(evidence, candidates)
    meeting = [name for name in candidates if name not in missing] or [nearest(evidence, candidates)]
    failing = Gatekeeper(evidence).failing(gates, meeting)
    allowed = [name for name in evidence.contenders if name in meeting and name not in failing] or meeting

    pool = Pool.of(evidence, allowed)
    sets_disagree = pool.disagree() or _dev_misleads(pool, candidates)
    if sets_disagree:
        pool = pool.without_dev
    leader = _leader(pool, candidates, counted=sets_disagree)
    model = _against_champion(pool, leader if sets_disagree else _simplest(pool, leader), sets_disagree)
    choice = over_nights(allowed)
    if choice is not None:
        model = leader = choice.model
        pool = pool.without_dev
        sets_disagree = False

    standing = _against_the_rest(evidence, metric, model, candidates)
    rivals = [name for name in standing if name in allowed]
    runner_up = min(rivals, key=lambda name: MOST_DOUBTFUL_FIRST.index(standing[name]), default=None)
    close = [name for name in rivals if standing[name] != "better"]
    outcome: Outcome = "too_close_to_call" if close or len(candidates) == 1 else "clear"
    if model == setting.champion:
        outcome = "champion_stays"
    elif sets_disagree:
        outcome = "dev_and_test_disagree"

    is_decided = can_decide(evidence) and model not in missing
    decision = Decision(evidence, model)
    has_threshold = is_decided and decision.has_operating_point and decision.uses_model
    return Verdict(
        model=model if is_decided else None,
        outcome=outcome if is_decided else "no_decision",
        threshold=decision.threshold.value if has_threshold else None,
        cut=decision.cut.value if has_threshold else None,
        more_data="unknown",
        runner_up=runner_up,
        picked=leader if is_decided else model,
        picked_on=" and ".join(pool.sets),
        rows_to_settle=None,
        used_dev=pool.uses_dev,
        nights=choice.nights if choice else 1,
        leaderboard=(model, *(name for name in board if name != model)),
        comparisons=_comparisons(evidence, model, candidates),
        failing_gates=tuple(name for name in candidates if name in (*failing, *missing)),
        missing_requirement=tuple(missing),
        short_of_margin=tuple(name for name in missing if not any(each.shortfall for each in demands(evidence, name))),
        close_call=pool.close_call(model, close) if close and choice is None else None,
    )


def preference(evidence: Evidence, verdict: Verdict) -> list[str]:
    """Lists the models that tell rows apart, the verdict's first."""
    return [name for name in verdict.leaderboard if evidence.model(name).ranks]


def can_decide(evidence: Evidence) -> bool:
    """Says whether a decision is possible: one of the user's models was scored, and so was any champion."""
    own = [model.name for model in evidence.setting.models if model.role == "model"]
    champion = evidence.setting.champion
    return bool(own) and (champion is None or champion in evidence.contenders)


def _dev_misleads(pool: Pool, candidates: list[str]) -> bool:
    """Says whether dev's weight would carry a model that the headline set clearly rejects."""
    evidence = pool.evidence
    on_dev = ranked(evidence, evidence.setting.decide_by, pool.names, pool.sets[0])[0]
    return pool.uses_dev and on_dev == pool.best_first(pool.names)[0] and _is_beaten(pool, on_dev, candidates)


def _is_beaten(pool: Pool, model: str, candidates: list[str]) -> bool:
    standing = _against_the_rest(pool.evidence, pool.evidence.setting.decide_by, model, candidates)
    return any(standing.get(name) == "worse" for name in pool.names)


def _leader(pool: Pool, candidates: list[str], *, counted: bool) -> str:
    """Picks the best model by merit that the headline set does not reject, or if `counted` that set's own winner."""
    evidence = pool.evidence
    on_headline = ranked(evidence, evidence.setting.decide_by, pool.names)
    if counted:
        return on_headline[0]
    constants = [name for name in on_headline if not evidence.model(name).ranks]
    # A report cannot recommend a model while its own table has it behind using none.
    behind = on_headline[on_headline.index(constants[0]) :] if constants else []
    eligible = [name for name in pool.names if name in constants or name not in behind]
    unbeaten = (name for name in pool.best_first(eligible) if not _is_beaten(pool, name, candidates))
    return next(unbeaten, on_headline[0])


def _simplest(pool: Pool, leader: str) -> str:
    """Gives the fitted baseline if the leader adds too little to it, and otherwise the leader."""
    names = pool.names
    info = {name: pool.evidence.model(name) for name in names}
    fitted = [name for name in names if info[name].role == "baseline" and info[name].ranks]
    constants = [name for name in names if not info[name].ranks]
    if not fitted or not constants or info[leader].role == "baseline":
        return leader
    (baseline,) = fitted
    on_headline = ranked(pool.evidence, pool.evidence.setting.decide_by, [*constants, baseline])
    gain = pool.merit(leader) - max(map(pool.merit, constants))
    is_near = pool.merit(leader) - pool.merit(baseline) <= WORTH_RUNNING * gain
    return baseline if is_near and on_headline[0] == baseline else leader


def _against_champion(pool: Pool, pick: str, sets_disagree: bool) -> str:
    """Keeps the champion, unless a challenger is likely better overall or clearly so on the headline set."""
    champion = pool.evidence.setting.champion
    if champion is None or champion not in pool.names:
        return pick
    pooled = {name: pool.z(name, champion) for name in pool.names if name != champion}
    # One that is well behind has no chance of passing by luck, so it does not raise the bar.
    tries = sum(z > -LIKELY_BETTER and z != 0 for z in pooled.values())

    def replaces(name: str) -> bool:
        on_headline = pool.without_dev.z(name, champion)
        is_likely = not sets_disagree and on_headline > 0 and pooled[name] > allowing_for(LIKELY_BETTER, tries)
        return is_likely or on_headline > allowing_for(BEYOND_CHANCE, tries)

    challengers = pool.best_first([name for name in pooled if replaces(name)])
    if not challengers:
        return champion
    # Once the champion goes, the best of the others takes its place, provided that it too is ahead of it.
    return pick if pick != champion and pool.without_dev.z(pick, champion) > 0 else challengers[0]


def _against_the_rest(evidence: Evidence, metric: str, model: str, candidates: list[str]) -> dict[str, Standing]:
    return standings(evidence, metric, model, [name for name in candidates if name != model])


def _comparisons(evidence: Evidence, model: str, candidates: list[str]) -> tuple[Comparison, ...]:
    setting = evidence.setting
    return tuple(
        Comparison(metric=metric, versus=other, standing=standing)
        for metric in dict.fromkeys([setting.decide_by, *setting.facts.also_compared])
        for other, standing in _against_the_rest(evidence, metric, model, candidates).items()
    )
