"""Version 1 of the format, field by field.

Files that were saved in it must open for ever, so these records never change: a new version gets
records of its own, and a function that turns these into them.
"""

from hashlib import sha256
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

FORMAT, VERSION = "leanfit-model", 1
MAX_BYTES = 1_000_000_000
MAX_NESTING = 16

Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]
Number: TypeAlias = float | Literal["inf", "-inf", "nan"]  # JSON has no word for these


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Header(Struct):
    """What every version begins with."""

    format: Any = None
    version: Any = None


class TargetRecord(Record, frozen=True):
    name: str | None
    loss: Literal["squared", "logistic"]
    scoring: Literal["loss", "mae", "error-rate", "auc"]
    is_log: bool
    classes: list[bool | int | float | str] | None
    class_type: Annotated[str, Meta(pattern=r"^([bfiu]\d\d?|U|O|[Mm]8\[\w+\])$")] | None


class CategoryRecord(Record, frozen=True):
    position: Count
    kind: Literal["number", "date", "boolean", "text"]
    levels: tuple[str, ...]
    has_gaps: bool


class KnotsRecord(Record, frozen=True):
    values: tuple[float, ...]
    ranks: tuple[float, ...]


class ColumnsRecord(Record, frozen=True):
    """From `low` on, a list has one entry for each column that is a number or a date."""

    count: Count
    names: tuple[str, ...] | None
    categories: list[CategoryRecord]
    ignored: tuple[Count, ...]
    dates: tuple[Count, ...]
    with_gaps: tuple[Count, ...]
    density: float
    learned_degree: Count
    low: list[float]
    high: list[float]
    fill: list[float]
    powers: list[Annotated[int, Meta(ge=0, le=255)]]
    knots: list[KnotsRecord] | None


class TermsRecord(Record, frozen=True):
    count: Count
    basis: Literal["legendre", "monomial", "rank"] | None
    domain: tuple[float, float] | None
    degree: Count
    interactions: bool
    is_sparse: bool
    products: tuple[tuple[Count, ...], ...]


class PathRecord(Record, frozen=True):
    """The first three lists go by used term, and the rest by point."""

    terms: list[Count]
    names: list[str]
    spreads: list[Number]
    alphas: list[Number]
    gaps: list[Number]
    e_in: list[Number]
    e_aug: list[Number] | None
    textbook_lambdas: list[Number] | None
    budgets: list[Number] | None
    effective_df: list[Number]
    intercepts: list[list[float]]
    weights: list[list[list[float]]]


class CandidateRecord(Record, frozen=True):
    penalty: Literal["ridge", "lasso", "elastic-net", "subset", "none"]
    degree: Count
    n_terms: Count
    is_chosen: bool
    alphas: list[Number]
    errors: list[Number]
    standard_errors: list[Number]


class ValidationRecord(Record, frozen=True):
    scheme: str
    chosen: Count
    best: Count
    one_se: Count
    e_out: Number | None
    e_out_interval: tuple[Number, Number] | None
    e_out_method: str
    worst_gap: Number
    kept_terms: list[Count]
    kept_shares: list[Annotated[float, Meta(ge=0, le=1)]]
    candidates: list[CandidateRecord]


class ModelRecord(Record, frozen=True):
    format: str
    version: int
    checksum: str
    target: TargetRecord
    rows: Annotated[int, Meta(ge=1, le=2**53)]
    penalty: Any
    point: Count
    constant_error: Number
    notes: tuple[str, ...]
    parameters: dict[str, Any]
    terms: TermsRecord
    columns: ColumnsRecord
    validation: ValidationRecord | None
    path: PathRecord


def checksum(record: ModelRecord) -> str:
    """Of the values and not of their spelling, so that reformatting a file does it no harm."""
    return sha256(msgpack.encode(replace(record, checksum=""), order="sorted")).hexdigest()
