"""Sentences on which cells a picture puts side by side."""

from embedlens.findings.claims import Claim
from embedlens.findings.thresholds import OVERLAP, SOME_LINKS
from embedlens.findings.words.naming import Wording
from embedlens.findings.words.phrases import percent, plural


def false_contact(claim: Claim, wording: Wording) -> str:
    truth = "are hardly neighbours" if claim.reference_value < SOME_LINKS else "touch far less"
    if "inner" in claim.facts:
        inner = claim.facts["inner"]
        (outer,) = set(claim.groups) - {inner}
        drawn = f"{percent(claim.facts['share'])} of {wording.group(inner)} inside {wording.group(outer)}"
    else:
        how = "overlapping" if claim.layout_value > OVERLAP else "in contact"
        drawn = f"{wording.groups(claim.groups)} {how}"
    return f"{wording.layout} draws {drawn}, but in the data they {truth}."


def hidden_group(claim: Claim, wording: Wording) -> str:
    host = wording.group(claim.facts["host"]) if "host" in claim.facts else "other cells"
    own = _sized(claim, wording)
    is_buried = claim.layout_value < claim.reference_value / 3
    action = f"buries {own} among {host}" if is_buried else f"blends {own} with {host}"
    return f"{wording.layout} {action}: {_purities(claim)}."


def sharpened_group(claim: Claim, wording: Wording) -> str:
    return (
        f"{wording.layout} makes {_sized(claim, wording)} look more distinct than it is: {_purities(claim)}."
    )


def mixing(claim: Claim, wording: Wording) -> str:
    return mixings([claim], wording)


def mixings(claims: list[Claim], wording: Wording) -> str:
    """The worst first, with its values."""
    worst, ways = claims[0], []
    for direction in dict.fromkeys(claim.variant for claim in claims):
        names = wording.groups(claim.groups[0] for claim in claims if claim.variant == direction)
        within = f" within {names}" if len(wording.evidence.groups) > 1 else ""
        ways.append(f"{'better' if direction == 1 else 'less'} mixed than they are{within}")
    where = f" in {wording.group(worst.groups[0])}" if len(claims) > 1 else ""
    return (
        f"{wording.layout} shows the batches {', and '.join(ways)}. Mixing{where} is "
        f"{percent(min(1, worst.layout_value))} complete in the picture, and "
        f"{percent(min(1, worst.reference_value))} in the data."
    )


def _sized(claim: Claim, wording: Wording) -> str:
    return f"{wording.group(claim.groups[0])} ({plural(len(claim.cells[0]), 'cell')})"


def _purities(claim: Claim) -> str:
    return (
        f"{percent(claim.layout_value)} of its cells' neighbours are of their own kind in the picture, "
        f"{percent(claim.reference_value)} in the data"
    )
