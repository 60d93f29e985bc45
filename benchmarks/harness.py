"""The rules of measurement: same run, interleaved, after a warm-up, median of three."""

import os
import statistics
import subprocess
import time
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float
    result: Any


def race(entrants, repeats=3, warm_up=True):
    """Time each of {name: callable} in turn, `repeats` times over."""
    if warm_up:
        for run in entrants.values():
            run()
    seconds, results = {name: [] for name in entrants}, {}
    for _ in range(repeats):
        for name, run in entrants.items():
            began = time.perf_counter()
            results[name] = run()
            seconds[name].append(time.perf_counter() - began)
    return {name: Timing(statistics.median(seconds[name]), results[name]) for name in entrants}


def run_process(argv, **environment):
    """Seconds and peak resident gigabytes of a whole process."""
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, argv)), stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, argv)
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def print_table(rows):
    """Print dicts as a Markdown table, each row as soon as it is measured."""
    for number, row in enumerate(rows):
        if number == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        cells = (f"{value:.3g}" if isinstance(value, float) else str(value) for value in row.values())
        print("| " + " | ".join(cells) + " |", flush=True)
