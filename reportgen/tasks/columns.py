"""The table columns that several tasks share."""

from reportgen.results.figures import Figures
from reportgen.results.records import Setting
from reportgen.results.task_facts import Column

MOST_COLUMNS = 4


def watched_columns(setting: Setting) -> list[Column]:
    figures = Figures(setting)
    metrics = setting.watched[:MOST_COLUMNS]
    of_slices = [each for each in metrics if each not in setting.own_metrics and not setting.define(each).variant]
    return [(metric, figures.label(metric)) for metric in of_slices]
