import numpy as np
import pandas as pd
import pytest
from encoded import learn, learn_streamed, term_matrix, terms_of
from msgspec import structs
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from leanfit import Classifier, Regressor, load_model
from leanfit.features import vocabulary
from leanfit.features.bases import Words

WORDS = [f"{a}{b}" for a in ("ka", "lo", "mi", "ne", "pu") for b in ("t", "n", "s", "ra", "vo")]


def sentences(n_rows, words=WORDS, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(words, rng.integers(3, 12))) for _ in range(n_rows)]


def frame(texts):
    return pd.DataFrame({"review": texts})


def test_the_terms_are_scikit_learns_tf_idf_with_other_words_in_the_length():
    texts, new = sentences(400), [*sentences(20, [*WORDS, "other"], 1), "", "KAT lon\tkat"]
    peer = TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True, norm=None).fit(texts)
    encoding, _ = learn(frame(texts))
    assert encoding.term_names == [f"review:{phrase}" for phrase in peer.get_feature_names_out()]
    values, rare = peer.transform(new).toarray(), 1 + np.log(401 / 2.5)
    squares = (values**2).sum(axis=1) + [rare**2 * text.count("other") for text in new]
    wanted = values / np.sqrt(squares.clip(1))[:, None]
    assert np.allclose(term_matrix(encoding, frame(new)), wanted, atol=1e-4)
    assert not term_matrix(encoding, frame([None])).any()


@pytest.mark.parametrize(
    "words",
    [
        ["поздно", "заказ", "спасибо", "дверь"],
        ["धन्यवाद", "देर", "किताब", "नहीं"],
        ["متأخر", "طلب", "شكرا", "باب"],
        ["café", "größe", "señor", "łódź"],
    ],
)
def test_words_stay_whole_in_any_script_with_spaces(words):
    encoding, _ = learn(frame(sentences(60, words)))
    assert {name for name in encoding.term_names if " " not in name} == {
        f"review:{word}" for word in words
    }


def test_case_and_the_form_of_an_accent_do_not_matter():
    encoding, _ = learn(frame(sentences(60, ["café", "thé", "lait"])))
    assert terms_of(frame(["CAFE\u0301"]), encoding)["review:café"] == [1]


def test_a_mark_is_a_word_but_not_to_a_block_that_was_saved_without_marks():
    encoding, _ = learn(frame(sentences(60, ["late!", "on-time", "🙂"])))
    terms = terms_of(frame(["Late!!"]), encoding)
    assert {name for name, (value,) in terms.items() if value} == {
        "review:late",
        "review:!",
        "review:late !",
    }
    assert {"review:🙂", "review:on -"} <= set(terms)
    older = structs.replace(encoding, blocks=tuple(map(without_marks, encoding.blocks)))
    assert terms_of(frame(["Late!!"]), older)["review:late"] == [1]


def without_marks(block):
    return structs.replace(block, has_marks=False) if isinstance(block, Words) else block


def test_a_rare_word_never_enters_the_model_file(tmp_path):
    texts = sentences(200)
    texts[:2] = [f"{text} Wojciechowska Wojciechowska" for text in texts[:2]]
    texts[4:14] = ["call kat Oyelaran"] * 10
    X, y = frame(texts), ["kat" in text.split() for text in texts]
    model = Classifier(penalty="ridge", alpha=1e-4).fit(X, y)
    model.save(tmp_path / "model.json")
    saved = (tmp_path / "model.json").read_text().lower()
    assert "wojciechowska" not in saved
    assert "oyelaran" not in saved
    assert model.terms_[np.argmax(model.coef_)] == "review:kat"
    assert sparse.issparse(model.term_matrix(X))
    assert (load_model(tmp_path / "model.json").predict_proba(X) == model.predict_proba(X)).all()


def test_the_vocabulary_is_capped_at_the_commonest():
    encoding, (note,) = learn(frame(sentences(400)), max_words=25)
    assert encoding.term_names == sorted(f"review:{word}" for word in WORDS)
    assert "the commonest 25" in note


def test_long_labels_that_recur_are_a_category_unless_named_as_text():
    X = frame(sentences(30) * 10)
    assert len(learn(X)[0].term_names) == 30
    assert "review:kat" in learn(X, text="review")[0].term_names


def test_text_with_no_common_word_is_left_out():
    X = frame([f"a{k} b{k} c{k} d{k}" for k in range(30)] * 2)
    encoding, (note,) = learn(X)
    assert (encoding.n_terms, encoding.column_kinds) == (0, {})
    assert "no word is in 3 rows: 'review'" in note


def test_batches_and_runs_do_not_change_the_terms(monkeypatch):
    X = frame([*sentences(150) * 2, None])
    encoding, _ = learn(X)
    expected = term_matrix(encoding, X)
    assert learn_streamed([X[:1], X[1:200], X[200:]], np.ones(301))[0] == encoding
    monkeypatch.setattr(vocabulary, "_RUN", 500)
    assert learn(X)[0] == encoding
    assert np.array_equal(term_matrix(encoding, X), expected)


def test_a_long_stream_forgets_only_rare_words(monkeypatch):
    monkeypatch.setattr(vocabulary, "_MOST_COUNTED", 200)
    parts = [frame(sentences(100, seed=seed)) for seed in range(4)]
    encoding, _ = learn_streamed(parts, np.ones(400))
    assert {f"review:{word}" for word in WORDS} <= set(encoding.term_names)
    assert encoding.n_terms <= 200


@pytest.mark.parametrize(("n_words", "tried"), [(5, 3), (25, 1)])
def test_many_words_get_ridge_alone_by_default(n_words, tried):
    X = frame(sentences(600, WORDS[:n_words]))
    model = Regressor(cv=2).fit(X, X.review.str.count("kat") + np.sin(np.arange(600)))
    assert len(model.validation_.candidates) == tried
