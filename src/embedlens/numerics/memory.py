"""Refusing a job that cannot fit, before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from embedlens.errors import InputError

_ALWAYS_FITS = 2**25
_CGROUP = Path("/sys/fs/cgroup")
# (limit, statistics, the statistic that cannot be reclaimed), for cgroups v2 and v1.
_CGROUP_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def require_memory(n_bytes: float, what: str, advice: str) -> None:
    """Raise an InputError unless `n_bytes` more can be held."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.2f} GB of memory, "
            f"and {available / 1e9:,.2f} GB is available. {advice}"
        )


def available_memory() -> int:
    """Bytes left under the tightest of the machine's, the container's and the process's limits."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_left_in_cgroups(), *_left_in_process()]))


def _left_in_cgroups() -> Iterator[int]:
    folders = [_CGROUP]
    with suppress(OSError, IndexError):  # a job scheduler limits a subgroup, not the root
        own = Path(Path("/proc/self/cgroup").read_text().split("0::/")[1].strip())
        folders += [_CGROUP / folder for folder in (own, *own.parents)]
    for folder in folders:
        for limit, statistics, used in _CGROUP_FILES:
            with suppress(OSError, ValueError, KeyError):  # no such file, or the limit is "max"
                usage = dict(line.split() for line in (folder / statistics).read_text().splitlines())
                yield int((folder / limit).read_text()) - int(usage[used])


def _left_in_process() -> Iterator[int]:
    import psutil

    if psutil.LINUX:
        process = psutil.Process()
        usage = process.memory_info()
        for resource, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - used
