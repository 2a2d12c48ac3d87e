"""The rows on which a model and the champion differ, and the money in them, which adds up to the lead."""

import numpy as np

from reportgen.measure.sample import Measured, Sample
from reportgen.measure.study import Study
from reportgen.numerals import rough
from reportgen.sections.losses.ceilings import could_show_an_amount
from reportgen.stats import scoring
from reportgen.stats.arrays import Floats, dot
from reportgen.stats.intervals import Estimate, normal

# Parts of a row that differ by less than this are the same.
ROUNDING = 1e-12


def against_champion(study: Study, champion: str) -> Measured:
    """Where every row gets an answer, a row is swapped in if the model loses less on it, and out if it loses more."""
    sample = study.headline
    its_regrets = study.regrets(champion)(slice(None))
    its_actions = study.acted(champion)
    for model in (name for name in sample.outputs if name != champion):
        saved = its_regrets - study.regrets(model)(slice(None))
        actions = study.acted(model)
        more = np.sign(saved) if actions is None or its_actions is None else actions - its_actions
        for side, part in (("in", np.where(more > ROUNDING, more, 0)), ("out", np.where(more < -ROUNDING, -more, 0))):
            yield sample.row(f"swapped_{side}", dot(part, sample.cases.weight) * sample.scale, model)
            yield sample.row(f"swapped_{side}_gain", _total(sample, saved * (part > 0)), model)
            if actions is not None and part.any():
                yield sample.row(
                    f"swapped_{side}_positive", sample.cases.proportion(sample.cases.truth == 1, part), model
                )
        if study.review is not None:
            yield sample.row("swapped_review_gain", _total(sample, saved * (np.abs(more) <= ROUNDING)), model)


def _total(sample: Sample, amounts: Floats) -> Estimate:
    total = scoring.mean(amounts * sample.population, sample.cases.weight)
    if could_show_an_amount(sample, int(np.count_nonzero(amounts))):
        return Estimate(rough(total.value)).marked("rounded")
    return normal(total.value, sample.cases.standard_error(total.influence))
