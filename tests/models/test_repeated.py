import numpy as np
import pandas as pd
import pytest

from shilltest import adapt
from shilltest.models.discovery import library_model
from shilltest.models.repeated import LastAnswer


def test_the_same_question_is_answered_once():
    asked, ids = [], np.array(["a", "b"], object)
    answer, index = LastAnswer(lambda values: asked.append(list(values))), pd.Index(["c"])
    for values in ids, ids.copy(), index, index, ids[::-1]:
        answer(values)
    assert asked == [["a", "b"], ["c"], ["b", "a"]]


@pytest.mark.parametrize("name", ["SVD", "implicit:als", "implicit:bm25"])
@pytest.mark.parametrize("container", [list, np.array])
def test_items_may_be_changed_in_place_between_calls(ratings, name, container):
    scorer, items = adapt(library_model(name, {})).fit(ratings), container([23, 91])
    before = scorer.score([1, 2, 3], items)
    items[:] = [91, 23]
    np.testing.assert_allclose(scorer.score([1, 2, 3], items), before[:, ::-1], atol=1e-6)
    assert (before[:, 0] != before[:, 1]).any()
