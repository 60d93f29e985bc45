"""Names that pickles of format 1 refer to. `pickling` reads the fields of what they unpickle to."""

from typing import Any

from embedlens.estimators.fitted import fit_layout
from embedlens.neighbors import search


class Format1Index:
    """Holds X, metric, metric_params and given."""

    # The rest of this file is for el.tl, until it has moved to `fit_layout` and `search`.
    def __init__(self, X: Any, metric: Any, metric_params: Any = None, given: Any = None) -> None:
        self.X, self.metric, self.metric_params, self.given = X, metric, metric_params, given

    def neighbors(self, k: int) -> Any:
        return search(self.X, k, metric=self.metric, metric_params=self.metric_params)

    def lay_out(self, recipe: Any, seed: int) -> Any:
        return fit_layout(self.X, self.metric, self.metric_params, self.given, recipe, seed)


Index = DenseIndex = SparseIndex = ScikitIndex = Format1Index
index_of = Format1Index


def neighbors_needed(recipe: Any, n: int) -> int:
    return recipe.neighbors_needed(n)
