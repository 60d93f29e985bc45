"""Tables as people save them, and what each column is taken for."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from embedlens import InputError, io
from embedlens.io.matrices import dense

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "cell": [f"c{i}" for i in range(24)],
        "CD3": rng.normal(0, 2, 24).round(4),
        "größe": rng.normal(2000, 900, 24).round(2),
        "area": rng.integers(500, 4000, 24),
        "cluster": np.arange(24) % 3,
        "tissue": ["blood", "naïve, lung", "lymph node"] * 8,
    }
)
FEATURES = ["CD3", "größe", "area"]
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEAD, BODY = CLEAN.split("\n", 1)


def csv(frame=TABLE, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_thousands(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return TABLE.assign(**{name: TABLE[name].map("{:,}".format).str.translate(marks) for name in FEATURES})


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "thousands commas": csv(with_thousands(",", ".")),
    "thousands points": csv(with_thousands(".", ","), sep=";"),
    "thousands spaces": csv(with_thousands("\u00a0", ","), sep="\t"),
    "typographic minus": CLEAN.replace("-", "−"),
    "tabs": csv(sep="\t"),
    "all quoted": csv(quoting=1),
    "R with spaces and a short header": csv(
        TABLE.set_index("cell"), index=True, index_label=False, sep=" ", quoting=2
    ),
    "R with row numbers": csv(TABLE.set_axis(range(1, 25)), index=True, quoting=2),
    "pandas, saved twice": csv(TABLE.reset_index(names="Unnamed: 0"), index=True),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": csv(sep="\t").encode("utf-16"),
    "Windows-1252": csv(lineterminator="\r\n").encode("cp1252"),
    "old Mac line ends": csv(lineterminator="\r"),
    "decomposed accents": CLEAN.replace("ï", "i\u0308", 1),
    "title": "Experiment 12, day 3\n\n" + CLEAN,
    "padded title": "Experiment 12,,,,,\n,,,,,\n" + CLEAN,
    "export details": "Exported:,2024-01-05\nRows,24\n" + CLEAN,
    "comments": "# made by a script\n# version 2, with, many, commas, in, it, too\n" + CLEAN,
    "units": f"{HEAD}\n,(a.u.),(µm),(px),,\n{BODY}",
    "group names": ",markers,shape,shape,,\n" + CLEAN,
    "sep line": "sep=;\n" + csv(sep=";"),
    "empty rows": CLEAN.replace("\nc5", "\n\n  \n,,,,,\nc5") + ",,,,,\n\n",
    "stray spaces": csv(sep=";").replace(";", " ; "),
    "space before quotes": csv(sep=";", quoting=2).replace(";", "; "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the body": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "totals": CLEAN + "Total,1.5,2.5,3,24,\n",
    "reversed columns": csv(TABLE.iloc[:, ::-1]),
}


@pytest.fixture
def read(tmp_path):
    def read_text(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return io.read(tmp_path / name, **options)

    return read_text


def assert_is_table(dataset):
    frame = pd.DataFrame(dataset.X, dataset.ids, dataset.var.index)
    assert (list(frame.index), sorted(frame)) == (list(TABLE["cell"]), sorted(FEATURES))
    np.testing.assert_array_equal(frame[FEATURES], TABLE[FEATURES])
    annotations = io.annotate(dataset).table
    assert list(annotations["tissue"]) == list(TABLE["tissue"])
    assert list(annotations["cluster"]) == list(TABLE["cluster"].astype(str))


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(read, form):
    assert_is_table(read(SAVED[form], "a.txt"))


@pytest.mark.parametrize("name", ["a.CSV.gz", "a.csv.bz2", "a.csv.xz", "a.csv.zip", "a.xlsx", "a.parquet"])
def test_compressed_and_binary_tables(tmp_path, name):
    path = tmp_path / name
    if name.endswith("xlsx"):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"read me": ["see the next sheet"]}).to_excel(book, sheet_name="notes")
            TABLE.to_excel(book, sheet_name="cells", index=False, startrow=2, startcol=1)
    else:
        (TABLE.to_parquet if name.endswith("parquet") else TABLE.to_csv)(path, index=False)
    assert_is_table(io.read(path))


@pytest.mark.parametrize("frame", [TABLE, TABLE.set_index("cell"), TABLE.convert_dtypes(), TABLE.astype(str)])
def test_data_frames(frame):
    assert_is_table(io.read(frame))


@pytest.mark.parametrize("options", [{}, {"delimiter": ","}, {"header": "a b c"}, {"fmt": "%12.6f"}])
def test_numpy_text(tmp_path, options):
    X = rng.normal(size=(9, 3)).round(5)
    np.savetxt(tmp_path / "a.txt", X, **options)
    np.testing.assert_array_equal(io.read(tmp_path / "a.txt").X, X)


@given(st.integers(1, 40), st.integers(1, 12), st.booleans(), st.booleans(), st.sampled_from(",;\t"))
def test_no_row_or_column_is_lost(tmp_path_factory, n, columns, index, header, separator):
    X = np.random.default_rng(n).normal(size=(n, columns)).round(4)
    frame = pd.DataFrame(X, [f"c{i}" for i in range(n)])
    frame.to_csv(path := tmp_path_factory.mktemp("t") / "a.csv", index=index, header=header, sep=separator)
    np.testing.assert_array_equal(io.read(path).X, X)


def test_semicolons_inside_a_column_are_not_the_separator(read):
    assert list(read("id,x,markers\na,0.5,CD3;CD4\nb,1.5,CD3;CD8\nc,2.5,CD3;CD8\n").X[:, 0]) == [
        0.5,
        1.5,
        2.5,
    ]


def test_percentages_are_numbers(read):
    np.testing.assert_allclose(read("id;a;b\nx;5%;1\ny;7,5 %;8\n").X, [[0.05, 1], [0.075, 8]])


def test_columns_of_lists_and_late_words_are_annotations(read):
    assert_is_table(io.read(TABLE.assign(tags=[[1]] * 24)))
    rows = "".join(f"c{i},{i / 7},{'' if i < 400 else 'doublet'}\n" for i in range(420))
    assert list(read("id,a,remark\n" + rows).obs) == ["remark"]


def test_a_sheet_whose_numbers_are_partly_text(tmp_path):
    TABLE.assign(CD3=with_thousands(".", ",")["CD3"]).to_excel(tmp_path / "a.xlsx", index=False)
    assert_is_table(io.read(tmp_path / "a.xlsx"))


def test_a_first_row_is_not_lost_for_its_name_or_its_gaps(read):
    assert read("".join(f"sample_{name},0.{i},1.5\n" for i, name in enumerate("abcd"))).n_cells == 4
    assert read(f"{HEAD}\nempty,,,,,blood\n{BODY}").n_cells == 25


def test_numbers_as_column_names(read):
    dataset = read("sample,400,410,420\na,0.1,0.2,0.3\nb,0.4,0.5,0.6\nc,0.7,0.8,0.9\n")
    assert (list(dataset.var.index), list(dataset.ids)) == (["400", "410", "420"], list("abc"))


@pytest.mark.parametrize(
    "ids", [["007", "07", "7"], [str(2**60 + i) for i in range(3)], ["1_2", "12", "1e1"]]
)
def test_ids_keep_their_spelling(read, ids):
    assert list(read("id,a,b\n" + "".join(f"{name},0.{i},1.5\n" for i, name in enumerate(ids))).ids) == ids


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("seurat_clusters", np.arange(24) % 4),
        ("RNA_snn_res.0.8", np.arange(24) % 4),
        ("PatientID", 1040 + 7 * (np.arange(24) % 4)),
        ("k7", np.arange(24) % 4 - 1),
        ("n", np.arange(24)[::-1] + 1),
        ("nCount_RNA", np.arange(24) * 17),
        ("percent.mt", np.arange(24) / 7),
    ],
)
def test_numeric_annotations_are_not_features(read, name, values):
    frame = TABLE[FEATURES].assign(**{name: values})
    for dataset in (read(csv(frame)), io.read(frame)):
        assert list(dataset.var.index) == FEATURES
        assert name in dataset.obs
    assert list(read(csv(frame), features=["cd3", name]).var.index) == ["CD3", name]


def test_a_column_named_as_labels_is_not_a_feature(read):
    assert list(read(CLEAN, annotations=["Area"]).var.index) == FEATURES[:2]


def test_genes_named_like_annotations_are_features(read):
    names = ["ID1", "IDS", "SET", "REST", "CLU", "TYMP"]
    assert list(read(csv(pd.DataFrame(rng.integers(5, 40, (30, 6)), columns=names))).var.index) == names


def test_unnamed_classes_beside_pixels(read):
    pixels = rng.integers(0, 256, (60, 150))
    np.testing.assert_array_equal(
        read(csv(pd.DataFrame(np.c_[np.arange(60) % 10, pixels]), header=False)).X, pixels
    )


@pytest.mark.parametrize("row", [0, 7, 290])
def test_one_stray_word_does_not_make_an_annotation(read, row):
    frame = pd.DataFrame(rng.normal(size=(300, 2)), [f"c{i}" for i in range(300)], ["a", "b"]).astype(object)
    frame.iloc[row, 1] = "#DIV/0!"
    for reader in (lambda: read(csv(frame, index=True)), lambda: io.read(frame)):
        with pytest.raises(InputError, match=f"'#DIV/0!' in row 'c{row}', column 'b'"):
            reader()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("cell,type\na,T\nb,B\n", "no numeric column"),
        ("a,b\n", "no rows of data"),
        ("\n\n , \n", "every line is empty"),
        (CLEAN[:-25], "truncated"),
        (CLEAN.replace('"naïve, lung"', "naïve, lung"), "Line 3 .* quotes"),
        (CLEAN.replace("blood", '"blood', 1).replace('"naïve, lung"', "lung"), "Line 2 .* not closed"),
        ("id;a;b\nx;1,234;5\ny;2,345;7\n", "could be 1234 or 1.234"),
        ("id;a;b\nx;1.234;5\ny;987;7\n", "could be 1.234 or 1234"),
        ("id;a;b;c\nx;1.5;2.5;3,5\ny;4.5;5.5;6,5\n", "'3,5' in row 'x'"),
        (bytes(range(256)) * 20, "neither text"),
    ],
)
def test_unusable_tables_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def counts(cells, genes):
    return pd.DataFrame(np.random.default_rng(1).poisson(0.2, (len(cells), len(genes))), cells, genes)


BARCODES = ["".join(letters) + "-1" for letters in rng.choice(list("ACGT"), (130, 16))]
GENES = [f"{family}{i}" for family in ("RPL", "ABC", "XYZ") for i in range(50)]
PLAIN_CELLS, PLAIN_GENES = [f"p{i}" for i in range(130)], [f"q{i}" for i in range(150)]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("cells", "genes"), [(BARCODES, PLAIN_GENES), (PLAIN_CELLS, GENES)])
def test_names_show_which_way_round_counts_lie(read, cells, genes, turned):
    frame = counts(cells, genes)
    dataset = read(csv(frame.T if turned else frame, index=True))
    assert scipy.sparse.issparse(dataset.X)
    assert (list(dataset.ids), list(dataset.var.index)) == (cells, genes)
    np.testing.assert_array_equal(dense(dataset.X), frame)


def test_counts_without_evidence_stop(read):
    text = csv(counts(PLAIN_CELLS, PLAIN_GENES), index=True)
    with pytest.raises(InputError, match="--cells-in"):
        read(text)
    assert [read(text, cells_in=side).n_cells for side in io.CELLS_IN] == [130, 150]


def test_columns_about_genes_and_rows_about_cells(read):
    frame = counts(BARCODES, GENES).T.reset_index(names="symbol")
    frame.insert(0, "Geneid", [f"ENSG{i:011}" for i in range(150)])
    frame.insert(2, "Length", np.arange(150) + 900)
    head, body = csv(frame).split("\n", 1)
    dataset = read(f"{head}\ntype,,,{','.join(['T', 'B'] * 65)}\n{body}")
    assert (list(dataset.ids), list(dataset.var.index)) == (BARCODES, GENES)
    assert list(dataset.obs["type"]) == ["T", "B"] * 65


def test_a_very_wide_table_stays_sparse(read):
    X = np.random.default_rng(2).poisson(0.05, (40, 30_000))
    lines = [f"{name},{','.join(map(str, row))}" for name, row in zip(BARCODES, X.tolist(), strict=False)]
    dataset = read("\n".join(["," + ",".join(f"g{i}" for i in range(30_000)), *lines]))
    assert scipy.sparse.issparse(dataset.X)
    np.testing.assert_array_equal(dense(dataset.X), X)


@pytest.mark.parametrize("spelling", ["'{}'", '"=""{}"""', "{}|NM_0001.3|Reference_end", "{}__chr1"])
def test_decorated_symbols_are_still_genes(read, spelling):
    logged = np.log1p(counts(PLAIN_CELLS, GENES)).T
    text = "\t" + "\t".join(PLAIN_CELLS) + "\n"
    text += "".join(
        spelling.format(gene) + "\t" + "\t".join(map(str, row)) + "\n" for gene, row in logged.iterrows()
    )
    dataset = read(text, "a.tsv")
    assert list(dataset.ids) == PLAIN_CELLS
    assert dataset.var.index[0].startswith("RPL0")


def test_logged_expression_without_evidence_stops(read):
    with pytest.raises(InputError, match="--cells-in"):
        read(csv(np.log1p(counts(PLAIN_CELLS, [f"q{i}" for i in range(1200)])).T, index=True))


def long_table(titles):
    frame = counts(BARCODES[:20], GENES[:30]) + np.eye(20, 30, dtype=int)
    pairs = frame.stack().loc[lambda values: values > 0].reset_index()
    return frame, pairs.set_axis(titles, axis=1)


@pytest.mark.parametrize("form", ["plain", "no header", "reordered", "with labels", "Rhapsody", "frame"])
def test_a_row_for_each_cell_and_gene_is_pivoted(read, form):
    frame, pairs = long_table(["cell", "gene", "count"])
    if form == "Rhapsody":
        frame.index = [str(70 + 3 * row) for row in range(20)]
        numbers = pairs["cell"].map(dict(zip(BARCODES, frame.index, strict=False)))
        pairs = pd.DataFrame(
            {"Cell_Index": numbers, "Gene": pairs["gene"], "RSEC_Reads": 9 * pairs["count"]}
        ).assign(RSEC_Adjusted_Molecules=pairs["count"])
    elif form == "with labels":
        pairs = pairs.assign(cluster=pairs["cell"].map(BARCODES.index) % 3)
    elif form == "reordered":
        pairs = pairs.iloc[::-1, ::-1]
    dataset = io.read(pairs) if form == "frame" else read(csv(pairs, header=form != "no header"))
    assert (dataset.n_cells, dataset.X.sum()) == (20, frame.to_numpy().sum())
    np.testing.assert_array_equal(dense(dataset.X), frame.loc[dataset.ids, dataset.var.index])
    assert list(dataset.obs) == (["cluster"] if form == "with labels" else [])


def test_an_ambiguous_long_table_stops(read):
    _, pairs = long_table(["cell", "gene", "count"])
    with pytest.raises(InputError, match=r"3 pair.* come again"):
        read(csv(pd.concat([pairs, pairs[:3]])))
    with pytest.raises(InputError, match="Title them cell and gene"):
        read(csv(counts(PLAIN_CELLS, PLAIN_GENES[:5]).stack().reset_index(), header=["a", "b", "n"]))
    with pytest.raises(InputError, match="--annotations"):
        read(csv(pairs.assign(reads=3 * pairs["count"])))
    assert (
        read(csv(pairs.assign(reads=3 * pairs["count"])), annotations=["reads"]).X.sum()
        == pairs["count"].sum()
    )


def test_a_long_table_with_a_gap_is_not_taken_for_cells(read):
    _, pairs = long_table(["cell", "gene", "count"])
    with pytest.raises(InputError, match="row 5 lacks"):
        read(csv(pairs.assign(gene=pairs["gene"].mask(pairs.index == 4))))


def test_pairs_may_have_remarks(read):
    pairs = pd.DataFrame({"why": ["twins"], "a": ["c1"], "b": ["c5"]})
    assert io.read_pairs(pairs, read(CLEAN)).tolist() == [[1, 5]]


def test_a_screens_gene_column_is_a_label(read):
    frame = TABLE[FEATURES].assign(gene=["CD4", "CD8A"] * 12, sample=["a", "b", "c"] * 8)
    assert list(read(csv(frame)).var.index) == FEATURES


@pytest.mark.parametrize(("stray", "decimal"), [("#DIV/0!", "."), ("#WERT!", ","), ("n.d.", ".")])
def test_a_stray_word_in_metadata_is_a_missing_value(read, tmp_path, stray, decimal):
    texts = TABLE["CD3"].astype(str).str.replace(".", decimal).mask(TABLE.index == 3, stray)
    (tmp_path / "m.csv").write_text(csv(TABLE[["cell"]].assign(score=texts), sep=";"))
    annotations = io.annotate(read(CLEAN), metadata=tmp_path / "m.csv")
    np.testing.assert_array_equal(annotations.table["score"], TABLE["CD3"].mask(TABLE.index == 3))
    assert "'score' has 1 value(s) that are not numbers" in annotations.notes[-1]


def test_notes_quote_no_values_of_columns_that_nobody_named(read):
    frame = TABLE.assign(patient=["Anna", "anna", "Bert"] * 8, remark=[f"seen by {i}" for i in range(24)])
    notes = " ".join(io.annotate(read(csv(frame))).notes)
    assert ("'patient'" in notes, "'remark'" in notes, "nna" in notes) == (True, True, False)
