"""The parts of a binary task."""

from reportgen.tasks.binary import decisions, pooled, profit, requiring, scores, sets, thresholds
from reportgen.tasks.binary.eval_set import SCORES
from reportgen.tasks.binary.facts import FACTS
from reportgen.tasks.binary.keys import KEYS
from reportgen.tasks.binary.metrics import METRICS
from reportgen.tasks.binary.modelling import BinaryModelling
from reportgen.tasks.binary.rules import RULES
from reportgen.tasks.binary.study import BinaryStudy
from reportgen.tasks.binary.summary import BinaryWording
from reportgen.tasks.binary.target import Classes
from reportgen.tasks.task import Task

TASK = Task(
    name="binary",
    keys=KEYS,
    target=Classes,
    modelling=BinaryModelling(),
    facts=FACTS,
    wording=BinaryWording(),
    metrics=METRICS,
    curves=("profit", "profit_point", "budget", "cost_by_probability", "cost_by_score"),
    study=BinaryStudy,
    summaries=(SCORES, sets.GAINS, scores.BY_SCORE_ALONE, scores.TOTALS, decisions.TOTALS, profit.AT_DOUBLE_BUDGET),
    measures=(sets.measure, scores.measure, decisions.measure, pooled.measure, thresholds.measure, profit.measure),
    deciding_measures=(sets.measure, scores.measure, decisions.measure, pooled.measure),
    measures_without_labels=(sets.measure, scores.measure, decisions.measure),
    slice_measures=(sets.of_sample, scores.of_sample, decisions.of_sample),
    rules=(*RULES, requiring.RULE),
)
