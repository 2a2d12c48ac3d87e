"""Seeded, stratified assignment of rows to sets and folds, with groups kept whole."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Floats, Ints, blocks
from reportgen.stats.sorting import order_by_leading_bits


def shuffled_units(columns: Sequence[Floats | Ints], group: Ints | None, seed: int, most: int | None = None) -> Ints:
    """Number the units in a random order that depends on their contents, not on the order of the rows.

    With `most`, they share that many numbers.
    """
    fingerprint = np.zeros(len(columns[0]), dtype=np.uint64)
    for rows in blocks(len(fingerprint)):
        mixed = fingerprint[rows]
        for column in columns:
            mixed ^= np.add(column[rows], 0.0, dtype=np.float64).view(np.uint64)
            mixed ^= mixed >> np.uint64(32)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
    if group is not None:
        of_rows, fingerprint = fingerprint, np.zeros(group.max() + 1, dtype=np.uint64)
        np.add.at(fingerprint, group, of_rows)
    order, _ = order_by_leading_bits(fingerprint.view(np.int64))
    del fingerprint
    rng = np.random.default_rng([seed, 0])
    if most is not None and len(order) > 50 * most:
        # Much faster than a shuffle, and with so many units as good.
        shuffled: Ints = rng.integers(0, most, len(order), np.int16)
    else:
        shuffled = (
            rng.permutation(len(order)) if most is None else (rng.permutation(len(order)) % most).astype(np.int16)
        )
    number = np.empty_like(shuffled)
    number[order] = shuffled
    return number if group is None else number[group]


def deal_in_order(unit: Ints, shares: Sequence[float]) -> Ints:
    """Each row's part, when units are taken in numerical order until each part has its share of rows."""
    size = np.bincount(unit)
    middle = (np.cumsum(size) - size / 2) / len(unit)
    return np.searchsorted(np.cumsum(shares)[:-1], middle)[unit]


def deal_stratified(unit: Ints, stratum: Ints, shares: Sequence[float]) -> Ints:
    """As `deal_in_order`, separately in each stratum. A unit that spans several goes with the highest."""
    highest = np.zeros(unit.max() + 1, dtype=np.intp)
    np.maximum.at(highest, unit, stratum)
    part = np.zeros(len(unit), dtype=np.intp)
    for each in np.unique(highest):
        rows = highest[unit] == each
        if rows.any():
            part[rows] = deal_in_order(unit[rows], shares)
    return part


def deal_at_random(stratum: Ints, group: Ints | None, shares: Sequence[float], rng: np.random.Generator) -> Ints:
    unit = np.arange(len(stratum)) if group is None else group
    return deal_stratified(rng.permutation(int(unit.max()) + 1)[unit], stratum, shares)


def deal_folds(stratum: Ints, group: Ints | None, folds: int, rng: np.random.Generator) -> Ints:
    """Units go to the folds in turn, so that even strata of one unit leave the folds level."""
    unit = np.arange(len(stratum)) if group is None else group
    highest = np.zeros(unit.max() + 1, dtype=np.intp)
    np.maximum.at(highest, unit, stratum)
    order = np.lexsort((rng.permutation(len(highest)), highest))
    return (np.argsort(order) % folds)[unit]
