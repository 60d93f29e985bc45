"""Which readings of a picture hold: groups and their relations, claim checks, verdicts and advice."""

from embedlens.findings.claims import ABOUT_DATA, KINDS, Claim, Kind, claim_check, data_check, unregister
from embedlens.findings.evidence import Evidence, gather_evidence
from embedlens.findings.judging import judge_layouts, no_findings
from embedlens.findings.links import is_continuum
from embedlens.findings.pairs import check_pair, label_gaps
from embedlens.findings.pictures import Picture
from embedlens.findings.record import Check, Findings, Gap

__all__ = [
    "ABOUT_DATA",
    "KINDS",
    "Check",
    "Claim",
    "Evidence",
    "Findings",
    "Gap",
    "Kind",
    "Picture",
    "check_pair",
    "claim_check",
    "data_check",
    "gather_evidence",
    "is_continuum",
    "judge_layouts",
    "label_gaps",
    "no_findings",
    "unregister",
]
