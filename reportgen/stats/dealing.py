"""Seeded, stratified assignment of rows to sets and folds, with groups kept whole."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, sum_by


def shuffled_units(columns: Sequence[Floats], group: Ints | None, seed: int) -> Ints:
    """Number the units in a random order that depends on their contents, not on the order of the rows."""
    fingerprint = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        fingerprint = (fingerprint ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        fingerprint ^= fingerprint >> np.uint64(29)
    if group is not None:
        of_rows, fingerprint = fingerprint, np.zeros(group.max() + 1, dtype=np.uint64)
        np.add.at(fingerprint, group, of_rows)
    number = np.empty(len(fingerprint), dtype=np.intp)
    number[np.argsort(fingerprint)] = np.random.default_rng([seed, 0]).permutation(len(number))
    return number if group is None else number[group]


def deal_in_order(unit: Ints, shares: Sequence[float]) -> Ints:
    """Each row's part, when units are taken in numerical order until each part has its share of rows."""
    size = np.bincount(unit)
    middle = (np.cumsum(size) - size / 2) / len(unit)
    return np.searchsorted(np.cumsum(shares)[:-1], middle)[unit]


def deal_stratified(unit: Ints, label: Bools, shares: Sequence[float]) -> Ints:
    """As `deal_in_order`, separately for the units that hold a positive and those that do not."""
    holds_positive = (sum_by(unit, label.astype(np.float64)) > 0)[unit]
    part = np.zeros(len(unit), dtype=np.intp)
    for stratum in (holds_positive, ~holds_positive):
        if stratum.any():
            part[stratum] = deal_in_order(unit[stratum], shares)
    return part
