"""An ONNX graph behind the scikit-learn interface."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import as_strings

# What an ONNX graph's nodes tell of its classes, its scores and its categories.


# Nodes that score the classes, and those that may turn such scores into probabilities.
LINEAR = ("LinearClassifier", "SVMClassifier", "MatMul", "Gemm")
NORMALISING = ("Sigmoid", "Softmax", "Exp", "Clip", "ReduceSum", "Normalizer", "TreeEnsembleClassifier", "TreeEnsemble")
RESHAPING = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "Imputer")


def _attributes(node: Any) -> dict[str, Any]:
    import onnx

    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def _constant(graph: Any, name: str) -> list[Any]:
    import onnx

    found = [onnx.numpy_helper.to_array(each).ravel().tolist() for each in graph.initializer if each.name == name]
    return found[0] if found else []


def _decoded(values: list[Any]) -> list[Any]:
    return [each.decode() if isinstance(each, bytes) else each for each in values]


def classes_of(graph: Any) -> list[Any]:
    # Converters number the classes inside an ensemble or a network, and keep their labels in this constant.
    if labels := _constant(graph, "classes"):
        return _decoded(labels)
    for node in reversed(graph.node):
        for name, value in _attributes(node).items():
            if name.startswith("classlabels_"):
                return _decoded(value)
    return []


def ends_in_margins(graph: Any) -> bool:
    """Says whether the graph ends in margins. Only its nodes tell, since converters call them "probabilities"."""
    for node in reversed(graph.node):
        if node.op_type in NORMALISING:
            return False
        if node.op_type in LINEAR:
            attributes = _attributes(node)
            return attributes.get("post_transform", b"NONE") == b"NONE" and not attributes.get("prob_a")
    return False


def categories_of(graph: Any, inputs: dict[str, list[int]]) -> dict[int, list[Any]]:
    """Finds the categories of each column that reaches an encoder. `inputs` has the columns' positions by input."""
    columns_in = dict(inputs)
    found = {}
    for node in graph.node:
        if not node.input or node.input[0] not in columns_in:
            continue
        columns = columns_in[node.input[0]]
        attributes = _attributes(node)
        if node.op_type in RESHAPING:
            columns_in[node.output[0]] = columns
        elif node.op_type == "Concat" and all(each in columns_in for each in node.input):
            columns_in[node.output[0]] = [column for each in node.input for column in columns_in[each]]
        elif node.op_type == "ArrayFeatureExtractor" or (node.op_type == "Gather" and attributes.get("axis")):
            if places := _constant(graph, node.input[1]):
                columns_in[node.output[0]] = [columns[each] for each in places]
        elif node.op_type in ("OneHotEncoder", "LabelEncoder") and len(columns) == 1:
            keys = ("cats_strings", "cats_int64s", "keys_strings", "keys_int64s")
            values: list[Any] = next((attributes[key] for key in keys if key in attributes), [])
            # An imputer of text is also written as a LabelEncoder, of the one value that stands for a gap.
            if len(values) > 1:
                found[columns[0]] = _decoded(values)
    return found


INPUT_TYPES = {"float": np.float32, "double": np.float64, "int64": np.int64, "int32": np.int32, "bool": np.bool_}
TEXT = "tensor(string)"
BATCH_ROWS = 2**16


class OnnxModel:
    """A graph that gives one number a row. Either each input is a column, or one input takes them all, in order."""

    def __init__(self, source: Path | bytes, session: Any, graph: Any) -> None:
        self.source = source
        self.session = session
        self.graph = graph
        self.inputs = session.get_inputs()
        if classes := classes_of(graph):
            self.classes_ = classes
        widths = [each.shape[1] if len(each.shape) > 1 else 1 for each in self.inputs]
        if len(widths) > 1 and any(isinstance(width, int) and width > 1 for width in widths):
            raise ValueError("it has several inputs, so each must be one column")
        if len(widths) > 1:
            self.feature_names_in_ = [each.name for each in self.inputs]
        elif isinstance(widths[0], int):
            self.n_features_in_ = widths[0]

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be pickled, so a worker gets the graph, with any weights that are kept beside it."""
        import onnx

        whole = self.source if isinstance(self.source, bytes) else onnx.load(self.source).SerializeToString()
        return load_onnx, (whole,)

    def categories(self, width: int) -> dict[int, list[Any]]:
        """Gives the columns that it takes as text or categories, by position, each with any values it stores."""
        if len(self.inputs) > 1:
            positions = {each.name: [place] for place, each in enumerate(self.inputs)}
        else:
            positions = {self.inputs[0].name: list(range(width))}
        text: dict[int, list[Any]] = {
            place: [] for each in self.inputs if each.type == TEXT for place in positions[each.name]
        }
        return text | categories_of(self.graph, positions)

    def predict(self, features: Any) -> Any:
        return self.scores(features)

    def scores(self, features: Any) -> Any:
        return self.run(features, _score_outputs(self.session))

    def run(self, features: Any, outputs: list[Any]) -> Any:
        """Gives these outputs side by side, with a row for each of the features' rows."""
        frame = pd.DataFrame(features)
        # A graph that was traced on one row takes no more than one.
        size = 1 if self.inputs[0].shape[0] == 1 else BATCH_ROWS
        batches = (frame.iloc[start : start + size] for start in range(0, len(frame), size))
        return np.concatenate([self._run(batch, [each.name for each in outputs]) for batch in batches])

    def _run(self, frame: pd.DataFrame, outputs: list[str]) -> Any:
        blocks = [frame[[each.name]] for each in self.inputs] if len(self.inputs) > 1 else [frame]
        feed = {each.name: _tensor(block, each) for each, block in zip(self.inputs, blocks, strict=True)}
        results = self.session.run(outputs, feed)
        if isinstance(results[0], list):
            return pd.DataFrame(results[0], columns=getattr(self, "classes_", None)).to_numpy(np.float32)
        return np.hstack([np.reshape(each, (len(frame), -1)) for each in results])


class OnnxClassifier(OnnxModel):
    """A graph that gives a probability for each class."""

    def predict_proba(self, features: Any) -> Any:
        output = self.scores(features)
        # Of two classes, some graphs score only the second.
        return np.hstack([1 - output, output]) if output.shape[1] == 1 else output


class OnnxMarginClassifier(OnnxModel):
    """A graph that gives a class and margins, as a support vector machine does."""

    def predict(self, features: Any) -> Any:
        return self.run(features, _label_outputs(self.session))[:, 0]

    def decision_function(self, features: Any) -> Any:
        # Which column holds the margin of the second class differs by operator, so the class gives the sign.
        distance = np.abs(self.scores(features)[:, -1])
        return np.where(self.predict(features) == self.classes_[1], distance, -distance)


def load_onnx(source: Path | bytes) -> OnnxModel:
    # ONNX Runtime reads this once, as it starts. On Windows, some builds heed only the call below.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnx
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    file = BytesIO(source) if isinstance(source, bytes) else source
    graph = onnx.load(file, load_external_data=False).graph
    classes = classes_of(graph)
    outputs = _score_outputs(session)
    # `zipmap: columns` gives each class an output of its own.
    is_by_class = len(outputs) == len(classes) and all(len(each.shape) == 1 for each in outputs)
    if not outputs or (len(outputs) > 1 and not is_by_class):
        raise ValueError(f"it has {len(outputs)} outputs of scores, not one")
    if classes and ends_in_margins(graph) and len(_label_outputs(session)) == 1:
        return OnnxMarginClassifier(source, session, graph)
    shape = outputs[0].shape
    is_wide = len(shape) > 1 and isinstance(shape[1], int) and shape[1] > 1
    return OnnxClassifier(source, session, graph) if classes or is_wide else OnnxModel(source, session, graph)


def _score_outputs(session: Any) -> list[Any]:
    return [each for each in session.get_outputs() if "float" in each.type or "double" in each.type]


def _label_outputs(session: Any) -> list[Any]:
    outputs = [each for each in session.get_outputs() if each.type in (TEXT, "tensor(int64)")]
    return [each for each in outputs if each.name != "class_labels"]


def _tensor(block: pd.DataFrame, wanted: Any) -> Any:
    if wanted.type == TEXT:
        values = block.apply(as_strings).fillna("").to_numpy(dtype=object)
    else:
        numbers = block.to_numpy(dtype=np.float64)
        kind = INPUT_TYPES[wanted.type.removeprefix("tensor(").removesuffix(")")]
        if np.dtype(kind).kind != "f" and (numbers != numbers.round()).any():
            raise ValueError(f'its input "{wanted.name}" takes whole numbers, and the data has gaps or fractions')
        values = numbers.astype(kind)
    return values if len(wanted.shape) > 1 else values[:, 0]
