"""The report as one self-contained page, for a browser or for printing."""

import hashlib
import logging
import re
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Protocol

from markupsafe import Markup

from reportgen.errors import Broken, redacted
from reportgen.numerals import written_for
from reportgen.render import frame
from reportgen.render.charts.plot import Chart
from reportgen.render.charts.svg import ChartSlots
from reportgen.render.environment import render, with_fonts
from reportgen.render.exports import with_download
from reportgen.render.frame import PALETTE, highlighted, legible, looks, shortlisted
from reportgen.render.notices import GATE_WORDS, ON_HOLD, STATUS_WORDS, badge_of, days_judged, same_advice, worst_first
from reportgen.results.figures import Figures
from reportgen.results.judged import STEPS_ON_PAGE_ONE, Results

Medium = Literal["screen", "print"]


class Drawable(Protocol):
    """The part of a section that the page needs."""

    @property
    def key(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def question(self) -> str: ...
    @property
    def place(self) -> str: ...
    @property
    def part_of(self) -> str: ...
    @property
    def has_details(self) -> bool: ...
    @property
    def view(self) -> Callable[[Results], Mapping[str, Any]]: ...
    @property
    def charts(self) -> Mapping[str, Chart]: ...


class Pages:
    """Both forms of one report, which share their charts. `failures` gathers why any part of them is missing."""

    def __init__(
        self,
        results: Results,
        metrics_csv: Callable[[], str],
        sections: Sequence[Drawable],
        templates: Path | None = None,
        failures: list[str] | None = None,
    ) -> None:
        self.results = results
        self.metrics_csv = metrics_csv
        self.sections = sections
        self.templates = templates
        self.failures = [] if failures is None else failures
        self._slots = ChartSlots(self.failures)
        self._undrawn: set[str] = set()
        self._drafts: dict[tuple[Medium, int], str] = {}

    @cached_property
    def _shown(self) -> Results:
        return shortlisted(self.results)

    def html(self, medium: Medium = "screen", *, squeeze: int = 0) -> str:
        """Renders the page for a screen or for print. `squeeze` shrinks page one, in steps."""
        page = self.draft(medium, squeeze)
        # Before the wait for the charts, so that the two overlap.
        table = self.metrics_csv()
        page = self._slots.filled(page, for_printing=medium == "print")
        return with_download(with_fonts(page), table, self.results)

    def draft(self, medium: Medium, squeeze: int = 0) -> str:
        """Gives the page with a slot for each chart, and starts to draw the charts."""
        if (medium, squeeze) not in self._drafts:
            self._drafts[medium, squeeze] = self._draft(medium, squeeze)
        return self._drafts[medium, squeeze]

    def _draft(self, medium: Medium, squeeze: int) -> str:
        on_screen = medium == "screen"
        script = render("report.js", self.templates) if on_screen else ""
        with written_for(self.results.setting.appearance.locale):
            context = self._context(on_screen, squeeze)
            has_news = self.results.has_labels and self.results.advice_since is None
            overview = self._placed("page_one") if has_news else []
            panels = self._panels() if on_screen else []
            body = self._body()
            chapters = _chapters(body)
            return render(
                "report.html",
                self.templates,
                **context,
                overview=[self._drawn(section, context) for section in overview],
                panels=[self._drawn(section, context) for section in panels],
                body_sections=[(section, self._drawn(section, context)) for section in body],
                numbers={section.key: number for number, section in enumerate(chapters, 1)},
                details=self._details(body, context),
                contents=frame.contents(self._shown, panels, chapters, on_screen=on_screen),
                appendix=frame.appendix(self._shown),
                mentions=_mentions,
                script=Markup(script),
                script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )

    def _placed(self, place: str) -> list[Drawable]:
        return [section for section in self.sections if section.place == place]

    def _panels(self) -> list[Drawable]:
        if self.results.panel is None:
            return []
        return [section for section in self._placed("panel") if self.results.setting.appearance.shows(section.key)]

    def _body(self) -> list[Drawable]:
        """Lists the body's sections that have an answer, in the spec's order if it gives one."""
        appearance = self.results.setting.appearance
        answered = {section.key: section for section in self._placed("body") if section.key in self.results.answers}
        keys = dict.fromkeys(appearance.sections or answered)
        return [answered[key] for key in keys if key in answered and appearance.shows(key)]

    def _details(self, body: Sequence[Drawable], context: Mapping[str, Any]) -> list[tuple[Drawable, Markup]]:
        if not self.results.setting.appearance.shows("appendix"):
            return []
        detailed = (section for section in body if section.has_details and section.key not in self._undrawn)
        return [(section, self._drawn(section, context, "details")) for section in detailed]

    def _context(self, on_screen: bool, squeeze: int) -> dict[str, Any]:
        """Gives the values that every template gets."""
        results = self._shown
        setting = results.setting
        steps = [step for step in results.next_steps if step not in results.health]
        most_steps = STEPS_ON_PAGE_ONE if setting.appearance.shows("appendix") else len(steps)
        return {
            "results": results,
            "all_results": self.results,
            "setting": setting,
            "appearance": setting.appearance,
            "verdict": results.verdict,
            "subject": results.subject,
            "outcome": frame.outcome_in_words(results),
            "on_hold": ON_HOLD if results.has_gaps_to_settle else "",
            "has_operating_point": results.has_labels and results.has_operating_point(results.verdict.option),
            "gates": worst_first(results),
            "steps": steps[:most_steps],
            "further_steps": steps[most_steps:],
            "warnings": results.warnings,
            "figures": Figures(setting),
            "looks": looks(self.results.setting) | looks(setting),
            "ink_accent": legible(setting.appearance.accent),
            "palette": PALETTE,
            "highlighted": highlighted,
            "spoken": partial(frame.spoken, setting),
            "measured": partial(frame.measured, results),
            "days": days_judged(results),
            "same_advice": same_advice(results),
            "badge": badge_of(results),
            "status_words": STATUS_WORDS,
            "gate_words": GATE_WORDS,
            "on_screen": on_screen,
            "squeeze": squeeze,
        }

    def _drawn(self, section: Drawable, context: Mapping[str, Any], folder: str = "sections") -> Markup:
        """Renders a section's tables and charts, or the reason why it has none."""

        def draw(name: str, *arguments: str) -> Markup:
            return self._slots.reserve(self._shown, name, section.charts[name], arguments)

        try:
            own = {"template": f"{folder}/{section.name}.html", "draw": draw, **section.view(self._shown)}
            return Markup(render("section.html", self.templates, **{**context, **own}))
        except Broken:
            # The user's own template is at fault, and the message says where.
            raise
        except Exception as error:
            logging.getLogger("reportgen").debug("section %s could not be drawn", section.key, exc_info=True)
            self._undrawn.add(section.key)
            self.failures.append(f"the {section.key} section could not be drawn: {redacted(error)}")
            return Markup('<p class="finding error">It could not be drawn: {}</p>').format(redacted(error))


def _chapters(body: Sequence[Drawable]) -> list[Drawable]:
    """Lists the sections with a number of their own: all but those that follow the one which they are part of."""
    chapters: list[Drawable] = []
    for section in body:
        if not chapters or section.part_of != chapters[-1].key:
            chapters.append(section)
    return chapters


def _mentions(html: str) -> str:
    """Gives the words of a part of the page, in lower case."""
    return re.sub(r"<svg.*?</svg>|<script.*?</script>|<[^>]*>", " ", html, flags=re.DOTALL).lower()
