"""The one typeface. Charts are laid out and drawn in the same font, or their labels would collide."""

from base64 import b64encode
from functools import lru_cache
from pathlib import Path

import font_source_sans_pro
import uharfbuzz

FAMILY = "Source Sans Pro"
FOLDER = Path(font_source_sans_pro.font_directory)
WEIGHTS = {400: "SourceSansPro-Regular.ttf", 600: "SourceSansPro-Semibold.ttf"}


def font_faces(text: str) -> str:
    """CSS that embeds the glyphs which `text` needs."""
    # With ASCII and our own signs, which the stylesheet may generate, and so that reports share one subset.
    return _font_faces(frozenset(map(ord, text + "•·−–≥≤≈²÷…\n\u00a0")).union(range(32, 127)))


@lru_cache(maxsize=8)
def _font_faces(characters: frozenset[int]) -> str:
    faces = []
    for weight, file in WEIGHTS.items():
        wanted = uharfbuzz.SubsetInput()
        wanted.unicode_set.update(characters)
        wanted.flags = uharfbuzz.SubsetFlags.NO_HINTING
        features = wanted.sets(uharfbuzz.SubsetInputSets.LAYOUT_FEATURE_TAG)
        features.clear()
        features.add(int.from_bytes(b"kern"))
        subset = uharfbuzz.subset(uharfbuzz.Face((FOLDER / file).read_bytes()), wanted)
        source = f"url(data:font/ttf;base64,{b64encode(subset.blob.data).decode()})"
        faces.append(f'@font-face {{ font-family: "{FAMILY}"; font-weight: {weight}; src: {source}; }}')
    return "\n".join(faces)
