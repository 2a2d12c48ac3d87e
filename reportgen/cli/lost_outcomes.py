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
DATA_IS_GONE = "its data is gone"
FEW_ARE_LEFT = "over half of its outcomes have been removed; if that is a correction, run that date alone"


def loss_of_outcomes(loaded: LoadedSpec, load_stored: Callable[[], Results | None]) -> str | None:
    """Says how the night's outcomes were lost, or gives None if they were not."""
    stored = load_stored() if loaded.spec.labels else None
    then = {each.source: each.outcomes for each in stored.setting.sets if each.outcomes} if stored else {}
    if stored is None or not then:
        return None
    tables = _joined_tables(loaded)
    now = {source: table.labels for source, table in tables.items() if table.labels}
    if not now:
        # For want of a file, the night is gone. The run reports any other refusal, such as a new conflict.
        days = stored.setting.set_named(stored.setting.headline).days or (loaded.date, loaded.date)
        has_all = all(has_files(loaded.origin.location(path)) for path in paths_of_outcomes(loaded, *days))
        return None if has_all else DATA_IS_GONE
    return next(filter(None, (_loss(now[source], then[source]) for source in now if source in then)), None)


def _joined_tables(loaded: LoadedSpec) -> dict[str, Table]:
    try:
        if is_streamed(loaded):
            return {name: each.table for name, each in open_streamed(loaded, Workers().map_partitions).items()}
        return open_tables(loaded, {}, Problems())
    except Exception:
        # The run says what is wrong.
        return {}


def _loss(now: JoinedLabels, then: OutcomesInfo) -> str | None:
    """Says how outcomes were lost. Files that were merged into new ones lose none, and nor do rows that left."""
    is_file_gone = not now.files_read >= set(then.files)
    if is_file_gone and now.found * then.due < then.found * now.due:
        return DATA_IS_GONE
    return FEW_ARE_LEFT if now.found * then.due < LEAST_LEFT * then.found * now.due else None
