"""TabNet's attention masks, aggregated over the parts and over a few networks.

Arik and Pfister, "TabNet: attentive interpretable tabular learning", 2021.
"""

import io
import warnings
from contextlib import redirect_stdout

import numpy as np
import torch
from pytorch_tabnet.tab_model import TabNetClassifier

from analysis.ranking.sample import RankingSample

MOST_FEATURES = 40  # on a few hundred failures, attention spread over more settles on noise
NETWORKS = 2  # one alone now and then overlooks a cause
BATCH = 256
UPDATES = 120
EXPLAINED = 1000


def importances(sample: RankingSample) -> np.ndarray:
    columns = sample.shortlist(MOST_FEATURES)
    values = sample.values[:, columns]
    attention = np.zeros(len(sample.names))
    if len(columns) == 1:
        attention[columns] = 1
    else:
        for number in range(NETWORKS):
            network = Network(values, sample.failed, NETWORKS * sample.seed + number)
            attention[columns] += network.attention(values[sample.balanced(EXPLAINED)]) / NETWORKS
    return sample.by_group(attention, np.sum)


class Network:
    """A TabNet, trained on construction. It needs at least two features."""

    def __init__(self, values: np.ndarray, failed: np.ndarray, seed: int) -> None:
        # TabNet's own scaling of its inputs takes several hundred updates to settle.
        weights = np.where(failed, 1 / failed.sum(), 1 / (~failed).sum())
        self._centre = np.average(values, axis=0, weights=weights)
        self._spread = np.sqrt(np.average((values - self._centre) ** 2, axis=0, weights=weights)) + 1e-6
        # With fewer rows than a batch, TabNet trains nothing and still reports importances.
        batch = min(BATCH, len(values))
        # It also reseeds torch for the whole process, and prints to standard output, where the results go.
        with torch.random.fork_rng(devices=[]), redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No early stopping")
            # With more steps or less decay, masks on so few failures favour noise as often as planted causes.
            self._model = TabNetClassifier(
                n_steps=1,
                n_shared=1,
                n_independent=1,
                momentum=0.1,
                lambda_sparse=0.02,
                optimizer_params={"lr": 0.03, "weight_decay": 0.02},
                seed=seed,
                verbose=0,
                device_name="cpu",
            )
            self._model.fit(
                self._scaled(values),
                failed.astype(int),
                weights=1,  # draws failed and good parts equally often
                max_epochs=max(UPDATES // (len(values) // batch), 1),
                batch_size=batch,
                virtual_batch_size=batch,
                drop_last=True,
                compute_importance=False,
            )

    def risk(self, values: np.ndarray) -> np.ndarray:
        return self._model.predict_proba(self._scaled(values))[:, 1]

    def attention(self, values: np.ndarray) -> np.ndarray:
        """Each feature's share."""
        total = self._model.explain(self._scaled(values))[0].sum(axis=0)
        return total / (total.sum() or 1)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((values - self._centre) / self._spread, dtype=np.float32)
