"""Scoring the rows without labels that a split dealt to training, which the audit itself has no use for."""

import logging
from dataclasses import replace

from reportgen.data.load import Data
from reportgen.errors import redacted
from reportgen.handover.sources import Sources
from reportgen.measure.eval_set import Counted
from reportgen.measure.passes import summarise
from reportgen.measure.study import Study
from reportgen.models.lineup import align
from reportgen.models.saved.scoring import score_fitted
from reportgen.models.scores import Predictor
from reportgen.models.workers import Workers
from reportgen.stats.arrays import Floats, repeated
from reportgen.tasks.registry import TASKS


def with_spare_rows(sources: Sources) -> Study:
    """The study in which they wait for their labels like any others, or as it was if they cannot be scored."""
    study = sources.study
    if not study.data.spare:
        return study
    data = replace(study.data, waiting=study.data.waiting | study.data.spare)
    try:
        predictors = {
            name: replace(each, outputs=_outputs(sources, data, each) | each.outputs)
            for name, each in study.lineup.predictors.items()
        }
    except Exception as error:
        logging.getLogger("reportgen").warning(
            "the training rows without labels could not be scored: %s", redacted(error)
        )
        return study
    widened = study.varied(data=data, lineup=align(study.spec, data, replace(study.lineup, predictors=predictors)))
    return summarise(widened, [each for each in TASKS[study.spec.task].summaries if isinstance(each, Counted)])


def _outputs(sources: Sources, data: Data, predictor: Predictor) -> dict[str, Floats]:
    name = predictor.name
    if name in sources.saved:
        return score_fitted(sources.loaded, name, sources.saved[name], data, Workers(1)).outputs
    outputs = {}
    for dataset, rows in data.spare.items():
        key = data.waiting_key(dataset)
        if predictor.constant:
            outputs[key] = repeated(predictor.outputs[dataset][0], len(rows.cases))
        elif predictor.fitted is not None and rows.features is not None:
            outputs[key] = predictor.fitted.predict(rows.features)
        elif name in rows.predictions:
            outputs[key] = rows.predictions[name]
    return outputs
