"""Our own method: t-SNE's neighbourhoods, in whole groups that are placed by their distances in the data."""

from dataclasses import replace

from embedlens.recipes.forces.balanced import BalancedForces
from embedlens.recipes.methods.tsne import TSNE

# The start already holds the groups, so it needs little early exaggeration.
BALANCED = replace(TSNE, name="balanced", forces=BalancedForces()).with_settings(
    init="metacells", init_size=0.1, anchor=0.1, exaggeration=1.11, n_epochs=300, early_share=0.2
)
