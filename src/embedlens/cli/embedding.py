"""What `embed` does."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embedlens import io, recipes
from embedlens.cli.terminal import say, watch
from embedlens.comparison import inputs
from embedlens.comparison.laying_out import neighbors_needed
from embedlens.comparison.limits import check_memory
from embedlens.comparison.options import Options
from embedlens.comparison.stages import Stages
from embedlens.errors import check_choice
from embedlens.io.output import atomic_file, check_file, write_csv
from embedlens.numerics.progress import Progress
from embedlens.numerics.random import as_seed
from embedlens.numerics.threads import use_threads
from embedlens.reference import Reference
from embedlens.results.tables import ID_COLUMN

_FORMATS = (".csv", ".npy", ".h5ad")


def run_embedding(
    data: str,
    method: str,
    settings: list[str],
    out: Path,
    force: bool,
    quiet: bool,
    n_jobs: int = -1,
    **given: Any,
) -> None:
    recipe, options = recipes.recipe(method, **recipes.parse_settings(settings)), Options.of(**given)
    seed = as_seed(options.rng)
    check_choice("kind of output file", out.suffix.lower(), _FORMATS)
    check_file(out, force=force, inputs=inputs.existing_files(data))

    def job(progress: Progress) -> tuple[io.Dataset, Reference, recipes.Embedding]:
        stages = Stages(progress)
        with use_threads(n_jobs):
            dataset = stages.run("Reading", lambda _: inputs.read(data, options))
            check_memory(dataset, options, "A layout", k=neighbors_needed(recipe, dataset.n_cells))
            frozen = inputs.freeze_input(dataset, options, stages, [recipe])
            X = None if options.is_graph else frozen.reference.X
            metric = "euclidean" if options.is_graph else frozen.reference.metric
            shared = recipes.SharedInput(X, metric, k=0, neighbors=frozen.graph)
            title = f"Laying out {recipe.name}"
            embedding = stages.run(
                title, lambda progress: shared.lay_out(recipe, seed, progress), in_steps=True
            )
        return dataset, frozen.reference, embedding

    dataset, reference, embedding = watch(job, quiet=quiet)
    _write(out, force, dataset, reference, embedding)
    if not quiet:
        for line in (f"Reference: {reference.summary}", *reference.notes, f"Wrote {recipe.name} to {out}"):
            say(line)


def _write(
    out: Path, force: bool, dataset: io.Dataset, reference: Reference, embedding: recipes.Embedding
) -> None:
    name, coordinates = embedding.recipe.name, embedding.coordinates
    if out.suffix.lower() == ".h5ad":
        # A stored PCA is the reference of later runs, and 2 components must not take its place.
        key = "pca_2d" if name == "pca" else name
        settings = {key: value for key, value in embedding.settings.items() if value not in (None, [])}
        params = settings | {"random_state": embedding.seed, "reference": reference.summary}
        io.write_annotated(
            dataset, out, obsm={f"X_{key}": coordinates}, uns={key: {"params": params}}, force=force
        )
        return
    with atomic_file(out, force=force, inputs=dataset.paths) as staging:
        if out.suffix.lower() == ".npy":
            with staging.open("wb") as file:
                np.save(file, coordinates)
        else:
            axes = {f"{name}_{axis + 1}": values for axis, values in enumerate(coordinates.T)}
            write_csv(pd.DataFrame({ID_COLUMN: reference.ids, **axes}), staging)
