"""Weights that change over the epochs: early exaggeration, and PaCMAP's three phases."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from embedlens.engine.parts import Part, Settings
from embedlens.engine.problem import Schedule, constant, phases
from embedlens.errors import InputError, check_number

_MOST_EARLY_EPOCHS = 250  # t-SNE's usual number
_PHASE_SHARE = 2 / 9  # PaCMAP's 100 of 450 epochs


@dataclass(frozen=True)
class Exaggeration(Part):
    """Multipliers of attraction: `early_exaggeration` for the first `early_epochs`, then `exaggeration`.

    An `early_epochs` of None is `early_share` of all epochs, so that a short run leaves the early phase too.
    """

    exaggeration: float = 1.0
    early_exaggeration: float | None = None  # None for no early phase
    early_epochs: int | None = None
    early_share: float = 1 / 3

    def __post_init__(self) -> None:
        check_number("exaggeration", self.exaggeration, 0, 1000)
        check_number("early_share", self.early_share, 0, 0.9)
        if self.early_exaggeration is not None:
            check_number("early_exaggeration", self.early_exaggeration, 0, 1000)
        if self.early_epochs is not None:
            check_number("early_epochs", self.early_epochs, 0, whole=True)

    def unused(self, settings: Settings) -> dict[str, str]:
        if self.early_exaggeration is None:
            return dict.fromkeys(("early_epochs", "early_share"), "early_exaggeration is not set")
        if self.early_epochs is None:
            return {}
        reasons = {"early_share": "early_epochs is given"}
        if self.early_epochs == 0 and self.early_exaggeration != self.exaggeration:
            reasons["early_exaggeration"] = "early_epochs is 0"
        if settings["n_epochs"] and self.early_epochs >= settings["n_epochs"]:
            never_ends = (
                f"early exaggeration would never end, as its {self.early_epochs:,} epochs count toward the "
                f"{settings['n_epochs']:,} in all"
            )
            reasons |= dict.fromkeys(("early_epochs", "n_epochs"), never_ends)
        return reasons

    def for_epochs(self, n_epochs: int) -> Self:
        """With the length of the early phase settled."""
        if self.early_exaggeration is None or self.early_epochs is not None:
            return self
        return replace(self, early_epochs=min(round(self.early_share * n_epochs), _MOST_EARLY_EPOCHS))

    def schedule(self) -> Schedule:
        if self.early_exaggeration is None:
            return constant(self.exaggeration)
        return phases((0, self.early_exaggeration), (self.early_epochs or 0, self.exaggeration))


def check_phase_epochs(phase_epochs: Any) -> None:
    if phase_epochs is None:
        return
    if np.shape(phase_epochs) != (2,):
        raise InputError(f"phase_epochs must be two numbers, such as 100,100, not {phase_epochs!r}.")
    for length in phase_epochs:
        check_number("phase_epochs", length, 0, whole=True)


def unfinished_phases(phase_epochs: tuple[int, int] | None, settings: Settings) -> dict[str, str]:
    """For `Part.unused`: phases that are longer than the run."""
    if phase_epochs and settings["n_epochs"] and sum(phase_epochs) > settings["n_epochs"]:
        reason = f"the first two phases would take {sum(phase_epochs):,} of {settings['n_epochs']:,} epochs"
        return dict.fromkeys(("phase_epochs", "n_epochs"), reason)
    return {}


def phase_ends(phase_epochs: tuple[int, int] | None, n_epochs: int) -> tuple[int, int]:
    """The epochs at which PaCMAP's first and second phases end."""
    first, second = phase_epochs or (round(_PHASE_SHARE * n_epochs),) * 2
    return first, first + second
