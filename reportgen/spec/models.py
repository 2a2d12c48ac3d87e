"""The keys of a model."""

from os import PathLike
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PlainValidator, WithJsonSchema

from reportgen.spec.datasets import DecimalMark, Encoding, Separator, Totals, Where
from reportgen.spec.money import Price
from reportgen.spec.values import (
    TEXT,
    Fraction,
    Keys,
    Limit,
    Shorthand,
    Text,
    Texts,
    Threshold,
    Whole,
    any_of,
    as_text,
    invalid,
    mapping_of,
    optional,
    required,
    short_for,
)

Kind = Literal["probability", "logit", "raw", "label"]
Method = Literal["lasso", "k_best", "forward", "backward", "forward_backward"]
Balance = Literal["upsample", "downsample", "class_weight"]
Quantile = Annotated[Fraction, Field(gt=0, lt=1)]

# The keys that pin a regression's correction.
CORRECTIONS = ("shift", "factor", "order_at")

# A threshold this far out stands for one that no score, or every score, passes.
NEVER = 1e30

# The baseline of an audit with routes and review: people decide every case.
ALL_REVIEW = "all_review"
# Among a model's `abstains`, this stands for every answer that is not a class.
ANY_OTHER = "*"
MOST_STAGES = 4

# The keys that say how a file of predictions is read.
READING_KEYS = ("sheet", "columns", "encoding", "separator", "quoted", "decimal", "totals")


def _as_paths(value: Any) -> str | dict[str, str]:
    paths = _one_or_each(value)
    if not paths or not all(isinstance(path, str | PathLike) and path != "" for path in paths):
        raise invalid("no file is named", "name a file, or one for each set: {dev: a.csv, test: b.csv}")
    return _as_text_or_mapping(value)


def _as_columns(value: Any) -> str | dict[str, str]:
    columns = _one_or_each(value)
    if not columns or not all(isinstance(as_text(column), str) and column != "" for column in columns):
        raise invalid("no column is named", "name a column, or one for each class: {low: p_low, high: p_high}")
    return _as_text_or_mapping(value)


def _one_or_each(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else [value]


def _as_text_or_mapping(value: Any) -> str | dict[str, str]:
    if isinstance(value, dict):
        return {str(name): str(each) for name, each in value.items()}
    return str(value)


_TEXT_OR_MAPPING = WithJsonSchema(any_of(TEXT, mapping_of(TEXT)))
Paths = Annotated[str | dict[str, str], PlainValidator(_as_paths), _TEXT_OR_MAPPING]
Predictions = Annotated[str | dict[str, str], PlainValidator(_as_columns), _TEXT_OR_MAPPING]


class Selection(Keys):
    method: Method = required("How the features are put in order.")
    k: Annotated[Whole, Field(ge=1)] | None = optional(
        "How many features are kept.", otherwise="Chosen by cross-validation on `train`"
    )


def _from_method(value: Any) -> Any:
    return {"method": value} if isinstance(value, str) else value


AnySelection = Annotated[Selection, Shorthand(_from_method, {"enum": list(get_args(Method))})]


class Offset(Keys):
    column: Text | None = optional("The column that is added as it is.")
    log: Text | None = optional("The column whose logarithm is added, such as the exposure of a Poisson model.")


def _from_column(value: Any) -> Any:
    return value if isinstance(value, dict | Offset) else {"column": value}


AnyOffset = Annotated[Offset, Shorthand(_from_column, TEXT)]


BY_ANSWER = "Overrides `threshold` for some answers, such as `{refund: 0.95}`."
BY_SAVING = "With class probabilities, a case is passed on if review is expected to save more than this."


class Stage(Keys):
    """A name is short for `model`. If any stage has a threshold, the cascade is measured as it is written."""

    model: Text = required("One of the other models.")
    threshold: Limit | None = optional(
        "The score from which the stage acts or, in a multiclass task, the confidence from which its answer stands.",
        otherwise="Chosen automatically. If another stage has a threshold, this one passes on only its abstentions",
    )
    threshold_review: Limit | None = optional(
        "The score from which cases are passed on, up to `threshold`.", otherwise="`threshold`"
    )
    threshold_overflow: Limit | None = optional(
        "In the last stage, the threshold for cases that review has no capacity for.", otherwise="`threshold`"
    )
    threshold_by_answer: dict[Text, Limit] | None = optional(BY_ANSWER)
    threshold_saving: float | None = optional(BY_SAVING)

    @property
    def pins(self) -> list[str]:
        """The keys of the thresholds that are set."""
        return [key for key, value in self if key != "model" and value is not None]


Stages = Annotated[tuple[Annotated[Stage, short_for("model", TEXT)], ...], Field(min_length=2, max_length=MOST_STAGES)]


def _as_for_a_dataset(subject: str, **options: Any) -> Any:
    return optional(f"With `path`: {subject}, as for a dataset.", **options)


class Model(Keys):
    label: Text | None = optional(
        "What the report calls the model. Gates and `metrics.csv` do not use it.", otherwise="Its name under `models`"
    )
    predictions: Predictions | None = optional(
        "The column of scores, answers or lists of scores. A multiclass model may instead have a column for "
        "each class: `{low: p_low, high: p_high}`."
    )
    of: Text | None = optional("The column of predicted classes, when the score is the confidence in that class.")
    confidence: Text | None = optional(
        "The column of the model's confidence in each answer. Higher is surer, and a binary task needs 0 to 1."
    )
    abstains: Texts | None = optional(
        'The answers that count as abstaining, such as `[Cannot tell]`. Empty answers then count too. `"*"` '
        "covers every answer that is not a class.",
        otherwise="Such answers are refused",
    )
    cascade: Stages | None = optional(
        "Two or more other models. Each passes its unsure cases to the next, and the last to `review`."
    )
    path: Paths | None = optional(
        "The file that holds the predictions, or one for each set. Rows are matched on `id`. It may hold `{date}`.",
        otherwise="The dataset",
    )
    where: Where | None = optional("Selects this model's rows in a long table, such as `{model: forest}`.")
    version: Text | None = optional("The column, beside the predictions, that says which version scored each row.")
    sheet: Text | None = _as_for_a_dataset("the sheet of a workbook")
    file_columns: Texts | None = _as_for_a_dataset("the columns of a file with no header", alias="columns")
    encoding: Encoding | None = _as_for_a_dataset("the file's encoding")
    separator: Separator | None = _as_for_a_dataset("the character between cells")
    quoted: bool | None = _as_for_a_dataset("whether quotes enclose cells")
    decimal: DecimalMark | None = _as_for_a_dataset("the decimal mark")
    totals: Totals | None = _as_for_a_dataset("what becomes of rows of totals")
    kind: Kind | None = optional(
        "What the scores are. Use `raw` for ranks scaled to [0, 1]. With a score for each class, `logit` "
        "applies a softmax. A multiclass task takes only `probability` and `logit`.",
        otherwise="`label` for 0 and 1 or the classes' names, `probability` within [0, 1], else `raw`",
    )
    direction: Literal["higher", "lower"] = optional(
        "Which scores mean positive. Thresholds stay on the score's own scale. Outlier detectors get `lower`.",
        default="higher",
    )
    lower: Text | None = optional("The column with the lower end of a prediction band.")
    upper: Text | None = optional("The column with the upper end of a prediction band.")
    level: Annotated[Fraction, Field(gt=0, lt=1, description="The coverage that the band promises.")] = 0.95
    quantile: Quantile | None = optional(
        "The quantile that the model predicts, for `pinball_loss`.",
        otherwise="0.5",
    )
    quantiles: dict[Quantile, Text] | None = optional(
        "The columns with the model's quantiles, beside its `predictions`: `{0.1: q10, 0.9: q90}`.", max_length=99
    )
    shift: float | None = optional(
        "A correction that is added to every prediction. It needs costs, and excludes `factor` and `order_at`.",
        otherwise="The cheapest correction, if it is shown to pay",
    )
    factor: Annotated[float, Field(gt=0)] | None = optional(
        "A correction that multiplies every prediction. It needs costs."
    )
    order_at: Quantile | None = optional("Uses this one of the `quantiles` in place of `predictions`. It needs costs.")
    file: Text | None = optional("A saved model, which is never refitted. It may hold `{date}`.")
    trust: bool = optional(
        "Allows a saved model that can run code, such as a pickle.",
        default=False,
    )
    allow_other_version: bool = optional(
        "Allows a model that was saved under another version of scikit-learn or XGBoost.", default=False
    )
    classes: Texts | None = optional("The data's label for each of the model's classes, in order of their numbers.")
    offset: AnyOffset | None = optional("The offset that a saved booster was trained with. Text is short for `column`.")
    estimator: Text | None = optional(
        "A class with the scikit-learn interface, such as `xgboost.XGBClassifier`. It is fitted on `train`, "
        "with the classes numbered from 0."
    )
    params: dict[str, Any] = optional("The estimator's arguments.", default={})
    preprocess: bool | None = optional(
        "Whether the features are imputed, scaled and encoded for the estimator.",
        otherwise="`false` for a pipeline, else `true`",
    )
    select: AnySelection | None = optional("Feature selection for the estimator. A name is short for `method`.")
    balance: Balance | None = optional(
        "Balances the classes when fitting. With `file`, it says that the model was fitted so."
    )
    price: Price | None = optional(
        "The price of running the model, which is subtracted from its money. It needs costs."
    )
    threshold: Threshold | None = optional(
        "Overrides the audit's `threshold`, and any that the model holds. "
        "In a multiclass task with `review`, a number is the confidence from which an answer stands."
    )
    threshold_by_answer: dict[Text, Limit] | None = optional(BY_ANSWER)
    threshold_saving: float | None = optional(BY_SAVING)
    adjust: bool = optional(
        "Whether the report may advise a new threshold or correction for the `champion`.",
        default=True,
    )
    threshold_review: float | None = optional(
        "The score from which cases are reviewed. It needs `review` and a numeric `threshold`.",
        otherwise="Where review pays",
    )
    threshold_overflow: float | None = optional(
        "The threshold for cases that review has no capacity for. The cases nearest to it are reviewed "
        "first. It needs `threshold_review`.",
        otherwise="`threshold`",
    )
    rank_by: Literal["score", "expected_gain"] = optional(
        "`expected_gain` ranks by probability and each row's costs together. "
        "Use it only if those amounts are known before the outcome.",
        default="score",
    )

    @property
    def reading(self) -> dict[str, Any]:
        """The reading keys that are set, by their names in a spec."""
        values = {field.alias or name: getattr(self, name) for name, field in Model.model_fields.items()}
        return {key: values[key] for key in READING_KEYS if values[key] is not None}

    @property
    def corrections(self) -> list[str]:
        """The keys of a correction that are set."""
        return [key for key in CORRECTIONS if getattr(self, key) is not None]

    def stages(self, name: str, asked: str | float) -> tuple[Stage, ...]:
        """Gives a cascade's stages, or the model as its own. `asked` is its threshold, or else the audit's."""
        pins = {key: getattr(self, key) for key in Stage.model_fields if key.startswith("threshold_")}
        is_overridden = self.threshold is None and self.threshold_saving is not None
        threshold = None if isinstance(asked, str) or is_overridden else asked
        return self.cascade or (Stage(model=name, threshold=threshold, **pins),)

    @property
    def unpinned(self) -> dict[str, Any]:
        """The changes that leave all its thresholds to be chosen, given a rule for `threshold`."""
        cascade = self.cascade and tuple(Stage(model=stage.model) for stage in self.cascade)
        return {"cascade": cascade} | {key: None for key in Stage.model_fields if key.startswith("threshold_")}

    def in_table(self, column: str) -> str:
        """Gives a column's name in the dataset's table. It names any file or `where`, so two `score`s stay apart."""
        if self.where:
            chosen = " and ".join(f"{name} is {' or '.join(values)}" for name, values in self.where.items())
            column = f"{column} where {chosen}"
        if self.path is None:
            return column
        if isinstance(self.path, str):
            files = self.path
        else:
            files = ", ".join(f"{name}: {path}" for name, path in self.path.items())
        if not self.reading:
            return f"{column} in {files}"
        read_as = ", ".join(f"{key} {value}" for key, value in self.reading.items())
        return f"{column} in {files} ({read_as})"

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Every (key, column) that holds this model's output, by its name in the dataset's table."""
        return [(key, self.in_table(column)) for key, column in self.own_columns]

    @property
    def read_columns(self) -> list[tuple[str, str]]:
        """The `own_columns` and that of the version, which is read from the same rows."""
        return self.own_columns + ([("version", self.version)] if self.version else [])

    @property
    def own_columns(self) -> list[tuple[str, str]]:
        """The same pairs as `columns`, but by the names that the spec gives."""
        named = [("predictions", column) for column in _one_or_each(self.predictions)]
        named += [("of", self.of), ("confidence", self.confidence), ("lower", self.lower), ("upper", self.upper)]
        named += [("quantiles", column) for column in (self.quantiles or {}).values()]
        return [(key, column) for key, column in named if column]
