"""The recommender protocol, and what adapters are built from."""

from shilltest.models.adapter import Adapter, NumberedScorer
from shilltest.models.custom import TopN
from shilltest.models.discovery import adapt
from shilltest.models.pairing import Pairing
from shilltest.models.protocol import Recommender, Scorer

__all__ = ["Adapter", "NumberedScorer", "Pairing", "Recommender", "Scorer", "TopN", "adapt"]
