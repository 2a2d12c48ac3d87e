"""Charts of gain and cost."""

import altair as alt

from reportgen.numerals import percent, plain
from reportgen.render.charts.plot import FULL, HALF, Axis, Plot, extent, money_axis, share_axis
from reportgen.render.looks import BASELINES
from reportgen.results.judged import Results


def _gain_plot(results: Results, kind: str, x: Axis, height: int, among: list[str] | None = None) -> alt.LayerChart:
    shown = [[y for at, y in zip(each.x, each.y, strict=True) if at <= x.domain[1]] for each in results.drawn(kind)]
    low, high = extent(shown + [each.y for each in results.drawn(f"{kind}_point")])
    # Deep losses far down the ranking would flatten the part that matters.
    stops, _ = extent(each.y for each in results.drawn(f"{kind}_point"))
    low = min(max(low, -0.4 * high), stops) if high > 0 else low
    title = "Gain over doing nothing" if results.setting.has_money else "Errors avoided"
    plot = Plot(results, x, money_axis(results, title, low, high), FULL, height).guide(x.domain, (0, 0))
    if budget := results.setting.budget:
        size = f"{plain(budget.limit)} a day" if budget.unit == "actions" else percent(budget.limit)
        plot.marker(budget.limit, f"Budget: {size}")
    return plot.lines(kind, among).chart()


def _reach_axis(results: Results, title: str, high: float) -> Axis:
    budget, cases = results.setting.budget, results.setting.cases
    if budget and budget.unit == "actions":
        return Axis(title.format(f"Number of {cases} a day"), (0, high), ",~g")
    return share_axis(title.format(f"Share of {cases}{' each day' if budget and budget.per_day else ''}"), high)


def profit(results: Results) -> alt.LayerChart:
    _, high = extent(each.x for each in results.drawn("profit"))
    return _gain_plot(
        results,
        "profit",
        _reach_axis(results, "{} acted on, best scores first", high),
        250,
        [*results.front_runners, "all_positive"],
    )


def budget(results: Results) -> alt.LayerChart:
    _, high = extent(each.x for each in results.drawn("budget"))
    limit = results.setting.budget.limit if results.setting.budget else 0
    changes = [1.3 * lead.start for lead in results.leads if lead.kind == "budget"]
    x = _reach_axis(results, "{} that the budget covers", min(high, max(4 * limit, *changes) or high))
    return _gain_plot(results, "budget", x, 195)


def _cost_axis(results: Results, kind: str, model: str | None) -> Axis:
    low, high = extent(each.y for each in results.drawn(kind, model))
    if results.setting.has_money:
        return money_axis(results, "Cost per case", low, high)
    return Axis("Error rate", (low, high), "~%", nice=True)


def cost_by_probability(results: Results) -> alt.LayerChart:
    kind = "cost_by_probability"
    plot = Plot(results, Axis("Threshold", (0, 1)), _cost_axis(results, kind, None), FULL, 240)
    if (bayes := results.get("bayes_threshold").value) is not None:
        plot.marker(bayes, f"Bayes: {plain(bayes)}")
    return plot.lines(kind, interpolate="step-after").chart()


def cost_by_score(results: Results, model: str) -> alt.LayerChart:
    kind = "cost_by_score"
    x = Axis("Threshold", extent(each.x for each in results.drawn(kind, model)), ",~g")
    return (
        Plot(results, x, _cost_axis(results, kind, model), HALF, 180)
        .lines(kind, [model], interpolate="step-after")
        .chart()
    )


def cost_curves(results: Results) -> alt.LayerChart:
    _, high = extent(each.y for each in results.drawn("cost_curve"))
    x = share_axis("Misses' share of all that is at stake")
    plot = Plot(results, x, Axis("Cost, as a share of the worst", (0, 1.25 * high or 0.5), "~%", nice=True))
    plot.line((0, 1), (0, 1), BASELINES["all_negative"], width=1)
    plot.line((0, 1), (1, 0), BASELINES["all_positive"])
    return plot.marker(results.drawn("cost_curve_stated")[0].x[0], "Stated costs").lines("cost_curve").chart()
