"""Small pieces of the findings' sentences."""

from embedlens.findings.gaps import is_sheet
from embedlens.findings.record import Gap
from embedlens.findings.words import listed, percent, plural, quoted

__all__ = ["gap_values", "listed", "percent", "plural", "quoted"]


def gap_values(gap: Gap) -> str:
    """The numbers that decided a gap test."""
    neck = f", neck {gap.neck:.2f}" if is_sheet(gap.connectivity, gap.neck) else ""
    return f"connectivity {gap.connectivity:.3f}, valley {gap.valley:.2f}{neck}"
