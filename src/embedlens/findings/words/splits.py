"""Sentences on gaps in a picture: between islands, between two groups, and along a seam."""

from embedlens.findings.claims import Claim
from embedlens.findings.relations import Relation
from embedlens.findings.words.causes import explanation
from embedlens.findings.words.naming import Wording, genes, joined
from embedlens.findings.words.phrases import listed, plural
from embedlens.findings.words.relations import statistics, untestable


def false_split(claim: Claim, wording: Wording) -> str:
    relation: Relation = claim.facts["relation"]
    if relation.test is None:
        conclusion = f"but the data show no gap there. {untestable(wording)}"
    elif relation.relation == "noise":
        conclusion = f"but the split is noise: the two sides do not differ on held-out {wording.unit}."
    else:
        conclusion = (
            f"but the data show no gap there, and no difference that holds on held-out {wording.unit}."
        )
    return joined(f"{_drawn(claim, wording)}, {conclusion}", _explanation(claim, wording))


def false_splits(claims: list[Claim], wording: Wording) -> str:
    others = plural(len(claims) - 1, "other split")
    return f"{false_split(claims[0], wording)} The same goes for {others} in this picture."


def false_gap(claim: Claim, wording: Wording) -> str:
    first, second = map(wording.group, claim.groups)
    return (
        f"{wording.layout} leaves empty space between {first} and {second}, "
        "but in the data they run into each other."
    )


def exaggerated_gap(claim: Claim, wording: Wording) -> str:
    relation: Relation = claim.facts["relation"]
    differ = f"They do differ{_genes(claim)}, but the" if relation.replicates else "The"
    how = "run into each other" if relation.verdict == "continuous" else "touch"
    return joined(
        f"{_drawn(claim, wording)}.",
        f"{differ} gap is exaggerated: in the data the two {how}.",
        _explanation(claim, wording),
    )


def unclear_split(claim: Claim, wording: Wording) -> str:
    relation: Relation = claim.facts["relation"]
    if relation.verdict == "separate":
        conclusion = (
            f"The data have a gap there, but too few {wording.unit} differ to confirm it{_genes(claim)}."
        )
    else:
        conclusion = "The data show neither a clear gap nor a continuum there."
    return joined(f"{_drawn(claim, wording)}.", conclusion, _explanation(claim, wording))


def real_split(claim: Claim, wording: Wording) -> str:
    relation: Relation = claim.facts["relation"]
    why = "the data have a gap there too"
    if relation.replicates:
        why += f", and the sides differ on held-out {wording.unit}{_genes(claim)}"
    return joined(f"{_drawn(claim, wording)}, and the split is real: {why}.", _explanation(claim, wording))


def several_splits(claims: list[Claim], wording: Wording) -> str:
    """Of one picture: the pieces of one label, or the labels that one annotation splits."""
    first = claims[0]
    of_labels = [claim for claim in claims if claim.facts["whole"] is not None]
    labels = list(dict.fromkeys(claim.facts["whole"] for claim in of_labels))
    if len(labels) > 1 and first.facts["annotations"]:
        return _by_annotation(of_labels, labels, wording)
    if len(labels) == 1 and len(of_labels) > 1:
        return _pieces(of_labels, wording)
    return _SENTENCES[first.kind](first, wording)


def _by_annotation(claims: list[Claim], labels: list[str], wording: Wording) -> str:
    column = claims[0].facts["annotations"][0].column
    largest = max(claims, key=lambda claim: len(claim.cells[0]))
    found = _genes(largest) if largest.facts["relation"].replicates else ""
    example = f", as in {wording.groups(largest.groups)}{found}" if found else ""
    if largest.kind == "exaggerated_gap":
        conclusion = f"They do differ{example}, but the gaps are exaggerated: in the data the sides touch."
    else:
        conclusion = f"That difference is in the data{example}."
    return f"{wording.layout} splits {wording.groups(labels)} into islands by {column}. {conclusion}"


def _pieces(claims: list[Claim], wording: Wording) -> str:
    first, sentences = claims[0], []
    for kind, conclusion in _CONCLUSIONS.items():
        pieces = [
            plural(len(claim.cells[0]), "cell") + _genes(claim) for claim in claims if claim.kind == kind
        ]
        sentences += [f"{conclusion} {listed(pieces)}."] if pieces else []
    opening = f"{wording.layout} draws {wording.groups(first.groups)} as {first.facts['n_islands']} islands."
    return joined(opening, *sentences, _explanation(first, wording))


def tear(claim: Claim, wording: Wording) -> str:
    n_seams, cells = claim.facts["n_seams"], claim.cells[0]
    where = "a seam" if n_seams == 1 else f"at least {n_seams} seams"
    return (
        f"{wording.layout} tears the data along {where}: {wording.cells(cells)} are drawn far from some "
        "of their nearest neighbours. The data have no such edge."
    )


def details(claim: Claim) -> str:
    return statistics(claim.facts["relation"])


def _drawn(claim: Claim, wording: Wording) -> str:
    (a, b), whole = claim.cells, claim.facts["whole"]
    if whole is None:
        return f"{wording.layout} draws {wording.cells(a)} apart from {wording.cells(b)}"
    n_islands = claim.facts["n_islands"]
    opening = f"{wording.layout} draws {wording.group(whole)} as {n_islands} islands"
    if n_islands == 2:
        return f"{opening} of {len(a):,} and {len(b):,} cells"
    return f"{opening}, with {len(a):,} cells apart from {len(b):,} others"


def _genes(claim: Claim) -> str:
    relation: Relation = claim.facts["relation"]
    return genes(relation.higher_in_a, relation.higher_in_b)


def _explanation(claim: Claim, wording: Wording) -> str:
    return explanation(wording, claim.facts["relation"].cause, claim.facts["annotations"])


_SENTENCES = {"exaggerated_gap": exaggerated_gap, "unclear_split": unclear_split, "real_split": real_split}
_CONCLUSIONS = {
    "exaggerated_gap": "The gaps are exaggerated: in the data the rest touches",
    "real_split": "The data too have a gap around",
    "unclear_split": "The data show no clear gap around",
}
