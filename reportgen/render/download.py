"""The link from which the page offers metrics.csv, with the file inside it."""

import zlib
from base64 import b64encode
from urllib.parse import quote

SLOT = "<!-- download -->"
# Where metrics.csv would take the page past this many bytes, it is offered compressed, or else left out.
LARGEST_PAGE = 990_000
# A download of this many bytes is offered however large the page is.
SMALL_DOWNLOAD = 100_000
GZIP = "data:application/gzip;base64,"
CHUNK = 2**18


def with_download(page: str, table: str) -> str:
    if SLOT not in page:
        return page
    return page.replace(SLOT, _link(table, room=LARGEST_PAGE - len(page.encode())), 1)


def _link(table: str, room: int) -> str:
    if len(table) <= room:
        plain = "data:text/csv;charset=utf-8," + quote(table, safe=",:;=+/()")
        if len(plain) <= room:
            return _anchor("metrics.csv", plain)
    # Base64 takes four letters for three bytes.
    if (packed := _compressed(table.encode(), most=max(room, SMALL_DOWNLOAD) * 3 // 4 - len(GZIP))) is not None:
        return _anchor("metrics.csv.gz", GZIP + b64encode(packed).decode())
    return '<p class="reading">metrics.csv is too large for this page. It is saved beside report.html.</p>'


def _compressed(content: bytes, most: int) -> bytes | None:
    """Returns a gzip file, or None as soon as that has more than `most` bytes."""
    compressor = zlib.compressobj(6, wbits=31)
    packed = b""
    for start in range(0, len(content), CHUNK):
        packed += compressor.compress(content[start : start + CHUNK])
        if len(packed) > most:
            return None
    packed += compressor.flush()
    return packed if len(packed) <= most else None


def _anchor(name: str, address: str) -> str:
    return f'<a class="download" download="{name}" href="{address}">Download {name}</a>'
