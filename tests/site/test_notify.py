"""Messages, as a real HTTP server on loopback gets them."""

import http.server
import json
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import scored, write
from sites import GATED, RUNS, SITE, export, run, state_of

# One of the plug-ins that Apprise loads imports imghdr.
pytestmark = [
    pytest.mark.usefixtures("unbuilt_charts", "bare_reports", "remembered_audits"),
    pytest.mark.filterwarnings("ignore:.*imghdr:DeprecationWarning"),
]
SPEC = GATED + "notify: {url_env: ALERT_URL, site_url: 'https://audits.example/'}\n"


@pytest.fixture
def inbox(monkeypatch):
    pytest.importorskip("apprise")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = 500 if self.path in self.server.failing else 200
            if status == 200:
                self.server.messages.append(message | {"path": self.path})
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.failing, server.messages = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ALERT_URL", f"json://127.0.0.1:{server.server_port}/secret-token")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        # The hash of an address is slow on purpose.
        monkeypatch.setattr("reportgen.site.notifying.HASH_ROUNDS", 1)
        write(SPEC)
        for day, auc in ((1, 0.85), (2, 0.7), (3, 0.7), (6, 0.7), (7, 0.85), (8, 0.85)):
            export(day, auc=auc)
        yield server
        server.shutdown()


def titles(inbox):
    return [message["title"] for message in inbox.messages]


def test_a_message_goes_when_something_begins_or_ends_and_not_between(inbox):
    for day in (1, 2, 2, 3, 4, 5, 6, 7, 8, 2):
        run(day)
    write("models: [")
    run(9)
    assert titles(inbox) == [
        "audit: a gate failed on 2026-03-02",
        "audit: the run of 2026-03-04 was refused",
        "audit: the gates pass again on 2026-03-07",
        "audit: the run of 2026-03-09 was refused",
    ]
    first = inbox.messages[0]["message"]
    assert first.startswith("Failing since 2 March 2026.")
    assert [message["type"] for message in inbox.messages] == ["failure", "failure", "success", "failure"]
    assert first.endswith("https://audits.example/audit/latest.html")


def test_a_back_fill_sends_nothing(inbox):
    assert run("2026-03-01..2026-03-04").exit_code == 2
    assert inbox.messages == []


def test_a_failed_send_is_reported_loses_nothing_and_is_tried_again(inbox):
    run(1)
    inbox.failing = ["/secret-token"]
    result = run(2)
    assert (result.exit_code, "the message was not sent" in result.stderr) == (1, True), result.stderr
    assert (RUNS / "2026-03-02/report.html").exists()
    published = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(b"secret-token" in each for each in [result.output.encode(), *published])
    inbox.failing = []
    run(3), run(6)
    assert titles(inbox) == ["audit: a gate failed on 2026-03-03"]


def test_a_missing_address_is_named(inbox, monkeypatch):
    monkeypatch.delenv("ALERT_URL")
    assert "ALERT_URL holds no address" in run(4).stderr
    assert inbox.messages == []


def test_news_that_a_back_fill_held_up_comes_with_the_next_run_even_a_refused_one(inbox):
    run(1), run("2026-03-02..2026-03-03"), run(4), run(6)
    assert titles(inbox) == ["audit: a gate failed on 2026-03-03"]
    assert inbox.messages[0]["message"].startswith("Failing since 2 March 2026. As of 3 March 2026:")
    assert "The run of 4 March 2026 gave no report." in inbox.messages[0]["message"]


def test_an_incident_that_the_first_back_fill_ends_in_is_told_on_the_next_night(inbox):
    run("2026-03-01..2026-03-02"), run(3)
    assert titles(inbox) == ["audit: a gate failed on 2026-03-03"]


def test_an_accepted_level_is_not_announced_as_a_recovery(inbox):
    run(1), run(2)
    write(SPEC + "accept: {since: 2026-03-02, reason: A new market}")
    assert run(3).exit_code == 0
    assert "Accepted: A new market" in inbox.messages[-1]["message"]
    assert titles(inbox)[1:] == ["audit: a new level was accepted from 2026-03-02"]


def test_a_message_says_what_the_pages_say_and_bad_data_leads_it(inbox):
    write(SPEC.replace("gates: [", "gates: [{metric: rows, min: 1500}, "))
    run(1), run(2)
    assert inbox.messages[-1]["message"].startswith(state_of("audit"))
    scored(1000, auc=0.7).to_csv("2026-03-03.csv", index=False)
    run(3)
    assert titles(inbox)[-1] == "audit: bad data on 2026-03-03"
    assert inbox.messages[-1]["message"].startswith(state_of("audit"))
    assert state_of("audit").startswith("Bad data since")


def test_the_end_of_a_refusal_is_told_so_that_its_alert_closes(inbox):
    run(1), run(4), run(5), run(7), run(8)
    assert [(message["title"], message["type"]) for message in inbox.messages] == [
        ("audit: the run of 2026-03-04 was refused", "failure"),
        ("audit: it runs again on 2026-03-07", "success"),
    ]


@pytest.mark.parametrize("third", ["", "nonsense://address"])
def test_each_address_is_told_once_when_another_fails(inbox, monkeypatch, third):
    host = f"json://127.0.0.1:{inbox.server_port}"
    monkeypatch.setenv("ALERT_URL", f"{host}/good, {host}/secret-token {third}")
    inbox.failing = ["/secret-token"]
    run(1)
    assert "address 2 of ALERT_URL did not take it" in run(2).stderr
    assert "secret" not in (SITE / "audit/.told").read_text()
    run(3)
    inbox.failing = []
    run(6), run(7), run(8)
    assert [(message["path"], message["type"]) for message in inbox.messages] == [
        ("/good", "failure"),
        ("/secret-token", "failure"),
        ("/good", "success"),
        ("/secret-token", "success"),
    ]


@pytest.mark.parametrize("record", [None, '{"is_failing":true,"is_down":false}'], ids=["deleted", "an earlier release"])
def test_an_incident_is_not_told_again_without_this_releases_record(inbox, record):
    run(1), run(2)
    told = SITE / "audit/.told"
    told.write_text(record) if record else told.unlink()
    run(3), run(7)
    assert titles(inbox) == ["audit: a gate failed on 2026-03-02", "audit: the gates pass again on 2026-03-07"]


@pytest.fixture
def posts(inbox, monkeypatch):
    """The address and the content of each request to a service. None leaves this process."""
    seen = []

    def post(url, data, **_):
        seen.append((url, json.loads(data)))
        status = 202 if "pagerduty" in url else 200
        return SimpleNamespace(status_code=status, content=json.dumps({"requestId": f"id-{len(seen)}"}).encode())

    monkeypatch.setattr("requests.post", post)
    monkeypatch.setattr("requests.Session.send", lambda *_, **__: pytest.fail("a request was not mocked"))
    return seen


def fail_twice_and_recover(monkeypatch, address):
    """Two audits fail. One is then refused, and then recovers."""
    monkeypatch.setenv("ALERT_URL", address)
    shutil.copy("audit.yaml", "other.yaml")
    run(1, "audit.yaml", "other.yaml"), run(2, "audit.yaml", "other.yaml"), run(4), run(7)


@pytest.mark.parametrize("service", ["opsgenie", "jira"])
def test_opsgenie_and_jira_open_an_alert_for_each_audit_and_close_that_one(posts, monkeypatch, service):
    fail_twice_and_recover(monkeypatch, f"{service}://secret-key")
    assert [(url.partition("/alerts")[2], content.get("alias")) for url, content in posts] == [
        ("", "reportgen/audit"),
        ("", "reportgen/other"),
        ("/id-1/notes", None),
        ("/id-1/close", None),
    ]
    assert not any(b"secret-key" in path.read_bytes() for path in SITE.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("address", "fields", "prefix", "opens", "closes"),
    [
        ("splunk://route@key", ("message_type", "entity_id"), "reportgen", "CRITICAL", "RECOVERY"),
        ("victorops://route@key/prod", ("message_type", "entity_id"), "prod", "CRITICAL", "RECOVERY"),
        ("pagerduty://integration@key", ("event_action", "dedup_key"), "reportgen", "trigger", "resolve"),
    ],
)
def test_a_recovery_carries_the_key_of_its_audits_alert(posts, monkeypatch, address, fields, prefix, opens, closes):
    fail_twice_and_recover(monkeypatch, address)
    own, other = f"{prefix}/audit", f"{prefix}/other"
    sent = [tuple(content[field] for field in fields) for _, content in posts]
    assert sent == [(opens, own), (opens, other), (opens, own), (closes, own)]


def test_a_model_that_begins_to_fail_behind_bad_data_is_news(inbox):
    scored(900, seed=2).to_csv("2026-03-02.csv", index=False)
    scored(900, auc=0.55, seed=3).to_csv("2026-03-03.csv", index=False)
    for day in (1, 2, 3):
        run(day)
    assert titles(inbox) == ["audit: bad data on 2026-03-02", "audit: a gate failed on 2026-03-03"]
