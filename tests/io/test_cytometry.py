"""FCS files as instruments write them, and tables exported from them."""

import flowio
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedlens import InputError, io

rng = np.random.default_rng(0)
SPILLOVER = np.array([[1, 0.2, 0.01], [0.08, 1, 0.3], [0, 0.05, 1]])
SPILL = "3,FL1-A,FL2-A,FL3-A," + ",".join(map(str, SPILLOVER.ravel()))
# Three populations, each bright for one dye, with noise about zero.
DYES = np.eye(3)[np.arange(3000) % 3] * rng.lognormal(9.5, 0.3, (3000, 3)) + rng.normal(0, 40, (3000, 3))


def data_set(names, data, n, keywords=(), *, more=False, end_error=0):
    """The bytes of one data set, of big-endian floats unless `keywords` say otherwise. None removes a key."""
    start, end = 4096, 4095 + len(data)
    text = {"$BEGINDATA": start, "$ENDDATA": end + end_error, "$NEXTDATA": end + 1 if more else 0}
    text |= {"$MODE": "L", "$TOT": n, "$PAR": len(names), "$BYTEORD": "4,3,2,1", "$DATATYPE": "F"}
    for i, name in enumerate(names, 1):
        text |= {f"$P{i}N": name, f"$P{i}B": 32, f"$P{i}E": "0,0", f"$P{i}R": 2**18}
    pairs = ((key, str(value).replace("/", "//")) for key, value in (text | dict(keywords)).items())
    segment = "/" + "".join(f"{key}/{value}/" for key, value in pairs if value != "None")
    offsets = (58, 57 + len(segment), start, end + end_error, 0, 0)
    return ("FCS3.1    " + "".join(f"{at:8d}" for at in offsets) + segment).ljust(start).encode() + data


def floats(names, events, keywords=(), **options):
    return data_set(names, np.asarray(events, ">f4").tobytes(), len(events), keywords, **options)


@pytest.fixture
def read(tmp_path):
    def read_bytes(content, name="a.fcs", **options):
        (tmp_path / name).write_bytes(content)
        return io.read(tmp_path / name, **options)

    return read_bytes


@pytest.mark.filterwarnings("ignore:FCS file")
def test_instrument_files_equal_flowio(shared):
    markers = {"FCS": ["FITC-A", "PerCP-Cy5-5-A", "AmCyan-A", "PE-Texas Red-A"], "SG_": ["FL7-A"]}
    for path in (shared / "files/fcs").iterdir():
        dataset, fcs = io.read(path, compensate=False), flowio.FlowData(path, ignore_offset_error=True)
        expected = pd.DataFrame(fcs.as_array(), columns=fcs.pnn_labels)
        np.testing.assert_array_equal(dataset.X, expected[markers[path.name[:3]]])
        np.testing.assert_array_equal(dataset.obs["FSC-A"], expected["FSC-A"])


@given(
    st.lists(st.sampled_from(["I8", "I16", "I24", "I32", "I40", "F32", "D64"]), min_size=1, max_size=6),
    st.booleans(),
)
def test_any_mixture_of_channel_types(tmp_path_factory, types, is_little):
    events = np.random.default_rng(len(types)).integers(0, 128, (20, len(types))) * 2 ** np.array(
        [int(kind[1:]) - 8 for kind in types]
    )
    order, mark = ("little", "<") if is_little else ("big", ">")
    data = b"".join(
        int(value).to_bytes(int(kind[1:]) // 8, order)
        if kind[0] == "I"
        else np.array(value, f"{mark}f{int(kind[1:]) // 8}").tobytes()
        for row in events
        for value, kind in zip(row, types, strict=True)
    )
    keywords = {"$MODE": None, "$BYTEORD": "1,2,3,4" if is_little else "4,3,2,1"}
    for i, kind in enumerate(types, 1):
        keywords |= {f"$P{i}DATATYPE": kind[0], f"$P{i}B": kind[1:], f"$P{i}R": 2 ** int(kind[1:])}
    path = tmp_path_factory.mktemp("fcs") / "a.fcs"
    path.write_bytes(data_set([f"FL{i}" for i in range(len(types))], data, 20, keywords))
    np.testing.assert_array_equal(io.read(path).X, events)


@pytest.mark.parametrize(
    ("name", "keywords", "end_error"),
    [
        ("a.LMD", {}, 0),
        ("Data.001", {}, 0),
        ("a.fcs", {}, 1),
        ("a.fcs", {}, 5000),
        ("a.fcs", {}, -599),
        ("a.fcs", {"$TOT": None, "$BEGINDATA": None, "$ENDDATA": None}, 0),
        ("a.fcs", {"$BEGINDATA": 17}, 0),
        ("a.fcs", {"$P1S": "", "$P2E": None, "$TIMESTEP": " "}, 0),
        ("a.fcs", {"$SPILLOVER": "3,FL1-A,FL2-A,FL3-A"}, 0),
    ],
)
def test_files_that_bend_the_standard(read, name, keywords, end_error):
    dataset = read(floats(["FL1-A", "FL2-A", "FL3-A"], DYES[:50], keywords, end_error=end_error), name)
    np.testing.assert_array_equal(dataset.X, DYES[:50].astype("f4"))


def test_amplifiers_are_undone_and_flag_bits_masked(read):
    stored = np.array([[0, 100], [256 + 2**15, 200], [768, 1000]], ">u2")
    keywords = {
        "$DATATYPE": "I",
        "$P1E": "4,0",
        "$P2G": 2,
        "$P1B": 16,
        "$P2B": 16,
        "$P1R": 1024,
        "$P2R": 1024,
    }
    dataset = read(data_set(["FL1", "FL2"], stored.tobytes(), 3, keywords))
    np.testing.assert_allclose(dataset.X, [[1, 50], [10, 100], [1000, 500]])
    assert dataset.var[["log_amplified", "range"]].to_numpy().tolist() == [[True, 10_000], [False, 512]]


def test_the_largest_of_several_data_sets_is_the_default(read):
    content = b"".join(floats(["FL1", "FL2", "FL3"], DYES[:n], more=n != 20) for n in (10, 50, 20))
    assert "3 data sets" in read(content).notes[0]
    assert [read(content, data_set=number).n_cells for number in (None, 1, 3)] == [50, 10, 20]
    with pytest.raises(InputError, match="holds 3 data set"):
        read(content, data_set=4)


@pytest.mark.parametrize("key", ["$SPILLOVER", "SPILL"])
def test_compensation_recovers_the_dyes(read, key):
    names, order = ["FL3-A", "FL1-A", "FL2-A"], [2, 0, 1]
    content = floats(names, (DYES @ SPILLOVER)[:, order], {key: SPILL})
    np.testing.assert_allclose(read(content).X, DYES[:, order], atol=0.01)
    np.testing.assert_allclose(read(content, compensate=False).X, (DYES @ SPILLOVER)[:, order], atol=0.01)


@pytest.mark.parametrize("prefix", ["", "Comp-"])
def test_nothing_is_compensated_twice(read, prefix):
    glowing = DYES + 0.3 * DYES @ (SPILLOVER - np.eye(3)) * (rng.random((3000, 1)) < 0.7)
    dataset = read(floats([f"{prefix}FL{i}-A" for i in (1, 2, 3)], glowing, {"SPILL": SPILL}))
    np.testing.assert_allclose(dataset.X, glowing, atol=0.01)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"SPILL": "2,FL1-A,FL2-A,1,1,1,1"}, "no inverse.*--no-compensate"),
        ({"SPILL": "2,FL1-A,FL9-A,1,0.1,0,1"}, "'FL9-A'.*--no-compensate"),
        ({"$MODE": "U"}, "histograms"),
        ({"$DATATYPE": "A"}, "as text"),
        ({"$TOT": 3001}, "truncated"),
    ],
)
def test_unusable_files_name_the_cause(read, keywords, cause):
    with pytest.raises(InputError, match=cause):
        read(floats(["FL1-A", "FL2-A", "FL3-A"], np.abs(DYES), keywords))


def test_stated_types_overrule_plain_names(read):
    types = [
        "Raw Fluorescence",
        "Unmixed Fluorescence",
        "Unmixed_Fluorescence",
        "Side Scatter",
        "Classification",
    ]
    keywords = {f"$P{i}TYPE": kind for i, kind in enumerate(types, 1)} | {"$P6FEATURE": "Width"}
    dataset = read(floats([f"P{i}" for i in range(1, 7)], rng.lognormal(6, 1, (40, 6)), keywords))
    assert list(dataset.var.index) == ["P2", "P3"]


def test_mass_cytometry_keeps_its_markers(read):
    panel = {"Time": "", "Event_length": "", "Ce140Di": "140Ce_EQ_beads", "Nd142Di": "142Nd_CD19"}
    panel |= {
        "Sm147Di": "CD20",
        "Xe131Di": "131Xe",
        "Ir191Di": "191Ir_DNA1",
        "Pt195Di": "Cisplatin",
        "Residual": "",
    }
    content = floats(
        panel, rng.poisson(20, (40, 9)), {f"$P{i}S": name for i, name in enumerate(panel.values(), 1)}
    )
    assert (read(content).origin, list(read(content).var.index)) == ("mass cytometry", ["142Nd_CD19", "CD20"])
    assert list(read(content, features=["Sm147Di", "Time"]).var.index) == ["Time", "CD20"]


@pytest.mark.parametrize(
    ("names", "values", "origin"),
    [
        (
            ["FSC-A", "SSC-A", "Comp-FL1-A :: CD3", "Comp-FL2-A :: CD4"],
            DYES[:, [0, 1, 2, 0]],
            "flow cytometry",
        ),
        (["FSC-A", "SSC-A", "CD3", "CD4"], np.arcsinh(DYES[:, [0, 1, 2, 0]] / 150), "table"),
        (["FSC-A", "SSC-A", "CD3", "CD4"], rng.integers(0, 1024, (50, 4)), "table"),
        (
            ["Time", "Cell_length", "CD3 (Nd142Di)", "CD4 (Sm147Di)"],
            np.abs(DYES[:, [0, 1, 2, 0]]),
            "mass cytometry",
        ),
    ],
)
def test_exported_tables_show_whether_they_are_still_linear(read, names, values, origin):
    dataset = read(pd.DataFrame(values, columns=names).to_csv(index=False).encode(), "a.csv")
    assert (dataset.origin, list(dataset.var.index), list(dataset.obs)) == (origin, names[2:], names[:2])
