"""The commands and their options. What they do is imported only when one runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from embedlens import __version__
from embedlens.cli import study
from embedlens.cli.options import (
    Data,
    Figures,
    Force,
    Layouts,
    Out,
    Quiet,
    listed,
    named_layouts,
    one_or_several,
    with_options,
)
from embedlens.cli.view import view
from embedlens.errors import InputError
from embedlens.options import EmbedKeywords, RepeatKeywords, ScoreKeywords

BAD_INPUT = 2
DIFFERS = 1

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(study.app, name="study")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"embedlens {__version__}")
        raise typer.Exit


@app.callback()
def embedlens(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Lay cells out with several methods, and learn which readings of each picture hold."""
    context.with_resource(_one_message())


@contextmanager
def _one_message() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, OSError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        from embedlens.cli.terminal import say

        out_of_memory = "Out of memory. Use fewer cells, or a machine with more."
        say(f"Error: {out_of_memory if isinstance(error, MemoryError) else error}", "red", stderr=True)
        raise typer.Exit(BAD_INPUT) from None


@app.command()
@with_options(RepeatKeywords, without=("scheduler",))
def demo(
    out: Out = None, force: Force = False, figures: Figures = None, quiet: Quiet = False, **options: Any
) -> None:
    """Compare the default methods on the bundled PBMC 3k."""
    from embedlens.cli.comparing import run_demo

    run_demo(out, force, figures, quiet, options)


@app.command()
@with_options(ScoreKeywords)
def compare(
    data: Data,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...", help="Such as pca,tsne,umap,pacmap. NAME=METHOD adds a copy under a new name."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME.KEY=VALUE", help="Change a method: umap.min_dist=0.3."),
    ] = None,
    layouts: Layouts = None,
    out: Out = None,
    force: Force = False,
    figures: Figures = None,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Lay one reference out with several methods, score the layouts and write a report."""
    from embedlens.cli.comparing import chosen_methods, run_comparison

    options["methods"] = chosen_methods(methods and listed(methods), settings or [])
    run_comparison(data, out, force, figures, quiet, options | {"layouts": named_layouts(layouts)})


@app.command()
@with_options(ScoreKeywords, without=("seeds", "scheduler"))
def score(
    data: Data,
    layouts: Layouts = None,
    out: Out = None,
    force: Force = False,
    figures: Figures = None,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Audit the layouts stored in DATA and those given with --layout. Computes no layout."""
    from embedlens.cli.comparing import run_comparison

    options |= {"methods": (), "layouts": named_layouts(layouts), "stored_layouts": True}
    run_comparison(data, out, force, figures, quiet, options)


app.command()(view)


@app.command()
@with_options(EmbedKeywords)
def embed(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .npy or .h5ad (an annotated copy).")],
    method: Annotated[str, typer.Option(metavar="NAME", help="Such as pca, tsne, umap or pacmap.")] = "umap",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the method: min_dist=0.3.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Write one layout, with no scores."""
    from embedlens.cli.embedding import run_embedding

    run_embedding(data, method, settings or [], out, force, quiet, options)


@app.command()
def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="The input, if it has moved. Repeat it for several."),
    ] = None,
    threads: Annotated[
        int, typer.Option(metavar="N", help="Threads (default: every core).", show_default=False)
    ] = -1,
) -> None:
    """Run a comparison again from its record, and say whether it matches (exit status 1 if not)."""
    from embedlens import comparison
    from embedlens.cli.terminal import say, watch

    source = one_or_several(data) if data else None
    outcome = watch(lambda progress: comparison.replay(folder, source, n_jobs=threads, progress=progress))
    say(outcome)
    if not outcome.matches:
        raise typer.Exit(DIFFERS)
