"""Pipelines' folders, and the files beside a Matrix Market file."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from embedlens import InputError, io
from embedlens.io.matrices import dense

rng = np.random.default_rng(0)
X = rng.poisson(1, (6, 4))
CELLS = ["".join(letters) for letters in rng.choice(list("ACGT"), (6, 16))]
GENES, IDS = ["CD3E", "RPL3", "ACTB", "LYZ"], [f"ENSG{i:011}" for i in range(4)]


def lines(*columns, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def write_matrix(path, matrix):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".h5":
        rows = scipy.sparse.csr_array(matrix)
        with h5py.File(path, "w") as file:
            for key in ("data", "indices", "indptr"):
                file[f"matrix/{key}"] = getattr(rows, key)
            file["matrix/barcodes"], file["matrix/features/name"] = np.array(CELLS, "S"), np.array(GENES, "S")
        return
    scipy.io.mmwrite(path, scipy.sparse.coo_array(matrix.T))
    (path.parent / "barcodes.tsv").write_text(lines(CELLS))
    (path.parent / "features.tsv").write_text(lines(IDS, GENES))


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        (
            "outs/per_sample_outs/s/count/sample_filtered_feature_bc_matrix/matrix.mtx",
            ["outs/multi/count/raw_feature_bc_matrix/matrix.mtx", "SC_MULTI_CS/filtered_matrix/matrix.mtx"],
        ),
        ("filtered_feature_bc_matrix.h5", ["raw_feature_bc_matrix/matrix.mtx", "raw_feature_bc_matrix.h5"]),
        (
            "outs/filtered_peak_bc_matrix.h5",
            ["outs/filtered_peak_bc_matrix/matrix.mtx", "outs/filtered_tf_bc_matrix.h5"],
        ),
        ("all-sample/DGE_filtered/DGE.mtx", ["all-sample/DGE_unfiltered/DGE.mtx"]),
        ("raw_data/Solo.out/Gene/filtered/matrix.mtx", ["raw_data/Solo.out/Gene/raw/matrix.mtx"]),
        ("a/b/c/cell_feature_matrix.h5", ["raw/matrix.mtx"]),
    ],
)
def test_the_matrix_of_cells_is_found_at_any_depth(tmp_path, wanted, others):
    write_matrix(tmp_path / wanted, X)
    for name in others:
        write_matrix(tmp_path / name, X + 1)
    (tmp_path / "loop").symlink_to(tmp_path)
    dataset = io.read(tmp_path)
    np.testing.assert_array_equal(dense(io.in_memory(dataset.X)), X)
    assert dataset.paths[0] == tmp_path / wanted


def test_the_samples_of_one_run_are_combined(tmp_path):
    for sample in "ab":
        write_matrix(
            tmp_path / f"outs/per_sample_outs/{sample}/count/sample_filtered_feature_bc_matrix.h5", X
        )
    assert list(io.read(tmp_path).obs["sample"]) == list("aaaaaabbbbbb")


BESIDE = {
    "Parse": (
        "count_matrix.mtx",
        {
            "all_genes.csv": "gene_id,gene_name,genome\n" + lines(IDS, GENES, ["hg38"] * 4, separator=","),
            "cell_metadata.csv": "sample,bc_wells,n\n" + lines(["s"] * 6, CELLS, range(6), separator=","),
        },
    ),
    "kallisto": (
        "cells_x_genes.mtx",
        {
            "cells_x_genes.barcodes.txt": lines(CELLS),
            "cells_x_genes.genes.txt": lines(IDS),
            "cells_x_genes.genes.names.txt": lines(GENES),
        },
    ),
    "alevin": ("quants_mat.mtx", {"quants_mat_rows.txt": lines(CELLS), "quants_mat_cols.txt": lines(GENES)}),
    "Expression Atlas": ("E-1.mtx", {"E-1.mtx_rows": lines(CELLS), "E-1.mtx_cols": lines(IDS, GENES)}),
    "R": (
        "counts.mtx",
        {
            "colData.csv": '"","x"\n' + lines(range(1, 7), CELLS, separator=","),
            "genes.txt": '"x"\n'
            + lines([f'"{i}"' for i in range(4)], [f'"{gene}"' for gene in GENES], separator=" "),
        },
    ),
    "names of one's own": (
        "m.mtx",
        {"a.txt": lines(CELLS), "b.txt": lines(GENES), "log.txt": lines("abcdef")},
    ),
    "GEO with shared features": (
        "GSM1_ctrl.mtx",
        {
            "GSM1_ctrl_cells.tsv": lines(CELLS),
            "GSM2_stim_cells.tsv": lines(CELLS[::-1]),
            "GSM2_stim.mtx": "",
            "GSE9_features.tsv": lines(IDS, GENES),
        },
    ),
}


@pytest.mark.parametrize("pipeline", BESIDE)
def test_names_beside_a_matrix(tmp_path, pipeline):
    matrix, files = BESIDE[pipeline]
    scipy.io.mmwrite(tmp_path / matrix, scipy.sparse.coo_array(X))
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    dataset = io.read(tmp_path / matrix)
    expected = pd.DataFrame(X, CELLS, GENES)
    pd.testing.assert_frame_equal(
        pd.DataFrame(dense(dataset.X), dataset.obs.index, dataset.var.index),
        expected,
        check_index_type=False,
        check_column_type=False,
    )
    if pipeline == "Parse":
        assert (list(dataset.obs), list(dataset.var["gene_ids"])) == (["sample", "n"], IDS)


def test_peaks_are_named_by_their_place(tmp_path):
    write_matrix(tmp_path / "matrix.mtx", X)
    (tmp_path / "features.tsv").unlink()
    (tmp_path / "peaks.bed").write_text(lines(["chr1"] * 4, range(100, 104), range(500, 504)))
    assert io.read(tmp_path).var["feature_types"].iloc[:1].to_dict() == {"chr1:100-500": "Peaks"}


def test_a_damaged_filtered_matrix_is_not_replaced_by_raw_droplets(tmp_path):
    write_matrix(tmp_path / "raw_feature_bc_matrix/matrix.mtx", X)
    (tmp_path / "filtered_feature_bc_matrix.h5").write_bytes(b"\x89HDF")
    with pytest.raises(InputError, match="Cannot read filtered_feature_bc_matrix"):
        io.read(tmp_path)


def test_a_header_does_not_stand_in_for_a_missing_cell(tmp_path):
    write_matrix(tmp_path / "matrix.mtx", X)
    (tmp_path / "barcodes.tsv").write_text(lines(["barcode", *CELLS[1:]]))
    with pytest.raises(InputError, match="belong together"):
        io.read(tmp_path)
