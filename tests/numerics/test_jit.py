import importlib.util
import os
import subprocess
import sys

import numba
import pytest

from embedlens.numerics.jit import awaits_compilation

SOURCE = """
from embedlens.numerics.jit import kernel

@kernel
def triple(x):
    return 3 * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a kernel afresh, as a new process would, with its cache in tmp_path."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "tripling.py").write_text(SOURCE)

    def fresh():
        spec = importlib.util.spec_from_file_location("tripling", tmp_path / "tripling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "tripling", module)
        spec.loader.exec_module(module)
        return module.triple

    return fresh


def is_read_from_cache(triple):
    assert triple(5) == 15
    return bool(triple.stats.cache_hits)


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:100],
    "zeroed in the middle": lambda content: content[:400] + bytes(200) + content[600:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi"])
def test_a_damaged_cache_is_compiled_again_and_mended(load, tmp_path, pattern, damage):
    assert not is_read_from_cache(load())
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert not is_read_from_cache(load())
    assert is_read_from_cache(load())


def test_a_kernel_awaits_compilation_until_it_is_cached(load):
    assert awaits_compilation(load())
    assert load()(5) == 15
    assert not awaits_compilation(load())


def test_code_saved_under_another_signatures_name_is_not_run(load, tmp_path):
    triple = load()
    assert (triple(5), triple(0.5)) == (15, 1.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert load()(0.5) == 1.5


def test_a_cache_that_cannot_be_written_stops_nothing(load, tmp_path):
    triple = load()
    (folder,) = (tmp_path / "cache").iterdir()
    folder.rmdir()
    folder.write_text("a file where the folder was")
    assert not is_read_from_cache(triple)


def test_the_package_imports_without_compilation():
    code = "import embedlens as el; el.UMAP, el.embed, el.compare"
    run = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
