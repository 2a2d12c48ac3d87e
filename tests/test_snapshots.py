"""A snapshot lets a fit's last digits pass, with the draws that follow them, and nothing else."""

import pytest
from snapshots import assert_same_text

STORED = """Use forest on the top 8%.
That gains $537,000 (95%: −$2,000 to $845,000). Its AUC is 0.799.
The chance is about 85%.
"""


@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("$537,000", "−$5"),
        ("$537,000", "−$537,000"),
        ("−$2,000", "$2,000"),
        ("$537,000", "$537"),
        ("$537,000", "$540,000"),
        ("$537,000", "€537,000"),
        ("$845,000", "$945,000"),
        ("85%", "75%"),
        ("0.799", "0.801"),
        ("8%", "9%"),
        ("gains", "loses"),
        ("0.799.\n", "0.799.\nWarning.\n"),
    ],
)
def test_a_changed_sign_amount_or_word_fails(old, new, is_fitted):
    with pytest.raises(AssertionError):
        assert_same_text(STORED.replace(old, new), STORED, is_fitted=is_fitted)


@pytest.mark.parametrize(
    ("old", "new"), [("$537,000", "$538,000"), ("0.799", "0.800"), ("$845,000", "$815,000"), ("85%", "90%")]
)
def test_a_last_digit_or_a_seeded_draw_may_differ_only_after_a_fit(old, new):
    assert_same_text(STORED.replace(old, new), STORED, is_fitted=True)
    with pytest.raises(AssertionError):
        assert_same_text(STORED.replace(old, new), STORED, is_fitted=False)
