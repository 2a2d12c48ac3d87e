"""The amounts of a spec that are worth doubting, and the values at which each is tried."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from math import prod
from typing import Any

import numpy as np

from reportgen.numerals import magnitude, plain
from reportgen.results.figures import Figures
from reportgen.spec.document import KeyPath
from reportgen.spec.money import OF_A_FALSE_ALARM, OF_A_MISS, Amount, Ranged
from reportgen.spec.schema import Spec

# Other values for some keys of the spec.
Changes = Mapping[KeyPath, Any]

# An amount without a range is tried at these multiples, and a range in so many steps each side of its likely value.
MULTIPLES = (0.5, 0.6, 0.8, 1.0, 1.2, 1.5, 2.0)
STEPS = 3
OUTCOMES = {
    "tp": "a hit",
    "fp": "a false alarm",
    "fn": "a miss",
    "tn": "a case that is rightly left",
    "over": "each unit too high",
    "under": "each unit too low",
}
VERBS = {"costs": "costs", "benefits": "earns"}


@dataclass(frozen=True)
class Doubt:
    """One amount, with its values from low to high. The stated one changes nothing."""

    # A clause that a value completes, such as "a hit earns", and any words that follow the value.
    clause: str
    unit: str
    # Each value as a number and as it is printed. Without a unit, it is money.
    numbers: tuple[float, ...]
    values: tuple[str, ...]
    changes: tuple[Changes, ...]
    is_range: bool
    is_of_a_miss: bool

    @property
    def stated(self) -> int:
        return self.changes.index({})


def doubts_of(spec: Spec, figures: Figures) -> list[Doubt]:
    """Lists the spec's ranges, and then its main amounts that have none: a miss, a false alarm and a review."""
    amounts = _Amounts(spec, figures)
    ranges = {amounts.together_with(path): None for path in spec.ranges}
    main = [amounts.adding_to(OF_A_MISS), amounts.adding_to(OF_A_FALSE_ALARM)]
    if spec.review and spec.review.cost:
        main.append((("review", "cost"),))
    ranged = {path[:2] for path in spec.ranges}
    certain = [paths for paths in main if paths and ranged.isdisjoint(path[:2] for path in paths)]
    return [*map(amounts.over_its_range, ranges), *map(amounts.in_multiples, certain)]


@dataclass(frozen=True)
class _Amounts:
    """Its methods take the paths of some numbers that move as one."""

    spec: Spec
    figures: Figures

    def together_with(self, path: KeyPath) -> tuple[KeyPath, ...]:
        """The same cost for a hit and for a false alarm is one amount: the cost of an action."""
        costs = self.spec.costs
        if costs is None or path[:2] not in (("costs", "tp"), ("costs", "fp")) or costs.tp != costs.fp:
            return (path,)
        both = tuple(("costs", outcome, *path[2:]) for outcome in ("tp", "fp"))
        first, second = (self.spec.ranges.get(each) for each in both)
        return both if getattr(first, "ends", None) == getattr(second, "ends", None) else (path,)

    def adding_to(self, signs: Mapping[tuple[str, str], int]) -> tuple[KeyPath, ...]:
        """Gives one number of each amount that makes a mistake dearer."""

        def paths() -> Iterator[KeyPath]:
            for side, outcome, amount in self.spec.amounts():
                if signs.get((side, outcome), 0) * amount.factor > 0:
                    yield from self.together_with((side, outcome, "times", _last_number(amount)))

        return tuple(paths())

    def over_its_range(self, paths: tuple[KeyPath, ...]) -> Doubt:
        likely = self.spec.ranges[paths[0]]
        values = _values_between(likely)
        changes = tuple({} if value == likely else self._set_to(dict.fromkeys(paths, value)) for value in values)
        amount = self._amount(paths[0])
        others = [each for each in amount.times if not isinstance(each, Ranged | str)] if amount else []
        in_all = tuple(value * prod(others) for value in values)
        unit = f" times {' times '.join(amount.columns)}" if amount and amount.columns else ""
        return self._doubt(paths, unit, in_all, changes)

    def in_multiples(self, paths: tuple[KeyPath, ...]) -> Doubt:
        numbers = self.spec.numbers()

        def times(multiple: float) -> dict[KeyPath, float]:
            return {path: float(f"{numbers.get(path, 1.0) * multiple:.12g}") for path in paths}

        changes = tuple({} if multiple == 1 else self._set_to(times(multiple)) for multiple in MULTIPLES)
        amount = self._amount(paths[0])
        if (amount and amount.columns) or paths != self.together_with(paths[0]):
            return self._doubt(paths, " times the stated amount", MULTIPLES, changes)
        stated = amount.factor if amount else numbers[paths[0]]
        return self._doubt(paths, "", tuple(stated * multiple for multiple in MULTIPLES), changes)

    def _doubt(
        self, paths: tuple[KeyPath, ...], unit: str, numbers: tuple[float, ...], changes: tuple[Changes, ...]
    ) -> Doubt:
        values = tuple(plain(each, 6) if unit else self.figures.money(each, 8) for each in numbers)
        is_range = paths[0] in self.spec.ranges
        return Doubt(self._clause(paths), unit, numbers, values, changes, is_range, self._is_of_a_miss(paths))

    def _amount(self, path: KeyPath) -> Amount | None:
        return next((amount for side, outcome, amount in self.spec.amounts() if (side, outcome) == path[:2]), None)

    def _set_to(self, numbers: Mapping[KeyPath, float]) -> Changes:
        """An amount is changed whole, as it is written. A dearer action makes the budget buy fewer of them."""
        changes: dict[KeyPath, Any] = {}
        for path, number in numbers.items():
            amount = self._amount(path)
            if amount is None:
                changes[path] = number
                continue
            place = int(path[-1])
            times = (*amount.times[:place], number, *amount.times[place + 1 :])
            changes[path[:2]] = changed = amount.model_copy(update={"times": times})
            is_the_price = path[:2] == ("costs", "fp") and len(self.together_with(path)) > 1 and not amount.columns
            if is_the_price and amount.factor == self.spec.action_price and changed.factor > 0:
                changes["budget", "per_action"] = Decimal(repr(changed.factor))
        return changes

    def _is_of_a_miss(self, paths: tuple[KeyPath, ...]) -> bool:
        return all(path[:2] in OF_A_MISS for path in paths)

    def _clause(self, paths: tuple[KeyPath, ...]) -> str:
        side, key, *rest = paths[0]
        if len(paths) > 1:
            is_action = paths == self.together_with(paths[0])
            return f"{'an action' if is_action else 'a miss' if self._is_of_a_miss(paths) else 'a false alarm'} costs"
        if side == "review":
            return "a review costs"
        if side == "models":
            name = self.spec.models[str(key)].label or key
            return f"the {'price per case' if rest[-1] == 'per_case' else 'fixed price'} of {name} is"
        if key == "matrix":
            entry = self.spec.money["costs"].matrix[int(rest[0])]
            answer = f'answering "{entry.predicted}"' if entry.predicted else "a wrong answer"
            return answer + (f' for "{entry.actual}"' if entry.actual else "") + " costs"
        return f"{OUTCOMES[str(key)]} {VERBS[str(side)]}"


def _last_number(amount: Amount) -> int:
    """Gives the place of the last number among the factors, or the place after them if they are all columns."""
    places = [place for place, each in enumerate(amount.times) if not isinstance(each, str)]
    return places[-1] if places else len(amount.times)


def _values_between(likely: Ranged) -> list[float]:
    """Gives the ends, the likely value, and round numbers between them."""
    low, high = likely.ends
    spread = np.append(np.linspace(low, likely, STEPS + 1)[1:-1], np.linspace(likely, high, STEPS + 1)[1:-1])
    rounded = (round(each, 1 - magnitude(high - low)) for each in spread.tolist())
    return sorted({low, float(likely), high, *(each for each in rounded if low < each < high)})
