"""The baselines of a regression: least squares, and the mean, or the quantile that the models predict."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.data.cases import Rows
from reportgen.data.load import Data
from reportgen.models.baselines import Baselines, constant_outputs, set_to_learn_from
from reportgen.models.scores import Predictor
from reportgen.spec.schema import Spec
from reportgen.stats.arrays import Floats
from reportgen.stats.bands import weighted_quantile


class RegressionBaselines(Baselines):
    linear_name = "linear_baseline"

    def linear_estimator(self) -> Any:
        from sklearn.linear_model import LinearRegression

        return LinearRegression()

    def constants(self, spec: Spec, data: Data) -> Iterator[Predictor]:
        learnt_on = set_to_learn_from(data)
        if learnt_on is None:
            return
        quantile = spec.quantile

        def constant_of(rows: Rows) -> Floats:
            return np.array(weighted_quantile(rows.truth, rows.weight, quantile) if quantile else rows.mean(rows.truth))

        outputs = constant_outputs(data, learnt_on, constant_of)
        source = f"the {quantile:g} quantile of {learnt_on}" if quantile else f"the mean of {learnt_on}"
        yield Predictor("mean_baseline", source, "quantity", outputs, role="baseline", constant=True)
