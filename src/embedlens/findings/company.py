"""Checks on the company that each label keeps: contact, burial, sharpening, batch mixing and size."""

from collections.abc import Iterator

import numpy as np

from embedlens.findings.evidence import Claim, Evidence, Neighborhoods
from embedlens.findings.groups import MIN_CELLS, NO_GROUP, Groups, distance_from_middle, thin
from embedlens.findings.wording import percent, quoted

CONTACT = 0.10  # a connectivity that reads as overlap
CONTACT_RATIO = 3
DISTINCT = 0.3  # share of a label's neighbours that are its own
HIDDEN_RATIO = 0.6  # two equal groups drawn as one keep half their purity
SHARPENING = 0.25
PURITY_NOISE = 0.7  # over the root of the number of cells
MIXING_CHANGE = 0.10
MIXING_NOISE = 1.5  # over the root of the effective number of cells
SIZE_RATIO = 4

_SPREAD_SAMPLE = 1000


def is_false_contact(drawn: float, true: float) -> bool:
    return drawn > max(CONTACT, CONTACT_RATIO * true)


def false_contacts(evidence: Evidence, layout: Neighborhoods) -> Iterator[Claim]:
    labels, pairs = evidence.labels, layout.connectivity.tocoo()
    smaller = np.minimum(labels.sizes[pairs.row], labels.sizes[pairs.col])
    for pair in np.flatnonzero((pairs.row < pairs.col) & (pairs.data > CONTACT) & (smaller >= MIN_CELLS)):
        a, b, drawn = pairs.row[pair], pairs.col[pair], pairs.data[pair]
        true = evidence.reference.connectivity[a, b]
        if is_false_contact(drawn, true):
            truth = "they are hardly neighbours" if true < 0.02 else "they touch far less"
            yield Claim(
                "false_contact",
                (labels.names[a], labels.names[b]),
                "connectivity",
                true,
                drawn,
                min(1, 0.3 + 2 * (drawn - true)) * (1 - true / drawn) * evidence.weight(smaller[pair]),
                f"draws {quoted(labels.names[a])} and {quoted(labels.names[b])} overlapping, but in the "
                f"reference {truth} (connectivity {drawn:.2f} drawn, {true:.2f} in the reference).",
                (labels.members[a], labels.members[b]),
            )


def hidden_groups(evidence: Evidence, layout: Neighborhoods) -> Iterator[Claim]:
    labels, true, drawn = evidence.labels, evidence.reference.purity, layout.purity
    beyond_noise = true - drawn > PURITY_NOISE / np.sqrt(labels.sizes)
    for code in np.flatnonzero((true >= DISTINCT) & (drawn < HIDDEN_RATIO * true) & beyond_noise):
        around = labels.codes[layout.indices[thin(labels.members[code], _SPREAD_SAMPLE)]]
        others = np.where(around == NO_GROUP, len(labels), around)[around != code]
        host = np.bincount(others).argmax()
        is_main_host = host < len(labels) and np.mean(others == host) > 0.5
        where = quoted(labels.names[host]) if is_main_host else "other cells"
        severity = min(1, 0.3 + true[code] - drawn[code])
        action = "buries {} among {}" if drawn[code] < true[code] / 3 else "blends {} with {}"
        yield _purity_claim(evidence, layout, code, "hidden_group", action, severity, where)


def sharpened_groups(evidence: Evidence, layout: Neighborhoods) -> Iterator[Claim]:
    gain = layout.purity - evidence.reference.purity
    for code in np.flatnonzero(gain > np.maximum(SHARPENING, PURITY_NOISE / np.sqrt(evidence.labels.sizes))):
        action = "makes {} look more distinct than it is"
        yield _purity_claim(evidence, layout, code, "sharpened_group", action, gain[code])


def _purity_claim(
    evidence: Evidence, layout: Neighborhoods, code: int, kind: str, action: str, severity: float, *more: str
) -> Claim:
    name, rows = evidence.labels.names[code], evidence.labels.members[code]
    true, drawn = evidence.reference.purity[code], layout.purity[code]
    text = (
        f"{action.format(f'{quoted(name)} ({len(rows):,} cells)', *more)}: {percent(drawn)} of its cells' "
        f"neighbours share the label in the picture, {percent(true)} in the reference."
    )
    severity *= evidence.weight(len(rows))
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
                f"draws {quoted(labels.names[code])} {error:.0f} times too {how}: it is {was:.2g} times as wide "
                f"as {quoted(labels.names[typical])} in the reference, {shown:.2g} times in the picture.",
                (labels.members[code],),
                variant=how,
            )
