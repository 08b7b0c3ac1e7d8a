"""Learning from the accounts whose labels are known."""

import numpy as np
from scipy.special import expit, logit

from shilltest.auditing.search import Group
from shilltest.auditing.signals.collusion import praise_odds
from shilltest.auditing.statistics import fit_logistic
from shilltest.auditing.survey import Survey
from shilltest.auditing.votes import Votes
from shilltest.features import linear_features

FEWEST_PER_CLASS = 10
_FOLDS = 10
_TREES = 150
_MOST_TRAINED_ON = 30_000


def can_train(known: np.ndarray) -> bool:
    return min((known == 0).sum(), (known == 1).sum()) >= FEWEST_PER_CLASS


def cleared(group: Group, known: np.ndarray) -> bool:
    """Whether the labels say that a suspected group is genuine."""
    labels = known[group.users]
    return (labels == 0).sum() >= max(3, 4 * (labels == 1).sum())


def learned_odds(survey: Survey, log_odds: np.ndarray, known: np.ndarray, seed: int) -> np.ndarray:
    """Per user, the log odds of being fake, from a forest trained on the labelled accounts."""
    from sklearn.ensemble import ExtraTreesClassifier  # slow to import, and rarely needed

    features = np.column_stack([_features(survey), log_odds, label_features(survey.votes, known)])
    trained = np.concatenate([np.flatnonzero(known == y)[: _MOST_TRAINED_ON // 2] for y in (0, 1)])
    labels = known[trained]
    forest = ExtraTreesClassifier(
        _TREES,
        max_features=0.4,
        min_samples_leaf=2,
        bootstrap=True,
        oob_score=True,
        random_state=seed % 2**32,
    ).fit(features[trained], labels)

    # Platt's scaling, on votes of the trees that did not see the account.
    n_fake, n_genuine = labels.sum(), (1 - labels).sum()
    softened = np.where(labels == 1, (n_fake + 1) / (n_fake + 2), 1 / (n_genuine + 2))
    held_out = _design(forest.oob_decision_function_)
    slopes = fit_logistic(held_out, softened, np.ones(len(labels)))
    odds = _design(forest.predict_proba(features)) @ slopes
    return odds + _prior_shift(odds[np.isnan(known)], labels.mean())


def label_features(votes: Votes, known: np.ndarray) -> np.ndarray:
    """Users by features: the labels of the accounts around each in the co-rating graph.

    Every user is in a fold and sees only the labels outside it, so never its own.
    """
    folds = np.arange(votes.n_users) % _FOLDS
    rated = votes.sparse(np.ones(len(votes)))
    features = np.empty((votes.n_users, 6))
    for fold in range(_FOLDS):
        seen = ~np.isnan(known) & (folds != fold)
        leaning = np.where(seen, 2 * known - 1, 0)
        by_item = rated.T @ leaning / (rated.T @ seen + 1)
        per_rating, starts = by_item[votes.item_codes], votes.user_starts[:-1]
        near = rated @ by_item / votes.user_counts
        columns = [
            near,
            rated @ by_item / (rated @ np.abs(by_item) + 0.5),
            np.maximum.reduceat(per_rating, starts),
            np.minimum.reduceat(per_rating, starts),
        ]
        for _ in range(2):
            by_item = rated.T @ np.where(seen, leaning, near) / (votes.item_counts + 1)
            near = rated @ by_item / votes.user_counts
            columns.append(near)
        features[folds == fold] = np.column_stack(columns)[folds == fold]
    return features


def _features(survey: Survey) -> np.ndarray:
    votes = survey.votes
    fame = np.log(votes.item_counts)[votes.item_codes]
    per_rating = (
        fame,
        fame == 0,
        votes.positions,
        votes.positions >= 1,
        votes.scale.liked(votes.values),
        votes.item_positions[votes.item_codes],
    )
    return np.column_stack(
        [
            survey.traits,
            np.log1p(survey.lockstep.scores),
            praise_odds(votes),
            *linear_features(votes).values(),
            *(votes.mean_by_user(column) for column in per_rating),
        ]
    )


def _design(probabilities: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(probabilities)), logit(0.01 + 0.98 * probabilities[:, 1])])


def _prior_shift(odds: np.ndarray, labelled_share: float) -> float:
    """The change in log odds if fakes are rarer among the unknown than among the labelled.

    People label the accounts that they suspect. The unknown share is estimated by
    expectation-maximization (Saerens, Latinne and Decaestecker, 2002).
    """
    shift = 0.0
    for _ in range(50):
        share = (expit(odds + shift).sum() + 2 * labelled_share) / (len(odds) + 2)
        shift = min(logit(share) - logit(labelled_share), 0)
    return shift
