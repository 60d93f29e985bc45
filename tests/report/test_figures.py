import base64
import io
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import matplotlib.image
import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from pypdf import PdfReader

import embedlens as el
from embedlens.report import write_figures
from embedlens.report.figures import style, thumbnail

SVG = "{http://www.w3.org/2000/svg}"


def test_svg_has_text_as_typed_and_points_as_images(result, awkward, tmp_path):
    before = dict(matplotlib.rcParams.copy())
    paths = {path.stem: path for path in write_figures(result.record, tmp_path, "svg")}
    assert set(paths) == {
        *("overview", "audit", "layouts", "layouts-fidelity", "layouts-gene-1"),
        *("scores", "rnx", "distances", "label-fidelity", "pca"),
    }
    trees = {name: ElementTree.parse(path) for name, path in paths.items()}
    texts = {name: {text.text for text in tree.iter(f"{SVG}text")} for name, tree in trees.items()}
    assert {*awkward, "<i>$y$", "type <b>", "input not verified"} <= texts["layouts"]
    assert set(awkward) <= texts["label-fidelity"]
    assert "$g$" in texts["pca"] & texts["layouts-gene-1"]
    assert len(list(trees["layouts"].iter(f"{SVG}image"))) == 3
    assert set(awkward) <= texts["overview"] & texts["audit"]
    assert dict(matplotlib.rcParams.copy()) == before


def test_pdf_embeds_fonts(result, tmp_path):
    el.pl.layouts(result, "depth").savefig(tmp_path / "latin.pdf")
    assert b"/FontFile2" in (tmp_path / "latin.pdf").read_bytes()
    result.plot().savefig(tmp_path / "cjk.pdf")
    assert b"/Font" in (tmp_path / "cjk.pdf").read_bytes()


def test_a_letter_that_no_font_has_gets_one_message(result, tmp_path, caplog, monkeypatch):
    font_with = style._font_with
    monkeypatch.setattr(style, "_font_with", lambda letter: None if letter in "细胞" else font_with(letter))
    figure = result.plot()
    figure.savefig(tmp_path / "text.svg")
    assert caplog.messages == []
    figure.savefig(tmp_path / "boxes.png", dpi=50)
    assert len(caplog.messages) == 1
    assert "No installed font has 细 胞" in caplog.messages[0]


def test_panels_draw_every_cell_at_equal_aspect_with_ticks_for_pca_alone(result):
    panels = result.plot(seed=1).axes
    assert [len(axes.get_xticks()) > 0 for axes in panels] == [True, False, False]
    assert all(axes.get_aspect() == 1 for axes in panels)
    drawn, points = np.asarray(panels[1].collections[0].get_offsets()), result.all_layouts["umap"][1]
    assert not np.array_equal(drawn, points)
    np.testing.assert_array_equal(np.unique(drawn, axis=0), np.unique(points, axis=0))


def test_a_colour_follows_its_cell(result):
    (axes,) = el.pl.layouts(result, layouts="<i>$y$").axes
    dots = axes.collections[0]
    blobs = np.rint(np.asarray(dots.get_offsets())[:, 0] / 20)
    assert len(np.unique(np.column_stack([blobs, dots.get_facecolors()]), axis=0)) == 5


def drawn_colors(axes, points):
    """Each cell's colour, or NaN for one that the panel does not draw."""
    dots = axes.collections[0]
    by_place = dict(
        zip(map(tuple, np.asarray(dots.get_offsets())), dots.get_facecolors()[:, :3], strict=True)
    )
    return np.array([by_place.get(tuple(place), [np.nan] * 3) for place in points.astype(float)])


def test_a_split_shares_its_limits_and_its_colour_scale(result):
    panels = result.plot(["depth", "type <b>"], split_by="arm", layouts="umap").axes
    assert [axes.get_title("left") for axes in panels[:2]] == ["depth, <u>stim", "depth, ctrl"]
    assert panels[0].get_xlim() == panels[1].get_xlim()
    assert panels[2].get_ylim() == panels[3].get_ylim()
    points, is_control = result.layouts["umap"], (result.record.annotations["arm"] == "ctrl").to_numpy()
    whole = drawn_colors(result.plot("depth", layouts="umap").axes[0], points)
    for axes, is_shown in zip(panels, (~is_control, is_control), strict=False):
        np.testing.assert_array_equal(drawn_colors(axes, points), np.where(is_shown[:, None], whole, np.nan))


def test_the_anndatas_palette_is_used_unless_one_is_given(counts):
    cells = counts.copy()
    cells.obs["type"] = cells.obs["type"].astype("category").cat.reorder_categories(["NK", "<i>T", "B"])
    cells.uns["type_colors"] = ["#ff0000", "lime", "#0000ffff"]
    result = el.compare(cells, ["pca"], labels="type", measures="overlap", pcs=5)
    stored = to_rgba_array(["lime", "blue", "red"])[:, :3]
    np.testing.assert_array_equal(drawn_colors(result.plot().axes[0], result.layouts["pca"])[:3], stored)
    given = drawn_colors(result.plot(palette={"B": "black"}).axes[0], result.layouts["pca"])[:3]
    np.testing.assert_array_equal(given, stored * [[1], [0], [1]])


@pytest.mark.parametrize("width", [89, 180])
def test_a_figure_is_saved_at_its_width_with_nothing_cut_off(counts_folder, width, tmp_path):
    result = el.load(counts_folder)
    genes = ["<b>$T$1", "BEE1", "NK1", "g0"]
    for figure in (
        el.pl.overview(result, split_by="run", genes=genes, width=width),
        result.plot(genes[:2], split_by="run", evidence=True, width=width),
        result.plot(width=width),
        el.pl.audit(result, width=width),
        el.pl.markers(result, width=width),
    ):
        figure.savefig(tmp_path / "figure.pdf", dpi=72)
        (page,) = PdfReader(tmp_path / "figure.pdf").pages
        assert float(page.mediabox.width) * 25.4 / 72 == pytest.approx(width, abs=0.01)
        figure.set_dpi(300)
        ink = figure.get_tightbbox()
        assert (ink.min >= -0.01).all()
        assert (ink.max <= figure.get_size_inches() + 0.01).all()


def test_cells_with_a_gene_lie_on_top_only_if_they_are_rare(result):
    genes = result.record.genes.assign(half=np.arange(500) % 2 * 1.0, rare=(np.arange(500) < 5) * 1.0)
    figure = el.Comparison(replace(result.record, genes=genes)).plot(["half", "rare"], layouts="UMAP")
    half, rare = (axes.collections[0].get_facecolors()[:, 0] < 0.5 for axes in figure.axes)
    assert 0.3 < half[-100:].mean() < 0.7
    assert rare[-5:].all()


def test_the_overview_has_a_caption_of_its_own(result):
    caption = el.pl.overview(result, split_by="arm", genes="$g$", layout="umap", seed=1).caption
    for fact in "(a) UMAP layout of 500 cells", "seed 1", "(b) The same layout, split by arm", "(c) $g$":
        assert fact in caption


def test_the_audit_fits_a_page_and_holds_the_conclusions(counts_folder):
    result = el.load(counts_folder)
    figure = el.pl.audit(result)
    text = " ".join(each.get_text().replace("\n", " ") for each in figure.texts)
    assert figure.get_figheight() * 25.4 < 247
    assert result.methods_paragraph in text
    assert all(why in text for why in result.advice["why"])


def test_labels_cover_no_cell_and_point_at_their_own_group(counts_folder, counts):
    result = el.load(counts_folder)
    figure = Figure((5, 2.5), layout="constrained")
    _, axes = figure.subplots(1, 2)
    assert result.plot(ax=axes, layouts="umap") is figure
    figure.draw_without_rendering()
    places = axes.transData.transform(result.layouts["umap"])
    assert {text.get_text() for text in axes.texts if text.get_visible()} == {"<i>T", "B", "NK"}
    for text, line in zip(axes.texts, axes.lines, strict=True):
        assert text.get_window_extent().count_contains(places) == 0
        pointed_at = np.hypot(*(result.layouts["umap"] - line.get_xydata()[0]).T).argmin()
        assert counts.obs["type"].iloc[pointed_at] == text.get_text()
    assert not result.plot("run", layouts="umap", scores=False).axes[0].texts


def test_scores_and_evidence_can_be_switched(result):
    def written(**options):
        (axes,) = result.plot(layouts="<i>$y$", labels=False, **options).axes
        return [text.get_text() for text in axes.texts], len(axes.patches)

    assert written()[0][0].startswith("Local")
    assert written(scores=False) == ([], 0)
    tags, n_rings = written(scores=False, evidence=True)
    assert len(tags) == n_rings == 1


def test_a_thumbnail_has_each_cells_colour_at_its_place():
    url = thumbnail(np.array([[-1.0, -1], [1, 1]]), np.array(["#ff0000", "#0000ff"]))
    image = matplotlib.image.imread(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    red, blue = (np.argwhere((image[..., 3] > 0.8) & (image[..., channel] > 0.9)) for channel in (0, 2))
    assert red[:, 0].min() > 300 > 100 > blue[:, 0].max()
    assert red[:, 1].max() < 100 < 300 < blue[:, 1].min()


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
        ({"split_by": "depth"}, "Unknown categorical annotation"),
        ({"palette": ["red"]}, "1 colours"),
        ({"palette": {"$x$": "redd"}}, "not a colour"),
        ({"palette": {"T": "red"}}, "none of the groups"),
        ({"cmap": "viridi"}, "viridis"),
        ({"width": 7}, "millimetres"),
        ({"ax": [None]}, "3 panel"),
    ],
)
def test_bad_choices_are_named(result, options, message):
    with pytest.raises(el.InputError, match=message):
        result.plot(**options)


def test_pl_names_what_it_takes():
    with pytest.raises(el.InputError, match="not a ndarray"):
        el.pl.rnx(np.zeros((3, 2)))
