import json

import pytest
import safetensors.torch
import torch

import gmicl
from gmicl import FullTransformer, SoftmaxTransformer, SparseTransformer, TaskPrior
from gmicl.models import checkpoints

PRIOR = TaskPrior([1, 4], 3)


class Mine(SparseTransformer):
    pass


@pytest.mark.parametrize(
    "model",
    [SparseTransformer(2, 3).double(), FullTransformer(2, 3), SoftmaxTransformer(2, 3, 1, 8, 4)],
)
def test_a_model_comes_back_whole(model, tmp_path):
    gmicl.train(model, gmicl.ShiftedPrior(PRIOR, "norms", 0.5), 5, steps=3, batch_size=8)
    gmicl.save(model, tmp_path / "Λ.safetensors")
    loaded, p = gmicl.load(tmp_path / "Λ.safetensors"), PRIOR.draw(2, 5)
    assert loaded.predict(p.x, p.y, p.query).equal(model.predict(p.x, p.y, p.query))
    (record,) = loaded.training_record
    assert (record["steps"], record["source"]["strength"]) == (3, 0.5)
    assert record["source"]["covariance"] == [[1, 0], [0, 4]]


def test_a_class_of_ones_own_needs_an_instance_that_fits(tmp_path):
    gmicl.save(Mine.from_weight(torch.eye(2), 3), path := tmp_path / "mine")
    assert gmicl.load(path, into=Mine(2, 3)).weight.equal(torch.eye(2))
    with pytest.raises(ValueError, match="holds a Mine, so pass one: into=Mine"):
        gmicl.load(path)
    with pytest.raises(ValueError, match="classes=3, but into has classes=2"):
        gmicl.load(path, into=(wrong := Mine(2, 2)))
    assert not wrong.weight.any()


def unchecked(model, value, **sizes):
    """A file with no checksum, whose weights all have this value."""
    about = {"version": 1, "architecture": checkpoints.architecture(model), "training": []}
    about["architecture"]["arguments"] |= sizes
    weights = {name: torch.full_like(w, value) for name, w in model.state_dict().items()}
    return safetensors.torch.save(weights, {"gmicl": json.dumps(about)})


GOOD = checkpoints.to_bytes(SparseTransformer(2, 3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "truncated"),
        (GOOD[:40], "truncated"),
        (GOOD[:-1], "truncated"),
        (b"PK\x03\x04 a pickle in a zip file", "not a safetensors file"),
        (safetensors.torch.save({"w": torch.ones(1)}), "not one that gmicl.save wrote"),
        (GOOD.replace(b'version\\": 1', b'version\\": 9'), "version 9, newer"),
        (GOOD.replace(b"arguments", b"arguXents"), "damaged"),
        (GOOD[:-1] + b"\x01", "checksum"),
        (GOOD.replace(b"sha256", b"sha257"), "checksum"),
        (unchecked(SparseTransformer(2, 3), torch.nan), "weight hold NaN"),
        (unchecked(SoftmaxTransformer(2, 3, 1, 4), 0, width=2**20), "too few"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "bad.bin").write_bytes(content)
    with pytest.raises(ValueError, match=f"bad.bin: .*{cause}"):
        gmicl.load(tmp_path / "bad.bin")


class Odd(torch.nn.Module):
    def __init__(self, extra=None):
        super().__init__()
        self.lazy, self.norm, self.extra = torch.nn.LazyLinear(2), torch.nn.BatchNorm1d(2), extra
        self.tied = self.norm
        self.register_buffer("mask", torch.tensor([-torch.inf, torch.nan]).bfloat16())

    def get_extra_state(self):
        return self.extra

    def set_extra_state(self, state):
        self.extra = state


@pytest.mark.filterwarnings("ignore:Lazy modules")
@pytest.mark.parametrize("extra", [{"seen": [1, 2.5], "name": "Λ"}, torch.arange(3), None])
def test_what_torch_round_trips_does_so_here_or_is_refused_in_words(extra, tmp_path):
    model, path = Odd(extra), tmp_path / "odd"
    with pytest.raises(ValueError, match="no values yet"):
        gmicl.save(model, path)
    model.lazy(torch.ones(5))
    gmicl.save(model, path)
    loaded = gmicl.load(path, into=Odd())
    assert str(loaded.extra) == str(extra)
    assert loaded.lazy.weight.equal(model.lazy.weight)
    model.extra = {1: object()}
    with pytest.raises(TypeError, match=r"_extra_state is .* holds only tensors"):
        gmicl.save(model, path)
    model.extra = torch.eye(2).to_sparse()
    with pytest.raises(TypeError, match="sparse_coo tensor"):
        gmicl.save(model, path)


def test_weights_that_the_instance_cannot_hold_are_refused(tmp_path):
    saved, tied = (torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)) for _ in "ab")
    saved[0].weight.data.fill_(1e5)
    gmicl.save(saved, tmp_path / "two")
    tied[1].weight = tied[0].weight
    for into, cause in ((tied, "tied to 0.weight"), (saved.half(), "too large for torch.float16")):
        with pytest.raises(ValueError, match=cause):
            gmicl.load(tmp_path / "two", into)
