"""A group drawn beside the wrong relatives."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from embedlens.findings.claims import Claim, Kind, claim_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import thin
from embedlens.findings.pictures import Picture
from embedlens.findings.references import ReferenceView
from embedlens.findings.thresholds import (
    BESIDE,
    CLEARLY_NEARER,
    DRAWN_NEARER,
    MIN_CELLS,
    MISPLACED,
    SOME_LINKS,
)
from embedlens.findings.words import arrangement as words

_SAMPLE = 1500  # cells of all groups together
_LEAST_SAMPLE, _MOST_SAMPLE = 8, 64  # of each
_TRACE = SOME_LINKS / 10  # a connectivity that shows two groups to be in touch at all


@claim_check(Kind("misplaced_group", "Misplaced group", words.misplaced, words.misplaced_details))
def misplaced_groups(evidence: Evidence, picture: Picture) -> Iterator[Claim]:
    """Groups that are linked in the data and drawn together are one family, and are placed as one."""
    codes, true, true_links = evidence.once(_true_arrangement)
    if len(codes) < 3:
        return
    groups = evidence.groups
    drawn = _drawn_distances(picture.points, [groups.members[code] for code in codes])
    apart = true > 0
    usual_scale = np.median(drawn[apart] / true[apart]) if apart.any() else 0
    touch = picture.neighborhoods.connectivity[codes][:, codes].toarray() > _TRACE
    n_families, family_of = connected_components(touch & (true_links >= SOME_LINKS), directed=False)
    for family in range(n_families):
        inside = family_of == family
        weights = groups.sizes[codes[inside]]
        if 2 * weights.sum() > groups.sizes[codes].sum():  # the others are placed around it
            continue
        in_data, in_picture = true[inside].min(axis=0), drawn[inside].min(axis=0)
        relative = int(np.where(inside, np.inf, in_data).argmin())
        if inside[relative] or in_data[relative] == 0:
            continue
        farther = in_data / in_data[relative]
        nearer = in_picture[relative] / np.maximum(in_picture, 1e-3 * in_picture[relative] + 1e-300)
        is_beside = ~inside & (in_picture <= BESIDE * in_picture[~inside].min())
        # Otherwise it is the relative that has moved, not this family.
        is_beside &= DRAWN_NEARER * in_picture <= usual_scale * in_data
        links = true_links[inside].max(axis=0)
        # On a rolled sheet the nearest centroid is on another layer, and the linked group is the relative.
        few_links = max(_TRACE, min(SOME_LINKS, links[relative]), links[relative] / 4)
        is_stranger = (links < few_links) & (farther >= CLEARLY_NEARER)
        is_wrong = is_beside & is_stranger & (nearer >= DRAWN_NEARER) & (farther * nearer >= MISPLACED)
        if is_wrong.any():
            stranger = int(np.where(is_wrong, farther * nearer, 0).argmax())
            own = codes[inside][np.argsort(-weights, kind="stable")]
            yield _claim(evidence, own, codes[stranger], codes[relative], farther[stranger], nearer[stranger])


def _claim(
    evidence: Evidence, own: np.ndarray, stranger: int, relative: int, farther: float, nearer: float
) -> Claim:
    names, members = evidence.groups.names, evidence.groups.members
    cells = np.concatenate([members[code] for code in own])
    harm = min(0.8, 0.6 * np.log2(farther) * min(1, 0.5 + np.log2(nearer) / 2))
    return Claim(
        "misplaced_group",
        tuple(names[code] for code in own),
        "distance to the group drawn beside it, over that to its nearest relative",
        farther,
        1 / nearer,
        harm * evidence.weight(len(cells)),
        (cells,),
        {"stranger": names[stranger], "relative": names[relative]},
        topic=("misplaced", names[own[0]]),
        retest=partial(_is_farther, own, stranger, relative),
    )


def _is_farther(own: np.ndarray, stranger: int, relative: int, view: ReferenceView) -> bool:
    to_stranger, to_relative = cdist(view.centroids[own], view.centroids[[stranger, relative]]).min(axis=0)
    return not to_stranger < CLEARLY_NEARER * to_relative  # NaN, for a group outside the sample, is no veto


def _true_arrangement(evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups that are judged, the distances between their centroids, and their connectivity."""
    reference = evidence.reference
    codes = np.array([evidence.groups.code_of[name] for name in reference.paired.names], int)
    codes = codes[reference.paired.sizes >= MIN_CELLS]
    centroids = reference.centroids[codes]
    return codes, cdist(centroids, centroids), reference.neighborhoods.connectivity[codes][:, codes].toarray()


def _drawn_distances(points: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """How far a typical cell of each group (row) is drawn from the near side of each other (column).

    Centroids would not do: that of a group in two islands lies where it has no cell.
    """
    each = int(np.clip(_SAMPLE // len(members), _LEAST_SAMPLE, _MOST_SAMPLE))
    samples = np.concatenate([points[np.resize(thin(rows, each), each)] for rows in members])
    distances = cdist(samples, samples).reshape(len(members), each, len(members), each)
    near_side = np.partition(distances, each // 8, axis=3)[..., each // 8]  # past a few strays
    return np.median(near_side, axis=1)
