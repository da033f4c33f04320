"""What cannot be streamed, and is refused before the pass that would have needed it."""

import psutil

from leanfit.errors import InputError
from leanfit.model.settings import Settings
from leanfit.problem.folds import Folds
from leanfit.problem.loss import Loss
from leanfit.tables.limits import memory_size

_LEAST_LIMIT = 128e6  # bytes; Python and the libraries take more than this themselves
_COPIES = 4  # of the moments: the sum so far, a batch's, their sum, and one to work in
_HESSIANS = 8  # that each logistic fit keeps
IN_MEMORY = (
    "To fit in memory, raise --memory-limit and give no --scheduler, or call .compute() on Dask's "
    "collections."
)


def usual_memory_limit() -> float:
    """Half of the bytes that are free."""
    return min(psutil.virtual_memory().available, memory_size()) / 2


def cannot_stream(what: str, why: str, alternative: str) -> InputError:
    return InputError(f"{what} cannot be streamed, since {why}. {alternative}. {IN_MEMORY}")


def check_settings(settings: Settings) -> None:
    if settings.hint_list:
        raise cannot_stream("A hint", "it copies every row", "Drop it: many rows need none")
    if settings.clean:
        raise cannot_stream("clean", "it keeps a verdict on every row for every fold", "Drop it")
    if settings.scoring == "auc":
        raise cannot_stream(
            "scoring='auc'",
            "it ranks all of a fold's rows at once",
            "Score by the log loss, which is the default, or by error-rate",
        )


def check_leaving_out(settings: Settings, has_few_groups: bool) -> None:
    if isinstance(settings.cv, str) and settings.cv == "loo" and not has_few_groups:
        raise cannot_stream(
            "Leave-one-out (cv='loo')",
            "it keeps a prediction for every row, or a fit for every group",
            "Give cv a number of folds, which on many rows chooses as well",
        )


def check_size(n_terms: int, folds: Folds, loss: Loss, memory_limit: float | None) -> None:
    """Each cell of rows has a matrix of moments, and each logistic fit its Hessians."""
    square = 8.0 * (n_terms + 1) ** 2
    moments = folds.n_cells * square
    needed = _COPIES * moments
    if not loss.is_squared:
        needed += _HESSIANS * len(folds.train) * square * loss.n_outputs**2
    limit = usual_memory_limit() if memory_limit is None else memory_limit
    if needed > max(min(limit, memory_size()), _LEAST_LIMIT):
        raise InputError(
            f"{n_terms:,} terms are too many to stream: their moments take {size_in_words(moments)}"
            f", and the fit would need {size_in_words(needed)} of memory, where the limit is "
            f"{size_in_words(min(limit, memory_size()))}. Lower the degree, drop columns with many "
            "levels, use fewer folds, or raise --memory-limit."
        )


def size_in_words(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
