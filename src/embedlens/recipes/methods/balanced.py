"""Our own method."""

from embedlens.recipes.methods.tsne import TSNE

# Our own: t-SNE held to the arrangement of a stress-fitted PCA. `anchor` runs from local (0) to global (1).
BALANCED = TSNE.with_settings(
    name="balanced", init="mds", anchor=0.11, exaggeration=0.85, n_epochs=600, early_share=1 / 6
)
