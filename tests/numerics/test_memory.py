import subprocess
import sys

import pytest

from embedlens import InputError
from embedlens.numerics import memory

UNDER_A_CAP = """
import resource, psutil, scipy.sparse
from embedlens import InputError, io, reference
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    reference.freeze(io.read(scipy.sparse.eye_array(20_000)), reference.ReferenceOptions(pcs=0))
except InputError as error:
    print(error)
"""


def test_what_no_machine_holds_is_refused_with_the_estimate_and_the_advice():
    with pytest.raises(InputError, match=r"The job needs about 1,000,000.00 GB .* Use less\."):
        memory.require_memory(1e15, "The job", "Use less.")


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("300000000\n")
    (tmp_path / "memory.stat").write_text("anon 100000000\nfile 150000000\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    assert memory.available_memory() == 200_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_a_reference_too_large_for_a_memory_cap_is_refused():
    printed = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True, check=True
    ).stdout
    assert "needs about 3.20 GB" in printed
    assert "--pcs 50" in printed
