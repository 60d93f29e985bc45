"""Checks on the company that each label keeps: contact, burial, sharpening, batch mixing and size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from embedlens.findings.evidence import Claim, Evidence, Neighborhoods
from embedlens.findings.groups import MIN_CELLS, NO_GROUP, Groups, distance_from_middle, thin
from embedlens.findings.islands import Islands
from embedlens.findings.wording import percent, quoted

CONTACT = 0.05  # a connectivity that reads as contact; islands that merely adjoin score under 0.03
OVERLAP = 0.10
CONTACT_RATIO = 3
STRANGERS = 0.02  # labels with a lower connectivity hardly touch
ENCLOSED = 0.4  # share of a label drawn within another
DISTINCT = 0.3  # share of a label's neighbours that are its own
HIDDEN_RATIO = 0.6  # of that share is left in the layout
HOST_SHARE = 0.25  # or one other label, far from it in the reference, supplies this share of its neighbours
SHARPENING = 0.25
PURITY_NOISE = 0.7  # over the root of the number of cells
MIXING_CHANGE = 0.10
MIXING_NOISE = 1.5  # over the root of the effective number of cells
SIZE_RATIO = 4

_SPREAD_SAMPLE = 1000


def is_false_contact(drawn: float, true: float) -> bool:
    return drawn > max(CONTACT + 2 * true, CONTACT_RATIO * true)


def false_contacts(evidence: Evidence, layout: Neighborhoods, islands: list[Islands]) -> Iterator[Claim]:
    labels, pairs = evidence.labels, layout.connectivity.tocoo()
    smaller = np.minimum(labels.sizes[pairs.row], labels.sizes[pairs.col])
    is_distinct = evidence.reference.purity >= DISTINCT
    for pair in np.flatnonzero((pairs.row < pairs.col) & (smaller >= MIN_CELLS)):
        a, b, drawn = pairs.row[pair], pairs.col[pair], pairs.data[pair]
        true, names = evidence.reference.connectivity[a, b], (labels.names[a], labels.names[b])
        truth = f"in the reference they {'are hardly neighbours' if true < STRANGERS else 'touch far less'}"
        if is_false_contact(drawn, true):
            how = "overlapping" if drawn > OVERLAP else "in contact"
            harm = min(1, 0.1 + 2.5 * (drawn - true)) * (1 - true / drawn)
            text = (
                f"draws {quoted(names[0])} and {quoted(names[1])} {how}, but {truth} "
                f"(connectivity {drawn:.2f} drawn, {true:.2f} in the reference)."
            )
        elif true < STRANGERS and is_distinct[a] and is_distinct[b]:
            # A tight clump keeps its own neighbours even in the middle of another label.
            harm, inner, outer = max((islands[i].share_within(islands[j]), i, j) for i, j in ((a, b), (b, a)))
            if harm < ENCLOSED:
                continue
            where = f"{quoted(labels.names[inner])} inside {quoted(labels.names[outer])}"
            text = f"draws {percent(harm)} of {where}, but {truth} (connectivity {true:.3f})."
            harm /= 2
        else:
            continue
        severity, cells = harm * evidence.weight(smaller[pair]), (labels.members[a], labels.members[b])
        yield Claim(
            "false_contact",
            names,
            "connectivity",
            true,
            drawn,
            severity,
            text,
            cells,
            topic=frozenset((a, b)),
        )


def hidden_groups(evidence: Evidence, layout: Neighborhoods) -> Iterator[Claim]:
    labels, true, drawn = evidence.labels, evidence.reference.purity, layout.purity
    for code in np.flatnonzero(
        (true >= DISTINCT) & (true - drawn > PURITY_NOISE / np.sqrt(labels.sizes))
    ).tolist():
        shares = layout.company(code)
        host = int(shares.argmax())
        # Two equal groups drawn as one each keep half their neighbours, however impure they were.
        is_swamped = shares[host] > max(HOST_SHARE, CONTACT_RATIO * evidence.reference.company(code)[host])
        if drawn[code] >= HIDDEN_RATIO * true[code] and not is_swamped:
            continue
        has_host = shares[host] > (1 - drawn[code]) / 2
        where = quoted(labels.names[host]) if has_host else "other cells"
        own = _sized(labels, code)
        action = (
            f"buries {own} among {where}" if drawn[code] < true[code] / 3 else f"blends {own} with {where}"
        )
        claim = _purity_claim(evidence, layout, code, "hidden_group", action, 0.2 + true[code] - drawn[code])
        yield replace(claim, topic=frozenset((code, host))) if has_host else claim


def sharpened_groups(evidence: Evidence, layout: Neighborhoods) -> Iterator[Claim]:
    labels, gain = evidence.labels, layout.purity - evidence.reference.purity
    for code in np.flatnonzero(gain > np.maximum(SHARPENING, PURITY_NOISE / np.sqrt(labels.sizes))).tolist():
        action = f"makes {_sized(labels, code)} look more distinct than it is"
        yield _purity_claim(evidence, layout, code, "sharpened_group", action, gain[code])


def _sized(labels: Groups, code: int) -> str:
    return f"{quoted(labels.names[code])} ({labels.sizes[code]:,} cells)"


def _purity_claim(
    evidence: Evidence, layout: Neighborhoods, code: int, kind: str, action: str, harm: float
) -> Claim:
    name, rows = evidence.labels.names[code], evidence.labels.members[code]
    true, drawn = evidence.reference.purity[code], layout.purity[code]
    text = (
        f"{action}: {percent(drawn)} of its cells' neighbours share the label in the picture, "
        f"{percent(true)} in the reference."
    )
    severity = min(1, harm) * evidence.weight(len(rows))
    return Claim(kind, (name,), "same-label neighbours", true, drawn, severity, text, (rows,))


def batch_mixing(labels: Groups, batches: Groups, indices: np.ndarray) -> np.ndarray:
    """Per label: its links between batches over those expected by chance, and the cells that this rests on.

    Chance follows the batches at the links' two ends, so that a few popular neighbours do not skew it.
    """
    joint = np.where(batches.codes == NO_GROUP, NO_GROUP, labels.codes)
    mixing = np.zeros((2, len(labels)))
    for code in np.flatnonzero(labels.sizes >= MIN_CELLS):
        rows = labels.members[code][joint[labels.members[code]] == code]
        neighbors = indices.take(rows, axis=0)
        inside = joint.take(neighbors) == code
        near = np.repeat(batches.codes[rows], np.count_nonzero(inside, axis=1))
        far = batches.codes.take(neighbors[inside])
        alike = np.bincount(near, minlength=len(batches)) @ np.bincount(far, minlength=len(batches))
        expected = len(near) - alike / max(1, len(near))
        if expected > 0:
            mixing[:, code] = np.count_nonzero(near != far) / expected, 2 * expected / indices.shape[1]
    return mixing


def mixing_errors(evidence: Evidence, labels: Groups, true: np.ndarray, drawn: np.ndarray) -> Iterator[Claim]:
    """`true` and `drawn` are the batch_mixing of the reference and of a layout."""
    change, cells = drawn[0] - true[0], np.minimum(drawn[1], true[1])
    noise = MIXING_NOISE / np.sqrt(np.maximum(cells, 1))
    for code in np.flatnonzero((cells >= MIN_CELLS) & (np.abs(change) > np.maximum(MIXING_CHANGE, noise))):
        how = "better" if change[code] > 0 else "less"
        within = f" within {quoted(labels.names[code])}" if len(evidence.labels) else ""
        yield Claim(
            "mixing",
            (labels.names[code],),
            "batch mixing",
            true[0, code],
            drawn[0, code],
            min(1, 1.2 * abs(change[code])) * evidence.weight(labels.sizes[code]),
            f"shows the batches {how} mixed than they are{within}: {drawn[0, code]:.2f} in the picture, "
            f"{true[0, code]:.2f} in the reference (0 is apart, 1 is fully mixed).",
            (labels.members[code],),
            variant=how,
        )


def spreads(labels: Groups, points: np.ndarray) -> np.ndarray:
    """Each label's median distance from its middle. 0 for a label too small to judge."""
    spread = np.zeros(len(labels))
    for code in np.flatnonzero(labels.sizes >= MIN_CELLS):
        sample = points[thin(labels.members[code], _SPREAD_SAMPLE)].astype(np.float64)
        spread[code] = np.median(distance_from_middle(sample))
    return spread


def size_errors(evidence: Evidence, true: np.ndarray, drawn: np.ndarray) -> Iterator[Claim]:
    """Compare each label's spread with that of the label drawn at the most typical scale. 0 skips a label."""
    labels, judged = evidence.labels, np.flatnonzero((true > 0) & (drawn > 0))
    if len(judged) < 2:
        return
    typical = judged[np.argsort(drawn[judged] / true[judged], kind="stable")[len(judged) // 2]]
    true, drawn = true[judged] / true[typical], drawn[judged] / drawn[typical]
    for code, was, shown in zip(judged, true, drawn, strict=True):
        if (error := max(was / shown, shown / was)) > SIZE_RATIO:
            how = "tight" if shown < was else "loose"
            yield Claim(
                "size",
                (labels.names[code],),
                "relative spread",
                was,
                shown,
                min(0.3, 0.1 * np.log10(error)) * evidence.weight(labels.sizes[code]),
                f"draws {quoted(labels.names[code])} {error:.0f} times too {how}: it is {was:.2g} times "
                f"as wide as {quoted(labels.names[typical])} in the reference, {shown:.2g} in the picture.",
                (labels.members[code],),
                variant=how,
            )
