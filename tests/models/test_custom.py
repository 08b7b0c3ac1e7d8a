import numpy as np
import pytest

import shilltest
from shilltest.models.discovery import as_adapter
from toys import ItemMeans


@pytest.mark.parametrize(
    "answer", [lambda top: top, lambda top: top.index, lambda top: top.reset_index()["item"]]
)
def test_a_list_may_be_a_series_of_ids_or_by_id(ratings, answer):
    top = ratings["item"].value_counts().head(3)
    scorer = shilltest.TopN(lambda _: lambda user, n: answer(top)).fit(ratings)
    assert scorer.score([1], top.index).tolist() == [[-1, -2, -3]]


def test_a_set_is_not_a_list(ratings):
    scorer = shilltest.TopN(lambda _: lambda user, n: {1, 2}).fit(ratings)
    with pytest.raises(shilltest.ModelError, match="no order"):
        scorer.score([1], [1])


def test_fit_gets_the_timestamps_and_the_kept_columns(ratings):
    class VerifiedOnly(ItemMeans):
        def fit(self, ratings):
            self.columns = list(ratings)
            return super().fit(ratings[ratings["verified"]])

    given = ratings.assign(verified=ratings["rating"] == 4)
    scorer = as_adapter(VerifiedOnly()).fit(given)
    assert scorer.columns == ["user", "item", "rating", "timestamp", "verified"]
    assert np.all(scorer.means == 4)
