"""Scoring with a model that was fitted elsewhere and passed from Python. It is never refitted."""

from typing import Any

import pandas as pd

from reportgen.data.features import as_supplied, choose_features
from reportgen.data.labels import class_key
from reportgen.data.load import Data
from reportgen.errors import Refused
from reportgen.models.estimators import predict
from reportgen.models.scores import Live, Predictor, kind_of
from reportgen.spec.load import LoadedSpec
from reportgen.stats.arrays import Floats, Ints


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

    task, ours = loaded.spec.task, [class_key(label) for label in data.target.names]
    classes = {class_key(str(label)): label for label in getattr(model, "classes_", [0, 1] if task == "binary" else [])}
    found = ", ".join(map(str, classes.values())) or "unknown"
    if task == "binary":
        if len(classes) != 2 or (ours[1] not in classes and set(classes) != {"0", "1"}):
            cause = f'its classes are {found}, not "{data.target.names[1]}" and one other'
            raise refusal(cause, "fit it on the labels in the data")
        ours = ours if ours[1] in classes else ["0", "1"]
    elif not set(classes) <= set(ours) or (ours and not classes):
        cause = f"its classes are {found}, and the data's are {', '.join(data.target.names) or 'none'}"
        raise refusal(cause, "fit it on the target in the data")
    labels = [classes.get(key) for key in ours]

    def score(frame: pd.DataFrame, _: Ints | None = None) -> Floats:
        return predict(model, frame if by_name else frame.to_numpy(), task, labels)

    # Cross-validated rows are held out from it, not its training rows.
    sets = {key: each for key, each in data.sets.items() if key != "train" or data.fold is None}
    frames = {key: as_supplied(each.table, names) for key, each in sets.items() if all(map(each.table.has, names))}
    outputs = {key: score(frame) for key, frame in frames.items()}
    source, live = f"{type(model).__name__}, fitted elsewhere", Live(frames[data.headline], score)
    return Predictor(name, source, kind_of(model, task, outputs), outputs, loaded.spec.models[name], live=live)
