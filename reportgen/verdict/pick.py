"""Which model to use, and how sure that is."""

from collections.abc import Callable, Sequence

from reportgen.monitor.advice import Choice
from reportgen.monitor.gates import Gatekeeper
from reportgen.results.judged import Comparison, GateRule, Outcome, Standing, Verdict
from reportgen.results.records import Evidence
from reportgen.verdict.decision import Decision
from reportgen.verdict.pooling import BEYOND_CHANCE, Pool, allowing_for
from reportgen.verdict.requirement import demands, missing_it, nearest
from reportgen.verdict.standing import ranked, standings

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
    """`over_nights` chooses among the models that are allowed, for an audit that has earlier nights."""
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
    """The models that tell rows apart, the verdict's first."""
    return [name for name in verdict.leaderboard if evidence.model(name).ranks]


def can_decide(evidence: Evidence) -> bool:
    """Not without the model in use, nor when every model failed and only the baselines are left."""
    own = [model.name for model in evidence.setting.models if model.role == "model"]
    champion = evidence.setting.champion
    return bool(own) and (champion is None or champion in evidence.contenders)


def _dev_misleads(pool: Pool, candidates: list[str]) -> bool:
    """Whether dev's weight would carry a model that the headline set clearly rejects."""
    evidence = pool.evidence
    on_dev = ranked(evidence, evidence.setting.decide_by, pool.names, pool.sets[0])[0]
    return pool.uses_dev and on_dev == pool.best_first(pool.names)[0] and _is_beaten(pool, on_dev, candidates)


def _is_beaten(pool: Pool, model: str, candidates: list[str]) -> bool:
    standing = _against_the_rest(pool.evidence, pool.evidence.setting.decide_by, model, candidates)
    return any(standing.get(name) == "worse" for name in pool.names)


def _leader(pool: Pool, candidates: list[str], *, counted: bool) -> str:
    """The best by merit that the headline set does not speak against, or if `counted` that set's own winner."""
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
    """The fitted baseline, if the leader adds too little to it."""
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
    """The champion, unless a challenger is likely better on all the evidence or clearly so on the headline set."""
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
