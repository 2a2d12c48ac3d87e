"""A text file's content, unpacked and decoded."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

import chardet

from reportgen.errors import Problem, Refused


class TextFile(NamedTuple):
    """`utf8` is the content, and `encoding` what it was saved in."""

    utf8: bytes
    encoding: str


def read_text_file(path: Path, encoding: str | None) -> TextFile:
    try:
        saved = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Refused(Problem(str(path), None, "", f"not readable as gzip: {error}", "export it again")) from None
    encoding = (encoding or chardet.detect(saved)["encoding"] or "utf-8").lower().replace("ascii", "utf-8")
    try:
        return TextFile(saved.decode(encoding).lstrip("\ufeff").encode(), encoding)
    except (UnicodeError, LookupError):
        fix = "save it as UTF-8, or name its `encoding` beside its `path` in the spec"
        raise Refused(Problem(str(path), None, "", f"not readable as {encoding} text", fix)) from None
