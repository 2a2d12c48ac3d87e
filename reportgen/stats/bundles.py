"""Step 1 of the bootstrap in `resample`: a policy's totals by class and bundle, which add up over parts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, OfRows, blocks, is_ones, is_stored_once
from reportgen.stats.budget import Acted
from reportgen.stats.recut import Front, MarginalRow

# T[class, bundle], by quantity.
Tables = dict[str, Floats]


class Plan(NamedTuple):
    """A policy to resample. `sides` holds True if it could act on a new row, and False if it could leave one."""

    # The model's.
    name: str
    acted: Acted
    sides: set[bool]
    # Where a budget runs out: the average row at its cut, and the actions in the periods in which it does, if not all.
    marginal: MarginalRow | None = None
    limited: Acted | None = None
    # For a policy that picks rows at random: the share that it picks, which is the share of a pseudo-row too.
    at_random: float | None = None
    # Given where so few rows decide the cut that every draw must find its own: their lowest score, and then the rows.
    front_from: float | None = None
    queue: Front | None = None
    # The part of each row that a person decides. `acted` then counts what that person acts on too.
    reviewed: Acted | None = None
    # Added to the name to seed the pseudo-rows, which must be independent between the plans that are compared.
    variant: str = ""

    @property
    def quantities(self) -> dict[str, Acted | None]:
        return {"acted": self.acted, "limited": self.limited, "reviewed": self.reviewed}

    @property
    def varying(self) -> dict[str, Acted]:
        """Those that need a table of their own."""
        return {name: each for name, each in self.quantities.items() if each and common_fraction(each) is None}


def common_fraction(acted: Acted | None) -> float | None:
    """If every row is known to have the same, its table is a multiple of that of all rows, and need not be made."""
    if acted is None:
        return 0.0
    return float(acted.fraction[acted.code[0]]) if is_stored_once(acted.code) else None


@dataclass(frozen=True)
class Bundles:
    """Some or all of a set's rows. Each table is T[class, bundle] = sum(value * weight)."""

    label: Bools
    weight: Floats
    bundle: Ints
    # Each row's own gain and its own idle cost, where they differ within a class.
    amounts: tuple[Floats, Floats] | None = None

    def of_everyone(self) -> Tables:
        tables = {"weight": self._table(None)}
        if self.amounts:
            _, idle_cost = self.amounts
            tables["idle_cost"] = self._table(idle_cost.__getitem__)
        return tables

    def of_plan(self, acted: Acted, varying: dict[str, Acted]) -> Tables:
        """From a plan's, for these rows."""
        tables = {name: self._table(values) for name, values in varying.items()}
        if self.amounts:
            gain, _ = self.amounts
            tables["gains"] = self._table(lambda rows: acted(rows) * gain[rows])
        return tables

    def _table(self, values: OfRows | None) -> Floats:
        totals = np.zeros(self._slots)
        unweighted = is_ones(self.weight)
        for rows in blocks(len(self.label)):
            if values is None:
                terms = self.weight[rows]
            elif unweighted:
                terms = values(rows)
            else:
                terms = values(rows) * self.weight[rows]
            totals += np.bincount(self._slot[rows], terms, self._slots)
        return np.ascontiguousarray(totals.reshape(-1, 2).T)

    @cached_property
    def _slot(self) -> Ints:
        """Each row's place in a flat table of bundles by class."""
        slot: Ints = 2 * self.bundle.astype(np.intp) + self.label
        return slot

    @cached_property
    def _slots(self) -> int:
        return 2 * int(self.bundle.max()) + 2
