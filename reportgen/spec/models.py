"""The keys of a model."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from reportgen.spec.values import Fraction, Keys, Predictions, Text, Threshold, Whole

Kind = Literal["probability", "logit", "raw", "label"]
Method = Literal["lasso", "k_best", "forward", "backward", "forward_backward"]
Balance = Literal["upsample", "downsample", "class_weight"]


class Selection(Keys):
    method: Method
    k: Annotated[Whole, Field(ge=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_method(cls, value: Any) -> Any:
        return {"method": value} if isinstance(value, str) else value


class Model(Keys):
    predictions: Predictions | None = None
    kind: Kind | None = None
    direction: Literal["higher", "lower"] = "higher"
    lower: Text | None = None
    upper: Text | None = None
    level: Annotated[Fraction, Field(gt=0, lt=1)] = 0.95
    estimator: Text | None = None
    params: dict[str, Any] = {}
    select: Selection | None = None
    balance: Balance | None = None
    threshold: Threshold | None = None
    rank_by: Literal["score", "expected_gain"] = "score"

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Every (key, column) that holds this model's output."""
        predicted = self.predictions.values() if isinstance(self.predictions, dict) else [self.predictions]
        named = [*(("predictions", column) for column in predicted), ("lower", self.lower), ("upper", self.upper)]
        return [(key, column) for key, column in named if column]
