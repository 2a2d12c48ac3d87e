"""Measures that wait for the same pass are answered together."""

import threading
import time

import pytest

from reportgen.measure.turns import ask, in_turns


class Doubling:
    batches = None

    def __init__(self, number):
        self.number = number

    @staticmethod
    def answer(requests):
        Doubling.batches.append([each.number for each in requests])
        for each in requests:
            each.number *= 2


def doubled(number):
    request = Doubling(number)
    ask([request])
    return request.number


@pytest.fixture(autouse=True)
def batches():
    Doubling.batches = []
    return Doubling.batches


def test_nested_calls_share_their_passes(batches):
    def measure(number):
        return doubled(sum(in_turns(doubled, range(number))))

    assert in_turns(measure, [2, 0, 3]) == [4, 0, 12]
    assert batches == [[0, 1, 0, 0, 1, 2], [2, 6]]


def test_an_error_ends_every_thread():
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        in_turns(lambda number: in_turns(doubled, [1, 2]) if number else 1 / number, [1, 0, 2])
    deadline = time.monotonic() + 30
    while set(threading.enumerate()) - before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not set(threading.enumerate()) - before
