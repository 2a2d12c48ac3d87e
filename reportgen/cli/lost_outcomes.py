"""Whether a stored night's outcomes have since been deleted, so that judging it again would make it worse."""

from collections.abc import Callable

from reportgen.data.opening import open_streamed, open_tables
from reportgen.data.outcomes import paths_of_outcomes
from reportgen.data.sizing import is_streamed
from reportgen.data.sources import has_files
from reportgen.data.table import JoinedLabels, Table
from reportgen.errors import Problems
from reportgen.models.workers import Workers
from reportgen.results.judged import Results
from reportgen.results.records import OutcomesInfo
from reportgen.spec.load import LoadedSpec

# A correction may withdraw some of a night's outcomes. If under this share is left, they were purged.
LEAST_LEFT = 0.5


def has_lost_outcomes(loaded: LoadedSpec, load_stored: Callable[[], Results | None]) -> bool:
    stored = load_stored() if loaded.spec.labels else None
    then = {each.source: each.outcomes for each in stored.setting.sets if each.outcomes} if stored else {}
    if stored is None or not then:
        return False
    tables = _joined_tables(loaded)
    now = {source: table.labels for source, table in tables.items() if table.labels}
    if not now:
        # For want of a file, the night is gone. The run reports any other refusal, such as a new conflict.
        days = stored.setting.set_named(stored.setting.headline).days or (loaded.date, loaded.date)
        return not all(has_files(loaded.origin.location(path)) for path in paths_of_outcomes(loaded, *days))
    return any(_has_fewer(now[source], then[source]) for source in now.keys() & then.keys())


def _joined_tables(loaded: LoadedSpec) -> dict[str, Table]:
    try:
        if is_streamed(loaded):
            return {name: each.table for name, each in open_streamed(loaded, Workers().map_partitions).items()}
        return open_tables(loaded, {}, Problems())
    except Exception:
        # The run says what is wrong.
        return {}


def _has_fewer(now: JoinedLabels, then: OutcomesInfo) -> bool:
    """Says whether outcomes were lost. Files that were merged into new ones lose none, and nor do rows that left."""
    is_file_gone = not now.files_read >= set(then.files)
    return now.found * then.due < (1 if is_file_gone else LEAST_LEFT) * then.found * now.due
