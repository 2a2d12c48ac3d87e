"""The facts that can qualify a number. Code reads the fact; the note beside the number is only its wording."""

from typing import Literal

Fact = Literal[
    "against",
    "approximate",
    "chosen_on",
    "clipped",
    "drifted",
    "estimated",
    "everybody",
    "extremes",
    "favourable",
    "method",
    "no_negatives",
    "no_positives",
    "nobody",
    "not_separable",
    "omitted",
    "optimistic",
    "plain_estimate",
    "prevalence_shift",
    "reference",
    "same_decisions",
    "rounded",
    "stated",
    "tie_split",
    "unbounded",
    "with_dev",
]

# {} stands for the fact's detail.
WORDING: dict[Fact, str] = {
    "against": "against {}",
    "approximate": "approximate: {}",
    "chosen_on": "on {}",
    "clipped": "{}",
    "drifted": "drifted",
    "estimated": "an estimate: {}",
    "everybody": "act on everybody",
    "extremes": "{}",
    "favourable": "favourable: {}",
    "method": "{}",
    "no_negatives": "no negative rows",
    "no_positives": "no positive rows",
    "nobody": "act on nobody",
    "not_separable": "variance and data mismatch, not separable",
    "omitted": "{}",
    "optimistic": "optimistic: {}",
    "plain_estimate": "the plain estimate, since the rows are too few for 95% confidence",
    "prevalence_shift": "{}",
    "reference": "{}",
    "same_decisions": "the same decision on every row",
    "rounded": "rounded, since under 5 rows are behind it",
    "stated": "stated",
    "tie_split": "a tie was split",
    "unbounded": "the interval cannot be bounded: a few large amounts, weights or errors dominate",
    "with_dev": "with the rows of dev",
}


def worded(fact: Fact, detail: str = "") -> str:
    """
    >>> worded("approximate", "under 100 rows")
    'approximate: under 100 rows'
    """
    return WORDING[fact].format(detail)
