"""The `view` command."""

import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer


def view(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    data: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="The input, if it has moved. Repeat for several.")
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", help="The port (default: any free one).", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a report with its data behind it: type any gene, and lasso cells for their markers."""
    from embedlens.cli.terminal import busy, say
    from embedlens.comparison import load
    from embedlens.viewer import Answers, Server

    result = load(folder, data[0] if data and len(data) == 1 else data or None)
    with closing(Server(port)) as server:
        with busy("Reading the data", quiet=False):
            answers = Answers(result)
            answers.warm_up()
        if not answers.has_features and answers.can_test:
            say(
                f"The genes of {result.record.name} are not at hand, so there are no markers to show. "
                "If the input has moved, give it with --data.",
                "yellow",
                stderr=True,
            )
        say(server.url, "bold")
        say("Open this address on this computer. Press Ctrl+C to stop.", stderr=True)
        if not no_browser:
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()  # it may wait for the page
        with suppress(KeyboardInterrupt):
            server.run(answers)
