"""The one typeface. Charts are laid out and drawn in the same font, or their labels would collide."""

from base64 import b64encode
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import font_source_sans_pro
import uharfbuzz

FAMILY = "Source Sans Pro"
FOLDER = Path(font_source_sans_pro.font_directory)
WEIGHTS = {400: "SourceSansPro-Regular.ttf", 600: "SourceSansPro-Semibold.ttf"}
# The font's layout features that are on unless a style turns them off.
USUAL_FEATURES = (b"ccmp", b"kern", b"liga", b"locl", b"mark", b"mkmk")


def font_faces(text: str) -> str:
    """Gives the CSS that embeds the glyphs which `text` needs."""
    # With ASCII and our own signs, which the stylesheet may generate, and so that reports share one subset.
    return _font_faces(frozenset(map(ord, text + "•·−–≥≤≈²÷…\n\u00a0")).union(range(32, 127)))


@lru_cache(maxsize=8)
def _font_faces(characters: frozenset[int]) -> str:
    faces = []
    for weight, file in WEIGHTS.items():
        subset = _subset(_face(file), characters, [b"kern"])
        source = f"url(data:font/ttf;base64,{b64encode(subset).decode()})"
        faces.append(f'@font-face {{ font-family: "{FAMILY}"; font-weight: {weight}; src: {source}; }}')
    return "\n".join(faces)


def write_trimmed(folder: Path) -> None:
    """Writes copies of the fonts that set any text as the originals do, but lack small capitals and the like."""
    for file in WEIGHTS.values():
        face = _face(file)
        (folder / file).write_bytes(_subset(face, face.unicodes, USUAL_FEATURES))


def _face(file: str) -> uharfbuzz.Face:
    return uharfbuzz.Face((FOLDER / file).read_bytes())


def _subset(face: uharfbuzz.Face, characters: Iterable[int], features: Iterable[bytes]) -> bytes:
    wanted = uharfbuzz.SubsetInput()
    wanted.unicode_set.update(characters)
    wanted.flags = uharfbuzz.SubsetFlags.NO_HINTING
    kept = wanted.sets(uharfbuzz.SubsetInputSets.LAYOUT_FEATURE_TAG)
    kept.clear()
    kept.update(map(int.from_bytes, features))
    return bytes(uharfbuzz.subset(face, wanted).blob.data)
