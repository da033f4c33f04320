import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """Sixty rows, which are also t.csv in the folder that each test runs in."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x, z, u = rng.normal(size=(3, 60))
    colour = rng.choice(["red", "green", "blue"], 60)
    y = 10 + 2 * x - z + x * z + (colour == "red") + rng.normal(size=60) / 2
    frame = pd.DataFrame({"x": x, "z": z, "u": u, "colour": colour, "k": np.arange(60) % 4, "y": y})
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.fixture
def labelled(table):
    """The same rows with a target of two words, as c.csv."""
    frame = table.assign(y=np.where(table.y + 2 * np.sin(np.arange(60)) > 10.5, "yes", "no"))
    frame.to_csv("c.csv", index=False)
    return frame
