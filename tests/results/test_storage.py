import csv
import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import embedlens as el

ODD = ["</script><b>", "$x$", "=1+1", "细胞 β"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng = np.random.default_rng(0)
    ids = [*ODD, "007", "NA", "@a", *(f"cell{row}" for row in range(113))]
    frame = pd.DataFrame(
        rng.normal(size=(120, 5)) + np.repeat(np.eye(4, 5) * 9, 30, axis=0), ids, list("abcde")
    )
    frame["=kind"] = [None, *np.repeat(ODD, 30)[1:]]
    frame["umap_1"] = list("xyz") * 40
    result = el.compare(
        frame,
        ["pca", "umap"],
        layouts={"=mine/$": rng.normal(size=(120, 2))},
        labels="=kind",
        color="a",
        check=ODD[:2],
        pcs=3,
        score_against="features",
        seeds=2,
    )
    return result, result.save(tmp_path_factory.mktemp("saved") / "out")


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[1], tmp_path / "out")


def assert_same(left, right):
    assert type(left) is type(right) or np.isscalar(left)
    if isinstance(left, pd.DataFrame):
        pd.testing.assert_frame_equal(left, right, check_exact=True, check_column_type=not left.columns.empty)
    elif dataclasses.is_dataclass(left):
        assert_same(vars(left), vars(right))
    elif isinstance(left, dict):
        assert_same(list(left.items()), list(right.items()))
    elif isinstance(left, list | tuple):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(left, right, strict=True)


def test_load_returns_the_whole_record(saved):
    result, folder = saved
    loaded = el.load(folder)
    assert_same(result.record, dataclasses.replace(loaded.record, command=""))
    assert_same(result.cells, loaded.cells)
    assert list(loaded.reference.ids[:4]) == ODD
    assert loaded.check(*ODD[:2]).gap == result.check(*ODD[:2]).gap
    assert not loaded.reference.X.flags.writeable


def test_other_programs_can_read_the_files(saved):
    result, folder = saved
    stored = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert stored["format_version"] == 2
    assert stored["layouts"]["umap"]["settings"]["n_epochs"] == 250
    assert {"reference", "versions", "timings", "verdicts"} <= set(stored)
    with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
        assert np.array_equal(arrays["layouts.umap.coordinates"], result.all_layouts["umap"])
        assert np.array_equal(arrays["reference.X"], result.reference.X)
    cells = pd.read_csv(folder / "cells.csv")
    assert list(cells)[:5] == ["cell_id", "pca_1", "pca_2", "umap_1", "umap_2"]
    assert np.array_equal(cells[["umap_1", "umap_2"]].astype(np.float32), result.layouts["umap"])
    assert list(cells["umap_1_"][:3]) == list("xyz")
    assert np.allclose(pd.read_csv(folder / "scores.csv")["value"], result.scores["value"])


@pytest.mark.parametrize("name", ["cells.csv", "scores.csv"])
def test_a_spreadsheet_finds_no_formula(saved, name):
    with (saved[1] / name).open(encoding="utf-8-sig", newline="") as file:
        fields = {field for row in csv.reader(file) for field in row}
    assert any(field.startswith("'=") for field in fields)
    assert not [field for field in fields if field.startswith(("=", "@", "+"))]


def edit_json(folder, **changes):
    path = folder / "results.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def cut(path):
    path.write_bytes(path.read_bytes()[:2000])


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[400] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_json(folder, format_version=3), "version 3.*Upgrade"),
        (lambda folder: edit_json(folder, scores={"$": "Popen"}), "damaged"),
        (lambda folder: edit_json(folder, layouts=3), "damaged"),
        (lambda folder: (folder / "results.json").write_text("{}"), "does not hold the results"),
        (lambda folder: (folder / "results.json").write_text("[1]"), "damaged"),
        (lambda folder: cut(folder / "results.json"), "damaged"),
        (lambda folder: cut(folder / "arrays.npz"), "damaged"),
        (lambda folder: flip_a_byte(folder / "arrays.npz"), "damaged"),
        (lambda folder: np.savez(folder / "arrays.npz", other=np.ones(3)), "not written with"),
        (lambda folder: (folder / "arrays.npz").unlink(), "no arrays.npz"),
    ],
)
def test_newer_and_damaged_results_are_refused(folder, damage, message):
    damage(folder)
    with pytest.raises(el.InputError, match=message):
        el.load(folder)


def test_results_are_replaced_only_by_force_and_other_files_stay(saved, folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(el.InputError, match="force"):
        saved[0].save(folder)
    el.load(folder).save(folder, force=True)
    assert (folder / "notes.txt").read_text() == "mine"
    assert list(el.load(folder / "results.json").layouts) == list(saved[0].layouts)
