import embedlens as el


def test_kang_gets_the_known_answers(shared):
    result = el.compare(
        shared / "data" / "kang_ifnb.h5ad", ["pca", "tsne", "umap"], labels="cell_type", seeds=1
    )
    leaders = result.verdicts.groupby("question")["leader"].agg(set)
    assert (leaders["local"], leaders["global"]) == ({None}, {"pca"})  # no local lead holds on held-out genes
    splits = result.findings.query("kind == 'real_split' and groups == 'CD14 Mono' and layout == 'umap'")
    assert "condition" in splits["sentence"].iloc[0]
