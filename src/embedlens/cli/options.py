"""Options that several commands share. Each defaults to None, so that the library's own default holds."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from embedlens.errors import InputError

Command = Callable[..., None]


class Option(NamedTuple):
    name: str  # the library's
    kind: Any
    metavar: str | None
    help: str
    flag: str | None = None  # if it is not the name
    parse: Callable[[Any], Any] = lambda value: value


def listed(texts: list[str]) -> list[str]:
    """Values given with commas, or by repeating the option."""
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _sizes(texts: list[str]) -> list[int]:
    try:
        return [int(part) for part in listed(texts)]
    except ValueError:
        raise InputError(f"--k takes whole numbers, such as 15,65, not {','.join(texts)!r}.") from None


def _named_layouts(texts: list[str]) -> dict[str, str]:
    """A source without NAME= is named after itself."""
    layouts = {}
    for text in texts:
        name, equals, source = text.partition("=")
        if not equals or Path(text).is_file():
            name, source = Path(text).name.partition(".")[0], text
        if name in layouts:
            raise InputError(f"Two layouts are called {name!r}. Give each its own name: --layout NAME=FILE.")
        layouts[name] = source
    return layouts


Many = list[str]

GROUPS = {
    "Annotations": (
        Option("labels", str, "COLUMN", "Cell types or clusters: a column, or a file of one."),
        Option("metadata", str, "FILE", "A table of annotations, joined by cell id."),
    ),
    "Claims": (
        Option("layouts", Many, "NAME=SOURCE", "A layout from a file or obsm key.", "layout", _named_layouts),
        Option("batch", str, "COLUMN", "Samples or batches, whose mixing is checked."),
        Option("check", list[tuple[str, str]], "A B", "Is the gap between these two groups real?"),
        Option("color", Many, "GENE,...", "Genes to offer as colours in the report.", parse=listed),
        Option("score_against", str, "WHAT", "reference (default), or the features before PCA."),
        Option("pairs", str, "WHICH", "all (default), within or between labels, or a file."),
    ),
    "Reference": (
        Option("use_rep", str, "KEY", "A stored representation, or X."),
        Option("layer", str, "NAME", "A layer, or raw."),
        Option("preprocess", str, "KIND", "auto, counts, normalised, logged, arcsinh or none."),
        Option("genes", int, "N", "Variable genes to keep; 0 keeps all."),
        Option("scale", bool, None, "Scale each feature to unit variance."),
        Option("pcs", int, "N", "Principal components; 0 keeps every column."),
        Option("cofactor", float, "C", "Of the arcsinh transform."),
        Option("metric", str, "NAME", "euclidean, cosine, correlation or precomputed."),
    ),
    "Reading": (
        Option("cells_in", str, "WHERE", "rows or columns."),
        Option("features", Many, "NAME,...", "The only columns or channels to use.", parse=listed),
        Option("annotations", Many, "NAME,...", "Columns that are not features.", parse=listed),
        Option("sheet", str, "NAME", "Of a workbook."),
        Option("genome", str, "NAME", "Of a Cell Ranger file with several."),
        Option("feature_type", str, "NAME", "Such as 'Antibody Capture'."),
    ),
    "Scores": (
        Option("k", Many, "K,...", "Neighbourhood sizes (default 15,65).", parse=_sizes),
        Option("measures", Many, "NAME,...", "Compute only these.", parse=listed),
        Option("sample", int, "N", "Score N cells, with exact ranks against all."),
        Option("sample_seed", int, "S", "Draws the scored cells, pairs and triplets."),
        Option("conventions", str, "WHICH", "usual (default) or published."),
    ),
    "Seeds": (Option("seeds", int, "N", "Seeds a method (default 3; 1 above 100,000 cells)."),),
    "Running": (
        Option("rng", int, "S", "The first seed (default 0).", "seed"),
        Option("n_jobs", int, "N", "Threads (default: every core). No result depends on it.", "threads"),
    ),
    "Cluster": (Option("scheduler", str, "ADDRESS", "Spread the work over this Dask cluster."),),
}
_PANELS = {"Claims": "Annotations", "Seeds": "Running", "Cluster": "Running"}

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="h5ad, zarr, Cell Ranger, loom, a table, npy or FCS.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder (default: a new one).")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print errors only.")]
Figures = Annotated[str | None, typer.Option(metavar="FORMAT", help="Also write figures: pdf, svg or png.")]


def with_options(*groups: str) -> Callable[[Command], Command]:
    """Give a command the options of these groups. It receives those that were used as `**options`."""
    options = {option.name: (option, group) for group in groups for option in GROUPS[group]}

    def extend(command: Command) -> Command:
        def parsed(**values: Any) -> None:
            given = {name: (values.pop(name), option.parse) for name, (option, _) in options.items()}
            command(
                **values,
                **{name: parse(value) for name, (value, parse) in given.items() if value is not None},
            )

        own = [
            each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD
        ]
        parameters = [*own, *(_parameter(option, group) for option, group in options.values())]
        parsed.__name__, parsed.__doc__ = command.__name__, command.__doc__
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = {each.name: each.annotation for each in parameters}
        return parsed

    return extend


def _parameter(option: Option, group: str) -> inspect.Parameter:
    flag = f"--{(option.flag or option.name).replace('_', '-')}"
    panel = _PANELS.get(group, group)
    info = typer.Option(
        flag, metavar=option.metavar, help=option.help, rich_help_panel=panel, show_default=False
    )
    annotation = Annotated[option.kind | None, info]  # type: ignore[name-defined]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
