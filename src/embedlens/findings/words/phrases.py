"""Small pieces of sentences."""

from collections.abc import Sequence


def quoted(name: str) -> str:
    return f"“{name}”"


def percent(share: float) -> str:
    """Whole percents, which never round a little to none or nearly all to all.

    >>> [percent(share) for share in (0, 0.001, 0.5, 0.997, 1)]
    ['0%', '<1%', '50%', '>99%', '100%']
    """
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def listed(items: Sequence[str], limit: int = 3) -> str:
    """
    >>> listed("ab"), listed("abcde")
    ('a and b', 'a, b, c and 2 more')
    """
    shown = [*items[:limit], f"{len(items) - limit} more"] if len(items) > limit else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def plural(count: int, noun: str) -> str:
    """
    >>> plural(1, "cell"), plural(1200, "cell")
    ('1 cell', '1,200 cells')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
