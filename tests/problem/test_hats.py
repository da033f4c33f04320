"""Products with terms that are never made, against the terms written out."""

import numpy as np
from numpy.testing import assert_allclose

from leanfit.problem import hats
from leanfit.problem.hats import Axis, HatMatrix


def test_every_kind_of_piece_multiplies_as_its_terms_do(monkeypatch):
    monkeypatch.setattr(hats, "_RUN", 70)
    rng, n_rows, terms = np.random.default_rng(0), 200, {}

    def axis(n_nodes, is_curve):
        table, places = rng.normal(size=(n_nodes, 3)), rng.uniform(0, n_nodes - 1, n_rows)
        places = places if is_curve else places.round()
        made = Axis(table, places.astype(np.uint16), places % 1 if is_curve else None)
        terms[made] = np.column_stack([np.interp(places, range(n_nodes), t) for t in table.T])
        return made

    x, z, kind, place = axis(5, True), axis(2, True), axis(4, False), axis(3, False)
    pieces = [[x], [x, z], [kind], [kind, x], [z, place], [kind, place], [z], [z, x]]
    rows = np.flatnonzero(rng.random(n_rows) < 0.8)
    dense = np.hstack(
        [
            np.einsum("ij,ik->ijk", *map(terms.get, piece)).reshape(n_rows, -1)
            if len(piece) == 2
            else terms[piece[0]]
            for piece in pieces
        ]
    )[rows]
    X, coef, by_row = HatMatrix(pieces, rows), rng.normal(size=(2, 54)), rng.random((2, len(rows)))
    assert_allclose(X.predict(coef), coef @ dense.T, atol=1e-11)
    assert_allclose(X.correlate(by_row), by_row @ dense, atol=1e-11)
    means, scatter = X.moments(by_row[0])
    assert_allclose(means, np.average(dense, 0, by_row[0]), atol=1e-11)
    assert_allclose(scatter, np.cov(dense.T, ddof=0, aweights=by_row[0]) * by_row[0].sum(), 1e-9)
