"""Builds the gallery, and takes every picture in the docs from it: python docs/pictures.py

It needs Chromium on the PATH, and `pip install playwright pypdfium2`.
"""

import runpy
import shutil
import tempfile
from io import BytesIO
from pathlib import Path

import pypdfium2
from PIL import Image
from playwright.sync_api import Page, sync_playwright

import reportgen

DOCS = Path(__file__).parent
FOLDER = DOCS / "pictures"
# By the picture's name: the page of the site, and the first and last element to show.
SHOTS = {
    "site": ("index.html", "h1", "tbody tr:nth-child(5)"),
    "trends": ("late/index.html", "h1", "figure:nth-of-type(3)"),
    "incident": ("late/latest.html", "#summary", "#summary .gates"),
    "what-if": ("flights/latest.html", "#what_if", "#what_if"),
    "worth": ("flights/latest.html", "#worth", "#worth"),
    "comparison": ("flights/latest.html", "#comparison", "#comparison"),
    "ranking": ("flights/latest.html", "#ranking", "#ranking"),
    "slices": ("flights-before/latest.html", "#slices", "#slices figure"),
    "breakdown": ("flights/latest.html", "#breakdown", "#breakdown"),
    "losses": ("flights-before/latest.html", "#losses", "#losses .reading"),
    "checks": ("concrete/latest.html", "#checks", "#checks"),
}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARGIN = 12


def save(picture: Image.Image, name: str) -> None:
    """With few colours, since every version stays in git."""
    picture.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(FOLDER / f"{name}.png", optimize=True)


def page_one(pdf: Path) -> Image.Image:
    """Without the empty part of the page, and its footer."""
    page = pypdfium2.PdfDocument(pdf)[0].render(scale=1.5).to_pil().convert("RGB")
    ink = page.crop((0, 0, page.width, page.height * 9 // 10)).convert("L").point(lambda shade: 255 - shade).getbbox()
    return page.crop((0, 0, page.width, ink[3] + 3 * MARGIN))


def screenshot(tab: Page, file: Path, first: str, last: str) -> Image.Image:
    tab.goto(file.as_uri())
    top, bottom = (tab.locator(each).first.bounding_box() for each in (first, last))
    clip = {
        "x": top["x"] - MARGIN,
        "y": top["y"] - MARGIN,
        "width": top["width"] + 2 * MARGIN,
        "height": bottom["y"] + bottom["height"] - top["y"] + MARGIN,
    }
    return Image.open(BytesIO(tab.screenshot(clip=clip, full_page=True)))


def take_pictures(gallery: Path) -> None:
    FOLDER.mkdir(exist_ok=True)
    # As the README's command makes it. On a site, the night's status comes first.
    folder = reportgen.run(DOCS.parent / "examples/flights/audit.yaml").save(gallery / "one-off")
    save(page_one(folder / "report.pdf"), "page-one")
    save(page_one(next(gallery.glob("digest-*.pdf"))), "digest")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        tab = browser.new_page(viewport={"width": 960, "height": 900})
        for name, (file, first, last) in SHOTS.items():
            save(screenshot(tab, gallery / "site" / file, first, last), name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        runpy.run_path(str(DOCS.parent / "examples/gallery.py"))["build"](Path(folder))
        take_pictures(Path(folder))
