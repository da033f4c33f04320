"""How much memory a call takes."""

import tracemalloc


def peak_bytes(call, *arguments):
    """The most that Python and NumPy hold at once for it."""
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
