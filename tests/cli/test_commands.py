import dataclasses
import inspect
import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import embedlens as el
from embedlens.cli.app import app
from embedlens.comparison.result import FILES

QUICK = ("--methods", "pca,umap", "--seeds", "1")


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def test_demo(embedlens, tmp_path):
    shown = embedlens("demo", "--seeds", 1, "--out", tmp_path / "out").stdout
    result = el.load(tmp_path / "out")
    assert set(FILES) <= set(listing(tmp_path / "out"))
    assert "2,700 cells" in shown
    assert re.search(rf"overlap k=15 +{result.summary.iloc[0, 0]:.3f}", shown)
    assert result.verdicts["headline"][0][:50] in shown
    assert "CD3E" in result.cells


def test_options_reach_the_library(embedlens, table):
    table[["b", "a"]][::-1].to_csv("mine.csv")
    embedlens(
        *(
            "compare",
            "cells.csv",
            "--labels",
            "kind",
            "--methods",
            "UMAP,tight=umap",
            "--set",
            "tight.min_dist=0",
        ),
        *(
            "--layout",
            "theirs=mine.csv",
            "--k",
            "5,10",
            "--seeds",
            2,
            "--seed",
            4,
            "--threads",
            1,
            "--pcs",
            4,
        ),
        *("--metric", "cosine", "--pairs", "within", "--color", "a,kind", "--score-against", "features"),
        *("--figures", "svg", "--out", "out"),
    )
    expected = el.compare(
        table,
        {"umap": "umap", "tight": el.recipes.recipe("umap", min_dist=0)},
        layouts={"theirs": table[["b", "a"]].to_numpy()},
        **{"labels": "kind", "k": (5, 10), "seeds": 2, "rng": 4, "pcs": 4, "metric": "cosine"},
        **{"pairs": "within", "color": "a", "score_against": "features"},
    )
    pd.testing.assert_frame_equal(el.load("out").scores, expected.scores, check_exact=True)
    assert list(Path("out").glob("*.svg"))
    assert "matches" in embedlens("replay", "out").stdout
    table.assign(a=table["a"] * 2).to_csv("cells.csv")
    assert "fingerprint" in embedlens("replay", "out", status=1).stdout


def test_every_option_of_the_library_has_a_flag_a_type_and_help():
    flags = {parameter.name for parameter in get_command(app).commands["compare"].params}
    keywords = inspect.signature(el.compare).parameters
    assert set(keywords) - flags == {"stored_layouts", "resume", "progress"}
    for stage in (el.reference.ReferenceOptions, el.measures.ScoringOptions):
        assert {field.name for field in dataclasses.fields(stage)} <= set(keywords)
    for function in (el.compare, el.score, el.studies.sweep):
        assert inspect.signature(function).parameters["pcs"].annotation == int | None
        assert "pcs: Principal components" in function.__doc__


def test_users_text_is_shown_and_not_obeyed(embedlens, table):
    groups = table["kind"].unique()
    checks = ("--check", *groups[:2], "--check", *groups[1:])
    shown = embedlens(
        "compare", "cells.csv", "--methods", "[b]:smile:\x1b[2J=pca", "--labels", "kind", *checks
    ).output
    assert "\x1b" not in shown
    for text in ("[red]B[/x]", "细胞 β", "[b]:smile:\\x1b[2J"):
        assert text in shown


def test_results_get_a_new_folder_and_are_replaced_only_by_force(embedlens, table):
    for _ in range(2):
        assert embedlens("compare", "cells.csv", *QUICK, "--quiet").output == ""
    assert listing() == ["cells.csv", "embedlens-cells", "embedlens-cells-2"]
    refusal = embedlens("compare", "cells.csv", "--out", "embedlens-cells", status=2)
    assert "--force" in refusal.stderr
    assert "Reading" not in refusal.output
    embedlens("compare", "cells.csv", "--methods", "pca", "--out", "embedlens-cells", "--force")
    assert list(el.load("embedlens-cells").layouts) == ["pca"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare absent.h5ad", "no file or folder"),
        ("compare cells.csv --labels knid", "Did you mean 'kind'"),
        ("compare cells.csv --methods umpa", "Did you mean 'umap'"),
        ("compare cells.csv --set min_dist=1", "Say which method"),
        ("compare cells.csv --set umap.min_dis=1", "Did you mean 'min_dist'"),
        ("compare cells.csv --k ten", "whole numbers"),
        ("compare cells.csv --threads 0", "cannot be 0"),
        ("compare cells.csv --figures gif", "figure format"),
        ("compare cells.csv --layout a=cells.csv --layout a=cells.csv", "Two layouts"),
        ("compare cells.csv --out . --force", "input cells.csv"),
        ("compare cells.csv --out cells.csv", "is a file"),
        ("score cells.csv", "no layout to score"),
        ("embed cells.csv --out cells.csv --force", "input cells.csv"),
        ("embed cells.csv --out y.png", ".csv, .npy, .h5ad"),
        ("embed cells.csv --out y.csv --set perplexity=5", "does not use"),
        ("replay .", "not a whole results folder"),
        ("study ladder cells.csv absent.csv", "no file or folder"),
        ("study sweep cells.csv --vary min_dist=0,7", "min_dist"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(embedlens, table, arguments, message):
    before = Path("cells.csv").read_bytes()
    outcome = embedlens(*arguments.split(), status=2)
    assert message in outcome.stderr
    assert outcome.stderr.count("Error: ") == 1
    assert listing() == ["cells.csv"]
    assert Path("cells.csv").read_bytes() == before


def test_embed_writes_the_librarys_bits_in_each_format(embedlens, table):
    expected = el.embed(table.drop(columns="kind"), "pacmap", rng=3, n_neighbors=7)
    for suffix in ("csv", "npy", "h5ad"):
        embedlens(
            "embed",
            "cells.csv",
            "--method",
            "pacmap",
            "--set",
            "n_neighbors=7",
            "--seed",
            3,
            "--out",
            f"y.{suffix}",
        )
    written, annotated = pd.read_csv("y.csv", index_col=0), anndata.read_h5ad("y.h5ad")
    for coordinates in (np.load("y.npy"), written.to_numpy(np.float32), annotated.obsm["X_pacmap"]):
        assert np.array_equal(coordinates, expected)
    assert list(written.index) == list(annotated.obs_names) == list(table.index)
    assert annotated.uns["pacmap"]["params"]["n_neighbors"] == 7
    assert "(unverified)" in embedlens("score", "y.h5ad", "--out", "audit").stdout
    assert list(el.load("audit").layouts) == ["X_pacmap"]


def test_score_joins_cell_rangers_files_in_any_row_order(embedlens, shared, tmp_path):
    def audit(folder, out):
        files = {name: folder / f"10x_analysis_{name}.csv" for name in ("tsne", "umap", "clusters")}
        layouts = ("--layout", f"tsne={files['tsne']}", "--layout", f"umap={files['umap']}")
        data = shared / "files" / "layouts" / "10x_analysis_pca.csv"
        embedlens(
            "score", data, *layouts, "--metadata", files["clusters"], "--labels", "Cluster", "--out", out
        )
        return el.load(out)

    for number, path in enumerate((shared / "files" / "layouts").glob("10x_*")):
        pd.read_csv(path, dtype=str).sample(frac=1, random_state=number).to_csv(
            tmp_path / path.name, index=False
        )
    tidy, shuffled = (
        audit(shared / "files" / "layouts", tmp_path / "tidy"),
        audit(tmp_path, tmp_path / "shuffled"),
    )
    pd.testing.assert_frame_equal(tidy.scores, shuffled.scores, check_exact=True)
    X, Y = (
        pd.read_csv(tmp_path / f"10x_analysis_{name}.csv", index_col=0).sort_index()
        for name in ("pca", "umap")
    )
    expected = el.measures.overlap(X.to_numpy(), Y.to_numpy())
    assert shuffled.summary.loc[("overlap", 15), "umap"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "n_steps"),
    [("ladder", 7), ("start-scale", 4), ("sweep --method tsne --vary perplexity=5,9 --set n_epochs=50", 2)],
)
def test_study_commands(embedlens, table, arguments, n_steps):
    shown = embedlens(
        "study", *arguments.split(), "cells.csv", "--seeds", 1, "--labels", "kind", "--out", "out"
    )
    scores = pd.read_csv("out/scores.csv")
    assert scores["step"].nunique() == n_steps
    assert scores["step"].iloc[-1] in shown.stdout
    assert listing() == ["cells.csv", "out"]
