"""Scoring with a model that was fitted elsewhere and passed from Python. It is never refitted."""

from typing import Any

from reportgen.data.features import as_supplied, choose_features
from reportgen.data.labels import class_key
from reportgen.data.load import Data
from reportgen.errors import Refused
from reportgen.models.estimators import kind_of, predict
from reportgen.models.scores import Predictor
from reportgen.spec.load import LoadedSpec


def score_fitted(loaded: LoadedSpec, name: str, model: Any, data: Data) -> Predictor:
    def refusal(cause: str, fix: str) -> Refused:
        return Refused(loaded.origin.problem(("models", name), cause, fix))

    by_name = hasattr(model, "feature_names_in_")
    features = loaded.spec.features
    if not by_name and not (features and features.include):
        raise refusal("the model does not know its features by name", "list them, in its order, in `features`")
    headline = data.sets[data.headline].table
    names = list(model.feature_names_in_) if by_name else choose_features(loaded, headline)
    if absent := [column for column in names if not headline.has(column)]:
        raise refusal(f'model "{name}" needs column "{absent[0]}"', f"add it to {headline.source}")

    classes = {class_key(str(label)): label for label in getattr(model, "classes_", [0, 1])}
    key = class_key(data.classes.positive)
    if len(classes) != 2 or (key not in classes and set(classes) != {"0", "1"}):
        cause = f'its classes are {", ".join(map(str, classes.values()))}, not "{data.classes.positive}" and one other'
        raise refusal(cause, "fit it on the labels in the data")
    positive = classes[key if key in classes else "1"]
    outputs = {}
    for set_name, each in data.sets.items():
        if all(map(each.table.has, names)):
            frame = as_supplied(each.table, names)
            outputs[set_name] = predict(model, frame if by_name else frame.to_numpy(), positive)
    source = f"{type(model).__name__}, fitted elsewhere"
    return Predictor(name, source, kind_of(model, outputs), outputs, loaded.spec.models[name])
