import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_agree

import gmicl
from gmicl import FullTransformer, SoftmaxTransformer, TaskPrior, attention
from gmicl.models.optimizers import orthogonalised

PRIOR = TaskPrior([1, 4], 3)


def random_full():
    model = FullTransformer(2, 3).double()
    for weights in model.parameters():
        weights.data *= 30
    return model


MODELS = [random_full(), SoftmaxTransformer(2, 3, width=16).double()]


@given(st.sampled_from(MODELS), st.integers(1, 20), st.integers(0, 99))
def test_order_does_not_matter_and_queries_do_not_meet(model, length, seed):
    p = PRIOR.draw(3, length, queries=4, seed=seed)
    order = torch.randperm(length, generator=torch.Generator().manual_seed(seed))
    together = model(p.x, p.y, p.query)
    assert model(p.x[:, order], p.y[:, order], p.query).allclose(together)
    assert model(p.x[1:2], p.y[1:2], p.query[1:2, 2:3]).allclose(together[1:2, 2:3])
    assert not model(p.x, (p.y + 1) % 3, p.query).allclose(together)


def test_the_full_model_is_the_papers_layer_and_its_canonical_form_predicts_the_same():
    model, p = random_full(), PRIOR.draw(3, 7, queries=2)
    embedding = attention.embed(p.x, p.y, p.query, 3)
    for matrices in ((model.value, model.key_query), [m.nan_to_num() for m in model.canonical()]):
        literal = attention.read_out(attention.layer(embedding, *matrices), 3)
        assert model.predict(p.x, p.y, p.query).allclose(literal)


@pytest.mark.parametrize("length", [2, 12])
def test_the_full_model_is_scored_from_drawn_rows_as_from_literal_prompts(length):
    model = random_full()
    drawn, literal = (
        gmicl.evaluate(model, PRIOR, length),
        gmicl.evaluate(model, PRIOR.draw(10_000, length)),
    )
    assert_agree(drawn.error, literal.error)
    assert_agree(drawn.excess_loss, literal.excess_loss)


def test_the_full_model_trains_and_is_scored_at_any_length():
    gmicl.train(model := FullTransformer(2, 3), PRIOR, 1e12, steps=40)
    loss = gmicl.evaluate(model, PRIOR, 1e12, count=500).log_loss
    assert loss.value + 4 * loss.stderr < math.log(3)


def test_a_block_is_torchs_masked_encoder_layer():
    block = MODELS[1].blocks[0]
    layer = torch.nn.TransformerEncoderLayer(
        16, 2, 32, 0, "gelu", batch_first=True, norm_first=True
    ).double()
    layer.norm1, layer.norm2 = block.attention_norm, block.mlp_norm
    layer.linear1, layer.linear2, layer.self_attn.out_proj = block.mlp[0], block.mlp[2], block.merge
    for name in ("weight", "bias"):
        joined = torch.cat([getattr(part, name) for part in (block.to_query, block.to_key_value)])
        getattr(layer.self_attn, f"in_proj_{name}").data = joined
    tokens = torch.randn(2, 9, 16, generator=torch.Generator().manual_seed(0)).double()
    assert block(tokens, 6, 0).allclose(layer(tokens, (torch.arange(9) >= 6).expand(9, 9)))


@pytest.mark.parametrize(("deep", "scale"), [(False, 1), (False, 5), (True, 1), (True, 400)])
def test_default_training_learns(deep, scale):
    tasks = gmicl.Tasks(2 * scale**0.5 * PRIOR.sample(500).means, [scale, scale])
    for seed in range(1 if deep else 8):
        model = SoftmaxTransformer(2, 3, 2, 16) if deep else FullTransformer(2, 3, seed)
        steps = 200 if deep else 40
        gmicl.train(model, tasks, 20, steps, seed, batch_size=16, queries=16)
        assert gmicl.evaluate(model, tasks, 20, 300, queries=8).accuracy.value > 0.6


def test_muon_keeps_the_directions_and_levels_the_singular_values():
    matrices = torch.randn(3, 8, 16, generator=torch.Generator().manual_seed(0)).double()
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalised(matrices) @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert core.allclose(values.diag_embed(), atol=1e-9)
    assert 0.6 < values.min() < values.max() < 1.25


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match="heads must divide width"):
        SoftmaxTransformer(2, 3, width=10, heads=3)


@pytest.mark.parametrize("width", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("full", [False, True])
def test_half_precision_copes_with_long_prompts(full, width):
    model = FullTransformer(2, 2) if full else gmicl.SparseTransformer.from_weight(torch.eye(2), 2)
    p = gmicl.Tasks([[-30, 1], [30, 1]], [1, 1]).prompts(100_000)
    query = [[[0.02, 0.5]]]
    exact = model.predict(p.x, p.y, query)
    assert model.to(width).predict(p.x, p.y, query).allclose(exact, atol=0.01)


def test_predict_works_in_chunks_that_do_not_grow():
    model, sizes = SoftmaxTransformer(2, 3, 1, 4), []
    p = PRIOR.draw(700, 60)
    whole = model(p.x, p.y, p.query).softmax(-1).double()
    model.register_forward_hook(lambda module, inputs, logits: sizes.append(len(logits)))
    assert model.predict(p.x, p.y, p.query).allclose(whole, atol=1e-6)
    assert max(sizes) < 300


@pytest.mark.parametrize(
    "model", [*MODELS, gmicl.SparseTransformer.from_weight(torch.eye(2).double() + 0.5, 3)]
)
def test_a_trace_ends_in_the_models_logits(model):
    p = PRIOR.draw(5, 7, queries=4)
    trace, layers = model.trace(p.x, p.y, p.query), getattr(model, "layers", 1)
    assert trace.attention.shape == (layers, 5, getattr(model, "heads", 1), 4, 7)
    assert trace.logits.shape == (layers, 5, 4, 3)
    assert trace.logits[-1].allclose(model(p.x, p.y, p.query))
    if isinstance(model, gmicl.SparseTransformer):
        assert (trace.attention[0, :, 0] @ torch.eye(3).double()[p.y]).allclose(trace.logits[0])
    elif isinstance(model, FullTransformer):
        e = attention.embed(p.x, p.y, p.query, 3)
        assert (e.mT @ model.key_query @ e)[..., :-1, -1].allclose(7 * trace.attention[0, :, 0])


@pytest.mark.parametrize(
    "model", [*MODELS, gmicl.SparseTransformer(2, 3), gmicl.LinearTransformer(2, 3)]
)
def test_logits_can_be_flattened_by_view_as_training_loops_do(model):
    p = PRIOR.draw(5, 7, queries=4)
    assert model(p.x, p.y, p.query).view(-1, 3).shape == (20, 3)
    assert model.trace(p.x, p.y, p.query).logits[-1].view(-1, 3).shape == (20, 3)


@pytest.mark.parametrize(
    "kind", [gmicl.SparseTransformer, FullTransformer, gmicl.LinearTransformer]
)
@pytest.mark.parametrize("queries", [1, 4])
def test_linear_attention_gives_float32_logits_under_autocast(kind, queries):
    p = PRIOR.draw(5, 7, queries)
    with torch.autocast("cpu"):
        assert kind(2, 3)(p.x, p.y, p.query).dtype == torch.float32


def test_a_traces_attention_is_what_each_block_mixes_by():
    model, p, seen = SoftmaxTransformer(2, 3, width=16).double(), PRIOR.draw(2, 6, queries=3), []
    weights = model.trace(p.x, p.y, p.query).attention
    for block in model.blocks:
        block.to_key_value.register_forward_hook(lambda m, i, out: seen.append(out[..., 16:]))
        block.merge.register_forward_hook(lambda m, inputs, out: seen.append(inputs[0][:, -3:]))
    model(p.x, p.y, p.query)
    for weight, values, mixed in zip(weights, seen[::2], seen[1::2], strict=True):
        assert (
            torch.einsum("bhqm,bmhw->bqhw", weight, values.view(2, 6, 2, 8))
            .flatten(2)
            .allclose(mixed)
        )
