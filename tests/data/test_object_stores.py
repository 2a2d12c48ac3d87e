"""Data and models in S3, against the server on loopback that `.ci/run` starts."""

import datetime
import gzip
import hashlib
import io
import os
import traceback
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import joblib
import numpy as np
import parts
import pytest
from helpers import SMALL_SPEC, Audit, audit, cli, refusal, scored, write
from pyarrow.fs import S3FileSystem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import reportgen
from reportgen.data.text_files import DelimitedSource
from reportgen.models.workers import Workers
from reportgen.spec.datasets import DatasetSpec
from reportgen.storage import (
    StorageError,
    StoredFile,
    _open_store,
    _s3_address,
    find_files,
    local_copy,
    without_secrets,
)

FRAME = scored(300).rename_axis("id").reset_index()
AUC = roc_auc_score(FRAME.label, FRAME.score)
SECRET = "wJalr-not-a-real-secret"


class Bucket:
    def __init__(self, endpoint):
        self.name = f"test-{uuid.uuid4().hex}"
        self.store = S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True)
        self.store.create_dir(self.name)

    def put(self, key, content):
        with self.store.open_output_stream(f"{self.name}/{key}", compression=None) as stream:
            stream.write(content)
        return self.address(key)

    def address(self, key):
        return f"s3://{self.name}/{key}"


@pytest.fixture
def bucket(monkeypatch):
    if not (endpoint := os.environ.get("REPORTGEN_TEST_S3")):
        pytest.skip("set REPORTGEN_TEST_S3 to the address of a scratch S3 server, as .ci/run does")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tester")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return Bucket(endpoint)


def test_outcomes_are_joined_from_a_bucket(bucket):
    outcomes = FRAME[["id", "label"]][::-1]
    bucket.put("outcomes/a.parquet", saved(outcomes[:100], "parquet"))
    bucket.put("outcomes/b.parquet", saved(outcomes[100:], "parquet"))
    joined = audit(FRAME.drop(columns="label"), id="id", labels=bucket.address("outcomes/*.parquet"))
    assert joined("roc_auc") == pytest.approx(AUC)


def saved(frame, suffix):
    if suffix == "parquet":
        return frame.to_parquet()
    if suffix == "xlsx":
        frame.to_excel(content := io.BytesIO())
        return content.getvalue()
    return (frame.to_csv() if suffix == "csv" else frame.to_json(orient="records", lines=True)).encode()


@pytest.mark.parametrize("suffix", ["parquet", "csv", "xlsx", "jsonl"])
def test_a_file_a_folder_and_a_pattern_give_the_local_result(bucket, suffix):
    bucket.put(f"whole table/2026-03-01.{suffix}", saved(FRAME, suffix))
    bucket.put(f"parts/region=north/0.{suffix}", saved(FRAME[:100], suffix))
    bucket.put(f"parts/region=south/0.{suffix}", saved(FRAME[100:], suffix))
    bucket.put("parts/_SUCCESS", b"")
    for key in (f"whole table/{{date}}.{suffix}", "parts/", f"parts/*/*.{suffix}", "part?"):
        spec = {"target": "label", "datasets": {"test": bucket.address(key)}, "models": {"m": {"predictions": "score"}}}
        spec |= {"slices": ["region"]} if key.startswith("part") else {}
        got = Audit(reportgen.run(spec, date=datetime.date(2026, 3, 1), jobs=1))
        assert (got("rows", ""), got("roc_auc")) == (300, pytest.approx(AUC))
        if "slices" in spec:
            assert got("rows", "", within="region=north") == 100


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_several_threads_stream_a_table_from_the_store(bucket, suffix):
    bucket.put(f"parts/region=north/0.{suffix}", saved(FRAME[:100], suffix))
    bucket.put(f"parts/region=south/0.{suffix}", saved(FRAME[100:], suffix))
    keys = {"models": {"m": {"predictions": "score"}}, "slices": ["region"]}
    got = parts.streamed(bucket.address("parts/"), keys, Workers(2), sample_rows=50, batch_rows=40)
    assert (got("rows", "", within="region=north"), got("roc_auc")) == (100, pytest.approx(AUC))


@pytest.mark.parametrize("key", ["day={date}/*.parquet", "day={date}/", "day={date}/0.parquet"])
def test_a_day_that_the_store_lacks_is_a_missing_day_as_on_disk(bucket, key):
    bucket.put("day=2026-03-01/0.parquet", saved(FRAME[:100], "parquet"))
    bucket.put("day=2026-03-03/_SUCCESS", b"")
    bucket.put("day=2026-03-04/0.parquet", saved(FRAME[100:], "parquet"))
    dataset = {"path": bucket.address(key), "window": 4}
    spec = {"target": "label", "datasets": {"test": dataset}, "models": {"m": {"predictions": "score"}}}
    got = Audit(reportgen.run(spec, date=datetime.date(2026, 3, 4), jobs=1))
    assert (got("rows", ""), got("roc_auc")) == (300, pytest.approx(AUC))
    assert got.finding("missing_days") == "The window of test has no rows for 2026-03-02, 2026-03-03."


def test_a_saved_model_and_a_file_of_predictions(bucket):
    model = LogisticRegression().fit(FRAME[["score"]], FRAME.label)
    joblib.dump(model, content := io.BytesIO())
    models = {
        "saved": {"file": bucket.put("model.joblib", content.getvalue()), "trust": True},
        "joined": {"predictions": "score", "path": bucket.put("vendor.csv", saved(FRAME[::-1], "csv"))},
    }
    got = audit(FRAME, id="id", models=models)
    own = model.predict_proba(FRAME[["score"]])[:, 1]
    assert got("brier", "saved") == pytest.approx(brier_score_loss(FRAME.label, own))
    assert got("roc_auc", "joined") == pytest.approx(AUC)
    assert sorted(got.results.provenance.files) == ["model.joblib", "vendor.csv"]
    absent = {"m": {"file": bucket.address("absent.joblib"), "trust": True}}
    assert f"file not found: {bucket.address('absent.joblib')}" in refusal(FRAME, models=absent)


def test_the_commands_take_an_address_and_write_no_secret(bucket, no_charts):
    address = bucket.put("scores.csv", FRAME.to_csv(index=False).encode())
    results = [cli("init", address, "--target", "label"), cli("run", "scores.yaml", "--format", "html")]
    results.append(cli("--verbose", "check", write(SMALL_SPEC.replace("data.csv", bucket.address("absent.csv")))))
    assert [each.exit_code for each in results] == [0, 0, 2]
    assert f"file not found: {bucket.address('absent.csv')}" in results[2].stderr
    written = [path.read_text("utf-8") for path in Path("reports/scores").iterdir()]
    assert len(written) == 5
    assert SECRET not in "".join([*written, *(each.output for each in results)])


@pytest.mark.parametrize(
    "address",
    [
        f"s3://key:{SECRET}@bucket/a",
        f"s3://key:a/{SECRET}@bucket/a",
        f"az://container/a?sv=1&sig={SECRET}",
        f"https://host/a?token={SECRET}",
    ],
)
@pytest.mark.parametrize("key", ["data", "predictions", "model"])
def test_an_address_with_a_secret_is_refused_unseen(address, key):
    keys = {
        "data": {"datasets": {"test": f"{address}.csv"}},
        "predictions": {"id": "id", "models": {"m": {"predictions": "score", "path": f"{address}.csv"}}},
        "model": {"models": {"m": {"file": f"{address}.joblib", "trust": True}}},
    }[key]
    with pytest.raises(reportgen.Refused, match="address") as caught:
        audit(FRAME.to_csv(), **keys)
    assert SECRET not in str(caught.value) + "".join(traceback.format_exception(caught.value, limit=0))


def test_a_stores_error_loses_the_credentials_that_it_quotes(monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", SECRET)
    said = f"denied for {SECRET} at /a?sv=1&sig=abc, AccountKey=xyz;"
    assert without_secrets(said) == "denied for *** at /a?sv=1&sig=*** AccountKey=***;"


@pytest.mark.parametrize(
    "profile",
    [
        "[profile own]\nendpoint_url = {}\n",
        "[profile own]\nservices = lake\n[services lake]\ns3 =\n  endpoint_url = {}\n",
    ],
)
def test_a_profile_names_the_server_as_it_does_for_the_aws_cli(bucket, monkeypatch, profile):
    address = bucket.put("a.csv", b"content")
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    Path("config").write_text(profile.format(endpoint))
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_PROFILE", "own")
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "absent")
    # Checked first, so that a failure here sends nothing to AWS itself.
    assert parse_qs(urlsplit(_s3_address(bucket.name)).query) == {"endpoint_override": [endpoint]}
    assert find_files(address)[0].read() == b"content"


@pytest.mark.parametrize(
    ("address", "is_read"),
    [
        ("abfss://scores@ours.dfs.core.windows.net/a.csv", True),
        ("az://scores/a.csv", True),
        ("abfss://scores@theirs.dfs.core.windows.net/a.csv", False),
        ("abfss://scores@theirs/a.csv", False),
    ],
)
def test_a_connection_string_does_not_stand_in_for_another_account(monkeypatch, address, is_read):
    pytest.importorskip("adlfs", reason="the azure extra is not installed")
    # Making the client sends nothing.
    connection = "AccountName=ours;AccountKey=bm90IGEga2V5;BlobEndpoint=http://127.0.0.1:9/ours"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    if is_read:
        assert _open_store(address)[1] == "scores/a.csv"
    else:
        with pytest.raises(StorageError, match="the address names theirs"):
            _open_store(address)


def test_eight_mebibytes_take_a_few_requests(bucket, monkeypatch):
    text = b"x\n" + b"".join(b"%d\n" % each for each in np.random.default_rng(0).integers(10**18, size=10**6))
    content = gzip.compress(text, compresslevel=1)
    assert len(content) > 2**23
    address = bucket.put("a.csv.gz", content)
    reads = []

    class Counted(io.RawIOBase):
        """Arrow makes one request for each read of an object."""

        def __init__(self, file):
            self.file = file

        def readable(self):
            return True

        def read(self, size=None):
            reads.append(size)
            return self.file.read(size)

        read_buffer = read

    opened = StoredFile.open

    @contextmanager
    def counted(file):
        with opened(file) as stream:
            yield Counted(stream)

    monkeypatch.setattr(StoredFile, "open", counted)
    (file,) = find_files(address)
    assert file.sha256() == hashlib.sha256(content).hexdigest()
    with local_copy(address) as copy:
        assert copy.read_bytes() == content
    assert sum(map(len, DelimitedSource.open(file, DatasetSpec(), ["x"]).checked_blocks())) == 10**6
    assert len(reads) <= 12
