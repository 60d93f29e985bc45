from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import embedlens as el
from embedlens.report import write_figures

SVG = "{http://www.w3.org/2000/svg}"


def test_svg_has_text_as_typed_and_points_as_images(result, awkward, tmp_path):
    before = dict(matplotlib.rcParams.copy())
    paths = {path.stem: path for path in write_figures(result.record, tmp_path, "svg")}
    assert set(paths) == {
        *("layouts", "layouts-fidelity", "layouts-gene-1"),
        *("scores", "rnx", "distances", "label-fidelity", "pca"),
    }
    trees = {name: ElementTree.parse(path) for name, path in paths.items()}
    texts = {name: {text.text for text in tree.iter(f"{SVG}text")} for name, tree in trees.items()}
    assert {*awkward, "<i>$y$", "type <b>", "input not verified"} <= texts["layouts"]
    assert set(awkward) <= texts["label-fidelity"]
    assert "$g$" in texts["pca"] & texts["layouts-gene-1"]
    assert len(list(trees["layouts"].iter(f"{SVG}image"))) == 3
    assert dict(matplotlib.rcParams.copy()) == before


def test_pdf_embeds_fonts(result, tmp_path):
    el.pl.layouts(result, "depth").savefig(tmp_path / "latin.pdf")
    assert b"/FontFile2" in (tmp_path / "latin.pdf").read_bytes()
    result.plot().savefig(tmp_path / "cjk.pdf")  # a missing glyph would warn
    assert b"/Font" in (tmp_path / "cjk.pdf").read_bytes()


def test_panels_draw_every_cell_at_equal_aspect_with_ticks_for_pca_alone(result):
    panels = result.plot(seed=1).axes
    assert [len(axes.get_xticks()) > 0 for axes in panels] == [True, False, False]
    assert all(np.ptp(axes.get_xlim()) == pytest.approx(np.ptp(axes.get_ylim())) for axes in panels)
    drawn, points = np.asarray(panels[1].collections[0].get_offsets()), result.all_layouts["umap"][1]
    assert not np.array_equal(drawn, points)
    np.testing.assert_array_equal(np.unique(drawn, axis=0), np.unique(points, axis=0))


def test_a_colour_follows_its_cell(result):
    (axes,) = el.pl.layouts(result, layouts="<i>$y$").axes
    dots = axes.collections[0]
    blobs = np.rint(np.asarray(dots.get_offsets())[:, 0] / 20)
    assert len(np.unique(np.column_stack([blobs, dots.get_facecolors()]), axis=0)) == 5


def test_the_heat_map_shows_each_labels_mean(result):
    (axes,) = el.pl.label_fidelity(result).axes
    names = [text.get_text() for text in axes.get_yticklabels()]
    overlap = result.record.scores.cells["umap"]["overlap_15"].to_numpy()
    means = [overlap[result.record.annotations["type <b>"] == name].mean() for name in names]
    np.testing.assert_allclose(axes.collections[0].get_array()[:, 1], means, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "dept"}, "Did you mean 'depth'"),
        ({"layouts": ["tsne"]}, "Unknown layout"),
        ({"seed": 2}, "from 0 to 1"),
        ({"color": "overlap_15", "seed": 1}, "first seed only"),
    ],
)
def test_bad_choices_are_named(result, options, message):
    with pytest.raises(el.InputError, match=message):
        result.plot(**options)


def test_pl_names_what_it_takes():
    with pytest.raises(el.InputError, match="not a ndarray"):
        el.pl.rnx(np.zeros((3, 2)))
