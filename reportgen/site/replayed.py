"""One audit's nights in a replay, held in memory as a site would store them."""

import datetime
import json
import zlib
from dataclasses import dataclass, field
from functools import lru_cache, partial

from reportgen.catalogue import CATALOGUE
from reportgen.monitor.history import MOST_OPENED
from reportgen.results.judged import PastRun, Results
from reportgen.results.store import dump_results, results_of
from reportgen.site.archive import expired, trim_for_history
from reportgen.site.entries import Entry, entry_of
from reportgen.site.standing import Standing
from reportgen.spec.schema import Spec


@dataclass
class Replayed:
    """The nights so far. Only those that a later night can read are kept, so a long range takes no more memory."""

    # Each night's `results.json`, compressed. The oldest comes first.
    _packed: dict[datetime.date, bytes] = field(default_factory=dict)
    # Only a spec with `retention` has any.
    _entries: list[Entry] = field(default_factory=list)

    def history(self, gated: frozenset[str]) -> list[PastRun]:
        """Lists the nights as `Archive.history` does."""
        return [PastRun(date, partial(_unpacked, packed, gated)) for date, packed in reversed(self._packed.items())]

    def add(self, results: Results, spec: Spec) -> None:
        """Keeps a night, which is later than all the others, and forgets those that are no longer needed."""
        # No later night reads the curves, which are slow to pack.
        self._packed[results.date] = zlib.compress(dump_results(results.model_copy(update={"curves": ()})), level=1)
        pinned = [gate.against for gate in spec.gates if gate.against]
        forgotten = {date for date in list(self._packed)[:-MOST_OPENED] if date not in pinned}
        if spec.retention is not None:
            # A site would delete these, and so judge the later nights without them.
            entry = entry_of(str(results.date), results, files=("results.json",))
            self._entries.append(entry)
            if not (entry.is_future or Standing(results.name, self._entries).needs_its_past):
                forgotten |= {each.date for each in expired(self._entries, entry, spec.retention, pinned)}
        self._packed = {date: packed for date, packed in self._packed.items() if date not in forgotten}
        self._entries = [each for each in self._entries if each.date not in forgotten]


# A night reads nearly the same nights as the one before it.
@lru_cache(maxsize=256)
def _unpacked(packed: bytes, gated: frozenset[str]) -> Results:
    return results_of(json.loads(zlib.decompress(packed)), CATALOGUE, partial(trim_for_history, gated=gated))
