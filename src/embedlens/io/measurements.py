"""One rule, for every format, for the columns that measure nothing about a cell's state.

Clocks, counters, controls, positions and earlier results often vary far more than any marker or gene, so a
layout that included them would show little else.
"""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import count, takewhile

import numpy as np
import pandas as pd

from embedlens.errors import InputError
from embedlens.io import channels, columns, roles
from embedlens.io.dataset import Dataset, Origin, ReadOptions, is_numbering, some
from embedlens.io.evidence import WIDE, are_whole, matching
from embedlens.io.feature_types import ANTIBODIES, GENES, select_type
from embedlens.io.matrices import dense
from embedlens.io.parsing import Table
from embedlens.io.subsets import take_features

_PANEL = 400  # columns; a spectral cytometer writes fewer
_METHODS = (
    r"(?:bh|opt|fit|vi|h|t)?[ _.-]?sne|umap|pacmap|trimap|phate|embedsom|densmap|diffmap|(?:fa|mds)[ _.-]"
)
_AXIS = rf"(?:.*[ _.-])?(?P<method>{_METHODS})[ _.-]?(?P<axis>[123xyz])(?:[ _.-].*)?"
_UNIT = r"(?:[ _.-]?[(\[].*|[ _.-](?:px|[uµ]m|m?s|sec|min|h))?"
# Whole names, in any letter case.
_NAMES = {
    "counters of reads": (
        r"__\w+|N_(?:unmapped|multimapping|noFeature|ambiguous)|unassigned(?:_\w+)?|unmapped"
        r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|no_match|bad_struct|total_reads"
    ),
    "controls": (
        r"neg(?:ative|prb|probe|control)[ _.-]?(?:\d+|(?:probe|codeword|wtx).*)|negprobe.*"
        r"|blank[ _.-]?\d+|blank_.*"
        r"|(?:systemcontrol|falsecode)\d+|(?:unassigned|deprecated)codeword.*|antisense_.*|intergenic_region.*"
        r"|g?ERCC[_.-]\d{5}.*|.*isotype.*|.*ig[gm].*(?:control|ctrl).*"
        r"|(?:.*[^a-z])?(?:mouse|rat|hamster).?ig[gm].*"
    ),
    "clocks and step numbers": (
        rf"(?:(?:pseudo|hdr-|elapsed.)?time(?:.?(?:stamp|point|step))?|step|frame|iteration|epoch){_UNIT}"
        r"|(?:orig.)?(?:event|cell|row|object|image|step|frame).?(?:#|no\.?|num|number|index|count)"
    ),
    "earlier results": (
        rf"{_AXIS}|(?:.*[ _.-])?(?:(?:meta.?)?clusters?|leiden|louvain|k.?means|phenograph|flowsom)"
        r"(?:[ _.-].*)?|(?:omiq)?(?:sample|file).?(?:id|number|num|index)"
    ),
    "positions": (
        rf"(?:cent(?:er|re|roid)|location|position|pos|spatial|stage)[ _.-]?[xyz](?:[ _.-].*)?"
        rf"|[xyz][ _.-](?:cent(?:er|re|roid)|location|position|pos|coord\w*|min|max){_UNIT}"
        r"|centroid[_.-][012]"
    ),
}
_AMONG_GENES = ("counters of reads", "controls")  # others come before or after; "step" is a fly's gene
# A table of nothing but UMAP_1 and UMAP_2, or of positions, is meant as it stands.
_RESULTS = ("earlier results", "positions")


def keep_measurements(dataset: Dataset, options: ReadOptions) -> Dataset:
    """The features of one type that are measurements, in X, the layers and `raw` alike."""
    kept = _select(dataset, options)
    if dataset.raw is None:
        return kept
    return replace(kept, raw=_select_in_raw(dataset.raw, kept.var, options))


def _select_in_raw(raw: Dataset, kept: pd.DataFrame, options: ReadOptions) -> Dataset | None:
    """`raw` keeps the type that X has. None if it lacks what was asked for."""
    kind = str(kept["feature_types"].iloc[0]) if "feature_types" in kept and len(kept) else None
    asked = options.feature_type or (kind if kind in (GENES, ANTIBODIES) else None)
    try:
        return _select(raw, replace(options, feature_type=asked))
    except InputError:
        return None


def _select(dataset: Dataset, options: ReadOptions) -> Dataset:
    if is_numbering(dataset.var.index) and dataset.var.columns.empty and not options.features:
        return select_type(dataset, options) if options.feature_type else dataset
    instrument = _instrument(dataset)
    if options.features:
        dataset = _only_named(dataset, options.features)
    if instrument is None or options.feature_type:
        dataset = select_type(dataset, options)
    # The stored analysis of a narrow AnnData may have used X as it is, and must be judged on that.
    is_analysed = "neighbors" in dataset.uns and len(dataset.var) <= WIDE
    if not options.features and not is_analysed:
        dataset = _set_aside(dataset, _reasons(dataset, instrument, options))
    return dataset if instrument is None else _with_scale(dataset, instrument)


def _instrument(dataset: Dataset) -> Origin | None:
    """The kind of cytometer that the columns come from, whatever the format."""
    if dataset.origin.endswith("cytometry"):
        return dataset.origin
    if len(dataset.var) > _PANEL:
        return None
    names = [*dataset.var.index, *map(str, dataset.var.get("channel", ()))]
    if channels.is_mass_panel(names):
        return "mass cytometry"
    set_aside = map(str, dataset.obs.columns) if dataset.origin == "table" else ()
    return "flow cytometry" if channels.is_flow_panel({*names, *set_aside}) else None


def _only_named(dataset: Dataset, names: tuple[str, ...]) -> Dataset:
    spellings = [list(dataset.var.index), list(dataset.var.get("channel", ()))]
    chosen = set()
    for name in names:
        found = ((known, columns.find_column(known, name)) for known in spellings)
        position = next((known.index(match) for known, match in found if match is not None), None)
        if position is None:
            raise InputError(f"{dataset.name} has no feature {name!r}. It has {some(dataset.var.index, 60)}.")
        chosen.add(position)
    return _set_aside(dataset, {at: "not named" for at in range(len(dataset.var)) if at not in chosen})


def _reasons(dataset: Dataset, instrument: Origin | None, options: ReadOptions) -> dict[int, str]:
    """By position, the features to leave out and why. Some feature always remains."""
    var = dataset.var
    reasons = _reasons_by_name(var.index, is_cytometry=instrument is not None)
    if "channel" in var:
        reasons |= _reasons_by_name(pd.Index(var["channel"].astype(str)), is_cytometry=instrument is not None)
    if instrument is not None:
        reasons |= channels.instrument_channels(var, is_mass=instrument == "mass cytometry")
    if len(var) <= _PANEL:
        reasons = _annotations(dataset, options, set(reasons)) | reasons
    if len(reasons) == len(var):  # unstained cells still scatter light
        reasons = {at: reason for at, reason in reasons.items() if reason not in ("scatter", *_RESULTS)}
    return reasons if len(reasons) < len(var) else {}


def _reasons_by_name(names: pd.Index, *, is_cytometry: bool) -> dict[int, str]:
    suspects = np.flatnonzero(matching(names, "|".join(_NAMES.values())))
    if len(suspects) == 0:
        return {}
    reasons: dict[int, str] = {}
    for reason, pattern in _NAMES.items():
        found = suspects[matching(names[suspects], pattern)]
        n_others = len(names) - len(found)
        are_extras = len(found) <= n_others or (len(found) <= 8 and n_others >= 3)
        if reason in _RESULTS and not (are_extras or is_cytometry):
            continue
        if len(names) > _PANEL and reason not in _AMONG_GENES and not is_cytometry:
            found = found[(found < roles.EDGE) | (found >= len(names) - roles.EDGE)]
        reasons |= dict.fromkeys(found.tolist(), reason)
    return reasons


def _annotations(dataset: Dataset, options: ReadOptions, known: set[int]) -> dict[int, str]:
    """A table's reader has set its annotations aside. This does the same for other formats."""
    names = list(dataset.var.index)
    rest = [at for at in range(len(names)) if at not in known]
    reasons = dict.fromkeys(_few_pcs(names, rest), "earlier results")
    axes = [at for at in rest if names[at].lower() in ("x", "y", "z")]
    if 2 <= len(axes) <= len(rest) / 4:
        reasons |= dict.fromkeys(axes, "positions")
    if dataset.origin.endswith("cytometry"):
        table = Table(dataset.name, names, dataset.X, list(range(len(names))), {})
        # Dim channels of whole numbers, such as counts of ions, look like codes for groups.
        by_values = dataset.origin == "flow cytometry" and not are_whole(dataset.X[:100, rest])
        found = roles.annotation_columns(table, rest, options, by_values=by_values)
    elif dataset.origin != "table":
        asked = {columns.find_column(names, name) for name in options.annotations if name not in dataset.obs}
        found = {at for at in rest if names[at] in asked or columns.is_summary_name(names[at])}
    else:
        found = set()
    return reasons | dict.fromkeys(found, "annotations")


def _few_pcs(names: list[str], positions: list[int]) -> list[int]:
    """PC1, PC2, ... beside the many values that they summarise. PC5 by itself is a dye."""
    numbered = {
        int(match[1]): at for at in positions if (match := re.fullmatch(r"(?i)pca?[ _.-]?(\d+)", names[at]))
    }
    pcs = [numbered[number] for number in takewhile(numbered.__contains__, count(1))]
    return pcs if 2 <= len(pcs) <= len(positions) / 4 else []


def _set_aside(dataset: Dataset, reasons: dict[int, str]) -> Dataset:
    """The columns of a table or an FCS file stay as annotations, and pairs of axes become layouts."""
    if not reasons:
        return dataset
    positions, names = sorted(reasons), dataset.var.index
    by_reason = defaultdict(list)
    for at in positions:
        by_reason[reasons[at]].append(names[at])
    listed = "; ".join(f"{reason} ({some(found, 8)})" for reason, found in by_reason.items())
    dataset = dataset.noting(f"Not used as features: {listed}. --features names those to use.")
    if dataset.origin not in ("anndata", "counts") and len(positions) <= WIDE:
        aside = pd.DataFrame(dense(dataset.X[:, positions]), dataset.obs.index, names[positions])
        obs = pd.concat([dataset.obs, aside], axis=1)
        obs = obs.set_axis(columns.distinct_names(obs.columns), axis=1)
        dataset = replace(dataset, obs=obs, obsm={**_layouts(aside), **dataset.obsm})
    return take_features(dataset, np.setdiff1d(np.arange(len(names)), positions))


def _layouts(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    axes = defaultdict(list)
    for at, name in enumerate(frame.columns):
        if match := re.fullmatch(_AXIS, name, re.IGNORECASE):
            axes[columns.spelling(match["method"])].append((match["axis"].lower(), at))
    pairs = {method: sorted(found) for method, found in axes.items() if len(found) == len(dict(found)) == 2}
    return {f"X_{method}": frame.iloc[:, [at for _, at in pair]].to_numpy() for method, pair in pairs.items()}


def _with_scale(dataset: Dataset, instrument: Origin) -> Dataset:
    """Only linear intensities have a cytometer as their origin, and so get an arcsinh."""
    if dataset.origin not in ("table", instrument) or np.any(dataset.var.get("log_amplified", False)):
        return dataset
    sample = dense(dataset.X[:: max(1, dataset.n_cells // 50_000)])
    # FlowJo's "channel values" are positions on its plots' axes.
    is_binned = dataset.origin == "table" and instrument == "flow cytometry" and _are_bins(sample)
    if is_binned or channels.is_transformed(sample):
        return replace(dataset, origin="table").noting("The intensities are transformed already.")
    return replace(dataset, origin=instrument)


def _are_bins(values: np.ndarray) -> bool:
    return bool(are_whole(values) and values.min() >= 0 and values.max() < 1024)
