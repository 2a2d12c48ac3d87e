"""The Jinja environment that every page shares. A user's templates come before ours."""

import logging
import re
import sys
import traceback
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateError,
)
from jinja2.bccache import Bucket, FileSystemBytecodeCache
from markupsafe import Markup, escape

from reportgen.errors import Broken, suggest
from reportgen.numerals import digits, in_full, percent, plain
from reportgen.render.fonts import font_faces

# XML cannot hold most of these, and a browser shows none of them.
CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# Vega keeps names as the keys of JavaScript objects, which all have these keys already.
INHERITED = re.compile(
    r"constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf|__\w+__"
)
# It has no width. It makes such a name another key, and is taken out of the finished chart.
JOINER = "\u2060"


def visible(text: str) -> str:
    r"""Spells out control characters, so that two names that differ by one can be told apart.

    >>> print(visible("north\veast"))
    north\x0beast
    """
    return CONTROLS.sub(lambda control: ascii(control[0]).strip("'"), text)


def drawable(part: Any) -> Any:
    """Makes all the text in a part of a chart's spec safe for Vega."""
    if isinstance(part, str):
        return part + JOINER if INHERITED.fullmatch(part) else visible(part)
    if isinstance(part, dict):
        return {key: drawable(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [drawable(value) for value in part]
    return part


FONT_SLOT = "/* fonts */"
SUFFIXES = (".html", ".css", ".js")
PACKAGE = Path(__file__).parents[1]
# They are installed within the package, and lie beside it in a clone.
OUR_TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"


class _CompiledTemplates(FileSystemBytecodeCache):
    """A cache of compiled templates in `__pycache__`, since compiling takes longer than filling them in."""

    def get_source_checksum(self, source: str) -> str:
        # The code also depends on the options in this file.
        return super().get_source_checksum(source + Path(__file__).read_text("utf-8"))

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):
                Path(self.directory).mkdir(exist_ok=True)
                super().dump_bytecode(bucket)


@lru_cache(maxsize=8)
def _environment(templates: Path | None) -> Environment:
    ours = FileSystemLoader(OUR_TEMPLATES)
    theirs: list[BaseLoader] = [FileSystemLoader(templates)] if templates else []
    if templates:
        _warn_of_unused(templates, ours.list_templates())
    shared = Environment(
        loader=ChoiceLoader([*theirs, ours, PrefixLoader({"reportgen": ours})]),
        # Jinja applies a filter to a constant as it compiles, which would keep one locale in a user's template.
        bytecode_cache=None if templates else _CompiledTemplates(str(OUR_TEMPLATES / "__pycache__")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared.filters |= {"plain": plain, "percent": percent, "digits": digits}
    shared.filters["prose"] = _prose
    shared.filters["in_full"] = in_full
    return shared


def _warn_of_unused(folder: Path, ours: list[str]) -> None:
    """Warns of each user's file that neither replaces one of our templates nor is named by another of theirs."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.suffix in SUFFIXES}
    sources = b"".join(path.read_bytes() for path in files.values() if path.is_file())
    for name, path in sorted(files.items()):
        if name not in ours and name.encode() not in sources:
            fix = suggest(name, [each for each in ours if each.endswith(SUFFIXES)])
            logging.getLogger("reportgen").warning(
                "%s: it replaces no template, so it is not used\n  Fix: %s", path, fix
            )


def _prose(text: str) -> Markup:
    """Escapes a sentence, and keeps right-to-left names from reordering the numbers beside them."""
    letter = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
    return Markup(re.sub(f"{letter}(?:[ _-]*{letter})*", r"<bdi>\g<0></bdi>", str(escape(text))))


def render(name: str, templates: Path | None, /, **context: Any) -> str:
    try:
        return visible(_environment(templates).get_template(name).render(context))
    except (TemplateError, TypeError, UnicodeError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if not (theirs := [each for each in frames if templates and Path(each.filename).is_relative_to(templates)]):
            raise
        raise Broken(f"{theirs[-1].filename}:{theirs[-1].lineno}: {error}\n  Fix: correct this template") from None


def with_fonts(page: str) -> str:
    return page.replace(FONT_SLOT, font_faces(page), 1)
