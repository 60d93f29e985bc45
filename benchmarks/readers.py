"""Every reader beside scanpy's, or beside the format's own library where scanpy has none.

    python -m benchmarks.readers [WORD...]    # only the rows whose name holds one of the words

The files are written from PBMC 3k and the flow data into a temporary folder.
Both sides load the whole matrix.
"""

import gzip
import shutil
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import anndata
import flowio
import h5py
import mudata
import numpy as np
import pandas as pd
import rdata
import scanpy as sc
import scipy.io

from benchmarks.data import load, shared_folder
from benchmarks.harness import print_table, race
from embedlens import io


def write_folder(path, cells):
    path.mkdir()
    features = "".join(f"{name}\t{name}\tGene Expression\n" for name in cells.var_names)
    for name, text in (("features", features), ("barcodes", "\n".join(cells.obs_names))):
        (path / f"{name}.tsv.gz").write_bytes(gzip.compress(text.encode()))
    with gzip.open(path / "matrix.mtx.gz", "wb", compresslevel=1) as stream:
        scipy.io.mmwrite(stream, cells.X.T)


def write_hdf5(path, cells):
    genes = np.array(cells.var_names, "S")
    arrays = {key: getattr(cells.X, key) for key in ("data", "indices", "indptr")} | {
        "shape": cells.shape[::-1],
        "barcodes": np.array(cells.obs_names, "S"),
        "features/id": genes,
        "features/name": genes,
        "features/feature_type": np.full(len(genes), b"Gene Expression"),
        "features/genome": np.full(len(genes), b"hg19"),
    }
    with h5py.File(path, "w") as file:
        for key, values in arrays.items():
            file.create_dataset(f"matrix/{key}", data=values, compression="gzip", shuffle=True)


def write_loom(path, cells):
    with h5py.File(path, "w") as file:
        file.create_dataset("matrix", data=cells.X.T.toarray(), compression="gzip", chunks=(64, 64))
        file["row_attrs/Gene"] = np.array(cells.var_names, "S")
        file["col_attrs/CellID"] = np.array(cells.obs_names, "S")
        for group in ("layers", "row_graphs", "col_graphs"):
            file.create_group(group)


def write_tsv(path, cells):
    cells.to_df().T.to_csv(path, sep="\t", compression={"method": "gzip", "compresslevel": 1})


def write_fcs(path, events):
    with path.open("wb") as stream:
        flowio.create_fcs(stream, events.to_numpy().ravel().tolist(), list(events))


def write_samples(write, cells, n=3):
    """A writer of `n` copies of the cells into one folder, which `measure` passes as a list."""

    def write_all(folder):
        folder.mkdir()
        for number in range(n):
            write(folder / f"s{number}{folder.suffix}", cells)

    return write_all


def concatenated(read):
    def read_all(folder):
        parts = {path.stem: read(path) for path in sorted(folder.iterdir())}
        return anndata.concat(parts, label="sample", index_unique="-")

    return read_all


def write_h5mu(path, cells):
    mudata.MuData({"rna": cells.copy(), "prot": cells[:, :100].copy()}).write(path)


def write_long(path, cells):
    entries = cells.X.tocoo()
    table = {
        "gene": cells.var_names[entries.col],
        "cell": cells.obs_names[entries.row],
        "count": entries.data,
    }
    pd.DataFrame(table).astype({"count": int}).to_csv(path, sep="\t", index=False)


def study_cases(cells):
    """Several inputs and other programs' objects. scanpy reads no .rds file, so its users turn to rdata."""
    seurat = shared_folder() / "files/seurat"
    return [
        (
            "3 h5ad files",
            "several.h5ad",
            write_samples(lambda path, part: part.write_h5ad(path), cells),
            "scanpy",
            concatenated(sc.read_h5ad),
        ),
        (
            "3 Cell Ranger HDF5 files",
            "several.h5",
            write_samples(write_hdf5, cells),
            "scanpy",
            concatenated(sc.read_10x_h5),
        ),
        (
            "3 Cell Ranger folders",
            "several",
            write_samples(write_folder, cells),
            "scanpy",
            concatenated(sc.read_10x_mtx),
        ),
        (
            "h5mu",
            "a.h5mu",
            lambda path: write_h5mu(path, cells),
            "mudata",
            lambda path: mudata.read_h5mu(path)["rna"],
        ),
        (
            "long table, 300 cells",
            "long.tsv",
            lambda path: write_long(path, cells[:300]),
            "anndata",
            anndata.io.read_umi_tools,
        ),
        (
            "Seurat v3, 600 cells",
            "v3.rds",
            partial(shutil.copyfile, seurat / "seurat_v3.rds"),
            "rdata",
            rdata.read_rds,
        ),
        (
            "Seurat v5, 600 cells",
            "v5.rds",
            partial(shutil.copyfile, seurat / "seurat_v5.rds"),
            "rdata",
            rdata.read_rds,
        ),
    ]


def cases():
    """(name, file name, writer, peer's name, peer)."""
    cells = sc.read_h5ad(shared_folder() / "data/pbmc3k.h5ad")
    few = cells[:300].copy()
    flow = pd.DataFrame(load("hipc_flow")[0]).add_prefix("marker ").rename(index="event {}".format)
    small = cells[:200, :1000].to_df()
    return [
        ("h5ad", "a.h5ad", cells.write_h5ad, "scanpy", sc.read_h5ad),
        (
            "h5ad, gzip",
            "b.h5ad",
            lambda path: cells.write_h5ad(path, compression="gzip"),
            "scanpy",
            sc.read_h5ad,
        ),
        ("zarr", "a.zarr", cells.write_zarr, "scanpy", anndata.read_zarr),
        ("Cell Ranger HDF5", "a.h5", lambda path: write_hdf5(path, cells), "scanpy", sc.read_10x_h5),
        ("Cell Ranger folder", "run", lambda path: write_folder(path, cells), "scanpy", sc.read_10x_mtx),
        ("Matrix Market", "a.mtx", lambda path: scipy.io.mmwrite(path, cells.X), "scanpy", sc.read_mtx),
        ("loom, 300 cells", "a.loom", lambda path: write_loom(path, few), "scanpy", sc.read_loom),
        ("CSV, 300 × 32,738", "a.csv", lambda path: few.to_df().to_csv(path), "scanpy", sc.read_csv),
        ("TSV, gzip, 32,738 × 300", "a.tsv.gz", lambda path: write_tsv(path, few), "scanpy", sc.read_text),
        ("CSV, 65,334 × 7", "b.csv", flow.to_csv, "scanpy", sc.read_csv),
        ("xlsx, 200 × 1,000", "a.xlsx", small.to_excel, "scanpy", lambda path: sc.read_excel(path, 0)),
        ("Parquet, 65,334 × 7", "a.parquet", flow.to_parquet, "pandas", pd.read_parquet),
        (
            "npz, 65,334 × 7",
            "a.npz",
            lambda path: np.savez_compressed(path, X=flow),
            "NumPy",
            lambda path: np.load(path)["X"],
        ),
        (
            "FCS, 65,334 × 7",
            "a.fcs",
            lambda path: write_fcs(path, flow),
            "FlowIO",
            lambda path: flowio.FlowData(path).as_array(),
        ),
        *study_cases(cells),
    ]


def measure(name, path, peer_name, peer):
    cells_in = "rows" if path.suffix == ".mtx" else None
    source = sorted(path.iterdir()) if path.stem == "several" else path
    times = race(
        {"ours": lambda: io.in_memory(io.read(source, cells_in=cells_in).X), "peer": lambda: peer(path)}
    )
    ours, theirs = times["ours"].seconds, times["peer"].seconds
    return {"format": name, "embedlens s": ours, "peer": peer_name, "peer s": theirs, "ratio": theirs / ours}


def rows(folder, words):
    for name, file_name, write, peer_name, peer in cases():
        if not words or any(word in name for word in words):
            write(folder / file_name)
            yield measure(name, folder / file_name, peer_name, peer)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        print_table(rows(Path(folder), sys.argv[1:]))
