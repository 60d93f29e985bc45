"""Annotations, layouts and pairs reach the right cells, or stop."""

import numpy as np
import pandas as pd
import pytest

from embedlens import InputError, io

rng = np.random.default_rng(0)
IDS = ["".join(letters) + "-1" for letters in rng.choice(list("ACGT"), (30, 16))]
X = rng.normal(size=(30, 4))
TYPES = ["T cell", "B cell", "NK"] * 10
META = pd.DataFrame(
    {"barcode": IDS, "cell type": TYPES, "donor": np.arange(30) % 2 + 1, "age": X[:, 0].round(3)}
)
LAYOUT = pd.DataFrame({"Barcode": IDS, "UMAP-1": X[:, 0].round(5), "UMAP-2": X[:, 1].round(5)})
NAMED, BARE = io.read(pd.DataFrame(X, IDS, list("abcd"))), io.read(X)


@pytest.fixture
def saved(tmp_path):
    def save(frame, before="", **options):
        (tmp_path / "side.csv").write_text(
            before + frame.to_csv(**{"index": False} | options), encoding="utf-8"
        )
        return tmp_path / "side.csv"

    return save


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def labels(dataset=NAMED, **arguments):
    known = io.annotate(dataset, **arguments)
    return list(known.table[known.labels])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": ";", "decimal": ","},
        {"index": True},
        {"before": "Exported,today\nBy,me\n\n"},
        {"sep": "\t"},
    ],
)
@pytest.mark.parametrize("columns", [list(META), list(META)[::-1], ["barcode", "cell type"]])
def test_metadata_joins_by_id_in_any_order(saved, options, columns):
    assert labels(metadata=saved(shuffled(META)[columns], **options), labels="Cell_Type") == TYPES


def test_labels_in_every_form(saved):
    series = shuffled(META.set_index("barcode")["cell type"])
    forms = [series, series.to_dict(), series.to_frame(), TYPES, np.array(TYPES, "S"), pd.Categorical(TYPES)]
    for source in [*forms, pd.Series(TYPES)]:
        assert labels(labels=source) == TYPES
    for header in (True, False):
        assert labels(labels=saved(series, index=True, header=header)) == TYPES
        assert labels(labels=str(saved(META["cell type"], header=header))) == TYPES
        assert labels(labels=saved(META["donor"], header=header)) == ["1", "2"] * 15


@pytest.mark.parametrize("spell", [lambda name: name[:-2], lambda name: name.replace("-", "."), str.lower])
def test_barcodes_as_other_programs_spell_them(saved, spell):
    path = saved(shuffled(META.assign(barcode=META["barcode"].map(spell))))
    assert labels(metadata=path, labels="cell type") == TYPES
    assert "spells ids" in io.annotate(NAMED, metadata=path).notes[0]


def test_ids_that_are_numbers(saved):
    dataset = io.read(pd.DataFrame(X, columns=list("abcd")).assign(cell_id=np.arange(30) + 1))
    assert (
        labels(dataset, metadata=saved(shuffled(META.assign(barcode=range(1, 31)))), labels="cell type")
        == TYPES
    )


def test_position_is_used_only_without_ids(saved):
    assert labels(BARE, metadata=saved(META), labels="cell type") == TYPES
    assert (
        labels(metadata=saved(META.iloc[:, 1:].set_axis(range(1, 31)), index=True), labels="cell type")
        == TYPES
    )
    with pytest.raises(InputError, match=r"29 rows, but there are 30 cells"):
        io.annotate(BARE, metadata=saved(META[:29]))
    with pytest.raises(InputError, match=r"Only 0 of the 30 cells .* ids like 'x"):
        io.annotate(NAMED, metadata=saved(META.assign(barcode="x" + META["barcode"])))
    with pytest.raises(InputError, match="out of order"):
        io.annotate(BARE, metadata=saved(shuffled(META.iloc[:, 1:]), index=True))


def test_missing_extra_and_repeated_ids_are_named(saved):
    path = saved(META.assign(barcode=["other", *IDS[1:]]))
    known = io.annotate(NAMED, metadata=path, labels="cell type")
    assert list(known.table["cell type"].isna()) == [True] + [False] * 29
    assert "'other'" in known.notes[0]
    assert IDS[0] in known.notes[1]
    with pytest.raises(InputError, match=f"repeats 1 cell id.*{IDS[1]}"):
        io.annotate(NAMED, metadata=saved(META.assign(barcode=[IDS[1], *IDS[1:]])))


def test_columns_are_typed_for_colouring(saved):
    table = io.annotate(NAMED, metadata=saved(META.assign(remark=[f"n{i}" for i in range(30)]))).table
    assert table.dtypes.astype(str).to_dict() == {
        "cell type": "category",
        "donor": "category",
        "age": "float64",
    }


def test_categories_sort_naturally_and_keep_subclusters_apart(saved):
    def categories(values):
        path = saved(META.assign(donor=values * 10))
        return list(io.annotate(NAMED, metadata=path, batch="donor").table["donor"].cat.categories)

    assert categories(["c10", "c2", "NA"]) == ["c2", "c10"]
    assert categories(["1.10", "1.1", "2"]) == ["1.1", "1.10", "2"]
    assert categories(["Blood", "blood.", "Blood"]) == ["Blood"]
    assert len(categories(["AaBb", "AABB", "aabb"])) == 3


def test_labels_and_batch_of_one_name_stay_apart():
    known = io.annotate(NAMED, labels=pd.Series(TYPES, name="a"), batch=pd.Series([0, 1] * 15, name="a"))
    assert [known.table[name].nunique() for name in (known.labels, known.batch)] == [3, 2]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("celtype", "Did you mean 'cell type'"), ("age", "not name groups"), ("no.csv", "no file")],
)
def test_bad_labels(source, cause):
    with pytest.raises(InputError, match=cause):
        io.annotate(NAMED, metadata=META, labels=source)


@pytest.mark.parametrize(
    "frame",
    [
        LAYOUT,
        LAYOUT.iloc[:, ::-1],
        LAYOUT.assign(cluster=np.arange(30) % 3),
        LAYOUT.assign(tsne_1=0.5, tsne_2=X[:, 2]),
    ],
)
def test_layouts_join_by_id(saved, frame):
    for source in (
        shuffled(frame),
        shuffled(frame).set_index("Barcode"),
        saved(shuffled(frame), sep=";", decimal=","),
    ):
        np.testing.assert_array_equal(io.read_layout(source, NAMED, "umap")[0], LAYOUT.iloc[:, 1:])


def test_layouts_without_ids(tmp_path):
    np.save(tmp_path / "a.npy", X[:, :2])
    np.savetxt(tmp_path / "a.txt", X[:, :2])
    for source in (
        X[:, :2],
        X[:, :2].tolist(),
        pd.DataFrame(X[:, :2]),
        tmp_path / "a.npy",
        str(tmp_path / "a.txt"),
    ):
        np.testing.assert_array_equal(io.read_layout(source, NAMED)[0], X[:, :2])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (LAYOUT.assign(**{"UMAP-2": [np.nan, *X[1:, 1]]}), f"NaN .* 1 cell.*{IDS[0]}"),
        (LAYOUT.assign(**{"UMAP-3": np.arange(30) % 2}), "two columns .* has 3"),
        (X[:, :3], "two columns .* has 3"),
        (X[:29, :2], "29 rows"),
        (LAYOUT[1:], f"lacks 1 of the 30 cells: '{IDS[0]}'"),
        (np.ones((30, 2)), "same place"),
        ("X_umap", "neither a file nor a key"),
    ],
)
def test_bad_layouts(source, cause):
    with pytest.raises(InputError, match=cause):
        io.read_layout(source, NAMED)


def test_pairs_by_id_or_row_number(saved):
    pairs = np.array([[0, 1], [5, 2], [29, 0]])
    for header in (True, False):
        for frame in (
            pd.DataFrame(np.array(IDS)[pairs], columns=["a", "b"]),
            pd.DataFrame(pairs, columns=["i", "j"]),
        ):
            np.testing.assert_array_equal(io.read_pairs(saved(frame, header=header), NAMED), pairs)
    np.testing.assert_array_equal(io.read_pairs(pairs.tolist(), BARE), pairs)
    for bad, cause in (
        ([[0, 30]], "not in the data: '30'"),
        ([[3, 3]], "itself"),
        ([[1, 2, 3]], "two columns"),
    ):
        with pytest.raises(InputError, match=cause):
            io.read_pairs(bad, NAMED)
