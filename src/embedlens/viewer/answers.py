"""What the served page can ask about one result. Cells are numbered as the page numbers them."""

from threading import Lock
from typing import Any

import numpy as np

from embedlens.comparison import Comparison
from embedlens.errors import InputError
from embedlens.numerics.threads import use_threads
from embedlens.report.colorings import GENES, of_annotation, of_column
from embedlens.report.page import page_explorer, render_page


class Answers:
    """Reads the result's input when it is made, so that no question has to wait for that."""

    def __init__(self, result: Comparison) -> None:
        self._result, self._explorer = result, page_explorer(result.record)
        self._one_at_a_time = Lock()  # a result's caches are not made for threads
        self.has_features = len(result.gene_names) > 0
        self.can_test = result.reference.X.shape[1] > 0
        names = [
            *map(str, result.record.annotations),
            *map(str, result.record.genes),
            *map(str, result.gene_names),
        ]
        self.page = render_page(
            self._explorer, {"names": list(dict.fromkeys(names)), "canTest": self.can_test}
        )

    def warm_up(self) -> None:
        """Fill the caches and load the compiled code that the first gene and the first lasso need."""
        with self._one_at_a_time:
            if self.has_features:
                self._result.expression(self._result.gene_names[:1])
        if self.can_test:
            self.lasso({"first": list(range(len(self._explorer.rows) // 4 + 1))})

    def coloring(self, question: dict[str, Any]) -> dict[str, Any]:
        """Of an annotation, also one that the mailed page leaves out, or of a gene."""
        name, record = question.get("name"), self._result.record
        if not isinstance(name, str):
            raise InputError("Give the name of a gene or an annotation.")
        with self._one_at_a_time, use_threads():
            if name in record.annotations:
                coloring = of_annotation(record, name)
            else:
                genes = record.genes[[name]] if name in record.genes else self._result.expression([name])
                coloring = of_column(genes.iloc[:, 0], GENES)
            return {"coloring": self._explorer.packed_coloring(coloring)}

    def lasso(self, question: dict[str, Any]) -> dict[str, Any]:
        """Whether the `first` cells differ from the `second`, or else from their surroundings."""
        first = self._rows(question.get("first"))
        second = None if question.get("second") is None else self._rows(question["second"])
        if len(first) == len(self._explorer.rows):
            raise InputError("These are all the cells, so there is nothing to compare them with.")
        with self._one_at_a_time:
            check = self._result.check(first, second, layouts=False)
            markers: tuple[str, ...] = ()
            if second is None and self.has_features:
                others = np.delete(np.arange(self._explorer.total), first)
                markers = self._result.check(first, others, layouts=False).higher_in_a
        return {
            "relation": check.relation,
            "sentence": check.sentence,
            "details": check.details,
            "markers": list(markers),
            "higherInFirst": list(check.higher_in_a),
            "higherInSecond": list(check.higher_in_b),
        }

    def _rows(self, cells: Any) -> np.ndarray:
        rows = self._explorer.rows
        is_list = isinstance(cells, list) and len(cells) > 0
        if not is_list or not all(type(cell) is int and 0 <= cell < len(rows) for cell in cells):
            raise InputError(f"A lasso is a list of cell numbers below {len(rows):,}.")
        return np.unique(rows[cells])
