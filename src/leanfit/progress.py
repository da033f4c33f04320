"""How long work tells whoever is watching what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

COMPILING = "Compiling the solvers for this computer; later runs skip this"
Listener = Callable[[str, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(activity: str, share_done: float | None = None) -> None:
    """Say what is under way and, where it is known, how much of it is done."""
    if listener := _listener.get():
        listener(activity, share_done)


@contextmanager
def step(activity: str, share_done: float | None = None) -> Iterator[None]:
    """Report the enclosed work as one activity, and not as the many fits that it makes."""
    report(activity, share_done)
    outer = _listener.get()

    def listen(inner: str, share: float | None) -> None:
        if outer and inner == COMPILING:
            outer(inner, share)

    with listening(listen):
        yield


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the reports of the enclosed work to `listener`, or nowhere."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
