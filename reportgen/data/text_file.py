"""A text file's content, unpacked and decoded a chunk at a time."""

import codecs
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from reportgen.errors import Caveat
from reportgen.spec.document import LOOK_LIKE_ASCII
from reportgen.storage import StoredFile

CHUNK_BYTES = 2**23
# The encoding is judged by the start of a file.
HEAD_BYTES = 200_000


@dataclass(frozen=True)
class TextFile:
    """`saved` holds the bytes of a file that is kept in memory. Any other is read anew each time."""

    file: StoredFile
    encoding: str
    is_guess: bool
    saved: bytes | None = field(repr=False)

    @classmethod
    def open(cls, file: StoredFile, named_encoding: str | None, *, keep: bool) -> "TextFile":
        saved = file.read() if keep else None
        encoding = named_encoding
        if encoding is None:
            import chardet

            head = next(unpacked(file, saved, HEAD_BYTES), b"")
            encoding = chardet.detect(head, exclude_encodings=LOOK_LIKE_ASCII)["encoding"] or "utf-8"
        encoding = encoding.lower().replace("ascii", "utf-8")
        return cls(file, encoding, named_encoding is None and not encoding.startswith("utf"), saved)

    def sha256(self) -> str:
        return self.file.sha256() if self.saved is None else hashlib.sha256(self.saved).hexdigest()

    def chunks(self) -> Iterator[bytes]:
        """The text as UTF-8, in chunks of whole lines."""
        rest = b""
        for chunk in self._as_utf8():
            if rest:
                # A last carriage return may be the first half of a line's end.
                end = rest.rfind(b"\n") + 1 or rest.rfind(b"\r", 0, -1) + 1
                if end:
                    yield rest[:end]
                chunk = rest[end:] + chunk
            rest = chunk
        if rest:
            yield rest

    def _as_utf8(self) -> Iterator[bytes]:
        try:
            chunks = codecs.iterdecode(unpacked(self.file, self.saved, CHUNK_BYTES), self.encoding)
            for number, text in enumerate(chunks):
                yield (text if number else text.lstrip("\ufeff")).encode()
        except (UnicodeError, LookupError, TypeError, AssertionError):
            fix = "save it as UTF-8, or name its `encoding` beside its `path` in the spec"
            raise self.file.refusal(f"not readable as {self.encoding} text", fix) from None

    def caveats(self) -> tuple[Caveat, ...]:
        """Short files in different code pages cannot be told apart, but a reader sees at once that a word is wrong."""
        text = next((chunk.decode() for chunk in self.chunks() if not chunk.isascii()), "") if self.is_guess else ""
        if not text:
            return ()
        first = next(re.finditer(r"[^\x00-\x7f]", text)).start()
        nearby = text[max(0, first - 12) : first + 12]
        word = next(word for word in re.split(r"[\x00-/:-@]", nearby) if not word.isascii())
        said = f'{self.file.relative.name} is not Unicode, and was read as {self.encoding}, which gives "{word}". '
        advice = "Name its encoding in the spec to confirm or correct that: Western European Windows uses cp1252."
        return (Caveat("guessed_encoding", said + advice),)


class _UpToItsEnd(io.RawIOBase):
    """A stream of a known size, which is not asked for more once it has given it all."""

    def __init__(self, stream: Any, size: int) -> None:
        self.stream = stream
        self.left = size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self.stream.read(len(buffer)) if self.left > 0 else b""
        buffer[: len(chunk)] = chunk
        self.left -= len(chunk)
        return len(chunk)


def unpacked(file: StoredFile, saved: bytes | None, size: int) -> Iterator[bytes]:
    """The file's bytes, `size` at a time, and out of gzip if it is packed."""
    with file.open() if saved is None else nullcontext(io.BytesIO(saved)) as stream:
        try:
            source = stream
            if file.relative.suffix.lower() == ".gz":
                # gzip asks for a few kilobytes at a time, and each would be a request to an object store.
                source = gzip.GzipFile(fileobj=io.BufferedReader(_UpToItsEnd(stream, file.stamp[0]), size), mode="rb")
            while chunk := source.read(size):
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise file.refusal(f"not readable as gzip: {error}", "export it again") from None
        except OSError as error:
            raise file.refusal(f"not readable: {error}", "run again") from None
