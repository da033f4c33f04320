import threading

import pytest

from leanfit.problem.lockstep import Lockstep


def doubling():
    rounds = []

    def answer(questions):
        rounds.append(sorted(questions))
        return [2 * question for question in questions]

    return Lockstep(answer), rounds


def test_tasks_within_tasks_share_their_rounds():
    lockstep, rounds = doubling()

    def doubled(times):
        value = 10 * times
        for _ in range(times):
            [value] = lockstep.ask([value])
        return value

    assert lockstep.each(lambda some: lockstep.each(doubled, some), [[0, 1], [3], [2, 1]]) == [
        [0, 20],
        [240],
        [80, 20],
    ]
    assert rounds == [[10, 10, 20, 30], [40, 60], [120]]


def test_one_failure_ends_every_task():
    lockstep, _ = doubling()
    threads = []

    def task(number):
        threads.append(threading.current_thread())
        lockstep.ask([number])
        while number:
            lockstep.ask([number])
        raise ArithmeticError("the first has failed")

    with pytest.raises(ArithmeticError, match="the first"):
        lockstep.each(task, range(4))
    for thread in threads:
        thread.join(10)
        assert not thread.is_alive()
