"""The limit on an audit's memory, and refusing at once what is known not to fit in it."""

import ctypes
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import psutil

from reportgen.errors import Problem, Refused

UNITS = {"mb": 10**6, "gb": 10**9, "tb": 10**12, "mib": 2**20, "gib": 2**30, "tib": 2**40}
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
USABLE_SHARE = 0.9
# Settings of glibc's allocator, and the most that it lets the first be.
M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, M_ARENA_MAX = -3, -1, -8
LARGEST_REUSED = 2**25
FIX = "raise --memory or use a larger machine; or audit fewer rows, models or slices at a time"

_limit: ContextVar[int | None] = ContextVar("memory_limit", default=None)


class TooLarge(Refused):
    """The audit does not fit in its memory."""


def parse_size(text: str) -> int | None:
    """Gives a size in bytes, or None if the text is not a number with a unit.

    >>> parse_size("2GB"), parse_size("1.5 GiB"), parse_size("2")
    (2000000000, 1610612736, None)
    """
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", text.strip().lower())
    return round(float(match[1]) * UNITS[match[2]]) if match and match[2] in UNITS else None


def in_words(size: float) -> str:
    return f"{round(size / 10**9, 2):,g} GB" if size >= 10**9 else f"{size / 10**6:.0f} MB"


def default_limit() -> int:
    """Gives most of the memory that the machine or the container has, in bytes."""
    sizes = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        # The file is missing outside Linux, and holds "max" where there is no limit.
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text(encoding="ascii")))
    return int(USABLE_SHARE * min(sizes))


def in_use() -> int:
    """Gives the bytes that this process and its children use. On Linux, a library that they share counts once."""
    return _summed(_share_of)


def _share_of(process: psutil.Process) -> int:
    """Gives a process's bytes. Only Linux divides shared memory among its users; macOS refuses to for a child."""
    if psutil.LINUX:
        with suppress(psutil.AccessDenied):
            return int(process.memory_full_info().pss or process.memory_info().rss)
    return int(process.memory_info().rss)


@cache
def reuse_freed_memory() -> None:
    """Makes glibc's allocator keep a batch's freed arrays for the next. Getting them anew takes a quarter of a pass."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
        mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_REUSED)
        # A thread's own arena would hand its memory back regardless.
        mallopt(M_ARENA_MAX, 1)


def _summed(size_of: Callable[[psutil.Process], int]) -> int:
    process = psutil.Process()
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += size_of(each)
    return total


def has_no_room(size: float, limit: int) -> bool:
    """Says whether `size` more bytes would pass the limit."""
    # The first sum counts a shared library in every process, but is far quicker.
    return _summed(lambda process: process.memory_info().rss) + size > limit and in_use() + size > limit


def current_limit() -> int:
    return _limit.get() or default_limit()


def require_room(size: float, file: str, what: str) -> None:
    """Refuses at once what is known to need `size` more bytes than the limit leaves."""
    limit = _limit.get()
    if limit is not None and has_no_room(size, limit):
        cause = f"{what} needs at least {in_words(in_use() + size)} of memory, and the limit is {in_words(limit)}"
        raise TooLarge(Problem(file, None, "", cause, FIX))


@contextmanager
def limited_to(limit: int) -> Iterator[None]:
    """Within this block, `current_limit` and `require_room` know the limit."""
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)
