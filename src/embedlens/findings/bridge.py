"""The former entry points, until their callers have moved."""

from typing import Any

from embedlens.findings.evidence import gather_evidence
from embedlens.findings.judging import judge_layouts
from embedlens.findings.pairs import check_pair, label_gaps


def check_claims(
    space: Any,
    neighbors: Any,
    layouts: Any,
    describe: Any = None,
    linear: Any = (),
    progress: Any = None,
    **known: Any,
) -> Any:
    expression = getattr(describe, "__self__", None)
    return judge_layouts(
        gather_evidence(space, neighbors, expression=expression, **known), layouts, linear=linear
    )


def check(
    a: Any, b: Any, space: Any, neighbors: Any, layouts: Any, describe: Any = None, **known: Any
) -> Any:
    expression = getattr(describe, "__self__", None)
    return check_pair(gather_evidence(space, neighbors, expression=expression, **known), a, b, layouts)


def gap_table(space: Any, neighbors: Any, labels: Any) -> Any:
    return label_gaps(gather_evidence(space, neighbors, labels=labels))
