"""Genes, antibodies, peaks or hashtags: one type at a time, called what Cell Ranger calls it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from embedlens.errors import InputError, check_choice
from embedlens.io.dataset import Dataset, ReadOptions
from embedlens.io.evidence import look_like_genes, matching
from embedlens.io.subsets import take_features

GENES, ANTIBODIES, PEAKS, HASHTAGS = "Gene Expression", "Antibody Capture", "Peaks", "Multiplexing Capture"
_BY_PREFERENCE = (GENES, ANTIBODIES, PEAKS)
_SYNONYMS = {
    GENES: ("gex", "rna", "genes", "sct"),
    ANTIBODIES: ("adt", "prot", "protein", "proteins", "antibody", "antibodies", "cite", "abseq"),
    PEAKS: ("atac", "peak"),
    HASHTAGS: ("hto", "hashtag", "hashtags", "cmo"),
}
_TYPE_OF_WORD = {word: name for name, synonyms in _SYNONYMS.items() for word in (name.lower(), *synonyms)}
_NAMES = {  # a later pattern overrules an earlier one
    PEAKS: r"(?:chr[\w.]+|\d+|[XYM]T?|[A-Z]{2}\d+\.\d)[:_-]\d+[_-]\d{3,}",
    ANTIBODIES: r".*total.?seq.*|.*\|pAbO|(?:adt|cite|prot)[_.-].+|.+[_.-](?:adt|prot)|.+ \(ab\)",
    HASHTAGS: (
        r"(?:.*[^a-z])?"
        r"(?:(?:hash.?tag|hto|sample.?tag)(?:[ _.-]?[a-z]?\d+|[ _.-][a-z])|cmo\d{3})"
        r"(?:[^a-z].*)?"
    ),
}
_PCA_KEYS = ("X_pca", "pca", "PCA")


def standard_type(word: str) -> str | None:
    """For the name of a modality, an assay or a type."""
    return _TYPE_OF_WORD.get(word.lower())


def with_type(dataset: Dataset, name: str | None) -> Dataset:
    """Mark every feature, unless the features are marked already."""
    if name is None or "feature_types" in dataset.var:
        return dataset
    return replace(dataset, var=dataset.var.assign(feature_types=_all_of(name, len(dataset.var))))


def _all_of(name: str, count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(count, np.int8), [name])


def select_type(dataset: Dataset, options: ReadOptions) -> Dataset:
    """The type and the genome that were asked for; by default genes, else antibodies, else peaks."""
    types = _types(dataset.var)
    keep = _of_genome(dataset.var, options.genome)
    asked = options.feature_type and (standard_type(options.feature_type) or options.feature_type)
    if types is None:
        if asked not in (None, GENES):
            raise InputError(f"{dataset.name} names no feature types. Leave out --feature-type.")
        return take_features(dataset, np.flatnonzero(keep))
    counts = types.value_counts()
    if asked is not None:
        check_choice("feature type", asked, list(counts.index))
    elif options.features and len(counts) > 1:  # the mixture is the user's own
        return replace(dataset, var=dataset.var.drop(columns="feature_types", errors="ignore"))
    usual = next((name for name in _BY_PREFERENCE if name in counts), None)
    chosen = asked or usual
    dataset = replace(dataset, var=dataset.var.assign(feature_types=types))
    if chosen is not None and len(counts) > 1:
        keep &= types == chosen
        others = ", ".join(f"{n:,} {name}" for name, n in counts.drop(chosen).items())
        dataset = dataset.noting(
            f"Used the {chosen} features and left out {others}; --feature-type picks another."
        )
    if chosen != usual:
        dataset = _without_analysis(dataset)
    return take_features(dataset, np.flatnonzero(keep))


def _of_genome(var: pd.DataFrame, genome: str | None) -> np.ndarray:
    if genome is None or "genome" not in var:
        return np.ones(len(var), bool)
    check_choice("genome", genome, list(filter(None, var["genome"].unique())))
    return np.array(var["genome"] == genome)


def _without_analysis(dataset: Dataset) -> Dataset:
    """The stored PCA and neighbours describe the usual features, so they must not stand in for others."""
    obsm = {key: value for key, value in dataset.obsm.items() if key not in _PCA_KEYS}
    uns = {key: value for key, value in dataset.uns.items() if key not in ("neighbors", "pca")}
    return replace(dataset, obsm=obsm, uns=uns)


def _types(var: pd.DataFrame) -> pd.Categorical | None:
    """Each feature's type as the file states it, or else as the names show it; None if neither does."""
    stated = _stated_types(var)
    if stated is None:
        return _types_by_name(var.index)
    antibodies = np.flatnonzero(stated == ANTIBODIES)  # hashtags are often filed as antibodies
    if len(antibodies) == 0:
        return stated
    types = np.array(stated, object)
    types[antibodies[matching(var.index[antibodies], _NAMES[HASHTAGS])]] = HASHTAGS
    return pd.Categorical(types)


def _stated_types(var: pd.DataFrame) -> pd.Categorical | None:
    for column in ("feature_types", "feature_type", "modality"):
        if column in var:
            codes, words = pd.factorize(var[column], use_na_sentinel=False)
            known = [standard_type(str(word)) for word in words]
            if column == "feature_types" or all(known):  # CELLxGENE's feature_type is a gene's biotype
                names = [name or str(word) for name, word in zip(known, words, strict=True)]
                return pd.Categorical(names)[codes]
    return None


def _types_by_name(names: pd.Index) -> pd.Categorical | None:
    marked = matching(names, "|".join(_NAMES.values()))
    if not marked.any():
        return _all_of(ANTIBODIES, len(names)) if _look_like_antibodies(names) else None
    types = np.full(len(names), "", object)
    for name, pattern in _NAMES.items():
        types[np.flatnonzero(marked)[matching(names[marked], pattern)]] = name
    rest = names[~marked]
    if _look_like_antibodies(rest):
        types[~marked] = ANTIBODIES
    elif len(rest) > marked.sum() or len(rest) > 100:
        if not (look_like_genes(rest) or marked.sum() > 2):
            return None  # a few names fit by chance
        types[~marked] = GENES
    else:  # stragglers, such as peaks on scaffolds, belong with the rest
        commonest = pd.Series(types[marked]).mode()[0]
        types[~marked] = ANTIBODIES if commonest == HASHTAGS else commonest
    return pd.Categorical(types)


def _look_like_antibodies(names: pd.Index) -> bool:
    """Most antibodies go by a CD number, and some of those, such as CD45RA and CD8, are no gene's symbol."""
    if not 5 <= len(names) <= 1000:
        return False
    proteins = (
        r"(?:CD(?:3|8|11[abc]|15|16|20|25|45(?:R[ABO])?|56|57|62L|127|197|279)|HLA.?DR|PD.?1)(?:[^a-z0-9].*)?"
    )
    return bool(matching(names, r"CD\d.*").mean() > 0.4 and matching(names, proteins).any())
