import csv
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import typer
from typer.testing import CliRunner

import leanfit
from leanfit.cli.lab import CONTEXT_SETTINGS, lab
from leanfit.errors import InputError
from leanfit.lab import catalogue


def invoke(*words):
    app = typer.Typer()
    app.command(context_settings=CONTEXT_SETTINGS)(lab)
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_alone_it_lists_the_experiments_and_their_flags():
    listing = invoke()
    assert all(name in listing for name in catalogue.EXPERIMENTS)
    assert all(f"--{name.replace('_', '-')}=" in listing for name in catalogue.SETTINGS)


def test_flags_give_what_keywords_give_and_the_files_hold_it(tmp_path):
    result = leanfit.lab.run("weight-decay", seed=3, rows=8, textbook_lambda=[0, 1 / 3], trials=50)
    folder = tmp_path / "new" / "folder"
    printed = invoke(*shlex.split(catalogue.command(result))[2:], "--out", folder)
    assert result.text in " ".join(printed.split())
    assert "trace_2h_minus_h_squared" in printed
    rows = list(csv.DictReader((folder / "weight-decay.csv").read_text().splitlines()))
    assert list(rows[0]) == list(result.table)
    assert [float(row["e_out"]) for row in rows] == list(result.table["e_out"])
    assert (folder / "weight-decay.png").read_bytes().startswith(b"\x89PNG")
    assert ElementTree.parse(folder / "weight-decay.svg").getroot().tag.endswith("svg")


def test_all_gives_one_page_and_each_setting_goes_where_it_applies(tmp_path, monkeypatch):
    two = {name: catalogue.EXPERIMENTS[name] for name in ("two-learners", "complexity")}
    two["complexity"] = replace(two["complexity"], title="E_in < E_out")
    monkeypatch.setattr(catalogue, "EXPERIMENTS", two)
    invoke("all", "--trials", 5, "--degree", 4, "--out", tmp_path)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 2
    assert "E_in < E_out" not in page
    assert "leanfit lab two-learners --trials=5<" in page
    assert "leanfit lab complexity --degree=4 --trials=5<" in page
    assert len(list(tmp_path.iterdir())) == 7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nois", "no experiment 'nois'.*two-learners.*validation"),
        ("noise --sigma 2", "noise has no setting 'sigma'.*rows, degrees"),
        ("--max-rows=2 noise", "noise has no setting 'max_rows'"),
        ("noise --budget 2", "noise has no setting 'budget'"),
        ("all --sigma 2", "No experiment has a setting 'sigma'.*rows.*held_out"),
        ("noise --trials many", "trials must be a whole number"),
        ("noise --degrees 2 10", "with commas"),
        ("all --rows 5", "^two-learners: .*at least 11 rows"),
        ("--rows 5", "Name an experiment"),
        (f"noise --out {shlex.quote(__file__)}", "Cannot make the folder"),
    ],
)
def test_bad_input_gets_one_error(line, message):
    with pytest.raises(InputError, match=message):
        invoke(*shlex.split(line))
