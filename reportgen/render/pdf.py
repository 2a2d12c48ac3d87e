"""The HTML page, printed to PDF."""

import datetime
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from io import StringIO
from typing import Any

from reportgen.errors import Broken
from reportgen.render.page import Pages

PANGO_HELP = """the PDF needs the Pango library, which could not be loaded. The other files were written.
  Fix: install it, or pass --format html.
    Debian, Ubuntu: apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
    Fedora: dnf install pango    macOS: brew install pango    Windows (MSYS2): pacman -S mingw-w64-x86_64-pango"""


# Page one may shrink by this many steps in order to stay one page.
MOST_SQUEEZED = 3
END_OF_SUMMARY = '<div id="end-of-summary"></div>'

progress = logging.getLogger("reportgen")


def load_weasyprint() -> None:
    try:
        # WeasyPrint prints a banner when it fails, and standard output is for the verdict.
        with redirect_stdout(StringIO()):
            import_module("weasyprint")
    except OSError as error:
        raise Broken(PANGO_HELP) from error


def render_pdf(pages: Pages) -> bytes:
    results = pages.results
    files = {"metrics.csv": pages.metrics_csv(), "spec.yaml": results.provenance.spec}
    return printed(lambda squeeze: pages.html("print", squeeze=squeeze), files, results.date, results.name)


def printed(page_at: Callable[[int], str], files: Mapping[str, str], date: datetime.date, name: str) -> bytes:
    """Prints a page, with `files` attached. `page_at` gives its HTML with page one squeezed by so many steps."""
    load_weasyprint()
    from weasyprint import Attachment

    # Stamped with the report's date, so that the same results give the same bytes.
    stamp = datetime.datetime.combine(date, datetime.time())
    attached = [
        Attachment(string=text.encode(), name=file, created=stamp, modified=stamp, relationship="Data")
        for file, text in files.items()
    ]
    with _complaints() as said:
        pdf: bytes = _laid_out(page_at).write_pdf(attachments=attached)
    if failed := [each for each in said if each.startswith(("Failed to render", "Failed to load"))]:
        raise Broken(f"the PDF is not written, since a chart or the logo could not be drawn: {failed[0][:200]}")
    if missing := dict.fromkeys(re.findall(r"\.notdef glyph.*?\(U\+([0-9A-F]+)\)", "\n".join(said))):
        characters = " ".join(f"{chr(int(code, 16))} (U+{code})" for code in list(missing)[:20])
        progress.warning("%s: no font has %s, so the PDF shows boxes. Install the Noto fonts.", name, characters)
    return pdf


def _laid_out(page_at: Callable[[int], str]) -> Any:
    """Lays out page one alone until it fits, and only then the whole report."""
    from weasyprint import HTML
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher

    fetcher = URLFetcher(allowed_protocols={"data"})
    fonts = FontConfiguration()

    def lay_out(page: str) -> Any:
        return HTML(string=page, url_fetcher=fetcher).render(font_config=fonts)

    for squeeze in range(MOST_SQUEEZED + 1):
        page = page_at(squeeze)
        summary, end, _ = page.partition(END_OF_SUMMARY)
        if not end or len(lay_out(summary + end).pages) == 1:
            break
    return lay_out(page)


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """Collects WeasyPrint's log messages, since it only logs what it could not draw."""
    said: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        said.append(record.getMessage())
        return False

    logging.getLogger("weasyprint").addFilter(note)
    try:
        yield said
    finally:
        logging.getLogger("weasyprint").removeFilter(note)
