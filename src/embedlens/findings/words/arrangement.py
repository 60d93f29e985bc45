"""Sentences on where a picture puts whole groups, and how large it draws them."""

from embedlens.findings.claims import Claim
from embedlens.findings.words.naming import Wording
from embedlens.findings.words.phrases import percent


def misplaced(claim: Claim, wording: Wording) -> str:
    stranger, relative = (wording.group(claim.facts[role]) for role in ("stranger", "relative"))
    return (
        f"{wording.layout} draws {wording.groups(claim.groups)} nearer to {stranger} than to {relative}. "
        f"In the data they are {_times(claim.reference_value)} as close to {relative}."
    )


def misplaced_details(claim: Claim) -> str:
    return (
        f"The group drawn nearer is {claim.reference_value:.2f} times as far as the nearest relative in the "
        f"data, by their centroids, and {claim.layout_value:.2f} times as far in the picture."
    )


def engulfed(claim: Claim, wording: Wording) -> str:
    inner, host = map(wording.group, claim.groups)
    truth = "lies beside it" if claim.facts["touch"] else "is a separate population"
    return (
        f"{wording.layout} sinks {percent(claim.layout_value)} of {inner} into {host}, so that it looks "
        f"like a part of it. In the data it {truth}."
    )


def bent_path(claim: Claim, wording: Wording) -> str:
    start, end = map(wording.cells, claim.cells)
    return (
        f"{wording.layout} bends the path from {start} to {end} into two arms. In the data it runs nearly "
        "straight: the bend is no branch point, and the two ends are not alike."
    )


def size(claim: Claim, wording: Wording) -> str:
    was, shown = claim.reference_value, claim.layout_value
    error = f"{max(was / shown, shown / was):.0f} times too {'tight' if shown < was else 'loose'}"
    own, typical = wording.group(claim.groups[0]), wording.group(claim.facts["typical"])
    return (
        f"{wording.layout} draws {own} {error}, compared with {typical}. "
        "Do not read how varied a group is from its area."
    )


def sizes(claims: list[Claim], wording: Wording) -> str:
    others = wording.groups(claim.groups[0] for claim in claims[1:])
    return f"{size(claims[0], wording)} The size of {others} is off too."


def _times(ratio: float) -> str:
    """
    >>> _times(1.44), _times(2.04), _times(12.3)
    ('1.4 times', 'twice', '12 times')
    """
    number = f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}"
    return "twice" if number == "2.0" else f"{number} times"
