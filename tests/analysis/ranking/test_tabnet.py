import numpy as np
import torch

from analysis.ranking.tabnet import BATCH, Network


def test_it_learns_from_fewer_parts_than_a_batch_and_leaves_no_trace(capsys):
    values = np.random.default_rng(0).uniform(-1, 1, (600, 3)).astype(np.float32)
    failed, few = values[:, 1] > 0.3, BATCH // 4
    state = torch.get_rng_state()
    network = Network(values[:few], failed[:few], seed=0)
    assert torch.equal(torch.get_rng_state(), state)
    assert ((network.risk(values[few:]) > 0.5) == failed[few:]).mean() > 0.85
    assert capsys.readouterr().out == ""
