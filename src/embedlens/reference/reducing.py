"""The steps that give the reference's matrix: PCA, LSI, or a stored representation."""

from dataclasses import dataclass, replace

import numpy as np

from embedlens.io.dataset import Dataset, axis, is_numbering
from embedlens.io.evidence import WIDE
from embedlens.numerics.memory import require_memory
from embedlens.numerics.pca import PCA, fits_covariance, pca, streamed_pca
from embedlens.reference.draft import Draft, ReferenceStep
from embedlens.reference.features import Features
from embedlens.reference.lsi import lsi, without_depth
from embedlens.reference.options import ReferenceOptions
from embedlens.reference.processing import integrates_genes, processing_steps
from embedlens.reference.record import DEFAULT_PCS, Components, counted
from embedlens.reference.representations import Representation
from embedlens.reference.sources import Source
from embedlens.reference.stored import stored_components
from embedlens.reference.values import EXPRESSION

LSI_COMPONENTS = 30  # as in Signac and ArchR
_ANTIBODY_PCS = _INTEGRATED_PCS = 30  # as in Seurat's vignettes
_DOMINANT_SHARE, _DOMINANT_SHARE_OF_FEW, _FEW_COLUMNS = 0.5, 0.8, 10
_OFF_CENTRE = 0.2  # standard deviations; the scores of a PCA's own cells have mean 0


def reduction(source: Source, options: ReferenceOptions) -> ReferenceStep:
    if source.kind == "tfidf" and options.pcs != 0:
        return LatentSemanticIndexing(options.pcs or LSI_COMPONENTS)
    if options.pcs is None and integrates_genes(source, options):
        return PrincipalComponents(_INTEGRATED_PCS)
    return PrincipalComponents(options.pcs)


@dataclass(frozen=True)
class PrincipalComponents:
    count: int | None = None  # 0 for no PCA; None for the default

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        names = features.names
        if is_numbering(features.source.dataset.var.index):
            names = np.char.add("column ", names)
        count = self._count_for(features)
        if count:
            found = _principal_components(features, count)
            components = Components(found.loadings, found.variance, found.total_variance)
            draft = draft.after(counted(count, "PC"), X=found.scores, pca=found, components=components)
            shares = found.loadings**2 @ found.variance / max(found.total_variance, 1e-300)
        else:
            X = features.dense("The reference", f"Reduce it with --pcs {DEFAULT_PCS}, or use fewer cells.")
            draft, shares = draft.after(X=X), _shares_of_variance(X)
        return draft.after(
            feature_names=names, notes=_dominant_column(shares, names), settings={"pcs": count}
        )

    def _count_for(self, features: Features) -> int:
        n, columns = features.shape
        kind = features.source.kind
        if kind == "clr":
            default = _ANTIBODY_PCS
        else:
            default = DEFAULT_PCS if columns > WIDE or kind in EXPRESSION else 0
        count = default if self.count is None else self.count
        return min(count, n - 1) if count < columns else 0  # n − 1 components keep every distance


@dataclass(frozen=True)
class LatentSemanticIndexing:
    """The leading components of the TF-IDF matrix, without the one that follows sequencing depth."""

    count: int

    def apply(self, draft: Draft) -> Draft:
        features = draft.require_features()
        n, n_peaks = features.shape
        matrix = features.whole(f"LSI of {n:,} cells × {n_peaks:,} peaks", "Use fewer cells or peaks.")
        found = lsi(matrix, max(1, min(self.count, n - 1, n_peaks - 1)))
        kept = without_depth(found.scores, features.depth)
        words = f"{counted(len(kept), 'LSI component')} of the centred matrix"
        if len(kept) < found.scores.shape[1]:
            words += ", leaving out one that follows depth"
        else:
            words += ", none of which follows depth"
        return draft.after(
            words,
            X=np.ascontiguousarray(found.scores[:, kept]),
            components=Components(found.loadings[:, kept], found.variance[kept], found.total_variance),
            feature_names=features.names,
            settings={"pcs": len(kept)},
        )


@dataclass(frozen=True)
class UseStored:
    representation: Representation
    used_by: str | None = None  # the entry of uns that names it
    scale: bool = False

    def apply(self, draft: Draft) -> Draft:
        dataset, representation = draft.dataset, self.representation
        source = Source.open(self._as_dataset(dataset))
        read = Draft.of(dataset).through(processing_steps(source, ReferenceOptions(scale=self.scale)))
        X = read.require_features().dense("The reference", "Reduce it with --pcs.")
        known = None if self.scale else stored_components(representation, dataset)
        components, names = known or (None, None if representation.slot == "obsm" else source.names)
        words = str(representation)
        if self.used_by is not None:
            words += (
                f", which the stored {'neighbours' if self.used_by == 'neighbors' else self.used_by} used"
            )
        return draft.after(
            words,
            *read.steps[1:],
            X=X,
            components=components,
            feature_names=names,
            notes=self._from_a_larger_set(draft, X),
            settings={
                "use_rep": representation.name,
                "preprocess": "none",
                "pcs": X.shape[1],
                "scale": self.scale,
            },
        )

    def _as_dataset(self, dataset: Dataset) -> Dataset:
        """The representation as a bare matrix of the same cells."""
        representation = self.representation
        n_columns = representation.n_columns(dataset)
        if representation.slot != "obsm" and representation.columns is None:
            return replace(dataset, X=representation.matrix(dataset), origin="array")
        var = axis(f"{representation.key} {number + 1}" for number in range(n_columns))
        return Dataset(
            representation.matrix(dataset), dataset.obs, var, "array", f"obsm[{representation.key!r}]"
        )

    def _from_a_larger_set(self, draft: Draft, X: np.ndarray) -> list[str]:
        key, dataset = self.representation.key, draft.dataset
        fix = ""
        if dataset.X is not None:
            fix = " --use-rep X gives them their own genes and PCs"
            fix += (
                ", and --integrate harmony corrects those." if self.representation.may_be_corrected else "."
            )
        if self.representation.slot == "obsm" and draft.steps:  # cells were left out
            return [f"The stored {key} was computed on a larger set than these cells.{fix}"]
        record = dataset.uns.get("pca" if key == "X_pca" else key)
        was_centred = isinstance(record, dict) and record.get("params", {}).get("zero_center", True)
        is_off_centre = (np.abs(X.mean(axis=0)) > _OFF_CENTRE * X.std(axis=0)).any()
        if self.representation.is_pca and was_centred and is_off_centre:
            return [f"The stored {key} is not centred on these cells, so it came from a larger set.{fix}"]
        return []


def _principal_components(features: Features, count: int) -> PCA:
    n, columns = features.shape
    require_memory(8 * n * count, f"The reference ({n:,} × {count})", "Use fewer cells or components.")
    if len(features.chunks.bounds) > 1 and fits_covariance(n, columns):
        return streamed_pca(features.map, count)
    advice = "Select genes with --genes, or use fewer cells."
    return pca(features.whole(f"PCA of {n:,} cells × {columns:,} features", advice), count)


def _shares_of_variance(X: np.ndarray) -> np.ndarray:
    sample = X[:: max(1, X.size // 2**22)].astype(np.float64)
    with np.errstate(all="ignore"):  # cells that are all alike are refused later
        variance = sample.var(axis=0)
        return np.nan_to_num(variance / variance.sum())


def _dominant_column(shares: np.ndarray, names: np.ndarray) -> list[str]:
    limit = _DOMINANT_SHARE_OF_FEW if len(shares) < _FEW_COLUMNS else _DOMINANT_SHARE
    if len(shares) < 3 or not shares.max() > limit:
        return []
    return [
        f"{str(names[shares.argmax()])!r} has {shares.max():.0%} of the variance, and distances show little "
        "else. If it is no measurement, leave it out with --annotations; if it has other units, use --scale."
    ]
