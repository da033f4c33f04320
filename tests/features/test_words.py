import numpy as np
import pandas as pd
import pytest
from encoded import learn, learn_streamed, term_matrix, terms_of
from msgspec import structs
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from leanfit import Classifier, Regressor, load_model
from leanfit.features import tokens, vocabulary
from leanfit.features.bases import Words
from leanfit.solvers.tridiagonal import Tridiagonal

WORDS = [f"{a}{b}" for a in ("ka", "lo", "mi", "ne", "pu") for b in ("t", "n", "s", "ra", "vo")]
ENDINGS = "review:-pe", "review:-ape", "review:-cape"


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
    monkeypatch.setattr(tokens, "_RUN", 500)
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


def names(n_rows, ending, seed=0):
    """Return words of which hardly any two are the same."""
    letters = np.random.default_rng(seed).choice(list("bcdfghjklmnpqrstvwxz"), (n_rows, 7))
    return ["".join(own) + ending for own in letters]


def titles(n_rows, seed=0):
    """Return texts that have a rare word each, of which every other one ends in `scape`."""
    rare = zip(names(n_rows, "scape", seed), names(n_rows, "", seed + 1), strict=True)
    texts = zip(sentences(n_rows, seed=seed), rare, strict=True)
    return [f"{text} {own[k % 2]}" for k, (text, own) in enumerate(texts)]


def test_a_rare_word_counts_through_an_ending_that_others_share(tmp_path):
    X, y = frame(titles(200)), np.arange(200) % 2
    model = Regressor(penalty="ridge", alpha=1e-4).fit(X, y)
    assert {model.terms_[k] for k in model.coef_.argsort()[:3]} == set(ENDINGS)
    new = frame(titles(50, seed=5))
    assert np.array_equal(model.predict(new).round(), y[:50])
    assert model.importances_["review"] == pytest.approx(model.predict(X).std())
    model.save(tmp_path / "model.json")
    assert np.array_equal(load_model(tmp_path / "model.json").predict(new), model.predict(new))
    saved = (tmp_path / "model.json").read_text()
    assert not any(text.split()[-1][:5] in saved for text in X.review)


def test_the_values_of_forms_follow_from_their_rows():
    texts = titles(200)
    texts[:10] = [text.capitalize() for text in texts[:10]]
    encoding, _ = learn(frame(texts))
    terms = terms_of(frame(["Kat Landscape"]), encoding)
    split = [text.lower().split() for text in texts]

    def idf(n_rows):
        return 1 + np.log(201 / (1 + n_rows))

    wanted = {
        "review:kat": idf(sum("kat" in words for words in split)),
        "review:(first) kat": 0.6 * idf(sum(words[0] == "kat" for words in split)),
        **dict.fromkeys(ENDINGS, 0.6 * idf(100)),
        "review:(Capitalized)": (1 + np.log(2)) * idf(10),
    }
    length = np.linalg.norm([*wanted.values(), idf(1.5)])
    found = {name: value * length for name, (value,) in terms.items() if value}
    assert found == pytest.approx(wanted, abs=1e-3)
    assert terms_of(frame(["a b c d e"]), encoding)["review:(4-5 words)"][0] > 0


@pytest.mark.parametrize(
    ("additions", "end", "is_kept"),
    [
        (["yuleman", "yulery", "yulesby"], "yule-", True),
        (["yuleman", "yulery", "yulery"], "yule-", False),
        (["yuleman yulery", "yulesby"], "yule-", False),
        (["yuleman", "yulery", "yulesby", "yule"], "yule-", False),
        (["Иванов", "Иванова", "Иванову"], "иван-", False),
        (["Иванов", "Иваненко", "Иванчук"], "иван-", True),
        (["5554821", "5564821", "5574821"], "-4821", False),
    ],
)
def test_an_end_is_kept_only_if_it_tells_of_no_word(additions, end, is_kept):
    texts = titles(200)
    texts[: len(additions)] = map(" ".join, zip(texts, additions, strict=False))
    assert (f"review:{end}" in learn(frame(texts))[0].term_names) == is_kept


def test_a_stream_finds_the_same_forms():
    X = frame([*titles(200), None, "", None])
    encoding, _ = learn(X)
    assert {"review:-cape", "review:(no words)"} <= set(encoding.term_names)
    assert learn_streamed([X[:1], X[1:120], X[120:200], X[200:]], np.ones(203))[0] == encoding


def test_missing_texts_get_an_indicator():
    encoding, _ = learn(frame([*sentences(60), None, None, None]))
    terms = terms_of(frame([None, " ", "kat", "unknown"]), encoding)
    assert terms["review:(no words)"] == [1, 1, 0, 0]


@pytest.mark.parametrize(("copies", "taken"), [(1, "Left out"), (2, "Taken as categories")])
def test_a_note_offers_the_words_of_titles(copies, taken):
    _, (note,) = learn(frame([f"The Old {name.title()}" for name in names(30, "")] * copies))
    assert str(note).startswith(taken)
    assert "roles={'review': 'text'}" in str(note)


def test_a_ridge_on_a_thousand_words_reduces_no_gram_matrix(monkeypatch):
    monkeypatch.delattr(Tridiagonal, "_solve")
    X = frame(sentences(1500, names(900, "")))
    y = X.review.str.count("b") + np.sin(np.arange(1500))
    model = Regressor(cv=2).fit(X, y)
    terms = model.term_matrix(X).toarray()
    terms -= terms.mean(axis=0)
    hessian = terms.T @ terms / 1500 + model.alpha_ * np.eye(terms.shape[1])
    assert model.coef_ == pytest.approx(np.linalg.solve(hessian, terms.T @ y / 1500), abs=1e-2)


def test_a_sentence_typed_among_stock_replies_is_not_saved(tmp_path):
    stock = ["the parcel came late and was broken", "the parcel came early but was broken"]
    typed = ["call Zbigniew at zq@mail.example about this"] * 2
    X = frame(stock * 30 + typed)
    y = np.arange(len(X)) % 2 + np.random.default_rng(0).normal(0, 0.1, len(X))
    model = Regressor().fit(X, y)
    model.save(tmp_path / "model.json")
    assert "Zbigniew" not in (tmp_path / "model.json").read_text() + model.summary().details()
    assert any("might name somebody" in note for note in model.summary().notes)
    assert model.predict(X[:2]) == pytest.approx([0, 1], abs=0.15)
    assert "came early but was broken" in " ".join(str(model.summary()).split())
    assert f"review={typed[0]}" in Regressor(categorical=["review"]).fit(X, y).terms_
