"""What the report says, read from its HTML."""

import html
import math
import re
import subprocess
import sys
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from showcase import SCRIPT, X, Y, diagnosis, fitted

from leanfit import Classifier, Regressor, load_model
from leanfit.report.html import write_diagnosis_report
from leanfit.report.text import figure

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def report(tmp_path):
    def write(model):
        model.report(tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def section(page, name):
    return words(re.search(rf'<(section|details) id="{name}".*?</\1>', page, re.S)[0])


def plots(page):
    return re.findall(r"<figcaption><b>(.*?)\.</b>", page)


CURVES = ["Validation curve", "Path of the weights"]
NUMBERS = ["Actual against predicted", "Residuals"]
GROUPS = ["Actual against expected", "Actual over expected"]
CLASSES = ["Confusion matrix", "Calibration"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("leave-one-out", NUMBERS + CURVES),
        ("one point", NUMBERS),
        ("no weights", NUMBERS),
        ("degrees", NUMBERS + CURVES[:1]),
        ("constant target", NUMBERS + CURVES[:1]),
        ("counts", GROUPS + CURVES),
        ("two classes", CLASSES + CURVES),
        ("squared classes", CLASSES[:1] + CURVES),
    ],
)
def test_each_kind_of_model_gets_the_panels_that_apply(report, kind, expected):
    model = fitted(kind)[0]
    page = report(model)
    assert plots(page) == expected
    assert ('class="effects"' in page) == bool(model.selected_terms_)
    assert ('id="bounds"' in page) == isinstance(model, Classifier)
    assert not re.search(r"\b(nan|None|inf)\b", words(page))


def test_the_five_parts_come_in_order_and_the_numbers_are_the_models(report):
    model = copy(fitted("candidates")[0])
    model._model = replace(model._fitted, warnings=("Beware.",), advice=("Try this.",))
    page, summary = report(model), model.summary()
    parts = re.findall(r'<(?:aside|section) id="(\w+)"', page)
    assert parts == ["warnings", "accuracy", "drivers", "advice", "method"]
    accuracy = section(page, "accuracy")
    assert f"E_out, mean squared error {figure(summary.e_out)}" in accuracy
    assert "95%: {} to {}".format(*map(figure, summary.e_out_interval)) in accuracy
    assert f"training rows {figure(summary.e_in)}" in accuracy
    for name, weight in zip(model.terms_, model.coef_, strict=True):
        effect = figure(abs(weight) * X[name].std(ddof=0), 3)
        assert f"{name} {figure(weight)} {effect}" in section(page, "drivers")
    unfolded = words(re.sub(r"(?s)<details id=.*?</details>", "", page))
    assert "Proved optimal" in unfolded
    assert "textbook_lambda" in words(page)
    assert "textbook_lambda" not in unfolded


def test_a_name_that_no_font_has_is_kept_without_a_warning(report):
    name = "ราคา \U00013000"
    page = report(Regressor(penalty="ridge", cv=None).fit(X.rename(columns={SCRIPT: name}), Y))
    assert f">{name}</text>" in page


def test_an_unvalidated_model_promises_nothing_for_new_rows(report):
    text = words(report(fitted("one point")[0]))
    assert "E_out is the error" not in text
    assert "each of the training rows" in text


def test_a_loaded_model_lacks_only_the_dots_and_another_point_all_that_rows_gave(report, tmp_path):
    classifier, regressor = fitted("two classes")[0], fitted("curved")[0]
    classifier.save(tmp_path / "classifier.json")
    assert words(report(load_model(tmp_path / "classifier.json"))) == words(report(classifier))
    regressor.save(tmp_path / "regressor.json")
    assert plots(report(load_model(tmp_path / "regressor.json"))) == GROUPS[:1] + CURVES
    assert plots(report(classifier.at(1))) == CURVES


def margin(d, n):
    return math.sqrt(8 / n * math.log(4 * (2 * n) ** d / 0.05))


def test_the_vc_bound_is_vacuous_on_few_rows(report):
    model = fitted("two classes")[0]
    text, effective = section(report(model), "bounds"), model.summary().effective_df + 1
    assert f"count of terms {margin(5, 120):.3g} The dimension is 5. The bound is vacuous" in text
    assert f"effective dimension (a heuristic) {margin(effective, 120):.3g}" in text


@pytest.mark.parametrize(
    ("n_rows", "noise", "said"),
    [(20_000, 0.3, "is at most"), (800, 0.3, "weak"), (400, 30, "vacuous")],
)
def test_the_vc_bound_adds_the_training_error_rate(report, n_rows, noise, said):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 4))
    y = x[:, 0] > noise * rng.normal(size=n_rows)
    model = Classifier(loss="squared", alpha=0.1).fit(x, y)
    text, ceiling = section(report(model), "bounds"), 1 - model.score(x, y) + margin(5, n_rows)
    assert margin(5, n_rows) < 1
    assert said in text
    assert ("vacuous" in text) == (ceiling >= 1)
    assert (f"is at most {ceiling:.0%}" in text) == (ceiling < 0.5)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(100_000, 2), (40, 5_000)])
def test_the_file_stays_small_however_large_the_table(report, n_rows, n_columns):
    x = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    page = report(Regressor(penalty="ridge", cv=2).fit(x, x[:, 0] + np.sin(9 * x[:, 1])))
    assert len(page) < 500_000


def test_a_diagnosis_gives_its_verdict_parts_and_remedies(tmp_path):
    found = diagnosis()
    write_diagnosis_report(found, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "overfits" in re.search("<h1>.*</h1>", page)[0]
    assert plots(page) == ["Learning curve", "Complexity curve"]
    for _, size, meaning in found.parts:
        assert f"{meaning} {figure(size, 3)}" in section(page, "parts")
    for remedy in found.remedies:
        assert remedy.command in section(page, "remedies")
        assert remedy.arguments in section(page, "remedies")


def test_a_failed_report_leaves_the_old_file(tmp_path, monkeypatch):
    model, path = fitted("one point")[0], tmp_path / "report.html"
    with pytest.raises(ValueError, match="Create its folder first"):
        model.report(tmp_path / "absent" / "report.html")
    path.write_text("old")
    monkeypatch.setattr("leanfit.report.style.to_svg", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_report_needs_no_display_and_ignores_the_users_matplotlib_settings(report, tmp_path):
    model = fitted("subset")[0]
    model.save(tmp_path / "model.json")
    (tmp_path / "matplotlibrc").write_text(
        "backend: tkagg\ntext.usetex: True\nsvg.fonttype: path\nsvg.image_inline: False\n"
        "savefig.facecolor: black\nsavefig.bbox: tight\naxes.labelsize: 30\n"
    )
    code = (
        "import sys; from leanfit.model.file import read_model; import leanfit.report.html as r; "
        "r.write_report(r.Brief.of(read_model('model.json')), 'apart.html'); "
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    apart = (tmp_path / "apart.html").read_text(encoding="utf-8")
    assert apart == report(load_model(tmp_path / "model.json"))


def test_a_notebook_shows_a_short_summary_once_fitted():
    model = fitted("candidates")[0]
    bundle = model._repr_mimebundle_()
    assert bundle == {"text/plain": repr(model), "text/html": model._repr_html_()}
    view = bundle["text/html"]
    assert figure(model.summary().e_out) in view
    assert SCRIPT in words(view)
    assert "<script" not in view
    assert len(words(view)) < 700
    assert "sk-" in Regressor()._repr_mimebundle_()["text/html"]
    with sklearn.config_context(display="text"):
        assert not hasattr(model, "_repr_html_")
        assert list(model._repr_mimebundle_()) == ["text/plain"]


def test_a_notebook_shows_the_summary_as_a_table():
    summary = fitted("candidates")[0].summary()
    view = summary._repr_html_()
    cells = re.search(r"E_out, mean squared error</th><td>(.*?)</td>", view)
    assert cells[1] == figure(summary.e_out)
    assert SCRIPT in words(view)
    assert "<script" not in view
