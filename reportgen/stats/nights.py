"""What a figure usually does from night to night, when it has fallen, and when it is back."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc, ndtri, stdtrit

from reportgen.stats.arrays import Bools, Floats, Ints

# With fewer usual nights than this, or fewer windows, little is known of how nights vary.
FEWEST_NIGHTS = 14
FEWEST_WINDOWS = 4
# The chances, under Student's t, of a fall that is called clear and of one that is called likely.
CLEAR = 0.001
# Rows that should have had this many outcomes have none by chance about once in 20,000 times.
SURELY_SOME = 10
LIKELY = 0.025
# What sampling says of the spread counts as this many nights.
PRIOR_NIGHTS = 6
# No night counts as further from the usual level than this many robust deviations.
FURTHEST = 3.5
WEEKDAY_LEVEL = 0.01
# Variance beyond sampling lasts, as a season does, but for this share of the sampling variance, which is luck.
LUCK = 0.6
# In a short history, a fall that has ended may only have been a weekend.
WEEKEND = 2
# Evidence is added up over runs of these lengths, in which a night counts for at most so many standard errors.
RUNS = (1, 2, 4, 7, 14, 28)
LARGEST_STEP = 3.0
FEWEST_BEFORE_A_RUN = 3
# The last nights of a run, which say where the figure stands now.
LATEST = 4
# A run of nights is picked by looking, so it must pass this many more standard errors than one night.
RUN_MARGIN = 0.75
# A figure is back within this many standard errors of its usual level, once it is clearly better than when fallen.
NEAR = 1.5
FALSE_RECOVERY = 0.01
# An early fall is withdrawn if at least this many of its nights vary clearly more than was assumed, and it is then
# under so many standard errors. The spread of n nights is clearly wider at 1 + WIDER / sqrt(n) times the assumed one.
FEWEST_TO_WITHDRAW = 5
WIDER = 2.75
STILL_CLEAR = 3.5
# Sums that are equal on paper differ in their last bits.
ROUNDING = 1e-12
MAD_TO_DEVIATION = 1.4826

Kind = Literal["usual", "watched", "fallen"]


def fewest_nights(window: int) -> int:
    return max(FEWEST_NIGHTS, FEWEST_WINDOWS * window)


def median(values: Floats | Ints) -> float:
    """Gives the median of one or more numbers. np.median takes ten times as long on a few nights."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def robust_deviation(values: Floats) -> float:
    return MAD_TO_DEVIATION * median(np.abs(values - median(values)))


class Nights(NamedTuple):
    """One figure on some nights, oldest first. Its sampling variance falls in proportion to `size`."""

    value: Floats
    se: Floats
    size: Floats
    weekday: Ints

    def at(self, places: Bools | Ints | slice) -> "Nights":
        return Nights(self.value[places], self.se[places], self.size[places], self.weekday[places])


class Limit(NamedTuple):
    """The largest drop allowed, in the figure's unit or as a share of its usual level."""

    size: float = 0.0
    is_relative: bool = False

    def below(self, level: float) -> float:
        return self.size * abs(level) if self.is_relative else self.size


class Scale(NamedTuple):
    """Turns a figure into a badness, which is larger on a worse night.

    An error has a long tail of bad nights, which its cube root lacks (Wilson and Hilferty 1931).
    """

    better: int
    is_root: bool

    def badness(self, value: ArrayLike) -> Floats:
        values = np.asarray(value, dtype=np.float64)
        return np.cbrt(values) if self.is_root else -self.better * values

    def value(self, badness: float) -> float:
        return float(max(badness, 0.0) ** 3 if self.is_root else -self.better * badness)


@dataclass(frozen=True)
class Usual:
    """A figure's level and spread on its usual nights, as a badness."""

    scale: Scale
    # One for each weekday.
    centres: Floats
    variance_of_centre: float
    # The sampling variance of a night of size 1.
    sampling: float
    # The variance that nights have beyond their sampling, and the part of it that does not average out.
    between: float
    lasting: float
    nights: int
    window: int
    # The figures that are judged together, such as one for each slice, which share the chance of a false alarm.
    tries: int = 1

    @classmethod
    def of(cls, nights: Nights, are_usual: Bools, better: int, window: int = 1) -> "Usual":
        """Takes the level from the usual nights. The others are passing dips, without which the spread would shrink.

        Nights that share a `window` of days count as fewer.
        """
        usual = nights.at(are_usual)
        scale = Scale(better, is_root=better < 0 and bool(usual.value.min() > 0))
        middle = median(usual.value)
        errors = scale.badness(middle + usual.se) - scale.badness(middle)
        sampling = median(errors**2 * usual.size)
        typical_sampling = sampling / median(usual.size)

        badness = scale.badness(nights.value)
        is_by_weekday = window == 1 and _weekdays_differ(badness, nights.weekday)
        medians = np.full(7, median(badness[are_usual]))
        if is_by_weekday:
            medians = _weekday_medians(badness, nights.weekday, are_usual)
        residuals = badness - medians[nights.weekday]
        reach = FURTHEST * max(robust_deviation(residuals), typical_sampling**0.5)
        residuals = residuals.clip(-reach, reach)
        offset = residuals[are_usual].mean()

        # Only the bad side says how far a night may fall.
        semivariance = 2 * float(np.mean((residuals - offset).clip(min=0) ** 2))
        levels = len(set(nights.weekday.tolist())) if is_by_weekday else 1
        independent = max(len(badness) / window, 1)
        correction = independent / max(independent - levels, 1)
        variance = max(semivariance * correction, typical_sampling)
        # Dips and odd nights pass, so they must not excuse a fall that lasts.
        without_dips = min(robust_deviation(residuals[are_usual]) ** 2 * correction, variance)
        return cls(
            scale=scale,
            centres=medians + offset,
            variance_of_centre=variance * levels / max(len(usual.value) / window, 1),
            sampling=sampling,
            between=variance - typical_sampling,
            lasting=max(without_dips - (1 + LUCK) * typical_sampling, 0.0),
            nights=len(usual.value),
            window=window,
        )

    def pinned_to(self, value: float, size: float, usual: Nights) -> "Usual":
        """Gives a copy with one night's value as the level, which then has that night's luck in it.

        Only the steps from one usual night to the next count as noise, so that a slow decline does not.
        """
        steps = np.diff(self.falls(usual))
        between = min(self.between, self.window * float(np.mean(steps**2)) / 2) if len(steps) else 0.0
        centres = np.full(7, self.scale.badness(value))
        variance = self.sampling / size + between
        return replace(self, centres=centres, variance_of_centre=variance, between=between, lasting=0.0)

    @property
    def is_early(self) -> bool:
        return self.nights < fewest_nights(self.window)

    @property
    def is_by_weekday(self) -> bool:
        return bool(np.ptp(self.centres))

    def level(self, weekday: int) -> float:
        return self.scale.value(self.centres[weekday])

    def errors(self, chance: float) -> float:
        """Gives the number of standard errors that a usual night exceeds with this chance."""
        return -float(stdtrit(self.nights / self.window + PRIOR_NIGHTS, chance / self.tries))

    def noise(self, size: float) -> float:
        """Gives the standard error of one night's distance from the level."""
        return float(np.sqrt(self.sampling / size + self.between + self.variance_of_centre))

    def reached(self, weekday: int, size: float, errors: float) -> float:
        """Gives the value that is so many standard errors worse than the level."""
        return self.scale.value(self.centres[weekday] + errors * self.noise(size))

    def deviation(self, weekday: int, size: float) -> float:
        """Gives the standard deviation of one night, in the figure's own unit."""
        badness = self.centres[weekday] + np.sqrt(self.sampling / size + self.between)
        return abs(self.scale.value(badness) - self.level(weekday))

    def falls(self, nights: Nights) -> Floats:
        return self.scale.badness(nights.value) - self.centres[nights.weekday]

    def fall_of(self, limit: Limit, weekday: int) -> float:
        """Converts the limit to a badness."""
        level = self.level(weekday)
        return float(self.scale.badness(level - self.scale.better * limit.below(level)) - self.centres[weekday])

    def noise_of_last(self, sizes: Floats, lasting: float = 0.0) -> Floats:
        """Gives the standard errors of the mean fall on the last night, on the last two, and so on."""
        passing = _means_of_last(self.sampling / sizes) + self.between - lasting
        independent = (np.arange(len(sizes)) + self.window) / self.window
        # The errors in the weekdays' own levels average out over a week.
        levels = np.minimum(np.arange(1, len(sizes) + 1), 7) if self.is_by_weekday else 1
        noise: Floats = np.sqrt(passing / independent + lasting + self.variance_of_centre / levels)
        return noise + ROUNDING


def _weekdays_differ(badness: Floats, weekday: Ints) -> bool:
    """Says whether the weekdays differ, by a one-way analysis of variance, once most have had two nights."""
    counts = np.bincount(weekday, minlength=7)
    kinds = np.count_nonzero(counts)
    if kinds < 2 or median(counts[counts > 0]) < 2:
        return False
    means = np.bincount(weekday, badness, 7) / np.maximum(counts, 1)
    freedom = len(badness) - kinds
    within = float(np.square(badness - means[weekday]).sum() / freedom)
    among = float(counts @ np.square(means - badness.mean()) / (kinds - 1))
    return among > ROUNDING**2 and bool(fdtrc(kinds - 1, freedom, among / max(within, 1e-300)) < WEEKDAY_LEVEL)


def _weekday_medians(badness: Floats, weekday: Ints, are_usual: Bools) -> Floats:
    """Gives each weekday's median. One that has dipped every time, and at least twice, has those dips for its level."""
    medians = []
    for day in range(7):
        on_day = weekday == day
        chosen = on_day & are_usual
        if not chosen.any():
            chosen = on_day if on_day.sum() > 1 else are_usual
        medians.append(median(badness[chosen]))
    return np.array(medians)


def _means_of_last(values: Floats) -> Floats:
    """Gives the last value, the mean of the last two, and so on."""
    means: Floats = np.cumsum(values[::-1]) / np.arange(1, len(values) + 1)
    return means


@dataclass(frozen=True)
class Series:
    """A figure's earlier nights, each with its kind, and then tonight."""

    nights: Nights
    kinds: Sequence[Kind]
    better: int
    window: int = 1
    tries: int = 1

    def usual(self, run: int = 1) -> Usual | None:
        """Estimates the usual level from the nights before the last `run`, as far as that leaves enough of them."""
        places = [place for place, kind in enumerate(self.kinds) if kind == "usual"]
        if not places:
            return None
        before = [place for place in places if place <= len(self.kinds) - run]
        places = places[: max(len(before), FEWEST_BEFORE_A_RUN * self.window)]
        counted = np.array(sorted([*places, *self._dips(places)]))
        usual = Usual.of(self.nights.at(counted), np.isin(counted, places), self.better, self.window)
        return replace(usual, tries=self.tries)

    def _dips(self, usual_places: list[int]) -> list[int]:
        """Gives the watched nights and the first night of each fall, once a usual night has followed.

        They are never more than half as many as the usual nights, so they cannot set the spread by themselves.
        """
        dips: list[int] = []
        for kind, run in groupby(range(usual_places[-1]), key=self.kinds.__getitem__):
            places = list(run)
            is_early = bisect(usual_places, places[0]) < fewest_nights(self.window)
            if kind == "watched":
                dips += places
            elif kind == "fallen":
                dips += places[: WEEKEND if is_early else 1]
        return dips[::-1][: len(usual_places) // 2]


def was_noise(usual: Usual, fallen: Nights) -> bool:
    """Says whether an early fall is no longer clear, now that its own nights show how much nights vary."""
    if not usual.is_early or len(fallen.value) < FEWEST_TO_WITHDRAW * usual.window:
        return False
    falls = usual.falls(fallen)
    # From the steps between nights, so that a fall which deepens or eases does not pass for noise.
    steps = np.abs(falls[usual.window :] - falls[: -usual.window])
    deviation = min(MAD_TO_DEVIATION * median(steps) / np.sqrt(2), falls.std(ddof=1))
    noise = deviation * np.sqrt(1 / max(usual.nights / usual.window, 1) + usual.window / len(falls))
    own_sampling = median(usual.scale.badness(fallen.value + fallen.se) - usual.scale.badness(fallen.value)) ** 2
    assumed = np.sqrt(max(usual.sampling / median(fallen.size), own_sampling) + usual.between)
    is_wider = deviation > (1 + WIDER / np.sqrt(len(falls) / usual.window)) * assumed
    return bool(is_wider and median(falls) < STILL_CLEAR * noise)


class Fall(NamedTuple):
    """A fall past the limit over the last `nights`. One that is not clear is only likely."""

    nights: int
    is_clear: bool


def find_fall(usual_before: Callable[[int], Usual | None], recent: Nights, limit: Limit) -> Fall | None:
    """Looks for a fall in tonight, the last of the `recent` nights, alone and with runs of the nights before it.

    Each run is held against the usual nights before it, so that it moves neither their level nor their noise.
    That noise is scaled to the run's rows, so a wild night cannot be its own excuse.
    """
    found = []
    longest = len(recent.value)
    for length in sorted({min(each, longest) for each in RUNS}):
        usual = usual_before(length)
        if usual is None:
            return None
        run = recent.at(slice(-length, None))
        falls = usual.falls(run)
        allowed = usual.fall_of(limit, run.weekday[-1]) + ROUNDING
        noise = usual.noise_of_last(run.size, usual.lasting)
        # One vast night must not speak for a whole run.
        capped = falls if length == 1 else np.minimum(falls, max(LARGEST_STEP * noise[0], 2 * allowed))
        mean = capped.mean()
        z = mean / noise[-1] - (RUN_MARGIN if length > 1 else 0)
        # The whole run shows that there is a fall, and its end shows how deep a slide has got.
        depth = max(mean, capped[-LATEST:].mean())
        is_likely = min(depth, falls[-1]) > allowed and z > usual.errors(LIKELY)
        if is_likely and not was_noise(usual, run.at(slice(-1))):
            nights, _ = worst_stretch(usual, recent.at(slice(1 - 2 * length, None)))
            found.append((z - usual.errors(CLEAR), nights))
    if not found:
        return None
    beyond_clear, nights = max(found)
    return Fall(nights, is_clear=bool(beyond_clear > 0))


def is_back(usual: Usual, fallen: Nights, limit: Limit) -> bool:
    """Says whether the last of the nights since a fall began, tonight among them, show the usual level again.

    They must be near it, and clearly better than the nights before them. The longer a fall has lasted, the more
    chances it has had of a lucky night, so the more is asked.
    """
    falls = usual.falls(fallen)
    means = _means_of_last(falls)
    noise = usual.noise_of_last(fallen.size)
    allowed = usual.fall_of(limit, fallen.weekday[-1]) + ROUNDING
    if falls[-1] > max(allowed, usual.errors(LIKELY) * noise[0]):
        return False
    is_within_limit = max(means[-1], falls[-LATEST:].mean()) <= allowed
    is_within_noise = means[-1] <= NEAR * usual.noise_of_last(fallen.size, usual.between)[-1]
    if is_within_limit or (is_within_noise and falls[-1] <= allowed):
        # Taken together, the nights no longer show a fall at all.
        return True
    earlier = _means_of_last(falls[::-1])[-2::-1]
    is_near = means[:-1] <= np.maximum(allowed, NEAR * noise[:-1])
    bar = -ndtri(FALSE_RECOVERY / max(len(falls) - 1, 1) ** 2)
    # That few nights gave the usual level has no part in this comparison.
    settled = replace(usual, variance_of_centre=usual.variance_of_centre * min(usual.nights / FEWEST_NIGHTS, 1))
    own_noise = settled.noise_of_last(fallen.size)
    has_risen = earlier - means[:-1] > bar * own_noise[:-1]
    return bool((is_near & has_risen).any())


def worst_stretch(usual: Usual, nights: Nights) -> tuple[int, float]:
    """Gives the number of last nights that together show a fall best, and its size in standard errors."""
    noise = usual.noise_of_last(nights.size)
    # Capped, so that the first night of a vast fall counts as much as its worst.
    means = _means_of_last(np.minimum(usual.falls(nights), 2 * LARGEST_STEP * noise[0]))
    place = int(np.argmax(means * np.sqrt(np.arange(1, len(means) + 1))))
    return place + 1, float(means[place] / noise[place])


def mix_and_within(cases: Floats, loss: Floats, usual_cases: Floats, usual_loss: Floats) -> tuple[Floats, Floats]:
    """Splits tonight's loss, beyond the usual loss a case, into two parts for each slice. The arguments are totals.

    mix    = (its cases - its usual share of them) * (its usual loss a case - that of all)
    within = its loss - its cases * its usual loss a case

    >>> mix_and_within(np.array([50.0, 50]), np.array([5.0, 30]), np.array([75.0, 25]), np.array([7.5, 12.5]))
    (array([2.5, 7.5]), array([0., 5.]))
    """
    if not usual_cases.any():
        return np.zeros(len(cases)), np.zeros(len(cases))
    overall = usual_loss.sum() / usual_cases.sum()
    usual = np.divide(usual_loss, usual_cases, out=np.full(len(cases), overall), where=usual_cases > 0)
    expected_cases = cases.sum() * usual_cases / usual_cases.sum()
    return (cases - expected_cases) * (usual - overall), loss - cases * usual


class PooledLead(NamedTuple):
    """One model's mean lead over another, with its 95% interval, and whether it is clearly above zero."""

    mean: float
    low: float
    high: float
    is_clear: bool


def pooled_lead(leads: Floats, errors: Floats, shares: Floats, tries: int = 1) -> PooledLead | None:
    """Pools the nights' leads, each weighted by the share of its rows that are new. It needs three whole nights.

    The nights' own spread counts where it is more than sampling explains. A lead is clear if chance would give it, to
    any of `tries` challengers, one time in 200.
    """
    nights = float(shares.sum())
    if nights < 3:
        return None
    mean = float(np.average(leads, weights=shares))
    between = float(np.average((leads - mean) ** 2, weights=shares)) * nights / (nights - 1)
    se = np.sqrt(max(between, float(np.average(errors**2, weights=shares))) / nights)
    half_width, bar = stdtrit(nights - 1, [0.975, 1 - 0.005 / tries]) * se
    return PooledLead(mean, mean - half_width, mean + half_width, bool(mean > bar))
