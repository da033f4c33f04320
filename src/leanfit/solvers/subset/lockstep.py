"""Searches of a streamed design that share their passes, since reading the rows is the cost."""

from __future__ import annotations

import copy
import operator
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from leanfit.problem.design import Design, Rows, Total
from leanfit.problem.problem import Problem

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Request:
    measure: Callable[[Rows], Any]
    merge: Callable[[Any, Any], Any]
    width: int
    answer: Future[Any]


class _Shared(Design):
    """A pass waits until every other search has asked for one too, or has finished."""

    def __init__(self, design: Design) -> None:
        self._design, self.n_rows, self.n_terms = design, design.n_rows, design.n_terms
        self.requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()

    def total(
        self,
        measure: Callable[[Rows], Total],
        merge: Callable[[Total, Total], Total] = operator.add,
        *,
        width: int = 1,
    ) -> Total:
        answer: Future[Total] = Future()
        self.requests.put(_Request(measure, merge, width, answer))
        return answer.result()

    def mapped(self, change: Callable[[Rows], Rows], n_terms: int) -> Design:
        return self._design.mapped(change, n_terms)


def in_lockstep(search: Callable[[Problem, int], Result], problem: Problem) -> list[Result]:
    """`search` of every fit, each in a thread of its own, while this one makes their passes."""
    shared, joined = _Shared(problem.design), copy.copy(problem)
    vars(joined)["design"] = shared
    with ThreadPoolExecutor(problem.n_fits) as pool:
        results = [pool.submit(search, joined, fit) for fit in range(problem.n_fits)]
        for result in results:
            result.add_done_callback(lambda _: shared.requests.put(None))
        running, waiting = len(results), list[_Request]()
        try:
            while running:
                if request := shared.requests.get():
                    waiting.append(request)
                else:
                    running -= 1
                if waiting and len(waiting) == running:
                    _answer(problem.design, waiting)
                    waiting = []
        finally:  # after Ctrl-C or a failed pass, no search may be left waiting
            for request in waiting:
                request.answer.cancel()
            while not all(result.done() for result in results):
                if request := shared.requests.get():
                    request.answer.cancel()
    return [result.result() for result in results]


def _answer(design: Design, requests: list[_Request]) -> None:
    totals = design.total(
        partial(_measure_each, [request.measure for request in requests]),
        partial(_merge_each, [request.merge for request in requests]),
        width=max(request.width for request in requests),
    )
    for request, total in zip(requests, totals, strict=True):
        request.answer.set_result(total)


def _measure_each(measures: Sequence[Callable[[Rows], Any]], rows: Rows) -> list[Any]:
    return [measure(rows) for measure in measures]


def _merge_each(merges: Sequence[Callable[..., Any]], left: Any, right: Any) -> list[Any]:
    return [merge(*pair) for merge, *pair in zip(merges, left, right, strict=True)]
