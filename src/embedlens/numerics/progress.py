"""How progress leaves the library: through a callback, never by printing."""

from collections.abc import Callable

# (stage, work done, work in all). May be called from any thread.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The default callback."""
