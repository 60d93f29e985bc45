import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from embedlens.datasets.synthetic import swiss_roll
from embedlens.errors import InputError
from embedlens.findings import check_pair, gather_evidence, label_gaps
from embedlens.neighbors import search
from embedlens.numerics.space import Space


def evidence(X, **options):
    space = Space.of(np.float32(X))
    return gather_evidence(space, search(space, 15), **options)


def gap(X, side):
    return check_pair(evidence(X), side, ~side).gap


def two_gaussians(n, columns, apart, seed=0):
    X, side = np.random.default_rng(seed).standard_normal((n, columns)), np.arange(n) % 3 == 0
    X[:, 0] += apart * side
    return X, side


def test_connectivity_and_valley_equal_brute_force():
    X, side = two_gaussians(900, 3, 4)
    nearest = np.argsort(cdist(X, X), axis=1)[:, 1:16]
    along = X @ (X[side].mean(axis=0) - X[~side].mean(axis=0))
    medians = np.median(along[~side]), np.median(along[side])
    grid = np.linspace(along.min(), along.max(), 2000)
    density = np.exp(-0.5 * ((grid[:, None] - along) / (np.ptp(medians) / 8)) ** 2).sum(axis=1)
    between = np.flatnonzero((grid > medians[0]) & (grid < medians[1]))
    valley = min(density[i] / min(density[: i + 1].max(), density[i:].max()) for i in between)

    found = gap(X, side)
    assert found.connectivity == pytest.approx((side[nearest] != side[:, None]).sum() / (2 * 15 * 300))
    assert found.valley == pytest.approx(valley, abs=0.02)


@pytest.mark.parametrize(("n", "columns"), [(400, 2), (20_000, 2), (2000, 10), (2000, 50)])
def test_a_cut_gaussian_is_continuous_and_two_are_separate(n, columns):
    X, _ = two_gaussians(n, columns, 0)
    assert gap(X, X[:, 0] > 0.3).verdict == "continuous"
    assert gap(*two_gaussians(n, columns, 6)).verdict == "separate"
    assert gap(*two_gaussians(n, columns, 5)).verdict != "continuous"


def test_small_random_halves_in_many_dimensions_have_no_valley():
    assert all(gap(*two_gaussians(60, 100, 0, seed)).verdict == "continuous" for seed in range(10))


def test_a_curved_sheet_is_continuous_despite_few_links():
    X, flat = swiss_roll()
    found = gap(X, flat[:, 0] > np.median(flat[:, 0]))
    assert found.connectivity < 0.02
    assert found.verdict == "continuous"


def test_nested_rings_are_separate_despite_no_valley():
    rng = np.random.default_rng(0)
    angle, outer = rng.uniform(0, 2 * np.pi, 1000), np.arange(1000) % 2 == 0
    radius = 1 + outer + rng.normal(0, 0.05, 1000)
    assert gap(np.c_[np.cos(angle), np.sin(angle)] * radius[:, None], outer).verdict == "separate"


def test_copies_do_not_make_a_gap():
    X = np.repeat(np.random.default_rng(0).standard_normal((200, 2)), 20, axis=0)
    assert gap(X, X[:, 0] > 0).verdict != "separate"


def test_mislabelled_cells_and_a_far_outlier_do_not_bridge_a_gap():
    X, side = two_gaussians(6000, 2, 9)
    side[np.random.default_rng(1).choice(6000, 60)] ^= True
    X[0, 1] = 1e6
    assert gap(X, side).verdict == "separate"


def test_the_table_holds_each_pair_as_check_gives_it(blobs):
    labels = blobs.labels.astype(object)
    labels[(labels == "A") & (blobs.X[:, 0] > 0)] = "A right"
    labels[:3], labels[3:10] = None, "tiny"
    known = evidence(blobs.X, labels=labels)
    table = label_gaps(known)
    assert len(table) == 10
    assert table.loc[table["verdict"] != "separate", ["a", "b"]].to_numpy().tolist() == [["A", "A right"]]
    for row in table.itertuples():
        alone = check_pair(known, row.b, row.a).gap
        assert (alone.verdict, alone.n_b) == (row.verdict, row.n_a)
        assert (alone.connectivity, alone.valley) == pytest.approx((row.connectivity, row.valley), abs=1e-3)


def test_check_says_which_layouts_mislead(blobs):
    honest, overlaid = blobs.X[:, :2], blobs.X[:, :2] - np.outer(blobs.labels == "B", np.float32([14, 0]))
    layouts = {"honest": honest, "overlaid": np.array([overlaid, overlaid, honest])}
    answer = check_pair(blobs.evidence, "A", "B", layouts)
    rows = answer.layouts[["drawn", "misleads", "seeds_agree"]].to_numpy().tolist()
    assert rows == [["apart", False, 1], ["overlapping", True, 2]]
    assert str(answer).startswith("The data have a gap between “A” (400 cells) and “B” (300 cells)")
    assert "overlapping in overlaid, which misleads" in str(answer)


def test_check_takes_annotation_values_and_gives_small_groups_no_verdict(blobs):
    notes = pd.DataFrame({"type": blobs.labels, "again": np.where(blobs.labels == "A", "A", "other")})
    assert check_pair(evidence(blobs.X, annotations=notes), "type=A", "C").gap.n_b == 200
    with pytest.raises(InputError, match="type=A, again=A"):
        check_pair(evidence(blobs.X, annotations=notes), "A", "C")
    assert check_pair(blobs.evidence, [0], range(1, 50), {"y": blobs.X[:, :2]}).gap.verdict == "too few cells"


@pytest.mark.parametrize(
    ("a", "message"),
    [
        ("E", "Unknown label 'E'"),
        ("B", "share 300 cells"),
        ([], "no cells"),
        ([5000], "row numbers"),
        ([True], "mask"),
    ],
)
def test_check_refuses_bad_groups(blobs, a, message):
    with pytest.raises(InputError, match=message):
        check_pair(blobs.evidence, a, "B")


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_neck_does_not_overrule_a_valley_between_compact_clouds(seed):
    assert gap(*two_gaussians(600, 8, 4.5, seed)).verdict != "continuous"
