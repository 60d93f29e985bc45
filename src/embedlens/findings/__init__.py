"""Verdicts and claim checks, as data plus a sentence."""

from embedlens.findings.record import KINDS, Check, Findings, Gap

__all__ = ["KINDS", "Check", "Findings", "Gap"]
