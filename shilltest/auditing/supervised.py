"""Learning from the accounts whose labels are known."""

import numpy as np
from scipy.special import expit, logit

from shilltest.auditing.group_search import Search, traits
from shilltest.auditing.scoring import risk_factors
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.signals.collusion import among_co_raters, praise_odds
from shilltest.auditing.signals.lockstep import find_neighbors
from shilltest.auditing.signals.twins import find_twins
from shilltest.auditing.statistics import fit_logistic
from shilltest.auditing.votes import Votes

FEWEST_PER_CLASS = 10
_FOLDS = 10
_DOUBT = 0.2  # labels in each class that are taken to be wrong, so that odds stay finite
_TREES = 150
_MOST_TRAINED_ON = 30_000


def can_train(known: np.ndarray) -> bool:
    return min((known == 0).sum(), (known == 1).sum()) >= FEWEST_PER_CLASS


def with_labels(
    votes: Votes, settings: AuditSettings, search: Search, log_odds: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Each user's log odds of being fake, once the labels have had their say."""
    if not can_train(known):
        cleared = log_odds.copy()
        for group in search.groups:
            labels = known[group.members]
            if (labels == 0).sum() >= max(3, 4 * (labels == 1).sum()):
                cleared[group.members] = -1
        return cleared
    features = [_features(votes), traits(votes, search.evidence), np.arcsinh(log_odds)]
    learned = _learned_odds(votes, np.column_stack(features), known, settings.seed)
    learned += (AuditSettings().least_strength - settings.least_strength) / 2
    for group in search.groups:
        # The labels may all come from an older attack, and say nothing about this one.
        labels = known[group.members]
        if not (labels == 0).any() and (labels == 1).sum() < FEWEST_PER_CLASS:
            learned[group.members] = np.maximum(learned, log_odds)[group.members]
    return learned


def _learned_odds(votes: Votes, own: np.ndarray, known: np.ndarray, seed: int) -> np.ndarray:
    """Per user, the log odds of being fake, from a forest and a linear model of the labels."""
    # Slow to import, and most audits have no labels.
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import scale

    features = scale(np.column_stack([own, label_features(votes, known)]))
    trained = np.concatenate([np.flatnonzero(known == y)[: _MOST_TRAINED_ON // 2] for y in (0, 1)])
    examples, labels = features[trained], known[trained]
    forest = ExtraTreesClassifier(
        _TREES,
        max_features=0.3,
        min_samples_leaf=2,
        bootstrap=True,
        oob_score=True,
        random_state=seed % 2**32,
    ).fit(examples, labels)
    linear = LogisticRegression(C=0.3, solver="newton-cholesky").fit(examples, labels)

    # Platt's scaling of the two, on predictions for accounts that they did not train on.
    softened = np.abs(labels - _DOUBT / np.where(labels == 1, labels.sum(), (1 - labels).sum()))
    unseen = cross_val_predict(linear, examples, labels, method="predict_proba")
    held_out = _design(forest.oob_decision_function_, unseen)
    slopes = fit_logistic(held_out, softened, np.ones(len(labels)))[0]
    odds = _design(forest.predict_proba(features), linear.predict_proba(features)) @ slopes
    return odds + _prior_shift(odds[np.isnan(known)], labels.mean())


def label_features(votes: Votes, known: np.ndarray) -> np.ndarray:
    """Users by features made of other accounts' labels. None depends on the user's own."""
    leaning = np.append(np.nan_to_num(2 * known - 1), 0)  # -1, for no neighbor, finds this 0
    neighbors, twins = votes.derived(find_neighbors)[0], votes.derived(find_twins).nearest
    columns = [leaning[neighbors].mean(axis=1), leaning[twins]]
    for things in votes.item_codes, votes.codes:
        fakes, genuine = (
            np.bincount(things, own)[things] - own
            for own in ((known == label)[votes.user_codes] for label in (1, 0))
        )
        odds = np.log((fakes + 0.25) / (genuine + 0.25))
        columns += [votes.mean_by_user(x) for x in (odds, fakes > genuine, fakes < genuine)]
        columns += [np.log1p(votes.sum_by_user(x)) for x in (odds > 1, odds < -1)]
    return np.column_stack([*columns, _propagated(votes, known)])


def _propagated(votes: Votes, known: np.ndarray) -> np.ndarray:
    """Labels spread over the co-rating graph.

    A label would come back to its owner in two steps, so every user is in a fold and sees only
    the labels outside it.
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


def _features(votes: Votes) -> np.ndarray:
    popularity = np.log(votes.item_counts)[votes.item_codes]
    per_rating = (
        popularity,
        popularity == 0,
        votes.positions,
        votes.positions >= 1,
        votes.scale.liked(votes.values),
        votes.item_positions[votes.item_codes],
    )
    own = [
        np.log(votes.user_counts),
        np.arcsinh(votes.derived(find_twins).log_odds / 5),
        np.log1p(votes.derived(find_neighbors)[1]),
        *(votes.mean_by_user(column) for column in per_rating),
    ]
    own += list((votes.level_counts / votes.user_counts[:, None]).T)
    around = [among_co_raters(votes, column) for column in own]
    plain = votes.derived(risk_factors).plain.values()
    return np.column_stack([votes.derived(praise_odds), *plain, *own, *around])


def _design(*predictions: np.ndarray) -> np.ndarray:
    odds = logit(0.005 + 0.99 * np.mean(predictions, axis=0)[:, 1])
    return np.column_stack([np.ones(len(odds)), odds])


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
