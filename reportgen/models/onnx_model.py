"""An ONNX graph behind the scikit-learn interface."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import as_text

INPUT_TYPES = {"float": np.float32, "double": np.float64, "int64": np.int64, "int32": np.int32, "bool": np.bool_}
TEXT = "tensor(string)"
BATCH_ROWS = 2**16


class OnnxModel:
    """It gives one number a row. Either each input is a column, or one input takes them all, in order."""

    def __init__(self, source: Path | bytes, session: Any, output: str) -> None:
        self.source, self.session, self.output, self.inputs = source, session, output, session.get_inputs()
        self.text_inputs = [each.name for each in self.inputs if each.type == TEXT]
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

    def predict(self, features: Any) -> Any:
        # A graph that was traced on one row takes no more than one.
        frame, size = pd.DataFrame(features), 1 if self.inputs[0].shape[0] == 1 else BATCH_ROWS
        return np.concatenate([self._run(frame.iloc[start : start + size]) for start in range(0, len(frame), size)])

    def _run(self, frame: pd.DataFrame) -> Any:
        blocks = [frame[[each.name]] for each in self.inputs] if len(self.inputs) > 1 else [frame]
        feed = {each.name: _tensor(block, each) for each, block in zip(self.inputs, blocks, strict=True)}
        (output,) = self.session.run([self.output], feed)
        if isinstance(output, list):
            return pd.DataFrame(output, columns=getattr(self, "classes_", None)).to_numpy(np.float32)
        return output


class OnnxClassifier(OnnxModel):
    """It gives a probability for each class."""

    def __init__(self, source: Path | bytes, session: Any, output: str, classes: list[Any]) -> None:
        super().__init__(source, session, output)
        if classes:
            self.classes_ = classes

    def predict_proba(self, features: Any) -> Any:
        output = np.reshape(self.predict(features), (len(features), -1))
        # Of two classes, some graphs score only the second.
        return np.hstack([1 - output, output]) if output.shape[1] == 1 else output


def load_onnx(source: Path | bytes) -> OnnxModel:
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    numeric = [each for each in session.get_outputs() if "float" in each.type or "double" in each.type]
    if len(numeric) != 1:
        raise ValueError(f"it has {len(numeric)} outputs of scores, not one")
    file = BytesIO(source) if isinstance(source, bytes) else source
    graph, (output,) = onnx.load(file, load_external_data=False).graph, numeric
    listed = [
        onnx.helper.get_attribute_value(attribute)
        for node in graph.node
        for attribute in node.attribute
        if attribute.name.startswith("classlabels_")
    ]
    # Converters number the classes inside an ensemble or a network, and keep their labels here.
    listed += [onnx.numpy_helper.to_array(each).tolist() for each in graph.initializer if each.name == "classes"]
    classes = [label.decode() if isinstance(label, bytes) else label for label in (listed[-1] if listed else [])]
    is_wide = len(output.shape) > 1 and isinstance(output.shape[1], int) and output.shape[1] > 1
    parts = source, session, output.name
    return OnnxClassifier(*parts, classes) if classes or is_wide else OnnxModel(*parts)


def _tensor(block: pd.DataFrame, wanted: Any) -> Any:
    if wanted.type == TEXT:
        values = block.apply(as_text).to_numpy(dtype=object)
    else:
        numbers = block.to_numpy(dtype=np.float64)
        kind = INPUT_TYPES[wanted.type.removeprefix("tensor(").removesuffix(")")]
        if np.dtype(kind).kind != "f" and (numbers != numbers.round()).any():
            raise ValueError(f'its input "{wanted.name}" takes whole numbers, and the data has gaps or fractions')
        values = numbers.astype(kind)
    return values if len(wanted.shape) > 1 else values[:, 0]
