"""Models and helpers that the tests of training share."""

import torch
from reference import TILTED
from torch import nn

from gmicl import Recipe, SoftmaxTransformer, TaskPrior

PRIOR = TaskPrior(TILTED, 3)


class Mine(nn.Module):
    recipe = Recipe(steps=12, batch_size=4, queries=5, optimizer="muon")

    def __init__(self):
        super().__init__()
        self.metric, self.dropout, self.seen = nn.Parameter(torch.eye(3) / 9), nn.Dropout(0.2), []

    def forward(self, x, y, query):
        self.seen.append(x)
        return self.dropout(query) @ self.metric @ x.mT @ nn.functional.one_hot(y, 3).to(x) / 10


def deep():
    return SoftmaxTransformer(3, 3, 1, 8)


def stop_at(step, error=KeyboardInterrupt):
    def callback(done):
        if done == step:
            raise error

    return callback


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(a.equal(b) for a, b in pairs)
