"""Which sets of terms are tried."""

from leanfit.model.settings import Settings
from leanfit.tables.bases import Legendre, Rank
from leanfit.tables.encoding import Encoding

_AUTO_DEGREES = (2, 3, 5)
_MOST_AUTO_NUMBERS = 500


def learning_needs(settings: Settings) -> tuple[bool, int]:
    """Whether the encoding must learn ranks, and up to which degree it must serve."""
    basis, degrees = settings.named_basis, settings.degrees
    ranks = isinstance(basis, Rank) or (basis is None and degrees is None)
    return ranks, max(degrees or _AUTO_DEGREES)


def expansions(settings: Settings, plain: Encoding, n_rows: int) -> list[Encoding]:
    """Simplest first. `n_rows` is 0 where the terms are never all in memory."""
    basis, degrees, products = settings.named_basis, settings.degrees, settings.interactions
    if degrees is not None:
        is_crossed = products != "auto" and bool(products)
        wanted = [
            plain.expand(basis or (Legendre() if degree > 1 else None), degree, is_crossed, n_rows)
            for degree in degrees
        ]
    elif len(plain.schema.numbers) > _MOST_AUTO_NUMBERS:
        wanted = [plain]
    else:
        wanted = [plain] + [
            plain.expand(basis or Rank(), degree, pairs, n_rows)  # type: ignore[arg-type]
            for degree in _AUTO_DEGREES
            for pairs in ([False, "pairs"] if products else [False])
        ]
    distinct = {tuple(one.term_names) if len(wanted) > 1 else (): one for one in reversed(wanted)}
    return [one for one in wanted if any(one is kept for kept in distinct.values())]
