"""Writing files atomically, under a lock, and replacing only those that an earlier run wrote."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from reportgen.errors import Problem, Refused

FORMATS = ("html", "pdf")
ROWS = "rows.csv"
LOCK = ".lock"
# A file that is being written: its name, and the number of the process.
PARTIAL = r"\..+\.\d+\.partial"
READ_BY_OTHERS = stat.S_IRGRP | stat.S_IXGRP | stat.S_IROTH | stat.S_IXOTH
# A long file comes in chunks.
Content = bytes | Iterable[bytes]
HANDOFF = "handoff/"
HANDOFF_SPEC = f"{HANDOFF}audit.yaml"
# The hash and the name of each file that a run handed over. People edit those files, so their form proves nothing.
MANIFEST = f"{HANDOFF}.manifest"
PAGE_MARK = b"<!-- Written by reportgen. -->\n"
PAGE = rb"""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; [^>]*font-src data:|""" + PAGE_MARK
# What tells each file that a run writes from anyone else's of the same name.
SIGNATURES = {
    "results.json": rb'\A\{\s*"format": \d+,\s*"name": ',
    "metrics.csv": rb"\Aaudit,date,dataset,slice,model,",
    "junit.xml": rb'<testsuite name=("[^"]*") timestamp="[\d-]+T00:00:00"[^>]*>\s*<testcase classname=\1 name="report"',
    "summary.md": rb"\A### .*, \d{4}-\d\d-\d\d(: [\w ]+)?\r?\n",
    "report.html": PAGE,
    "index.html": PAGE,
    "latest.html": PAGE,
    "status.json": rb'\A\{\s*"format": \d+,\s*"last_run": ',
    "metrics.prom": rb"\A# HELP reportgen_last_run_timestamp_seconds When the audit's newest run was stored",
    "history.csv": rb"\Aaudit,date,dataset,slice,model,.*,usual,gate,status,unit,earned,incident_cost\n",
    # Its attachment, metrics.csv.
    "report.pdf": rb"<</Type /EmbeddedFile/Subtype /[^>]*/CheckSum <\w+>/Size \d+/CreationDate \(D:\d{8}000000Z",
    ROWS: rb"\Adataset,row,id,label,score,action,champion_action,loss,segment,label_doubt(,stage)?\r?\n",
}
# A signature is looked for within so many bytes.
SEARCHED_BYTES = 2**25


def page_to_open(folder: Path, formats: Collection[str]) -> Path:
    return folder / ("report.html" if "html" in formats else "report.pdf")


def write_together(
    folder: Path, files: Mapping[str, Content], stale: Iterable[str] = (), inputs: Collection[Path] = ()
) -> None:
    """Remove the `stale` files and write `files`, while any other run that writes there waits.

    Only what a run wrote is removed or replaced, and never one of the `inputs`, which are resolved files and folders.
    """
    for name in files:
        if _is_among(folder / name, inputs):
            raise _in_the_way(folder / name, "the audit reads this file or its folder, and would write over it")
    handed_over = {name: each for name, each in files.items() if name.startswith(HANDOFF) and isinstance(each, bytes)}
    folder.parent.mkdir(parents=True, exist_ok=True)
    make_folder(folder)
    # Beside the folder, which then holds only what may be sent on.
    with locked(folder.parent):
        refuse_to_replace_others(folder, [name for name in files if name not in handed_over])
        if handed_over:
            _claim_handoff(folder, handed_over)
        remove_partial_files(folder)
        remove_partial_files(folder / HANDOFF)
        for name in stale:
            if is_written_by_a_run(folder, name) and not _is_among(folder / name, inputs):
                (folder / name).unlink()
        for name, content in files.items():
            write_whole(folder / name, content)


def _claim_handoff(folder: Path, files: Mapping[str, bytes]) -> None:
    """Add the files to the manifest before they are written. Refuse if one would replace what no run left there."""
    manifest = folder / MANIFEST
    earlier = manifest.read_bytes().splitlines(keepends=True) if manifest.exists() else []
    coming = {_manifest_line(name, content) for name, content in files.items()}
    names = {*files, *(line.decode().rstrip().partition("  ")[2] for line in earlier)}
    found = {name: _manifest_line(name, (folder / name).read_bytes()) for name in names if (folder / name).is_file()}
    for name in files:
        if name in found and found[name] not in {*earlier, *coming}:
            cause = "this file was edited, or reportgen has no record of writing it, and it would be written over"
            fix = f"give another folder as --out, or move the folder {folder / HANDOFF} to a new name beside it"
            raise Refused(Problem(str(folder / name), None, "", cause, fix))
    # The files that are there stay listed, since this run may be killed before it has replaced them.
    write_whole(manifest, sorted(coming | set(earlier).intersection(found.values())))


def _manifest_line(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()


def write_page(folder: Path, name: str, content: bytes) -> None:
    """Write one page into any folder. In a folder of runs, wait for any run that is writing there."""
    runs = folder.resolve().parent
    with ExitStack() as held:
        if (runs / LOCK).exists():
            held.enter_context(locked(runs))
        refuse_to_replace_others(folder, [name])
        write_whole(folder / name, content)


def signed_page(html: str) -> bytes:
    """Gives the page as a file that a later run will recognise, even if it is from the user's own template."""
    content = html.encode()
    return content if re.search(PAGE, content) else content + PAGE_MARK


def is_written_by_a_run(folder: Path, name: str) -> bool:
    """Says whether the file is there, and is what a run writes under that name."""
    if not (folder / name).is_file():
        return False
    # A digest has its period in its name, and a report's signature.
    signature = SIGNATURES.get(name) or SIGNATURES[f"report{Path(name).suffix}"]
    try:
        with (folder / name).open("rb") as file:
            return re.search(signature, file.read(SEARCHED_BYTES)) is not None
    except PermissionError:
        # Another user's umask has closed it, so all that can be seen is whether a run has begun in this folder.
        return (folder / "junit.xml").exists() and (folder / "summary.md").exists()


def refuse_to_replace_others(folder: Path, names: Iterable[str], option: str = "--out") -> None:
    """Refuse if any of these files is there and is not a run's. `option` is what named the folder."""
    for name in names:
        if (folder / name).is_file() and not is_written_by_a_run(folder, name):
            raise _in_the_way(folder / name, "reportgen did not write this file, and would write over it", option)


def _in_the_way(path: Path, cause: str, option: str = "--out") -> Refused:
    return Refused(Problem(str(path), None, "", cause, f"give another folder as {option}, or move the file"))


def _is_among(path: Path, inputs: Collection[Path]) -> bool:
    resolved = path.resolve()
    return any(each in inputs for each in (resolved, *resolved.parents))


def remove_partial_files(folder: Path) -> None:
    """Remove what killed runs were writing. The caller holds the lock, so no living run is writing there."""
    for path in folder.glob(".*.partial"):
        if re.fullmatch(PARTIAL, path.name):
            # It may be in another user's folder.
            with suppress(PermissionError):
                path.unlink()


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
    """Make a folder that anyone who may write to its parent may write to, whatever the umask."""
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
    """Hold the folder's lock, so that other writers wait. The system frees the lock of a process that is killed."""
    from filelock import FileLock

    path = folder / LOCK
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
    """Let whoever may read the folder read what is written within this block, whatever the job's umask."""
    umask = os.umask(0o077)
    os.umask(umask & ~(folder.stat().st_mode & READ_BY_OTHERS))
    try:
        yield
    finally:
        os.umask(umask)
