"""What `embed` does."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens import io, recipes
from embedlens.cli.options import one_or_several
from embedlens.cli.terminal import say, watch
from embedlens.comparison.inputs import Input, existing_files, prepare_input
from embedlens.comparison.laying_out import lay_out_all
from embedlens.comparison.request import Request
from embedlens.comparison.runner import open_runner
from embedlens.comparison.searching import layout_input
from embedlens.errors import check_choice
from embedlens.io.output import atomic_file, check_file, write_csv
from embedlens.numerics.progress import Progress
from embedlens.reference.representations import layout_keys
from embedlens.results import Layout
from embedlens.results.tables import ID_COLUMN

_FORMATS = (".csv", ".npy", ".h5ad")


def run_embedding(
    data: list[str],
    name: str,
    settings: list[str],
    out: Path,
    force: bool,
    quiet: bool,
    options: dict[str, Any],
) -> None:
    method, request = recipes.recipe(name, **recipes.parse_settings(settings)), Request.of(options)
    check_choice("kind of output file", out.suffix.lower(), _FORMATS)
    check_file(out, force=force, inputs=existing_files(*data, *request.joining.values()))

    def job(progress: Progress) -> tuple[Input, Layout]:
        with open_runner(options | {"progress": progress}) as runner:
            prepared = prepare_input(one_or_several(data), request, [method], runner, is_scored=False)
            layouts = lay_out_all(layout_input(prepared), {method.name: method}, (request.rng,), runner)
        return prepared, layouts[method.name]

    prepared, layout = watch(job, quiet=quiet)
    if out.suffix.lower() == ".h5ad":
        _write_annotated(prepared, method.name, layout, request.rng, out, force)
    else:
        _write_coordinates(prepared, method.name, layout.coordinates[0], out, force)
    if not quiet:
        reference = prepared.reference
        for line in (f"Reference: {reference.summary}", *reference.notes, f"Wrote {method.name} to {out}"):
            say(line)


def _write_annotated(prepared: Input, name: str, layout: Layout, seed: int, out: Path, force: bool) -> None:
    """A copy of the whole input. Cells that were left out have NaN for their coordinates."""
    assert prepared.source is not None
    dataset = prepared.source.dataset
    # A stored PCA is the reference of later runs, and 2 components must not take its place.
    name = "pca_2d" if name == "pca" else name
    settings = {key: value for key, value in layout.settings.items() if value not in (None, [])}
    params = settings | {"random_state": seed, "reference": prepared.reference.summary}
    coordinates = np.full((dataset.n_cells, layout.coordinates.shape[2]), np.nan, np.float32)
    coordinates[prepared.source.rows] = layout.coordinates[0]
    obsm = dict.fromkeys(layout_keys(dataset.obsm, name), coordinates)
    io.write_annotated(dataset, out, obsm=obsm, uns={name: {"params": params}}, force=force)


def _write_coordinates(prepared: Input, name: str, coordinates: np.ndarray, out: Path, force: bool) -> None:
    assert prepared.source is not None
    with atomic_file(out, force=force, inputs=prepared.source.files) as staging:
        if out.suffix.lower() == ".npy":
            with staging.open("wb") as file:
                np.save(file, coordinates)
        else:
            axes = {f"{name}_{axis + 1}": values for axis, values in enumerate(coordinates.T)}
            write_csv(pd.DataFrame({ID_COLUMN: prepared.reference.ids, **axes}), staging)
