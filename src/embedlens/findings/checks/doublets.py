"""Clusters that are no cell type, but two cells in one droplet."""

from collections.abc import Iterator

from embedlens.findings.causes import as_doublets
from embedlens.findings.claims import Claim, Kind, data_check
from embedlens.findings.evidence import Evidence
from embedlens.findings.groups import NO_GROUP
from embedlens.findings.words import causes as words


@data_check(
    Kind("doublets", "Likely doublets", words.doublets, words.doublet_details, words.several_doublets)
)
def doublets(evidence: Evidence) -> Iterator[Claim]:
    for rows in evidence.cluster_reference.paired.members:
        if (cause := as_doublets(evidence, rows)) and cause.values:
            main = evidence.groups.commonest(rows)
            groups = () if main == NO_GROUP else (evidence.groups.names[main],)
            ratio, severity = cause.values[0] / cause.values[1], 0.4 * evidence.weight(len(rows))
            facts = {"cause": cause}
            yield Claim(
                "doublets", groups, "relative depth", ratio, ratio, severity, (rows,), facts, topic="doublets"
            )
