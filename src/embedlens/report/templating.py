"""The template environment, with the style sheet and scripts that a page inlines."""

import json
import math
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def environment(*packages: str) -> jinja2.Environment:
    """Finds templates in the `templates` folder of these packages, then in ours. Escapes all text."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "embedlens.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"stylesheet": stylesheet, "script": script}
    templates.filters |= {"fixed": fixed, "whole": "{:,}".format, "script_json": script_json}
    return templates


def stylesheet(name: str) -> Markup:
    return Markup(_asset(name))


def script(*entries: str) -> Markup:
    """These modules and all that they import, as one: a page that is opened as a file cannot import.

    They then share a scope, so their top-level names must differ.
    """
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = _asset(name)
            for needed in _IMPORT.findall(source):
                add(needed)
            sources[name] = f"// {name}\n" + _EXPORT.sub("", _IMPORT.sub("", source))

    for entry in entries:
        add(entry)
    return Markup("\n".join(sources.values()))


def script_json(value: Any) -> Markup:
    """JSON that cannot end its <script> element."""
    return Markup(json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def fixed(value: float | None, digits: int = 2) -> str:
    """
    >>> fixed(-0.126), fixed(-0.001), fixed(math.nan)
    ('−0.13', '0.00', '–')
    """
    return "–" if value is None or math.isnan(value) else f"{value:z.{digits}f}".replace("-", "−")


def _asset(name: str) -> str:
    return (files("embedlens.report") / "assets" / name).read_text(encoding="utf-8")
