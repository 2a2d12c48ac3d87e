"""Holding the what-if panel against a run of the spec that it offers."""

import re

from reportgen.numerals import magnitude, percent, plain, rough
from reportgen.results.figures import Figures, regrets
from reportgen.verdict.decision import Decision


def random_settings(panel, rng, how_many):
    """Distinct steps of the three controls, or all of them if there are no more."""
    sizes = [len(control.steps) for control in panel.controls]
    every = [(a, b, c) for a in range(sizes[0]) for b in range(sizes[1]) for c in range(sizes[2])]
    return [every[place] for place in rng.permutation(len(every))[:how_many]]


def looked_up(panel, setting):
    """What the script shows: the cells of each option, and the spec."""
    amount, limit, threshold = setting
    cells = dict(zip(panel.options, panel.cells[amount][limit], strict=False))
    if threshold:
        cells[panel.pinnable] = panel.cells[amount][limit][len(panel.options) + threshold - 1]
    writes = dict(enumerate(panel.as_written))
    for control, step in zip(panel.controls, setting, strict=True):
        writes |= control.steps[step].writes
    spec = panel.spec
    while "\ufdd0" in spec:
        spec = re.sub(r"\ufdd0(\d+)\ufdd0", lambda slot: writes[int(slot[1])], spec)
    return {name: [gain, *panel.rows[row]] for name, (row, gain) in cells.items()}, spec


def assert_equals_the_run(shown, headings, results):
    """Every cell is the run's figure from its table of metrics, to the digits that the panel prints."""
    figures = Figures(results.setting)
    for name, (gain, *cells) in shown.items():
        decision = Decision(results, name)
        exact = rough(round(decision.gain.number, 9), 12)
        places = 2 - magnitude(exact)
        rows_for_a_case = results.number("rows") / results.number("population") if results.setting.scaled else 1
        if results.setting.per_row_costs:
            typical = max(map(abs, regrets(results))) / rows_for_a_case
            places = min(places, 1 - magnitude(typical))
        if gain == "–":
            assert results.setting.per_row_costs
            assert min(decision.counts.tp, decision.counts.fp) * rows_for_a_case < 10
        else:
            assert gain == figures.money(round(exact, places) or 0), (name, gain, exact)
        expected = {
            "Acts on": percent(rough(decision.share, 12)),
            "Reviewed": plain(decision.cases_reviewed),
            "Caught": plain(decision.counts.tp, 12),
            "False alarms": plain(decision.counts.fp, 12),
            "Missed": plain(decision.counts.fn, 12),
            "Threshold": decision.threshold.printed if decision.uses_model else "",
            "Review from": results.get("threshold_review", name).printed,
        }
        for rate in results.setting.required:
            value = decision.row(rate).value
            expected[figures.label(rate)] = "–" if value is None else percent(rough(value, 12))
        assert cells == [expected[heading] for heading in headings], name
