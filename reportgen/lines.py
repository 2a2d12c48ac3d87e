"""A line to print. It is apart from `terminal`, so that a report can be worded without importing typer."""

from typing import Literal, NamedTuple

Tone = Literal["plain", "path", "headline", "good", "doubtful", "bad"]


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
