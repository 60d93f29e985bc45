"""The `study` commands."""

from typing import Annotated, Any

import typer

from embedlens.cli.options import Force, Out, Quiet, with_options
from embedlens.options import StudyKeywords

app = typer.Typer(no_args_is_help=True, help="Learn which part of a method causes a difference.")

Sets = Annotated[list[str], typer.Argument(metavar="DATA...", help="One or more data sets.")]
study_options = with_options(StudyKeywords)


@app.command()
@study_options
def ladder(data: Sets, out: Out = None, force: Force = False, quiet: Quiet = False, **options: Any) -> None:
    """Turn UMAP into PaCMAP one part at a time."""
    from embedlens.cli.studying import designs, run_study

    run_study("ladder", designs.ladder(), data, out, force, quiet, options)


@app.command()
@study_options
def start_scale(
    data: Sets, out: Out = None, force: Force = False, quiet: Quiet = False, **options: Any
) -> None:
    """Start one recipe from PCA at four sizes."""
    from embedlens.cli.studying import designs, run_study

    run_study("start-scale", designs.start_scale(), data, out, force, quiet, options)


@app.command()
@study_options
def sweep(
    data: Sets,
    method: Annotated[str, typer.Option(metavar="NAME", help="The method to vary.")] = "umap",
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,...", help="A setting, or pcs, and its values. Repeat it."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting that every step shares.")
    ] = None,
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Try every combination of some settings, and say which to use."""
    from embedlens.cli.studying import designs, run_study
    from embedlens.recipes import parse_settings, recipe

    design = designs.sweep(recipe(method, **parse_settings(settings or [])), parse_settings(vary or []))
    run_study("sweep", design, data, out, force, quiet, options)
