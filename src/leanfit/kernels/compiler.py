"""The one way that kernels are compiled, cached and announced."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted

from leanfit import progress

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},  # the rest would assume that no value is infinite
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the machine code where a folder allows."""
    function.__qualname__ += f"_{_callee_stamp(function.__module__):08x}"
    compiled = numba.njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # no folder is writable
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _callee_stamp(module: str) -> int:
    """A checksum of the kernel files that `module` calls into, which Numba's cache ignores."""
    imported = {
        value.__module__ for value in vars(sys.modules[module]).values() if is_jitted(value)
    }
    stamp = 0
    for callee in sorted(imported - {module}):
        source = Path(sys.modules[callee].__file__ or "").read_bytes()
        stamp = zlib.crc32(source, stamp ^ _callee_stamp(callee))
    return stamp


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        progress.report(progress.COMPILING)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
