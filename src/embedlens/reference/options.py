"""The choices that lead to a reference, checked before any data is read."""

from dataclasses import dataclass
from typing import Any

from embedlens.errors import InputError, check_choice, check_number
from embedlens.reference.conditions import as_conditions
from embedlens.reference.representations import representation_name

PREPROCESSING = ("auto", "counts", "normalised", "logged", "arcsinh", "clr", "tfidf", "none")
INTEGRATIONS = ("harmony",)
DEFAULT_GENES = 2000


@dataclass(frozen=True)
class ReferenceOptions:
    """Each overrides one part of the default rule."""

    preprocess: str = "auto"  # what the values are, and so what is still to be done to them
    layer: str | None = None  # a layer, or "raw"
    use_rep: str | None = None  # a key of obsm, "layers.NAME" for a layer as it is, or "X"
    pcs: int | None = None  # 0 keeps every column
    genes: int | None = None  # how many variable genes; 0 keeps all
    scale: bool | None = (
        None  # each feature to unit variance, clipped at 10; None: only genes for `integrate`
    )
    cofactor: float | None = None  # of arcsinh
    metric: str | None = None  # None: the one stored with an AnnData's neighbours, else euclidean
    neighbors_key: str | None = None  # the entry of uns whose representation and metric to follow
    subset: Any = ()  # conditions on annotations, such as "cell_type=B,NK": cells must meet them all
    exclude: Any = ()  # cells that meet any of these are left out
    min_genes: int | None = None
    max_mito: float | None = None  # in percent
    integrate: str | None = None
    batch: str | None = None  # an annotation
    uncorrected: str | None = None  # the representation before integration: a key of obsm, or "X"

    def __post_init__(self) -> None:
        spelled = {
            "preprocess": "normalised" if self.preprocess == "normalized" else self.preprocess,
            "scale": self.scale if self.integrate else self.scale or None,  # only there is False no default
            "use_rep": representation_name(self.use_rep),
            "uncorrected": representation_name(self.uncorrected),
            "subset": as_conditions(self.subset, "subset"),
            "exclude": as_conditions(self.exclude, "exclude"),
        }
        for name, value in spelled.items():
            object.__setattr__(self, name, value)
        self._check_each()
        self._check_together()

    def _check_each(self) -> None:
        check_choice("preprocessing", self.preprocess, PREPROCESSING)
        if self.integrate is not None:
            check_choice("integration", self.integrate, INTEGRATIONS)
        if self.metric is not None:
            from embedlens.numerics.space import METRICS  # loads numba

            check_choice("metric", self.metric, METRICS)
        for name in ("pcs", "genes", "min_genes"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, whole=True)
        if self.max_mito is not None:
            check_number("max_mito, in percent,", self.max_mito, 0, 100)
        if self.cofactor is not None:
            check_number("The cofactor", self.cofactor, 1e-12)

    def _check_together(self) -> None:
        if self.cofactor is not None and self.preprocess not in ("auto", "arcsinh"):
            raise InputError(f"--cofactor belongs to arcsinh, not to --preprocess {self.preprocess}.")
        processes = self.layer or self.genes or self.cofactor or self.preprocess not in ("auto", "none")
        if self.use_rep not in (None, "X") and processes:
            raise InputError(
                f"--use-rep {self.use_rep} is already processed, so --layer, --genes, --cofactor and "
                "--preprocess do not apply. Leave out one or the other."
            )
        if self.neighbors_key is not None and self.starts_from_matrix:
            raise InputError(
                "--neighbors-key follows a stored analysis, and the other options start again from the "
                "matrix. Leave out one or the other."
            )
        if self.integrate is not None and self.uncorrected is not None:
            raise InputError(
                "With --integrate, the uncorrected data is its own input. Leave out --uncorrected."
            )

    @property
    def is_subset(self) -> bool:
        return bool(self.subset or self.exclude)

    @property
    def starts_from_matrix(self) -> bool:
        """Whether something was asked for that a stored representation would ignore."""
        if self.use_rep is not None:
            return self.use_rep == "X"
        given = (self.layer, self.genes, self.cofactor)
        return self.preprocess != "auto" or bool(self.scale) or any(value is not None for value in given)


DEFAULT_OPTIONS = ReferenceOptions()
