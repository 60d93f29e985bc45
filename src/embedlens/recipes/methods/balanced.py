"""Our own method: t-SNE's neighbourhoods, in whole groups that are placed by their distances in the data."""

import embedlens.engine.starts.metacells  # noqa: F401
from embedlens.recipes.methods.tsne import TSNE

BALANCED = TSNE.with_settings(
    name="balanced",
    init="metacells",
    init_size=0.1,
    anchor=0.1,
    exaggeration=1.3,
    n_epochs=300,
    early_share=1 / 6,
)
