"""Reading and writing `results.json`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reportgen.errors import Problem, Refused
from reportgen.results.definitions import Catalogue
from reportgen.results.judged import FORMAT, Results
from reportgen.results.migrations import migrated


def dump_results(results: Results) -> str:
    content = results.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    first = {key: content[key] for key in ("format", "name", "title", "date", "status", "verdict")}
    return json.dumps(first | {"incident": None} | content, ensure_ascii=False, allow_nan=False) + "\n"


def load_results(path: Path, catalogue: Catalogue, trim: Callable[[dict[str, Any]], None] | None = None) -> Results:
    """`trim` may drop parts of the content before it is checked, which is most of the time and memory."""

    def refusal(place: str, cause: str, fix: str = "give a results.json written by `reportgen run`") -> Refused:
        return Refused(Problem(str(path), None, place, cause, fix))

    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise refusal("", str(error.strerror)) from None
    except ValueError as error:
        raise refusal("", f"not JSON: {error}") from None
    stored = content.get("format") if isinstance(content, dict) else None
    if isinstance(stored, int) and stored > FORMAT:
        raise refusal("format", f"format {stored} is newer than this release reads ({FORMAT})", "upgrade reportgen")
    try:
        if isinstance(stored, int):
            content = migrated(content, catalogue)
            content["setting"]["catalogue"] = catalogue
            if trim is not None:
                trim(content)
        return Results.model_validate(content)
    except (KeyError, TypeError, AttributeError):
        raise refusal("", "not a stored report: a part of it is missing or of the wrong kind") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        raise refusal(".".join(map(str, first["loc"])), f"not a stored report: {first['msg']}") from None
