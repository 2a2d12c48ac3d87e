"""The HTML page, printed to PDF."""

from contextlib import redirect_stdout
from io import StringIO

from reportgen.errors import Broken

PANGO_HELP = """the PDF needs the Pango library, which could not be loaded. The other files were written.
  Fix: install it, or pass --format html.
    Debian, Ubuntu: apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
    Fedora: dnf install pango    macOS: brew install pango    Windows (MSYS2): pacman -S mingw-w64-x86_64-pango"""


def render_pdf(html: str) -> bytes:
    try:
        # WeasyPrint prints a banner when it fails, and standard output is for the verdict.
        with redirect_stdout(StringIO()):
            from weasyprint import HTML
    except OSError as error:
        raise Broken(PANGO_HELP) from error
    from weasyprint.urls import URLFetcher

    pdf: bytes = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"})).write_pdf()
    return pdf
