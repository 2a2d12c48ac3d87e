"""Saving models in each form, and reading back the scores that an audit gives them."""

import warnings
from pathlib import Path

import joblib
import pytest

from reportgen.data.load import load_data
from reportgen.data.opening import open_tables
from reportgen.errors import Problems
from reportgen.models.lineup import build_models, line_up
from reportgen.models.workers import Workers
from reportgen.spec.rules import Supplied
from reportgen.tasks.registry import TASKS
from reportgen.vocabulary import load_spec


def scored_by(models, data, fitted=None, **keys):
    """Each model's predictor, with no report made. `data` is a path, a DataFrame or several."""
    fitted = fitted or {}
    spec = {"target": "label", "models": models} | keys
    if isinstance(data, str):
        frames = {}
        spec["datasets"] = {"test": data}
    else:
        frames = data if isinstance(data, dict) else {"test": data}
    loaded = load_spec(spec, Supplied(frozenset(frames), frozenset(fitted)))
    problems = Problems(loaded.problems)
    task = TASKS[loaded.spec.task]
    built = build_models(loaded, fitted, task.modelling, problems)
    rows = load_data(loaded, open_tables(loaded, frames, problems), task.target, problems)
    problems.refuse_if_any()
    lineup = line_up(loaded, rows, built, task.study.baselines, Workers(1))
    assert not lineup.failures
    return lineup.predictors


def pickled(model, path="m.joblib"):
    joblib.dump(model, path)
    return {"file": str(path), "trust": True}


def own_file(model, path):
    model.save_model(path)
    return {"file": str(path)}


def as_onnx(model, example, path="m.onnx", **options):
    pytest.importorskip("onnxruntime")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        graph = pytest.importorskip("skl2onnx").to_onnx(model, example, options=options or None)
    Path(path).write_bytes(graph.SerializeToString())
    return {"file": str(path)}


def as_mlflow(flavor, model, path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # With its requirements given, MLflow starts no process to find them.
        pytest.importorskip(f"mlflow.{flavor}").save_model(model, str(path), pip_requirements=[], **options)
    return {"file": str(path), "trust": True}
