"""Audits that leave out work which a test never looks at. Each of these is a decorator, or a `with` block."""

from unittest.mock import patch

from reportgen.sections import bands
from reportgen.sections.registry import SECTIONS, sections_of


def only_sections(*keys):
    """The task's own figures and the verdict, with only these sections. Not for a test of what a report never says."""
    assert set(keys) <= {section.key for section in SECTIONS}

    def chosen(task, analyses):
        return [section for section in sections_of(task, analyses) if section.key in keys]

    return patch("reportgen.runner.sections_of", chosen)


def rough_bands():
    """A regression's band for the mean comes from 3 refits, for tests that do not read its width."""
    return patch.object(bands, "BOOTSTRAP_FITS", 3)
