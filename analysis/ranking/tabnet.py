"""TabNet's attention masks, summed over its steps and over the parts.

Arik and Pfister, "TabNet: attentive interpretable tabular learning", 2021.
"""

import io
import warnings
from contextlib import redirect_stdout

import numpy as np
import torch
from pytorch_tabnet.tab_model import TabNetClassifier

from analysis.ranking.sample import Sample

MOST_FEATURES = 40  # on a few hundred failures, attention spread over more settles on noise
BATCH = 256
UPDATES = 150
EXPLAINED = 1000


def importances(sample: Sample) -> np.ndarray:
    columns = sample.shortlist(MOST_FEATURES)
    values = sample.values[:, columns]
    attention = np.zeros(len(sample.names))
    if len(columns) == 1:
        attention[columns] = 1
    else:
        attention[columns] = (
            train(values, sample.failed, sample.seed).explain(values[sample.balanced(EXPLAINED)])[0].sum(axis=0)
        )
    return sample.by_group(attention / (attention.sum() or 1), np.sum)


def train(values: np.ndarray, failed: np.ndarray, seed: int) -> TabNetClassifier:
    # With fewer rows than a batch, TabNet trains nothing and still reports importances.
    batch = min(BATCH, len(values))
    # It also reseeds torch for the whole process, and prints to standard output, where the results go.
    with torch.random.fork_rng(devices=[]), redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No early stopping")
        model = TabNetClassifier(
            n_steps=2, n_shared=1, n_independent=1, momentum=0.1, seed=seed, verbose=0, device_name="cpu"
        )
        model.fit(
            np.ascontiguousarray(values),
            failed.astype(int),
            weights=1,  # draws failed and good parts equally often
            max_epochs=max(UPDATES // (len(values) // batch), 1),
            batch_size=batch,
            virtual_batch_size=batch,
            drop_last=True,
            compute_importance=False,
        )
    return model
