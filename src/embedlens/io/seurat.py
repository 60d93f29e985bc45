"""A Seurat object, versions 3 to 5, in the slots where scanpy would have put the same analysis."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from embedlens.errors import InputError
from embedlens.io.dataset import Dataset, ReadOptions, axis
from embedlens.io.feature_types import PEAKS, standard_type, with_type
from embedlens.io.matrices import as_rows, stack
from embedlens.io.mudata import choose_modality
from embedlens.io.r_objects import RValue, reduction_key

_LAYER = re.compile(r"(counts|data|scale\.data)\..+")  # of one sample, before JoinLayers


def from_seurat(seurat: RValue, options: ReadOptions) -> Dataset:
    """X holds the counts if there are any, and every layer goes by its own name."""
    assays = seurat.slot("assays").elements
    name, notes = choose_modality(assays, options.modality, _default_assay(seurat))
    assay = assays[name]
    is_v5 = bool(assay.slot("layers"))
    cells, var, layers = _read_v5(assay) if is_v5 else _read_v3(assay)
    obs = _annotations(seurat).reindex(cells)
    obsm = _reductions(seurat, cells, name if options.modality else None)
    if not layers and not obsm:
        raise InputError(
            f"The assay {name!r} holds no matrix: BPCells keeps them in other files. Pass those as h5ad."
        )
    uns = _command_log(seurat, obsm)
    varm, summary = (
        _loadings(seurat.slot("reductions").element("pca"), var.index) if "X_pca" in obsm else ({}, {})
    )
    dataset = Dataset(
        layers.get("counts", next(iter(layers.values()), None)),
        obs,
        var,
        "anndata",
        obsm=obsm,
        obsp=_joint_graph(seurat, uns, len(cells)),
        varm=varm,
        layers=layers,
        uns=uns | summary,
        notes=tuple(notes),
    )
    return with_type(dataset, PEAKS if assay.class_name == "ChromatinAssay" else standard_type(name))


def _default_assay(seurat: RValue) -> str:
    """The active one, unless integration, SCTransform or sketching derived that from RNA."""
    active, assays = seurat.slot("active.assay").text, seurat.slot("assays").elements
    is_derived = active.lower().startswith(("integrated", "sct", "sketch"))
    return "RNA" if is_derived and "RNA" in assays else active


def _annotations(seurat: RValue) -> pd.DataFrame:
    metadata, identities = seurat.slot("meta.data"), seurat.slot("active.ident")
    cells = metadata.slot("row.names").texts or identities.slot("names").texts
    obs = axis(cells, metadata.table())
    if identities and "ident" not in obs:
        obs["ident"] = pd.Series(identities.column(), identities.slot("names").texts or cells).reindex(cells)
    return obs


def _read_v3(assay: RValue) -> tuple[pd.Index, pd.DataFrame, dict[str, Any]]:
    """scale.data usually has the variable genes only, and is then no layer."""
    data = assay.slot("data")
    var = axis(data.names_along(0), assay.slot("meta.features").table())
    if variable := assay.slot("var.features").texts:
        var["highly_variable"] = var.index.isin(variable)
    slots = {name: assay.slot(name) for name in ("counts", "data", "scale.data")}
    layers = {
        name: slot.transposed() for name, slot in slots.items() if slot.is_matrix and slot.shape == data.shape
    }
    return pd.Index(data.names_along(1)), var, layers


def _read_v5(assay: RValue) -> tuple[pd.Index, pd.DataFrame, dict[str, Any]]:
    """Each layer has the cells and features that two logical matrices mark for it."""
    (cells, has_cell), (features, has_feature) = _marks(assay.slot("cells")), _marks(assay.slot("features"))
    var = axis(features, assay.slot("meta.data").table())
    if "var.features" in var:
        var["highly_variable"] = var["var.features"].notna()
    pieces = defaultdict(list)
    for name, layer in assay.slot("layers").elements.items():
        if layer.is_matrix:
            matrix = (
                as_rows(layer.transposed().T, name) if assay.class_name == "Assay5T" else layer.transposed()
            )
            split = _LAYER.fullmatch(name)
            is_piece = split is not None and len(has_cell[name]) < len(cells)
            pieces[split[1] if split and is_piece else name].append(
                (matrix, has_cell[name], has_feature[name])
            )
    layers = {}
    for name, parts in pieces.items():
        rows = np.concatenate([rows for _, rows, _ in parts])
        lacks_genes = name == "scale.data" and any(len(columns) < len(features) for _, _, columns in parts)
        if np.array_equal(np.sort(rows), np.arange(len(cells))) and not lacks_genes:
            joined = stack([_widened(matrix, columns, len(features)) for matrix, _, columns in parts])
            layers[name] = joined if len(parts) == 1 else joined[np.argsort(rows)]
    return pd.Index(cells), var, layers


def _marks(logical: RValue) -> tuple[list[str], dict[str, np.ndarray]]:
    """The names in a LogMap, and for each layer the positions of those that it has."""
    names, layers = logical.names_along(0), logical.names_along(1)
    marks = logical.numbers.reshape(len(layers), len(names))
    return names, {layer: np.flatnonzero(row) for layer, row in zip(layers, marks, strict=True)}


def _widened(matrix: Any, columns: np.ndarray, width: int) -> Any:
    """Zeros for the features that a sample lacks, as in JoinLayers."""
    if len(columns) == width:
        return matrix
    matrix = scipy.sparse.csr_array(matrix)
    indices = columns.astype(matrix.indices.dtype)[matrix.indices]
    return scipy.sparse.csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], width))


def _reductions(seurat: RValue, cells: pd.Index, asked: str | None) -> dict[str, np.ndarray]:
    """With NaN for absent cells. If an assay was asked for, only the reductions of the same measurements."""
    obsm = {}
    for name, reduction in seurat.slot("reductions").elements.items():
        embeddings = reduction.slot("cell.embeddings")
        if embeddings.is_matrix and (
            asked is None or _measurement(reduction.slot("assay.used").text) == _measurement(asked)
        ):
            frame = pd.DataFrame(embeddings.transposed().T, embeddings.names_along(0))
            obsm[reduction_key(name)] = np.ascontiguousarray(frame.reindex(cells))
    return obsm


def _measurement(assay: str) -> str | None:
    return (
        standard_type("rna")
        if assay.lower().startswith(("integrated", "sketch"))
        else standard_type(assay) or assay
    )


def _loadings(pca: RValue, features: pd.Index) -> tuple[dict[str, Any], dict[str, Any]]:
    """`varm` and `uns` entries, if the PCA was of these features and its total variance was kept."""
    loadings, total = pca.slot("feature.loadings"), pca.slot("misc").element("total.variance").numbers
    genes = pd.Index(loadings.names_along(0))
    if len(genes) == 0 or len(total) == 0 or not genes.isin(features).all():
        return {}, {}
    variance = pca.slot("stdev").numbers ** 2
    PCs = pd.DataFrame(loadings.transposed().T, genes).reindex(features, fill_value=0).to_numpy()
    return {"PCs": PCs}, {"pca": {"variance": variance, "variance_ratio": variance / total[0]}}


def _command_log(seurat: RValue, obsm: dict[str, np.ndarray]) -> dict[str, Any]:
    """What the neighbours and each layout were computed from. A later command overrules an earlier one."""
    uns: dict[str, Any] = {}
    commands = seurat.slot("commands").elements
    for name, command in sorted(commands.items(), key=lambda item: item[1].slot("time.stamp").numbers.sum()):
        arguments = command.slot("params")
        result = reduction_key(arguments.element("reduction.name").text)
        if name.startswith("FindNeighbors"):
            key, params = "neighbors", _source(arguments, "annoy.metric", "k.param")
        elif name.startswith("FindMultiModalNeighbors"):
            key, params = "neighbors", {"method": "wnn", "graph": arguments.element("snn.graph.name").text}
        elif name.startswith(("RunUMAP", "RunTSNE")) and result in obsm:
            key, params = result.removeprefix("X_"), _source(arguments, "metric", "n.neighbors")
        else:
            continue
        if params and _is_current(params, obsm):
            uns[key] = {"params": params}
        else:
            uns.pop(key, None)
    return uns


def _is_current(params: dict[str, Any], obsm: dict[str, np.ndarray]) -> bool:
    """The log outlives reductions that were removed, or computed again with fewer dimensions."""
    if "use_rep" not in params:
        return bool(obsm)
    needed = params["n_pcs"] if "n_pcs" in params else params["dims"].max() + 1
    return params["use_rep"] in obsm and needed <= obsm[params["use_rep"]].shape[1]


def _source(arguments: RValue, metric: str, size: str) -> dict[str, Any]:
    """Empty if the command took genes or a ready-made graph, although Seurat logs a reduction even then."""
    if arguments.element("nn.name").text.startswith("weighted") or arguments.element("graph").text == "wsnn":
        return {"method": "wnn"}
    dims = arguments.element("dims").numbers.astype(int) - 1
    if len(dims) == 0 or arguments.element("features"):
        return {}
    params: dict[str, Any] = {
        "use_rep": reduction_key(arguments.element("reduction").text),
        "metric": arguments.element(metric).text or "euclidean",
    }
    params |= {"n_pcs": len(dims)} if np.array_equal(dims, np.arange(len(dims))) else {"dims": dims}
    if n_neighbors := arguments.element(size):
        params["n_neighbors"] = int(n_neighbors.numbers[0])
    return params


def _joint_graph(seurat: RValue, uns: dict[str, Any], n_cells: int) -> dict[str, Any]:
    """Weighted nearest neighbours join several assays, so no one reduction stands for them."""
    graph = seurat.slot("graphs").element(uns.get("neighbors", {}).get("params", {}).get("graph", ""))
    if graph.shape != (n_cells, n_cells):
        return {}
    return {"connectivities": graph.transposed()}
