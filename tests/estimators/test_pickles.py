import io
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import embedlens as el

# Written by version-1/write.py: {name: (a pickled model, new rows, what the model gave then)}
RELEASED = pickle.loads(lzma.decompress((Path(__file__).parent / "version-1/models.pickle.xz").read_bytes()))
FITTED = [name for name in RELEASED if name != "unfitted"]


def dense(values):
    return values.toarray() if scipy.sparse.issparse(values) else values


def classes_named_in(pickled):
    names = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Spy(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("embedlens")}


@pytest.mark.parametrize("name", FITTED)
def test_a_model_saved_by_the_released_version_gives_the_same_values(name):
    pickled, new, expected = RELEASED[name]
    model = pickle.loads(pickled)
    # Another processor rounds forces differently from the one that wrote the file.
    assert_allclose(dense(model.transform(new)), dense(expected["transform"]), rtol=1e-3, atol=0.02)
    if "embedding_" in expected:
        assert_array_equal(model.embedding_, expected["embedding_"])
        assert model.seed_ == expected["seed_"]
        assert model.novelty(new).shape == (5,)
    if "graph_" in expected:
        assert_allclose(model.graph_.toarray(), expected["graph_"].toarray(), atol=1e-4)
    if "kl_divergence_" in expected:
        assert model.kl_divergence_ == pytest.approx(expected["kl_divergence_"], rel=1e-3)


def test_an_unfitted_model_of_the_released_version_keeps_its_parameters(blobs):
    model = pickle.loads(RELEASED["unfitted"][0])
    assert model.perplexity == 7
    assert model.fit_transform(blobs[0][:40]).shape == (40, 2)


@pytest.mark.parametrize("name", FITTED)
def test_a_pickle_names_no_class_but_the_estimator_and_loses_nothing(name):
    model, new = pickle.loads(RELEASED[name][0]), RELEASED[name][1]
    pickled = pickle.dumps(model)
    assert classes_named_in(pickled) == {f"{type(model).__module__}.{type(model).__name__}"}
    again = pickle.loads(pickled)
    assert_array_equal(dense(again.transform(new)), dense(model.transform(new)))
    assert type(again.get_params().get("precomputed_knn")) is type(model.get_params().get("precomputed_knn"))
    if hasattr(model, "recipe_"):
        assert again.recipe_.key() == model.recipe_.key()
        assert_array_equal(again.novelty(new), model.novelty(new))
    if hasattr(model, "graph_"):
        assert_array_equal(again.graph_.toarray(), model.graph_.toarray())


def test_a_pickle_of_a_later_format_is_refused():
    state = el.UMAP().fit(np.eye(20)).__getstate__()
    with pytest.raises(el.InputError, match=r"format 99.*Upgrade"):
        el.UMAP().__setstate__(state | {"_format": 99})
