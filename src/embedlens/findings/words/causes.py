"""Sentences on what explains a difference: a technical cause, or one of the user's annotations."""

from collections.abc import Sequence

from embedlens.findings.causes import Cause
from embedlens.findings.claims import Claim
from embedlens.findings.differences import Difference
from embedlens.findings.words.naming import Wording, capitalised, joined
from embedlens.findings.words.phrases import listed, percent, quoted


def explanation(wording: Wording, cause: Cause | None, annotations: Sequence[Difference] = ()) -> str:
    if cause is not None and cause.name == "batch" and annotations:
        return f"{_annotations(annotations)} Since they follow the batches, the difference may be technical."
    return joined(_technical(wording, cause) if cause else "", _annotations(annotations))


def _technical(wording: Wording, cause: Cause) -> str:
    if cause.values is None:
        return "They come from different batches, so the difference may be technical."
    first, second = cause.values
    if cause.name == "doublets":
        return (
            f"The {('first', 'second')[cause.side or 0]} set is likely doublets of {parents(wording, cause)}."
        )
    if cause.name == "depth":
        return f"Sequencing depth explains the difference (median {first:,.0f} against {second:,.0f})."
    shares = f"{first:.0f}% against {second:.0f}%"
    return f"Mitochondrial share explains the difference ({shares}), as in damaged cells."


def _annotations(annotations: Sequence[Difference]) -> str:
    if not annotations:
        return ""
    first, *others = annotations
    also = f", and in {listed([other.column for other in others], 2)}" if others else ""
    return f"They differ in {first.column}{_make_up(first)}{also}."


def _make_up(difference: Difference) -> str:
    if difference.sides is None:
        return ""
    first, second = difference.sides
    if difference.value is None:
        return f" (median {_number(first)} against {_number(second)})"
    return f" ({percent(first)} against {percent(second)} {quoted(difference.value)})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def parents(wording: Wording, cause: Cause) -> str:
    """Each parent cluster by the group that holds most of it."""
    clusters, groups = wording.evidence.clusters, wording.evidence.groups
    codes = [groups.commonest(clusters.members[clusters.code_of[name]]) for name in cause.parents]
    if min(codes) < 0 or codes[0] == codes[1]:
        return f"clusters {' and '.join(cause.parents)}"
    return wording.groups(groups.names[code] for code in codes)


def doublets(claim: Claim, wording: Wording) -> str:
    own, both = capitalised(wording.cells(claim.cells[0])), parents(wording, claim.facts["cause"])
    return (
        f"{own}: likely doublets of {both}. They hold the {wording.unit} of both and none of their own, at "
        f"{claim.reference_value:.1f} times the depth. Do not read them as a cell type or a transition."
    )


def several_doublets(claims: list[Claim], wording: Wording) -> str:
    others = listed([wording.cells(claim.cells[0]) for claim in claims[1:]])
    return f"{doublets(claims[0], wording)} Also likely doublets: {others}."


def doublet_details(claim: Claim) -> str:
    own, usual = claim.facts["cause"].values
    return f"Median depth {own:,.0f}, against {usual:,.0f} in the clusters whose mixture they match."
