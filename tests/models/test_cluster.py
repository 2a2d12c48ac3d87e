"""A Dask cluster of separate processes gives the local run's numbers."""

import os
import shutil
import signal
import socket
from itertools import islice
from pathlib import Path

import joblib
import parts
import pytest
from helpers import SMALL_SPEC, cli, write
from saving import as_onnx
from simulation import World, gaussians
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen.models.workers import Workers
from reportgen.numerals import plain, written_for

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
pytestmark = pytest.mark.usefixtures("no_charts")

# Notes each process that uses it. With a file named `doom` at hand, the worker that makes the tenth call is killed.
WITNESS = """
import os, signal
from itertools import islice
from pathlib import Path
from sklearn.ensemble import ExtraTreesClassifier

class Witness(ExtraTreesClassifier):
    def predict_proba(self, X):
        if os.getpid() != {home}:
            with open({folder!r} + "/calls", "a+") as calls:
                print(os.getpid(), file=calls)
                calls.seek(0)
                if len(calls.readlines()) >= 10 and Path({folder!r}, "doom").exists():
                    Path({folder!r}, "doom").rename(Path({folder!r}, "killed"))
                    os.kill(os.getpid(), signal.SIGKILL)
        return super().predict_proba(X)
"""
REFITS = """
target: label
datasets: {all: {path: data.csv, split: {train: 0.5, test: 0.5}}}
models: {m: {estimator: witness.Witness, params: {n_estimators: 1}}}
analyses: [learning_curve, bias_variance, feature_selection]
"""


def local_cluster(workers):
    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=50, **address)


@pytest.fixture
def cluster():
    """Each test has its own, since Dask does not always replace a worker that was killed."""
    with local_cluster(2) as started:
        yield started


def numbers(out, *arguments):
    result = cli("--verbose", "run", *arguments, "--out", out, "--format", "html")
    assert result.exit_code == 0, result.output
    return {path.parent.name: path.read_bytes() for path in Path(out).glob("*/metrics.csv")}, result.output


@pytest.mark.long
def test_refits_give_the_local_numbers_also_when_a_worker_is_killed(cluster, tmp_path):
    Path("witness.py").write_text(WITNESS.format(home=os.getpid(), folder=str(tmp_path)))
    spec = write(REFITS, gaussians(World(auc=0.85, prevalence=0.3, rows=120)).to_csv(index=False))
    here, _ = numbers("here", spec, "--jobs", 1)
    assert not Path("calls").exists()

    there, said = numbers("there", spec, "--scheduler", cluster.scheduler_address)
    assert there == here
    assert "on the cluster" in said
    assert len(set(Path("calls").read_text().split())) == 2

    Path("calls").rename("doom")
    assert numbers("after", spec, "--scheduler", cluster.scheduler_address)[0] == here
    assert Path("killed").exists()


@pytest.mark.long
@pytest.mark.parametrize("kind", ["joblib", "onnx"])
def test_a_saved_model_scores_a_large_table_in_parts(cluster, monkeypatch, caplog, kind):
    frame = gaussians(World(auc=0.85, prevalence=0.3, rows=1000))
    features = frame[["x", "z"]].to_numpy("float32")
    joblib.dump(model := LogisticRegression().fit(features, frame.label), "m.joblib")
    saved = as_onnx(model, features[:1]) if kind == "onnx" else {"file": "m.joblib", "trust": True}
    spec = {"target": "label", "features": ["x", "z"], "models": {"m": saved}}
    whole = reportgen.run(spec, datasets={"test": frame}, jobs=1)
    monkeypatch.setattr("reportgen.models.saved.scoring.ROWS_A_TASK", 256)
    with caplog.at_level("INFO", "reportgen"):
        parted = reportgen.run(spec, datasets={"test": frame}, scheduler=cluster.scheduler_address)
    assert "Scoring with m: 4 tasks on the cluster" in caplog.text
    assert parted.passed
    assert parted._tables["metrics.csv"] == whole._tables["metrics.csv"]


@pytest.mark.long
def test_a_streamed_table_gives_the_local_numbers_also_when_a_worker_is_killed(cluster, monkeypatch):
    folder = parts.saved(parts.table(), [500, 1000, 2000])
    # A worker process keeps the real size of a batch, and the last bits of a sum depend on that size.
    monkeypatch.setattr("reportgen.data.partitions.PARTITION_ROWS", 500)
    monkeypatch.setattr("reportgen.data.sample.SAMPLE_ROWS", 400)
    monkeypatch.setattr("reportgen.data.sizing.HELD_ROWS", 0)
    here = parts.run(folder, parts.SPECS["weights and groups"])
    with Workers.open(None, cluster.scheduler_address) as workers:
        processes = workers.cluster.client.run(os.getpid)
        map_partitions = Workers.map_partitions

        def with_a_loss(self, title, function, partitions):
            for number, result in enumerate(map_partitions(self, title, function, partitions)):
                if title.startswith("Totals") and number == 0:
                    os.kill(processes.popitem()[1], signal.SIGKILL)
                yield result

        monkeypatch.setattr(Workers, "map_partitions", with_a_loss)
        monkeypatch.setattr("reportgen.summary.rows.ScoredRows.in_slice", lambda *_: pytest.fail("it was read here"))
        there = parts.run(folder, parts.SPECS["weights and groups"], workers)
    assert len(processes) == 1
    assert there.report._tables["metrics.csv"] == here.report._tables["metrics.csv"]


@pytest.mark.long
@pytest.mark.parametrize("jobs", [1, 2])
def test_several_specs_send_their_refits_to_the_cluster_and_a_refused_one_stops_no_other(cluster, tmp_path, jobs):
    Path("witness.py").write_text(WITNESS.format(home=os.getpid(), folder=str(tmp_path)))
    write(REFITS, gaussians(World(auc=0.85, prevalence=0.3, rows=120)).to_csv(index=False))
    for name, seed in (("first", 1), ("second", 2)):
        Path(f"{name}.yaml").write_text(REFITS.replace(", bias_variance, feature_selection", "") + f"seed: {seed}\n")
    Path("lost.yaml").write_text(SMALL_SPEC.replace("data.csv", "lost.csv"))
    here, _ = numbers("here", "first.yaml", "second.yaml", "--jobs", 1)
    options = ["--out", "there", "--format", "html", "--site", "site", "--scheduler", cluster.scheduler_address]
    result = cli("run", "first.yaml", "lost.yaml", "second.yaml", "--jobs", jobs, *options)
    assert result.exit_code == 2
    for said in ("lost.csv", "2 of 3 built", "Refused: lost"):
        assert said in result.output
    assert here["first"] != here["second"]
    for name in here:
        assert Path("there", name, "metrics.csv").read_bytes() == here[name]
        assert Path("site", name, "latest.html").exists()
    with distributed.Client(cluster, set_as_default=False) as client:
        assert set(client.run(os.getpid).values()) <= set(map(int, Path("calls").read_text().split()))


@pytest.mark.long
def test_partitions_come_back_in_order_from_a_function_sent_once_also_when_a_worker_is_killed(cluster, tmp_path):
    sent = []

    class Scaling:
        def __getstate__(self):
            sent.append(1)

        def __call__(self, number):
            if number == 20 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return plain(1000 / (40 - number))

    with Workers.open(None, cluster.scheduler_address) as workers, written_for("de_DE"):
        results = workers.map_partitions("Scaling", Scaling(), range(60))
        assert list(islice(results, 40)) == [plain(1000 / (40 - number)) for number in range(40)]
        with pytest.raises(ZeroDivisionError):
            next(results)
    assert (tmp_path / "killed").exists()
    assert len(sent) == 1


@pytest.mark.parametrize("fault", ["nothing listens", "no address", "no workers"])
def test_a_cluster_that_cannot_work_is_refused(fault, monkeypatch):
    monkeypatch.setattr("reportgen.models.cluster.PATIENCE_SECONDS", 0.5)
    with socket.socket() as silent, local_cluster(0) as empty:
        silent.bind(("127.0.0.1", 0))
        address, cause = {
            "nothing listens": (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "no Dask scheduler answers at"),
            "no address": ("pigeon://127.0.0.1", "no Dask scheduler answers at"),
            "no workers": (empty.scheduler_address, "has no workers"),
        }[fault]
        result = cli("--verbose", "run", write(), "--scheduler", address)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert address in result.stderr
    assert {path.name for path in Path("reports/audit").iterdir()} == {"junit.xml", "summary.md"}


def test_a_worker_with_other_code_under_the_same_version_is_refused(monkeypatch):
    package = Path(reportgen.__file__).parent
    shutil.copytree(package, "other/reportgen", ignore=shutil.ignore_patterns("__pycache__"))
    with Path("other/reportgen/lines.py").open("a") as file:
        file.write("CHANGED = True\n")
    # A new worker starts with this process's search path, and so imports the copy.
    monkeypatch.syspath_prepend(Path("other").absolute())
    with local_cluster(1) as other:
        result = cli("run", write(), "--scheduler", other.scheduler_address)
    assert result.exit_code == 2
    assert "has another build of reportgen" in result.stderr


def test_results_that_were_left_unread_do_not_outlive_the_connection(cluster):
    with Workers.open(1, cluster.scheduler_address) as workers:
        results = workers.cluster.map(abs, range(-50, 0))
        assert next(results) == 50
    # Otherwise they would cancel their tasks when they are collected, which a closed client refuses.
    assert list(results) == []
