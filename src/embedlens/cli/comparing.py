"""What `demo`, `compare` and `score` do."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from embedlens import datasets
from embedlens.cli.options import one_or_several
from embedlens.cli.precompiling import compiling_ahead
from embedlens.cli.printing import print_comparison
from embedlens.cli.terminal import busy, duration, say, watch
from embedlens.comparison import compare
from embedlens.comparison.inputs import existing_files
from embedlens.comparison.request import check_layout_names
from embedlens.comparison.result import REPORT, check_destination
from embedlens.errors import InputError, check_choice
from embedlens.io.output import new_folder
from embedlens.recipes import DEFAULT_METHODS, Method, parse_settings, recipe
from embedlens.results import LONG_RUN, Checkpoints

_DEMO_GENES = ("CD3E", "MS4A1", "LYZ", "NKG7")


def run_demo(
    out: Path | None, force: bool, figures: str | None, quiet: bool, options: dict[str, Any]
) -> None:
    options = options | {"labels": "cell_type", "color": _DEMO_GENES}
    run_comparison(
        [str(datasets.PBMC3K)], out or new_folder("embedlens-demo"), force, figures, quiet, options
    )


def run_comparison(
    data: list[str], out: Path | None, force: bool, figures: str | None, quiet: bool, options: dict[str, Any]
) -> None:
    began = time.perf_counter()
    out = out or new_folder(f"embedlens-{Path(data[0]).absolute().name.partition('.')[0] or 'results'}")
    sources = (
        *data,
        *map(options.get, ("metadata", "labels", "batch", "pairs")),
        *options.get("layouts", {}).values(),
    )
    check_destination(out, force=force, figures=figures, inputs=existing_files(*sources))
    job = partial(compare, one_or_several(data), **options)
    with compiling_ahead(options.get("n_jobs")):
        result = run_resumably(job, out, LONG_RUN, quiet, force=force, figures=figures)
    if not quiet:
        print_comparison(result)
        say(f"\nDone in {duration(time.perf_counter() - began)}. Open {out / REPORT}", "bold")


def run_resumably(job: Callable[..., Any], out: Path, keep_after: float, quiet: bool, **saving: Any) -> Any:
    """Run `job(resume=, progress=)` and save its result. Finished stages wait beside `out` until then."""
    folder = out / ".resume" if out.is_dir() else out.with_name(f"{out.name}.resume")
    checkpoints, result = Checkpoints(folder, keep_after), None
    try:
        result = watch(lambda progress: job(resume=checkpoints, progress=progress), quiet=quiet)
        with busy("Writing the results", quiet=quiet):
            result.save(out, **saving)
    except BaseException as error:
        if isinstance(error, InputError) and result is None and not checkpoints.n_resumed:
            checkpoints.clear()  # the same command would fail again
        if isinstance(error, KeyboardInterrupt):
            say("Interrupted. No results were written.", stderr=True)
        if checkpoints.files():
            say(f"Finished stages are kept in {folder}: the same command resumes after them.", stderr=True)
        raise
    checkpoints.clear()
    return result


def chosen_methods(methods: list[str] | None, settings: list[str]) -> dict[str, Method] | None:
    """From `--methods umap,tight=umap --set tight.min_dist=0`. None leaves the choice to the library."""
    if methods is None and not settings:
        return None
    named = []
    for method in DEFAULT_METHODS if methods is None else methods:
        name, equals, base = method.rpartition("=")
        named.append(recipe(base, name=name.strip()) if equals else recipe(base))
    check_layout_names([each.name for each in named])
    recipes = {each.name: each for each in named}
    changes: dict[str, list[str]] = {name: [] for name in recipes}
    for setting in settings:
        key, equals, value = setting.partition("=")
        name, dot, key = key.rpartition(".")
        if not dot and len(recipes) != 1:
            raise InputError(f"Say which method {setting!r} is for, as in --set umap.min_dist=0.3.")
        name = name if dot else next(iter(recipes))
        check_choice("method in --set", name, recipes)
        changes[name].append(f"{key}{equals}{value}")
    return {name: recipe(each, **parse_settings(changes[name])) for name, each in recipes.items()}
