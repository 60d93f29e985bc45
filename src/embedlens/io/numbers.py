"""Numbers as people write them: decimal commas, thousands separators, and marks for a missing value."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from embedlens.errors import InputError

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>", "null"})

# Anything that was meant as a number, whether or not it can be read as one.
_NUMBER_LIKE = re.compile(r"[-+(<>]?(?:inf|[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?)[-)%]?", re.IGNORECASE)
_CODE = re.compile(r"0\d+|\d{16,}|\d{1,2}\.\d{1,2}\.\d{2,4}")  # ids and dates, which a float would spoil


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d+)"
    return re.compile(
        rf"[-+]?(?:inf(?:inity)?|(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?)", re.I
    )


_NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def _plain(text: str) -> str:
    return text.strip() if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-").strip()


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def is_number_like(text: str) -> bool:
    return _NUMBER_LIKE.fullmatch(_plain(text)) is not None


def are_numbers(texts: Iterable[str]) -> bool:
    """Whether a column was meant to hold numbers. A few stray words do not change that."""
    present = [text.strip() for text in texts if not is_missing(text)]
    return 2 * sum(map(is_number_like, present)) >= len(present) and not any(map(_CODE.fullmatch, present))


def to_number(text: str, decimal: str) -> float | None:
    """NaN for a missing value, and None for anything else that is not a number.

    >>> to_number("1.234,5", ","), to_number("1,234.5", "."), to_number("1,5", ".")
    (1234.5, 1234.5, None)
    """
    text = _plain(text)
    if _NUMBERS[decimal].fullmatch(digits := text.removesuffix("%").rstrip()):
        return float(digits.translate(_TO_PYTHON[decimal])) / (100 if text.endswith("%") else 1)
    return np.nan if text.lower() in MISSING else None


def to_numbers(texts: np.ndarray, decimal: str) -> tuple[np.ndarray, dict[int, str]]:
    """A column's values, and by row the texts that are not numbers, whose values are NaN."""
    joined = "\n".join(texts)
    if "_" not in joined and {".": ",", ",": "."}[decimal] not in joined:
        try:
            plain = texts if decimal == "." else joined.replace(",", ".").split("\n")
            return np.array(plain, np.float64).reshape(len(texts)), {}
        except ValueError:
            pass
    values = [to_number(text, decimal) for text in texts]
    strays = {row: texts[row] for row, value in enumerate(values) if value is None}
    return np.array(values, np.float64), strays


def decimal_mark(texts: Iterable[str], delimiter: str | None, name: str) -> str:
    """The mark that more of a file's values can only be read with. Stops if 1,234 could be either."""
    texts = {_plain(text).rstrip("% ") for text in texts}
    marked = [text for text in texts if "," in text or "." in text]
    points, commas = ({text for text in marked if _NUMBERS[mark].fullmatch(text)} for mark in ".,")
    if points != commas:
        return "." if len(points) >= len(commas) else ","
    # Spreadsheets separate fields with semicolons where the point separates thousands.
    has_whole_numbers = any(text.isdigit() for text in texts)
    for text in sorted(points):
        if delimiter != "," and ("," in text or (delimiter == ";" and has_whole_numbers)):
            raise InputError(
                f"In {name}, {text!r} could be {to_number(text, '.'):g} or {to_number(text, ','):g}, "
                "and no other value shows which. Save it without thousands separators, with commas between "
                "the fields."
            )
    return "."
