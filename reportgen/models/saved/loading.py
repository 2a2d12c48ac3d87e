"""Loading a model that was fitted elsewhere from its file."""

import warnings
import weakref
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from reportgen.errors import Caveat, Refused, message_of
from reportgen.models.modelling import Modelling
from reportgen.models.own_threshold import on_scale_of_spec
from reportgen.models.saved import mlflow_model
from reportgen.models.saved.boosters import as_estimator, load_lightgbm, load_xgboost
from reportgen.models.saved.catboost_model import is_catboost_json, load_catboost, with_interface
from reportgen.models.saved.location import Located, digest_of, locate
from reportgen.models.saved.onnx_model import load_onnx
from reportgen.models.saved.pickled_code import OTHER_PYTHON
from reportgen.models.saved.unusable import Unusable, require
from reportgen.spec.importing import install_fix
from reportgen.spec.load import LoadedSpec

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
    """`model` has the scikit-learn interface. One that was passed from Python has no `file`."""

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
    if mlflow_model.is_address(str(options.file)):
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
            signature = mlflow_model.signature_columns(located.path) if located.path.is_dir() else ()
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
        return mlflow_model.load_mlflow(path)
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
    """The libraries only warn of this."""
    found = []
    for warning in (each.message for each in caught):
        if saved := getattr(warning, "original_sklearn_version", None):
            found.append(f"saved with scikit-learn {saved}, running {version('scikit-learn')}")
        elif "older version of XGBoost" in " ".join(str(warning).split()):
            found.append("saved with another version of XGBoost")
    return list(dict.fromkeys(found))
