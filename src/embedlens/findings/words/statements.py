"""The sentence of a finding of any kind, and of a statement that covers several."""

from embedlens.findings.claims import ABOUT_DATA, Claim, kind_named
from embedlens.findings.words.naming import Wording, capitalised, joined
from embedlens.findings.words.phrases import listed


def sentence(claim: Claim, wording: Wording, is_first_seed: bool = True) -> str:
    text = (
        _summary(claim, wording)
        if claim.kind == "summary"
        else kind_named(claim.kind).sentence(claim, wording)
    )
    return joined(text, "" if is_first_seed else "Most seeds show this, but not the first.")


def details(claim: Claim, seeds_agree: int, n_seeds: int) -> str:
    told = claim.facts["worst"] if claim.kind == "summary" else claim
    votes = claim.votes
    return joined(
        (kind_named(told.kind).details or _values)(told),
        f"Seen in {seeds_agree} of {n_seeds} seeds." if n_seeds > 1 else "",
        f"Holds in {votes.agree} of {votes.total} references." if votes and votes.total > 1 else "",
    )


def statement(covered: list[tuple[Claim, Wording, bool]]) -> str:
    """One cause: as the layout that shows it worst has it, and then which other layouts show it.

    Each claim comes with the wording of its layout, and whether that layout's first seed shows it.
    """
    worst, wording, is_first_seed = covered[0]
    own = [claim for claim, other, in_first in covered if other.layout == wording.layout and in_first]
    text = sentence(worst, wording, is_first_seed)
    if is_first_seed and len(own) > 1:
        text = _together(own, wording)
    if worst.kind in ABOUT_DATA:
        return text
    others = [(claim, other.layout) for claim, other, _ in covered if other.layout != wording.layout]
    same = {
        layout: None for claim, layout in others if (claim.kind, claim.groups) == (worst.kind, worst.groups)
    }
    similar = {layout: None for _, layout in others if layout not in same}
    return joined(
        text,
        f"Also seen in {listed(list(same), len(same))}." if same else "",
        f"Something similar is seen in {listed(list(similar), len(similar))}." if similar else "",
    )


def _together(claims: list[Claim], wording: Wording) -> str:
    worst, kind = claims[0], kind_named(claims[0].kind)
    if kind.together:
        return kind.together(claims, wording)
    others = [
        name
        for claim in claims
        if claim.kind == worst.kind
        for name in claim.groups
        if name not in worst.groups
    ]
    return joined(
        kind.sentence(worst, wording), f"The same goes for {wording.groups(others)}." if others else ""
    )


def _summary(claim: Claim, wording: Wording) -> str:
    return (
        f"{wording.layout} crowds the cells onto two linear axes, which seldom suffice. "
        f"The worst of its {claim.facts['count']} findings: {sentence(claim.facts['worst'], wording)}"
    )


def _values(claim: Claim) -> str:
    return (
        f"{capitalised(claim.quantity)}: {claim.layout_value:.3g} in the picture, "
        f"{claim.reference_value:.3g} in the data."
    )
