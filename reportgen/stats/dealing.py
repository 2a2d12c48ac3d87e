"""Seeded, stratified assignment of rows to sets and folds, with groups kept whole."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reportgen.stats.arrays import Floats, Ints, blocks
from reportgen.stats.ranking import order_by_leading_bits


def shuffled_units(columns: Sequence[Floats | Ints], group: Ints | None, seed: int, most: int | None = None) -> Ints:
    """Number the units in a random order that depends on their contents, not on the order of the rows.

    With `most`, they share that many numbers.
    """
    order, _ = order_by_leading_bits(_fingerprints(columns, group).view(np.int64))
    shuffled = _random_numbers(len(order), most, np.random.default_rng([seed, 0]))
    number = np.empty_like(shuffled)
    number[order] = shuffled
    return number if group is None else number[group]


def _fingerprints(columns: Sequence[Floats | Ints], group: Ints | None) -> NDArray[np.uint64]:
    """Hashes each unit's values. A group's hash is the sum of its rows', so their order does not matter."""
    of_rows = np.zeros(len(columns[0]), dtype=np.uint64)
    for rows in blocks(len(of_rows)):
        mixed = of_rows[rows]
        for column in columns:
            # Adding zero gives -0.0 the bits of 0.0.
            mixed ^= np.add(column[rows], 0.0, dtype=np.float64).view(np.uint64)
            mixed ^= mixed >> np.uint64(32)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
    if group is None:
        return of_rows
    of_groups = np.zeros(group.max() + 1, dtype=np.uint64)
    np.add.at(of_groups, group, of_rows)
    return of_groups


def _random_numbers(units: int, most: int | None, rng: np.random.Generator) -> Ints:
    if most is None:
        return rng.permutation(units)
    if units > 50 * most:
        # Much faster than a shuffle, and with so many units as good.
        return rng.integers(0, most, units, np.int16)
    return (rng.permutation(units) % most).astype(np.int16)


def deal_in_order(unit: Ints, shares: Sequence[float]) -> Ints:
    """Gives each row's part, when units are taken in numerical order until each part has its share of rows.

    A unit goes to the part in which its middle row falls.
    """
    size = np.bincount(unit)
    middle = (np.cumsum(size) - size / 2) / len(unit)
    part_of_unit = np.searchsorted(np.cumsum(shares)[:-1], middle)
    return part_of_unit[unit]


def deal_stratified(unit: Ints, stratum: Ints, shares: Sequence[float]) -> Ints:
    """Does what `deal_in_order` does, separately in each stratum."""
    stratum_of_row = _stratum_of_units(unit, stratum)[unit]
    part = np.zeros(len(unit), dtype=np.intp)
    for each in np.flatnonzero(np.bincount(stratum_of_row)):
        rows = stratum_of_row == each
        part[rows] = deal_in_order(unit[rows], shares)
    return part


def deal_at_random(stratum: Ints, group: Ints | None, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    """Does what `deal_stratified` does, with the units in a random order."""
    unit = np.arange(len(stratum)) if group is None else group
    new_number = rng.permutation(int(unit.max()) + 1)
    return deal_stratified(new_number[unit], stratum, shares)


def deal_folds(stratum: Ints, group: Ints | None, folds: int, rng: np.random.Generator) -> Ints:
    """Gives each row's fold. Units go to the folds in turn, so that even strata of one unit leave the folds level."""
    unit = np.arange(len(stratum)) if group is None else group
    stratum_of_unit = _stratum_of_units(unit, stratum)
    by_stratum_then_chance = np.lexsort((rng.permutation(len(stratum_of_unit)), stratum_of_unit))
    turn = np.argsort(by_stratum_then_chance)
    return (turn % folds)[unit]


def _stratum_of_units(unit: Ints, stratum: Ints) -> Ints:
    """Gives each unit's stratum. A unit whose rows span several goes with the highest."""
    highest = np.zeros(unit.max() + 1, dtype=np.intp)
    np.maximum.at(highest, unit, stratum)
    return highest
