"""The command line's flags, made from the library's declarations in `embedlens.options`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from embedlens.errors import InputError
from embedlens.options import Names, Option, Selection, declared

Command = Callable[..., None]

Data = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...",
        help="h5ad, zarr, Cell Ranger, Seurat, loom, a table, npy or FCS. Several become one data set.",
    ),
]
Layouts = Annotated[
    list[str] | None,
    typer.Option("--layout", metavar="NAME=SOURCE", help="A layout from a file or an obsm key."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder (default: a new one).")]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print errors only.")]
Figures = Annotated[str | None, typer.Option(metavar="FORMAT", help="Also write figures: pdf, svg or png.")]


def listed(texts: list[str]) -> list[str]:
    """Values given with commas, or by repeating the option."""
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def named_layouts(texts: list[str] | None) -> dict[str, str]:
    """From NAME=SOURCE. A source without a name is named after itself."""
    layouts = {}
    for text in texts or []:
        name, equals, source = text.partition("=")
        if not equals or Path(text).is_file():
            name, source = Path(text).name.partition(".")[0], text
        if name in layouts:
            raise InputError(f"Two layouts are called {name!r}. Give each its own name: --layout NAME=FILE.")
        layouts[name] = source
    return layouts


def one_or_several(data: list[str]) -> str | list[str]:
    return data[0] if len(data) == 1 else data


def with_options(keywords: type, *, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each of these keywords. It receives those that were used as `**options`."""
    flags = {
        name: (option, *_as_typed(name, kind))
        for name, (kind, option) in declared(keywords).items()
        if option.topic is not None and name not in without
    }

    def extend(command: Command) -> Command:
        def parsed(**values: Any) -> None:
            for name, (_, _, parse) in flags.items():
                if (typed := values.pop(name)) is not None:
                    values[name] = parse(typed)
            command(**values)

        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *(_parameter(name, option, kind) for name, (option, kind, _) in flags.items())]
        parsed.__name__, parsed.__doc__ = command.__name__, command.__doc__
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = {each.name: each.annotation for each in parameters}
        return parsed

    return extend


def _as_typed(name: str, kind: Any) -> tuple[Any, Callable[[Any], Any]]:
    """An option's type on the command line, and the function that makes the library's value of it."""
    if name == "k":
        return list[str], _sizes
    if name == "check":
        return list[tuple[str, str]], list
    if name == "rng":
        return int, int
    if kind == Names | None:
        return list[str], listed
    if kind == Selection | None:
        return list[str], list
    scalar = str if kind is Any else get_args(kind)[0]
    return scalar, scalar


def _sizes(texts: list[str]) -> list[int]:
    try:
        return [int(part) for part in listed(texts)]
    except ValueError:
        raise InputError(f"--k takes whole numbers, such as 15,65, not {','.join(texts)!r}.") from None


def _parameter(name: str, option: Option, kind: Any) -> inspect.Parameter:
    flag = f"--{(option.flag or name).replace('_', '-')}"
    info = typer.Option(
        flag, metavar=option.metavar, help=option.help, rich_help_panel=option.topic, show_default=False
    )
    annotation = Annotated[kind | None, info]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
