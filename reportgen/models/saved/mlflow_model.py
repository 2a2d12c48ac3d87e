"""MLflow models, from a folder or from the registry that MLflow's own settings name."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import message_of
from reportgen.models.saved.onnx_model import load_onnx
from reportgen.models.saved.pickled_code import THIS_PYTHON, holds_code
from reportgen.models.saved.unusable import Unusable, require
from reportgen.storage import without_secrets

# Some versions of MLflow add this file to a model that they fetch.
REGISTRY_NOTE = "registered_model_meta"
# The library's own object gives probabilities, where MLflow's generic `predict` gives only classes.
NATIVE_FLAVORS = ("sklearn", "xgboost", "lightgbm", "catboost")


def is_address(file: str) -> bool:
    return file.startswith("models:/") and "://" not in file


def _mlflow(module: str) -> Any:
    require("MLflow models", "mlflow", install="mlflow-skinny")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    return import_module(f"mlflow.{module}")


def download(address: str, folder: str) -> tuple[Path, str]:
    """The model's folder, and its address with the version that an alias stood for, since an alias moves."""
    artifacts = _mlflow("artifacts")
    name, _, alias = address.removeprefix("models:/").partition("@")
    try:
        if not alias:
            return Path(artifacts.download_artifacts(address, dst_path=folder)), address
        version = _mlflow("client").MlflowClient().get_model_version_by_alias(name, alias).version
        path = artifacts.download_artifacts(f"models:/{name}/{version}", dst_path=folder)
        return Path(path), f"{address}, version {version}"
    except Exception as error:
        # MLflow quotes the registry's address, which may hold a password or a token.
        said = re.sub(r"[\w+]+://\S+", "its address", without_secrets(message_of(error)))
        fix = "write models:/name/3 or models:/name@alias, and set MLFLOW_TRACKING_URI to the registry"
        raise Unusable(f"cannot fetch {address}: {said:.300}", fix) from None


def load_mlflow(folder: Path) -> Any:
    description = _mlflow("models").Model.load(str(folder))
    _check_python(folder, description)
    for flavor in NATIVE_FLAVORS:
        if flavor in description.flavors:
            return _mlflow(flavor).load_model(str(folder))
    if "onnx" in description.flavors:
        return load_onnx(folder / description.flavors["onnx"]["data"])
    return PythonFunction(_mlflow("pyfunc").load_model(str(folder)), description.get_input_schema())


def _check_python(folder: Path, description: Any) -> None:
    saved_on = str(description.flavors.get("python_function", {}).get("python_version", ""))
    if not saved_on or saved_on.startswith(f"{THIS_PYTHON}."):
        return
    if any(holds_code(each.read_bytes()) for each in folder.rglob("*.pkl")):
        cause = f"it holds code that was compiled by Python {saved_on}, and this is Python {THIS_PYTHON}"
        raise Unusable(cause, f"run it on Python {saved_on}, or save the model again on this one")


def signature_columns(folder: Path) -> tuple[str, ...]:
    """Empty if the signature names no columns, as one for an array does not."""
    return _columns_of(_mlflow("models").Model.load(str(folder)).get_input_schema())


def _columns_of(schema: Any) -> tuple[str, ...]:
    names = () if schema is None or schema.is_tensor_spec() else schema.input_names()
    return tuple(names) if all(isinstance(name, str) for name in names) else ()


class PythonFunction:
    """Any other flavor. It gives one number a row, and its signature names and types its columns."""

    def __init__(self, model: Any, schema: Any) -> None:
        self.model = model
        self.types: dict[str, Any] = {}
        if schema is not None and schema.has_input_names() and not schema.is_tensor_spec():
            self.feature_names_in_ = schema.input_names()
            self.types = dict(zip(schema.input_names(), schema.numpy_types(), strict=True))
        self.text_inputs = [name for name, kind in self.types.items() if np.dtype(kind).kind in "OU"]

    def predict(self, features: Any) -> Any:
        if self.types:
            features = pd.DataFrame({name: _as_type(features[name], kind) for name, kind in self.types.items()})
        output = np.asarray(self.model.predict(features))
        if output.size != len(features) or output.dtype.kind not in "biuf":
            raise ValueError("its `predict` must give one number a row")
        return output


def _as_type(column: pd.Series, kind: Any) -> pd.Series:
    """MLflow refuses a column whose type is wider than its signature's."""
    if np.dtype(kind).kind not in "biuf":
        return column
    numbers = column.astype(np.float64)
    if np.dtype(kind).kind != "f" and (numbers != numbers.round()).any():
        raise ValueError(f'its input "{column.name}" takes whole numbers, and the data has gaps or fractions')
    typed: pd.Series = numbers.astype(kind)
    return typed
