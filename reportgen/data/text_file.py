"""A text file's content, unpacked and decoded."""

import gzip
import hashlib
import re
import zlib
from typing import NamedTuple

import chardet

from reportgen.errors import Caveat
from reportgen.spec.document import LOOK_LIKE_ASCII
from reportgen.storage import StoredFile


class TextFile(NamedTuple):
    """`utf8` is the content, and `encoding` what it was saved in."""

    utf8: bytes
    encoding: str
    sha256: str
    caveats: tuple[Caveat, ...]


def read_text_file(file: StoredFile, named_encoding: str | None) -> TextFile:
    saved = file.read()
    digest = hashlib.sha256(saved).hexdigest()
    if file.relative.suffix.lower() == ".gz":
        try:
            saved = gzip.decompress(saved)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise file.refusal(f"not readable as gzip: {error}", "export it again") from None
    return decoded(file, saved, named_encoding, digest)


def decoded(
    file: StoredFile, saved: bytes, named_encoding: str | None, digest: str, errors: str = "strict"
) -> TextFile:
    encoding = named_encoding or chardet.detect(saved, exclude_encodings=LOOK_LIKE_ASCII)["encoding"] or "utf-8"
    encoding = encoding.lower().replace("ascii", "utf-8")
    try:
        text = saved.decode(encoding, errors).lstrip("\ufeff")
        utf8 = text.encode()
    except (UnicodeError, LookupError):
        fix = "save it as UTF-8, or name its `encoding` beside its `path` in the spec"
        raise file.refusal(f"not readable as {encoding} text", fix) from None
    is_guess = named_encoding is None and not encoding.startswith("utf") and not text.isascii()
    return TextFile(utf8, encoding, digest, (_guessed(file, encoding, text),) if is_guess else ())


def _guessed(file: StoredFile, encoding: str, text: str) -> Caveat:
    """Short files in different code pages cannot be told apart, but a reader sees at once that a word is wrong."""
    first = next(re.finditer(r"[^\x00-\x7f]", text)).start()
    nearby = text[max(0, first - 12) : first + 12]
    word = next(word for word in re.split(r"[\x00-/:-@]", nearby) if not word.isascii())
    return Caveat(
        "guessed_encoding",
        f'{file.relative.name} is not Unicode, and was read as {encoding}, which gives "{word}". '
        "Name its encoding in the spec to confirm or correct that: Western European Windows uses cp1252.",
    )
