"""Verdicts and claim checks, as data plus a sentence."""

from embedlens.findings.claims import check_claims
from embedlens.findings.pairs import check, gap_table
from embedlens.findings.record import KINDS, Check, Findings, Gap

__all__ = ["KINDS", "Check", "Findings", "Gap", "check", "check_claims", "gap_table"]
