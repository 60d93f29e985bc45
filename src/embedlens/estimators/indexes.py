"""The names under which pickles of format 1 stored a model's rows. `pickling` reads their fields."""


class Format1Index:
    """Holds X, metric, metric_params and given."""


Index = DenseIndex = SparseIndex = ScikitIndex = Format1Index
