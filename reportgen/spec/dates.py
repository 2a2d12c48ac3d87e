"""Filling `{date}` and `{date-30d}` into a spec's paths and queries."""

import datetime
import os
import re
from typing import Any

PLACEHOLDER = re.compile(r"\{date(?:([+-]\d{1,5})d)?(?::([^{}]+))?\}")


def fill_dates(content: dict[str, Any], date: datetime.date) -> None:
    """
    >>> content = {"datasets": {"test": "{date}/{date-30d:%Y%m%d}.csv"}}
    >>> fill_dates(content, datetime.date(2026, 3, 31))
    >>> content["datasets"]["test"]
    '2026-03-31/20260301.csv'
    """

    def day(match: re.Match[str]) -> str:
        return f"{date + datetime.timedelta(int(match[1] or 0)):{match[2] or '%Y-%m-%d'}}"

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(each) for key, each in value.items()}
        return PLACEHOLDER.sub(day, str(value)) if isinstance(value, str | os.PathLike) else value

    for section in ("datasets", "models"):
        entries = content.get(section)
        for name, entry in entries.items() if isinstance(entries, dict) else ():
            if isinstance(entry, dict):
                entry |= {key: filled(entry[key]) for key in ("path", "sql", "file") if key in entry}
            else:
                entries[name] = filled(entry)  # type: ignore[index]
