"""Drop-column importance: how much worse a forest predicts when it is grown without a group of twins.

Growing a new forest for each group, as the textbook form does, spends nearly all its time on features that say
nothing. Here a shortlist is screened first, and each tree is grown without half of it. The trees that never saw a group
are a forest without it, and the others a forest with it, so one set of trees answers for all groups.
"""

from collections.abc import Iterator

import numpy as np

from analysis.ranking.bags import draw_bag
from analysis.ranking.gains import Gains
from analysis.ranking.sample import RankingSample
from analysis.ranking.small_trees import grow

SHORTLIST = 24
JUDGES = 192  # trees that did not see it, for the average part of the rarer class
TRIED = 0.5  # of its columns, at a split; with fewer, a tree's luck in meeting the strong ones is most of the noise
MOST_BAGS = 64
TREES_AT_ONCE = 64  # enough to share the overhead of each step, and few enough for the processor's cache
MOST_DRAWN = 200  # of each class: many small trees find more in a second than a few large ones


def importances(sample: RankingSample) -> np.ndarray:
    """The rise in balanced squared error on parts that the trees did not see; 0 outside the shortlist."""
    return gains_of(sample).importances(len(sample.groups))


def gains_of(sample: RankingSample) -> Gains:
    scores = sample.screening_scores
    shortlist = np.argsort(-sample.by_group(scores, np.max), kind="stable")[:SHORTLIST]
    # Twins stand in for each other, so two of them say what twenty do, and crowd no other group out of the splits.
    members = [
        columns[np.argsort(-scores[columns], kind="stable")[:2]] for columns in (sample.groups[g] for g in shortlist)
    ]
    values = np.asfortranarray(sample.values[:, np.concatenate(members)])  # each split reads one column
    group_of = np.repeat(np.arange(len(members)), [len(columns) for columns in members])

    rng = np.random.RandomState(sample.seed)
    with_group, without = np.zeros((2, len(shortlist), len(values)))
    judged = np.zeros(len(values))
    plans = np.array(list(_plans(len(shortlist), JUDGES / _unseen_share(sample.failed), rng)))
    for batch in np.array_split(plans, max(len(plans) * len(plans[0]) // TREES_AT_ONCE, 1)):
        bags, kept = [draw_bag(sample.failed, rng, MOST_DRAWN) for _ in batch], np.concatenate(batch)
        votes = grow(values, sample.failed, bags, kept[:, group_of], TRIED, rng).risks(values) - 0.5
        for bag, own in zip(bags, np.split(votes, len(bags)), strict=True):
            own[:, bag.rows] = 0  # no tree judges a part that it saw
            judged[bag.unseen] += len(own) / 2
        with_group += kept.T.astype(float) @ votes
        without += (~kept.T).astype(float) @ votes

    errors = [(0.5 + total / np.maximum(judged, 1) - sample.failed) ** 2 for total in (without, with_group)]
    return Gains(shortlist, errors[0] - errors[1], sample.failed)


def _plans(groups: int, trees: float, rng: np.random.RandomState) -> Iterator[np.ndarray]:
    """For each bag, which groups each of its trees keeps; about so many trees in all.

    In a Hadamard matrix any two columns agree in exactly half the rows. So the trees with a group and those without it
    see every other group equally often, and a strong feature's luck does not drown a weak one. Each plan is followed by
    its fold-over, so that what two groups do together goes to no third.
    """
    numbers = np.arange(2 ** groups.bit_length())
    matrix = np.bitwise_count(numbers[:, None] & numbers[1:]) % 2 == 0  # Sylvester's, without its constant column
    for _ in range(min(round(trees / len(matrix)), MOST_BAGS) // 2):
        kept = matrix[:, rng.permutation(matrix.shape[1])[:groups]] ^ (rng.random(groups) < 0.5)
        yield from (kept, ~kept)


def _unseen_share(failed: np.ndarray) -> float:
    """Of the rarer class, in a bag."""
    parts = min(np.count_nonzero(failed), np.count_nonzero(~failed))
    return float(np.exp(-min(MOST_DRAWN / parts, 1)))
