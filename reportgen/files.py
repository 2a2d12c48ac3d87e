"""Writing a file whole or not at all, and a run's files with no other run's among them."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

FORMATS = ("html", "pdf")
ROWS = "rows.csv"
READ_BY_OTHERS = stat.S_IRGRP | stat.S_IXGRP | stat.S_IROTH | stat.S_IXOTH
# A long file comes in chunks.
Content = bytes | Iterable[bytes]


def page_to_open(folder: Path, formats: Collection[str]) -> Path:
    return folder / ("report.html" if "html" in formats else "report.pdf")


def write_together(folder: Path, files: Mapping[str, Content], stale: Iterable[str] = ()) -> None:
    """Removes the `stale` files and writes `files`, while any other run that writes there waits."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    make_folder(folder)
    # Beside the folder, which then holds only what may be sent on.
    with locked(folder.parent):
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for name, content in files.items():
            write_whole(folder / name, content)


def write_whole(path: Path, content: Content) -> None:
    """Write beside the file and then rename, so that a reader finds the old content or the new, never a part."""
    make_folder(path.parent)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    """Whoever may write to the folder above it may write to it, whatever the umask."""
    if folder.is_dir():
        return
    if not folder.parent.exists():
        make_folder(folder.parent)
    folder.mkdir(exist_ok=True)
    above = folder.parent.stat()
    own = folder.stat()
    # In a sticky folder, such as /tmp, each user's files are their own.
    if above.st_mode & stat.S_ISVTX:
        return
    mode = own.st_mode
    if above.st_mode & stat.S_IWGRP and above.st_gid == own.st_gid:
        mode |= stat.S_IRWXG
    if above.st_mode & stat.S_IWOTH:
        mode |= stat.S_IRWXG | stat.S_IRWXO
    if mode != own.st_mode:
        # Some file systems have no modes.
        with suppress(OSError):
            folder.chmod(stat.S_IMODE(mode))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Any other writer to the folder waits. The system frees the lock of a process that is killed."""
    from filelock import FileLock

    path = folder / ".lock"
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path, mode=folder.stat().st_mode & 0o666 | 0o600))
        except PermissionError:
            if not path.exists():
                raise
            import fcntl

            # Another user made it before the folder was shared. The same lock can be taken on a file that is only read.
            fcntl.flock(held.enter_context(path.open("rb")), fcntl.LOCK_EX)
        yield


@contextmanager
def as_readable_as(folder: Path) -> Iterator[None]:
    """Whoever may read the folder may read what is written meanwhile, whatever the job's umask."""
    umask = os.umask(0o077)
    os.umask(umask & ~(folder.stat().st_mode & READ_BY_OTHERS))
    try:
        yield
    finally:
        os.umask(umask)
