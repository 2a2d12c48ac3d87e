"""Writing a file whole or not at all, and a run's files with no other run's among them."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

FORMATS = ("html", "pdf")
ROWS = "rows.csv"
# A long file comes in chunks.
Content = bytes | Iterable[bytes]


def page_to_open(folder: Path, formats: Collection[str]) -> Path:
    return folder / ("report.html" if "html" in formats else "report.pdf")


def write_together(folder: Path, files: Mapping[str, Content], stale: Iterable[str] = ()) -> None:
    """Removes the `stale` files and writes `files`, while any other run that writes there waits."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    # Beside the folder, which then holds only what may be sent on. The system frees the lock of a killed process.
    with FileLock(folder.parent / ".lock"):
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for name, content in files.items():
            write_whole(folder / name, content)


def write_whole(path: Path, content: Content) -> None:
    """Write beside the file and then rename, so that a reader finds the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
