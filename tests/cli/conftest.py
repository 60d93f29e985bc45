import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from embedlens.cli.app import app


@pytest.fixture
def table(tmp_path, monkeypatch):
    """cells.csv in the working folder: 90 cells of three kinds, with 6 features."""
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(90, 6)) + np.repeat(np.eye(3, 6) * 10, 30, axis=0)
    frame = pd.DataFrame(X.round(3), [f"c{row}" for row in range(90)], list("abcdef"))
    frame["kind"] = np.repeat(["T cells", "[red]B[/x]", "细胞 β"], 30)
    frame.to_csv("cells.csv")
    return frame


@pytest.fixture
def embedlens():
    def run(*arguments, status=0):
        outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return run
