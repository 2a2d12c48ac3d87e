"""Where does the error come from?"""

from reportgen.render.charts.plot import Chart
from reportgen.results.definitions import BINARY, LOWER, MULTICLASS, Definition
from reportgen.sections.breakdown import measure, wording
from reportgen.sections.section import Section

METRICS = {
    "breakdown_error": Definition("Error", "breakdown", LOWER),
    "unavoidable_error": Definition("Unavoidable", "breakdown"),
    "avoidable_bias": Definition("Avoidable bias", "breakdown", LOWER, span="gap"),
    "bias": Definition("Bias, with the unavoidable error", "breakdown", LOWER),
    "variance": Definition("Variance", "breakdown", LOWER, span="gap"),
    "data_mismatch": Definition("Data mismatch", "breakdown", LOWER, span="gap"),
    "dev_overfit": Definition("Overfit to dev", "breakdown", LOWER, span="gap"),
    "bayes_error_bound": Definition("Upper bound on the Bayes error", "breakdown", of_a_set=True),
    "labeler_error": Definition(
        "Labeler's error",
        "rate",
        tasks=BINARY + MULTICLASS,
        span="share",
        of_a_set=True,
        needs="labelers",
        variant="labeler",
    ),
    "labeler_ties": Definition(
        "Answers left out because the others tie", "count", tasks=BINARY + MULTICLASS, of_a_set=True, needs="labelers"
    ),
}

SECTION = Section(
    key="breakdown",
    question="Where does the error come from?",
    has_details=True,
    metrics=METRICS,
    summaries=(
        measure.TOTALS,
        measure.OF_TRUTH,
    ),
    measure=measure.measure,
    add_to_verdict=wording.more_data,
    answer=wording.answer,
    options=wording.options,
    advice=wording.advice,
    view=wording.view,
    charts={"breakdown": Chart(wording.breakdown, "The parts of each model's error")},
)
