"""Loading a model that was fitted elsewhere, from a file or from MLflow, and pickling one for the hand-off."""

import hashlib
import operator
import os
import re
import sys
import warnings
import weakref
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from reportgen.errors import Caveat, Refused, message_of
from reportgen.models.estimators import Modelling, Unusable, require
from reportgen.models.fitting import on_scale_of_spec
from reportgen.models.saved.boosters import as_estimator, load_lightgbm, load_xgboost
from reportgen.models.saved.catboost_model import is_catboost_json, load_catboost, with_interface
from reportgen.models.saved.onnx_model import load_onnx
from reportgen.spec.document import Origin
from reportgen.spec.importing import install_fix
from reportgen.spec.load import LoadedSpec
from reportgen.storage import StorageError, local_copy, without_secrets

THIS_PYTHON = "{}.{}".format(*sys.version_info)
# The `name` of the ImportError that such a pickle raises on another Python.
OTHER_PYTHON = "python"
# The whole string, after its length as pickle writes that in the newer protocols and in the older.
CODE_TYPE = re.compile(rb"(\x8c\x08|X\x08\x00\x00\x00)CodeType")
# It is source text, which every version can run, and it needs no reportgen.
CHECK = """\
import sys
running = "{}.{}".format(*sys.version_info)
if running != saved_on:
    raise ImportError(
        f"this model holds code that was compiled by Python {saved_on}, and this is Python {running}; "
        f"use Python {saved_on}, or make the hand-off again with Python {running}",
        name=name,
    )
"""


def holds_code(content: bytes) -> bool:
    """Says whether a pickle holds compiled code. cloudpickle names that type for each function that it saves whole."""
    return CODE_TYPE.search(content) is not None


def pickled(model: Any) -> bytes:
    """Pickles a model for joblib to open. A pickle with code checks Python's version before that code is rebuilt."""
    # Unlike joblib, cloudpickle can save a function or a class from a module beside the spec.
    content: bytes = cloudpickle.dumps(model)
    if holds_code(content):
        # A pickle is rebuilt in order, so this runs the check, builds the model, and gives the model.
        check = _Call(exec, (CHECK, {"saved_on": THIS_PYTHON, "name": OTHER_PYTHON}))
        content = cloudpickle.dumps(_Call(operator.getitem, ((check, model), 1)))
    return content


@dataclass(frozen=True)
class _Call:
    """A call that is made on unpickling, and is replaced by its result."""

    function: Any
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


# MLflow models, from a folder or from the registry that MLflow's own settings name.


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
    """Fetches a model. Gives its folder, and its address with the version that an alias stood for, as aliases move."""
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
    """Gives the columns that the model's signature names. One for an array names none."""
    return _columns_of(_mlflow("models").Model.load(str(folder)).get_input_schema())


def _columns_of(schema: Any) -> tuple[str, ...]:
    names = () if schema is None or schema.is_tensor_spec() else schema.input_names()
    return tuple(names) if all(isinstance(name, str) for name in names) else ()


class PythonFunction:
    """An MLflow model of any other flavor. It gives one number a row, and its signature names and types its columns."""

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
    """Casts a column to its signature's type, since MLflow refuses a wider one."""
    if np.dtype(kind).kind not in "biuf":
        return column
    numbers = column.astype(np.float64)
    if np.dtype(kind).kind != "f" and (numbers != numbers.round()).any():
        raise ValueError(f'its input "{column.name}" takes whole numbers, and the data has gaps or fractions')
    typed: pd.Series = numbers.astype(kind)
    return typed


@dataclass(frozen=True)
class Located:
    """A model's local path. `name` is what messages and the report call it."""

    path: Path
    name: str


def locate(origin: Origin, file: str, copies: ExitStack) -> Located:
    """Resolves a model's `file` to a local path, fetching it if need be. Closing `copies` deletes what was fetched."""
    if is_address(file):
        folder = copies.enter_context(TemporaryDirectory())
        return Located(*download(file, folder))
    try:
        path = copies.enter_context(local_copy(origin.location(file)))
    except StorageError as error:
        raise Unusable(error.cause, error.fix) from None
    return Located(path, path.name)


def digest_of(path: Path) -> str:
    """Gives the SHA-256 of a file, or of the names and digests of a folder's files."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = [each.relative_to(path) for each in path.rglob("*") if each.is_file()]
    # Fetching and loading a model add these to its folder.
    added = {"__pycache__", REGISTRY_NOTE}
    lines = sorted(f"{each.as_posix()} {digest_of(path / each)}\n" for each in files if not added & set(each.parts))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


# Opening a model's file, by its kind.


PICKLES = (".joblib", ".pkl", ".pickle")
# The libraries that each kind of file needs.
LIBRARIES: dict[str, tuple[str, ...]] = {
    ".skops": ("skops",),
    ".onnx": ("onnx", "onnxruntime"),
    ".ubj": ("xgboost",),
    # Either XGBoost or CatBoost, as its content shows.
    ".json": (),
    ".cbm": ("catboost",),
    ".txt": ("lightgbm",),
    **dict.fromkeys(PICKLES, ()),
}
TRUST = "set `trust: true` if you know who made the file"


@dataclass(frozen=True)
class Saved:
    """A fitted model with the scikit-learn interface. One that was passed from Python has no `file`."""

    model: Any
    modelling: Modelling
    source: str
    caveats: tuple[Caveat, ...] = ()
    file: str = ""
    sha256: str = ""
    # Whether a worker process is sure to be able to rebuild it.
    portable: bool = False
    # The columns that an MLflow signature names, in its order.
    signature: tuple[str, ...] = ()


def from_python(model: Any, modelling: Modelling) -> Saved:
    return Saved(as_estimator(with_interface(model), modelling), modelling, f"{type(model).__name__}, fitted elsewhere")


def load_saved(loaded: LoadedSpec, name: str, modelling: Modelling) -> Saved:
    with ExitStack() as copies:
        try:
            saved = _load_saved(loaded, name, modelling, copies)
        except Unusable as error:
            raise Refused(loaded.origin.problem(("models", name, "file"), error.cause, error.fix)) from None
        # A model may read its files for as long as it is used.
        weakref.finalize(saved, copies.pop_all().close)
    return saved


def _load_saved(loaded: LoadedSpec, name: str, modelling: Modelling, copies: ExitStack) -> Saved:
    options = loaded.spec.models[name]
    if is_address(str(options.file)):
        _trust_mlflow(str(options.file), options.trust)
    located = locate(loaded.origin, str(options.file), copies)
    try:
        _check_kind(located)
        digest = digest_of(located.path)
    except (OSError, ValueError) as error:
        cause = "file not found" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", error)
        raise Unusable(f"{cause}: {located.path}", "give the path of a file, relative to the spec") from None

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = with_interface(_open(located, options.trust))
            signature = signature_columns(located.path) if located.path.is_dir() else ()
            estimator = as_estimator(on_scale_of_spec(model, options), modelling)
        except Unusable:
            raise
        except ImportError as error:
            if error.name == OTHER_PYTHON:
                cause, _, fix = str(error).partition("; ")
                raise Unusable(f"cannot load {located.name}: {cause}", fix) from None
            raise Unusable(f"cannot load {located.name}: {error}", install_fix(error)) from None
        except (Exception, SystemExit) as error:
            said = f"cannot load {located.name}: {type(error).__name__}: {message_of(error):.300}"
            cause = "; ".join([said, *_other_versions(caught)])
            raise Unusable(cause, "save it again, or supply its predictions") from None
    versions = _other_versions(caught)
    if versions and not options.allow_other_version:
        cause = f"{versions[0]}; re-save it or supply predictions"
        raise Unusable(cause, "or set `allow_other_version: true`, and the report will say so")
    if not any(hasattr(estimator, method) for method in ("predict", "predict_proba", "decision_function")):
        raise Unusable(f"{located.name} holds a {type(model).__name__}, not a model", "save the fitted model alone")
    texts = (f"{name} was {each}, so its predictions may differ from those it made before." for each in versions)
    return Saved(
        estimator,
        modelling,
        f"{type(model).__name__} from {located.name} (SHA-256 {digest[:16]})",
        tuple(Caveat("other_version", text) for text in texts),
        file=located.name,
        sha256=digest,
        # An MLflow model may bring modules of its own, which only this process can import.
        portable=not located.path.is_dir(),
        signature=signature,
    )


def _check_kind(located: Located) -> None:
    suffix = located.path.suffix.lower()
    if located.path.is_dir():
        if not (located.path / "MLmodel").is_file():
            cause = f"{located.name} is a folder with no MLmodel file"
            raise Unusable(cause, "name a model's file, or the MLflow folder that holds MLmodel")
    elif suffix in LIBRARIES:
        require(f"{suffix} files", *LIBRARIES[suffix])
    elif suffix or located.path.exists():
        fix = "save it as .skops, .onnx, .joblib, XGBoost's .ubj, LightGBM's .txt, CatBoost's .cbm or an MLflow model"
        raise Unusable(f"{located.name} is not a kind of model file that is read", fix)


def _trust_mlflow(name: str, trust: bool) -> None:
    if not trust:
        raise Unusable(f"{name} is an MLflow model, which can run any code when it is opened", TRUST)


def _open(located: Located, trust: bool) -> Any:
    path = located.path
    suffix = path.suffix.lower()
    if path.is_dir():
        _trust_mlflow(located.name, trust)
        return load_mlflow(path)
    if suffix == ".onnx":
        return load_onnx(path)
    if suffix == ".txt":
        return load_lightgbm(path)
    if suffix == ".cbm" or is_catboost_json(path):
        require("CatBoost's files", "catboost")
        return load_catboost(path)
    if suffix in (".ubj", ".json"):
        require("XGBoost's files", "xgboost")
        return load_xgboost(path)
    if suffix == ".skops":
        return _open_skops(path, located.name, trust)
    if not trust:
        raise Unusable(f"{located.name} is a pickle, which can run any code when it is opened", TRUST)
    import joblib

    return joblib.load(path)


def _open_skops(path: Path, name: str, trust: bool) -> Any:
    import skops.io

    unknown = skops.io.get_untrusted_types(file=path)
    if unknown and not trust:
        raise Unusable(f"{name} holds types that skops does not vouch for: {', '.join(unknown)}", TRUST)
    return skops.io.load(path, trusted=unknown)


def _other_versions(caught: list[warnings.WarningMessage]) -> list[str]:
    """Describes the mismatches of version among the warnings, which is the only way the libraries report them."""
    found = []
    for warning in (each.message for each in caught):
        if saved := getattr(warning, "original_sklearn_version", None):
            found.append(f"saved with scikit-learn {saved}, running {version('scikit-learn')}")
        elif "older version of XGBoost" in " ".join(str(warning).split()):
            found.append("saved with another version of XGBoost")
    return list(dict.fromkeys(found))
