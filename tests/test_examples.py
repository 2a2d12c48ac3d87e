"""The examples run, and show what they are there to show."""

import pytest
from helpers import ROOT, Audit, needs_pango
from pypdf import PdfReader

import reportgen

EXAMPLES = ["credit", "churn", "budget"]


@pytest.fixture(scope="module")
def examples():
    return {name: Audit(reportgen.run(ROOT / "examples" / name / "audit.yaml")) for name in EXAMPLES}


def test_credit_uses_the_published_costs(examples):
    got = examples["credit"]
    assert got("bayes_threshold", "") == 1 / 6
    assert (got("average_cost", "all_negative"), got("average_cost", "all_positive")) == pytest.approx((1.5, 0.7))
    assert got("average_cost", got.verdict.model) < 0.7


def test_churn_spends_its_budget_on_the_top_8_percent(examples):
    got = examples["churn"]
    assert got.verdict.headline.endswith("contact the top 8% (8,000 customers).")
    assert got.row("gain_within_budget", got.verdict.model, "logistic_baseline").low > 0


def test_the_budget_changes_the_winner(examples):
    got = examples["budget"]
    assert got("best_profit", "broad") > got("best_profit", "sharp")
    assert (got.verdict.model, got.verdict.outcome) == ("sharp", "clear")
    (first, _, change), (second, _, _) = got.leads("budget")
    assert (first, second) == ("sharp", "broad")
    assert change > 0.08
    assert "With no budget broad would lead instead" in got.answer("budget")


@needs_pango
@pytest.mark.parametrize("name", EXAMPLES)
def test_page_one_stands_alone(examples, name):
    got = examples[name]
    pages = PdfReader(got.report.save("out") / "report.pdf").pages
    first = "".join(pages[0].extract_text().split())
    for text in (got.verdict.headline, *got.verdict.text, *got.results.next_steps, "assumption", "Gain over doing"):
        assert "".join(text.split()) in first
    assert len(pages) <= 10
    assert got.report.passed
