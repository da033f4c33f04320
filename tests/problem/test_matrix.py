import numpy as np
import pytest
from scipy import sparse

from leanfit.problem.design import Rows
from leanfit.problem.kernels import grams, tiles
from leanfit.problem.matrix import SplitMatrix
from leanfit.problem.path import Path
from leanfit.simd import LANES


def stored(form, n_rows=300):
    """Return a split matrix, and the array that it stands for."""
    rng = np.random.default_rng(0)
    if form == "codes":
        numbers, codes = rng.normal(size=(n_rows, 2)), rng.integers(-1, 4, (2, n_rows))
        terms = np.array([[0, 2, 3, 4], [5, 6, 7, 9]])
        X = np.zeros((n_rows, 10))
        X[:, [1, 8]] = numbers
        for own, levels in zip(codes, terms, strict=True):
            X[:, levels] = own[:, None] == np.arange(4)
        return SplitMatrix.of_codes(numbers, np.array([1, 8]), [*zip(codes, terms, strict=True)]), X
    X = rng.normal(size=(n_rows, 20))
    if form != "full":
        X *= rng.random(X.shape) < np.tile([0.1, 0.2, 0.1, 0.9], 5)
    return SplitMatrix.of(sparse.csc_array(X) if form == "sparse" else X), X


FORMS = ["codes", "full", "mostly zero", "sparse"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", [slice(None), slice(7, 290), np.array([5, 5, 299, 0])])
def test_rows_keep_their_values_and_products(form, rows):
    split, X = stored(form)
    split, X = split[rows], X[rows]
    coef = np.random.default_rng(1).normal(size=(14, X.shape[1] + 1))
    assert (split.toarray() == X).all()
    assert (split.tocsr().toarray() == X).all()
    assert split.predict(coef) == pytest.approx(coef[:, :-1] @ X.T + coef[:, -1:])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n_vectors", [1, 14])
def test_a_tile_gives_the_centred_products(form, n_vectors):
    (split, X), rng = stored(form, 199), np.random.default_rng(1)
    centre, by_row = rng.normal(size=X.shape[1]), tiles.zeros_by_row(n_vectors)
    by_row[:n_vectors] = rng.random((n_vectors, tiles.TILE_ROWS))
    Z, parts, count = np.c_[X - centre, np.ones(199)], split.parts, 199
    tile = tiles.empty_tile(parts, centre)
    tile.rows[:count] = np.arange(count)
    tiles.load_tile(parts.dense, tile, count)

    vectors, products = tiles.zero_vectors(n_vectors, tile), np.empty((n_vectors, Z.shape[1]))
    tiles.correlate_tile(tile, count, by_row, vectors, 0)
    tiles.unpack(parts, centre, vectors, products)
    assert products == pytest.approx(by_row[:n_vectors, :count] @ Z)

    sums, out = grams.zero_sums(n_vectors, tile), np.empty((n_vectors, *(Z.T @ Z).shape))
    if n_vectors == 1:
        grams.add_one(tile, count, by_row[0], sums)
    else:
        for group, weights in enumerate(by_row.reshape(-1, LANES, tiles.TILE_ROWS)):
            grams.add_group(tile, count, weights, group, sums)
    grams.finish(parts, centre, sums, out)
    assert out == pytest.approx(np.einsum("vi,ia,ib->vab", by_row[:n_vectors, :count], Z, Z))


def test_a_long_run_meets_a_few_vectors_as_numpy_would():
    rng = np.random.default_rng(0)
    X, columns = rng.normal(size=(3001, 40)), np.arange(3, 40)
    path = Path(
        np.ones(5), columns, rng.normal(size=(5, 2, 37)), rng.normal(size=(5, 2)), np.ones(5)
    )
    rows = Rows(X, X[:, 0], np.ones(len(X)), np.zeros(len(X), int))
    expected = path.coef @ X[:, columns].T + path.intercepts[..., None]
    assert np.allclose(rows.predictor(path), expected, rtol=0, atol=1e-12)
