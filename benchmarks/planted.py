"""Errors planted in a layout, for the claim checks to find. SciPy alone settles which labels qualify."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from embedlens.datasets.synthetic import swiss_roll
from embedlens.findings import gather_evidence, judge_layouts
from embedlens.neighbors import search
from embedlens.numerics.space import Space
from embedlens.reference import Expression

MIN_LABEL = 100


@dataclass
class Scene:
    """A labelled matrix, whose layouts are tampered with."""

    X: np.ndarray
    labels: np.ndarray | None = None
    expression: Expression | None = None
    quality: pd.DataFrame | None = None

    @cached_property
    def _reference(self):
        space = Space.of(self.X)
        return space, search(space, 15)

    @cached_property
    def evidence(self):
        return gather_evidence(
            *self._reference, labels=self.labels, expression=self.expression, quality=self.quality
        )

    def evidence_with(self, **options):
        known = {
            "labels": self.labels,
            "expression": self.expression,
            "quality": self.quality,
            "clusters": self.evidence.clusters.codes,
        }
        return gather_evidence(*self._reference, **known | options) if options else self.evidence

    def findings(self, layout, **options):
        return judge_layouts(self.evidence_with(**options), {"layout": layout}).table

    def shows(self, plant):
        table = self.findings(plant.layout, **plant.options)
        rows = table[table["kind"].isin(plant.kinds)]
        return any(set(plant.groups) <= set(groups.split(" | ")) for groups in rows["groups"])

    def rows(self, label):
        return np.flatnonzero(self.labels == label)

    @cached_property
    def names(self):
        names, sizes = np.unique(self.labels, return_counts=True)
        return names[sizes >= MIN_LABEL]

    @cached_property
    def company(self):
        """(a, b) -> the share of a's neighbours in the matrix that are b's."""
        tree, shares = KDTree(self.X), {}
        for a in self.names:
            around = self.labels[tree.query(self.X[self.rows(a)[:500]], 16)[1][:, 1:]]
            shares |= {(a, b): np.mean(around == b) for b in self.names}
        return shares

    @cached_property
    def far_pairs(self):
        """(a, b) that hardly touch, where b is at least 1.5 times as far from a as its nearest label is."""
        middles = np.array([np.median(self.X[self.rows(name)], axis=0) for name in self.names])
        distances = cdist(middles, middles)
        far = self.names[np.argwhere(distances >= 1.5 * np.sort(distances, axis=1)[:, [1]])]
        return [(a, b) for a, b in far if self.company[a, b] + self.company[b, a] < 0.05]

    def strangers(self, rng):
        """Two distinct labels that are hardly neighbours, the smaller first."""
        distinct = [a for a in self.names if self.company[a, a] > 0.5]
        pairs = [(a, b) for a in distinct for b in distinct if self.company[a, b] + self.company[b, a] < 0.05]
        return sorted(rng.choice(pairs), key=lambda label: len(self.rows(label)))


@dataclass
class Plant:
    layout: np.ndarray
    kinds: tuple[str, ...]
    groups: tuple = ()
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        self.groups = tuple(map(str, self.groups))


def split(scene, Y, rng):
    """Cut a label along a random direction of the matrix, and move one part off the picture."""
    label = rng.choice(scene.names)
    rows = scene.rows(label)
    return _split_at(scene.X[rows] @ _direction(rng, scene.X.shape[1]), label, rows, Y, rng)


def split_as_drawn(scene, Y, rng):
    """The same with a straight cut through the picture, which may follow a real gap."""
    label = rng.choice(scene.names)
    rows = scene.rows(label)
    return _split_at(Y[rows] @ _direction(rng), label, rows, Y, rng)


def overlay(scene, Y, rng):
    """Slide one label onto another that it does not touch."""
    a, b = scene.strangers(rng)
    moved = Y.copy()
    moved[scene.rows(a)] += _middle(Y[scene.rows(b)]) - _middle(Y[scene.rows(a)])
    return Plant(moved, ("false_contact",), (a, b))


def burial(scene, Y, rng):
    """Scatter a label over the places of a larger one."""
    a, b = scene.strangers(rng)
    moved = Y.copy()
    hosts = Y[rng.choice(scene.rows(b), len(scene.rows(a)), replace=False)]
    moved[scene.rows(a)] = hosts + rng.normal(0, 0.002 * Y.std(), hosts.shape)
    return Plant(moved, ("hidden_group",), (a,))


def false_mixing(scene, Y, rng):
    """Make a label's batches the two ends of its main axis, and shuffle its places."""
    label = rng.choice(scene.names)
    rows, batch, moved = scene.rows(label), rng.integers(2, size=len(Y)), Y.copy()
    along = np.linalg.svd(scene.X[rows] - scene.X[rows].mean(axis=0), full_matrices=False)[0][:, 0]
    batch[rows] = along > np.median(along)
    moved[rows] = Y[rng.permutation(rows)]
    return Plant(moved, ("mixing",), (label,), {"batch": batch})


def false_batch_effect(scene, Y, rng):
    """Draw batches at random, and give each its own side of one label's places."""
    label = rng.choice(scene.names)
    rows, batch, moved = scene.rows(label), rng.integers(2, size=len(Y)), Y.copy()
    moved[rows[np.argsort(batch[rows])]] = Y[rows[np.argsort(Y[rows] @ _direction(rng))]]
    return Plant(moved, ("mixing",), (label,), {"batch": batch})


def sharpening(scene, Y, rng):
    """Give a random third of a label a new name and an island."""
    rows = scene.rows(rng.choice(scene.names))
    chosen, labels = rng.choice(rows, len(rows) // 3, replace=False), scene.labels.astype(str).astype(object)
    labels[chosen] = "new"
    return Plant(_move_off(Y, chosen, rng), ("sharpened_group",), ("new",), {"labels": labels})


def misplacement(scene, Y, rng):
    """Move a label away from its relatives, to a free place beside a far one."""
    a, b = scene.far_pairs[rng.integers(len(scene.far_pairs))]
    own, host = scene.rows(a), _middle(Y[scene.rows(b)])
    moved, others = Y.copy(), np.delete(Y, own, axis=0)
    shape = Y[own] - _middle(Y[own])
    # Of the free places around the host, the one where it is the nearest company by the widest margin.
    radius = np.quantile(np.linalg.norm(shape, axis=1), 0.7)
    places = host + rng.normal(size=(2000, 2)) * np.ptp(Y, axis=0).max() / 5
    to_host = KDTree(Y[scene.rows(b)]).query(places, [20])[0][:, 0]
    to_rest = KDTree(Y[~np.isin(scene.labels, [a, b])]).query(places, [20])[0][:, 0]
    is_free = (KDTree(others).query(places, [5])[0][:, 0] > radius) & (to_host < 4 * radius)
    moved[own] = shape + places[np.where(is_free, to_rest / to_host, 0).argmax()]
    return Plant(moved, ("misplaced_group",), (a,))


def engulfment(scene, Y, rng):
    """Open a hole in the middle of a label, and put a smaller one into it, whole."""
    a, b = scene.strangers(rng)
    inner, host, moved = scene.rows(a), scene.rows(b), Y.copy()
    middle = _middle(Y[host])
    offsets = Y[host] - middle
    distances = np.linalg.norm(offsets, axis=1, keepdims=True)
    hole = rng.uniform(0.3, 0.7) * np.median(distances)
    moved[host] = middle + offsets * np.sqrt(distances**2 + hole**2) / np.maximum(distances, 1e-9)
    shape = Y[inner] - _middle(Y[inner])
    moved[inner] = middle + shape * hole / np.quantile(np.linalg.norm(shape, axis=1), 0.9)
    return Plant(moved, ("engulfed_group",), (a, b))


LABELLED = (split, split_as_drawn, overlay, burial, false_mixing, false_batch_effect, sharpening, engulfment)


def bend(along, rng):
    """Draw a straight path, given from 0 to 1, as a U or a V."""
    width = rng.normal(0, 0.02, len(along))
    if rng.random() < 0.5:
        turn = rng.uniform(1.2, 1.7) * np.pi
        return np.c_[np.cos(turn * along), np.sin(turn * along)] * (1 / turn + width[:, None])
    opening = rng.uniform(0.2, 0.5)
    return np.c_[np.abs(along - 0.5), (along - 0.5) * opening + width]


def cut(flat, rng):
    """Cut a flat sheet at any angle, and open a gap of 5 to 30% of its length."""
    direction = _direction(rng)
    along = flat @ direction
    beyond = along > np.quantile(along, rng.uniform(0.15, 0.85))
    return flat + np.outer(beyond, direction) * rng.uniform(0.05, 0.3) * np.ptp(flat[:, 0])


def slit(flat, rng):
    """Cut a third to two thirds of the way along the sheet, and bend the two tails apart."""
    tip, line = (
        np.quantile(flat[:, 0], rng.uniform(0.33, 0.67)),
        np.quantile(flat[:, 1], rng.uniform(0.3, 0.7)),
    )
    opening = np.maximum(0, flat[:, 0] - tip) * np.sign(flat[:, 1] - line) * rng.uniform(0.2, 0.6)
    return flat + np.outer(opening, [0, 1])


def swap(flat, rng):
    """Move the sheet's first part to its far end, leaving no empty space."""
    first = flat[:, 0] < np.quantile(flat[:, 0], rng.uniform(0.15, 0.85))
    return flat + np.outer(first, [np.ptp(flat[:, 0]), 0])


TEARS = (cut, slit, swap)


def finds_tear(tear, seed):
    X, flat = swiss_roll(rng=seed)
    return Scene(X).shows(Plant(tear(flat, np.random.default_rng(seed)), ("tear", "false_split")))


def count(outcomes):
    return f"{sum(outcomes)}/{len(outcomes)}"


def _split_at(along, label, rows, Y, rng):
    part = rows[along > np.quantile(along, rng.uniform(0.3, 0.7))]
    return Plant(_move_off(Y, part, rng), ("false_split", "exaggerated_gap"), (label,))


def _move_off(Y, rows, rng):
    direction, moved = _direction(rng), Y.copy()
    along = Y @ direction
    moved[rows] += direction * (along.max() - along[rows].min() + 0.15 * np.ptp(along))
    return moved


def _middle(points):
    """The point with the closest neighbours: a median may fall between a label's islands."""
    return points[KDTree(points).query(points, [len(points) // 3])[0].argmin()]


def _direction(rng, dimensions=2):
    direction = rng.normal(size=dimensions)
    return direction / np.linalg.norm(direction)
