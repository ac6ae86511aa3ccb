"""LanguageModel, on tiny random models against a literal reading, and on the real GPT-2."""

import http.server
import json
import pickle
import shutil
import sys
import threading
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import KINDS, save_tiny

import gmicl
from gmicl import LanguageModel, language
from gmicl._util import progress

PRIOR = gmicl.TaskPrior([1, 4], classes=3)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A folder for each kind of model, whose tokens are characters."""
    root = tmp_path_factory.mktemp("models")
    for kind in KINDS:
        save_tiny(kind, root / kind)
    return root


@pytest.fixture(scope="module")
def reader(folders):
    return LanguageModel(folders / "llama", 3)


@torch.no_grad()
def literal(reader, p, spaced=False):
    """One plain pass over each text. A ``spaced`` tokeniser joins a space to the next word."""

    def ids(text):
        return reader.tokenizer(text).input_ids

    words = [ids(" " * spaced + word)[0] for word in reader.words]
    texts = [text for each in reader.text(p.x, p.y, p.query) for text in each]
    logits = [reader.model(torch.tensor([ids(t.rstrip(" " * spaced))])).logits for t in texts]
    probs = torch.stack([each[0, -1, words] for each in logits]).double().softmax(-1)
    return probs.view(len(p), -1, len(words))


def test_unlabelled_examples_are_left_out(reader):
    p = PRIOR.draw(1, 6, queries=2)
    y = p.y.where(torch.arange(6) % 2 == 0, -1)
    assert reader.text(p.x, y, p.query) == reader.text(p.x[:, ::2], p.y[:, ::2], p.query)
    none = gmicl.Prompts(p.x, 0 * y - 1, p.query, p.query_label)
    assert reader.text(none.x, none.y, none.query) == [["55 55: "] * 2]
    assert reader.predict(none.x, none.y, none.query).allclose(literal(reader, none), atol=1e-5)


def test_the_text_is_as_documented(folders):
    x, y, query = [[[0, 10], [2, 30]]], [[1, 0]], [[[1, 20], [11, -30]]]
    assert LanguageModel(folders / "gpt2", 2).text(x, y, query) == [
        ["42 42: B\n68 68: A\n55 55: ", "42 42: B\n68 68: A\n185 -10: "]
    ]
    own = LanguageModel(folders / "gpt2", 2, words=[" no", 1], template="{{x}} is {label}.")
    assert own.text(x, y, query)[0][0] == "{42 42} is 1.\n{68 68} is no.\n{55 55} is "


@pytest.mark.parametrize("kind", ["gpt2", "llama", "mistral", "opt"])
def test_the_shared_pass_agrees_with_a_pass_for_each_query(folders, kind, monkeypatch):
    monkeypatch.setattr(language, "BLOCK", 8)
    reader, p = LanguageModel(folders / kind, 3), PRIOR.draw(2, 6, 20)
    p.query[0, 0] *= 100  # a longer line than the others
    passes = []
    reader.predict(p.x, p.y, p.query)  # which checks the shared pass at this size
    reader.model.register_forward_hook(lambda *_: passes.append(1))
    found = reader.predict(p.x, p.y, p.query)
    assert len(passes) == 2 * (1 + 3)
    assert found.std(1).min() > 1e-3
    torch.testing.assert_close(found, literal(reader, p), atol=1e-5, rtol=0)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(
    ("kind", "length", "queries"),
    [("bloom", 3, 3), ("mistral", 12, 3), ("gpt_neo", 6, 12), ("llama4_text", 12, 3)],
)
def test_a_model_that_cannot_share_at_this_size_is_right_and_says_that_it_is_slow(
    folders, kind, length, queries, bfloat16
):
    reader = LanguageModel(folders / kind, 3, bfloat16=bfloat16)
    if kind != "bloom":
        small = PRIOR.draw(1, 2, 2)
        reader.predict(small.x, small.y, small.query)  # with no warning
    p = PRIOR.draw(1, length, queries)  # for gpt_neo, only the cache is longer than the window
    with pytest.warns(UserWarning, match="a slow pass for each query"):
        found = reader.predict(p.x, p.y, p.query)
    torch.testing.assert_close(found, literal(reader, p), atol=0.05 if bfloat16 else 1e-5, rtol=0)


@given(st.integers(0, 99), st.integers(1, 8), st.integers(-9, 9), st.floats(-100, 100))
def test_neither_units_nor_other_queries_matter(reader, seed, length, power, shift):
    p, units = PRIOR.draw(1, length, 3, seed), torch.tensor([10.0**power, 3], dtype=torch.float64)
    alone = reader.predict((p.x + shift) * units, p.y, (p.query[:, 1:2] + shift) * units)
    among = reader.predict(p.x, p.y, p.query)[:, 1:2]
    torch.testing.assert_close(alone, among, atol=1e-5, rtol=0)


def test_words_are_read_where_they_part(folders):
    p = PRIOR.draw(1, 4, 3)
    long = LanguageModel(folders / "llama", 3, words=["no. 1", "no. 2", "no. 3"])
    short = LanguageModel(folders / "llama", 3, words=[1, 2, 3], template="{x}: no. {label}")
    found = long.predict(p.x, p.y, p.query)
    torch.testing.assert_close(found, literal(short, p), atol=1e-5, rtol=0)


def test_evaluate_and_compare_take_it_and_it_shows_progress(reader, monkeypatch, capsys):
    table = gmicl.compare({"it": reader, "LDA": gmicl.LDA(3)}, PRIOR, 5, count=3, queries=2)
    assert 0 < table.score("it", 5).value < 1
    monkeypatch.setenv("GMICL_PROGRESS", "1")
    monkeypatch.setattr(progress, "DELAY", 0)
    p = PRIOR.draw(3, 5, 2)
    expected = gmicl.inference_error(literal(reader, p), p.posterior).mean()
    assert gmicl.evaluate(reader, p).error.value == pytest.approx(float(expected), abs=1e-5)
    assert "query" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["gpt2", "llama", "opt"])
def test_bfloat16_is_close_and_not_the_same_and_can_be_pickled(folders, kind):
    p = PRIOR.draw(1, 6, 8)
    half, full = (LanguageModel(folders / kind, 3, bfloat16=each) for each in (True, False))
    found = half.predict(p.x, p.y, p.query)
    assert 1e-5 < (found - literal(full, p)).abs().mean() < 0.02
    assert pickle.loads(pickle.dumps(half)).predict(p.x, p.y, p.query).equal(found)


def test_a_checkpoint_without_its_head_is_refused(folders, tmp_path):
    transformers.AutoModel.from_pretrained(folders / "llama").save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"missing 1 of the weights, such as lm_head\.weight"):
        LanguageModel(tmp_path, 2)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bloom"])
def test_a_folder_without_a_tokeniser_is_named(folders, tmp_path, kind):
    shutil.copytree(folders / kind, tmp_path / kind, ignore=shutil.ignore_patterns("token*"))
    with pytest.raises(ValueError, match="tokeniser's files are missing"):
        LanguageModel(tmp_path / kind, 2)


def test_too_old_a_transformers_is_named(folders, monkeypatch):
    monkeypatch.setattr(sys.modules["transformers"], "__version__", "4.57.0.dev0")
    with pytest.raises(ImportError, match=r"transformers 5\.27 or later, but 4\.57"):
        LanguageModel(folders / "gpt2", 2)
    assert '"transformers>=5.27"' in (Path(__file__).parents[1] / "pyproject.toml").read_text(
        "utf-8"
    )


def test_a_prompt_may_fill_the_context_and_no_more(folders):
    reader = LanguageModel(folders / "gpt2", 2, words=["aaaaaaaa", "b"])
    x, query = [[[0.0]] * 20], [[[0.0]] * 64]  # a query takes 4 tokens, an example 13 or 6
    with pytest.raises(ValueError, match=r"20 examples takes 131 tokens.* holds 128"):
        reader.predict(x, [[0] + [1] * 19], query)
    reader.words = ["aaaaa", "b"]
    assert reader.predict(x, [[0] + [1] * 19], query).shape == (1, 64, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"words": ["a", "b"]}, "3 different words"),
        ({"words": ["a", "b", "a "]}, "3 different words"),
        ({"words": ["a", "b", ""]}, "3 different words"),
        ({"words": "a,b"}, "must be a list"),
        ({"words": ["cat", "cow", "dog"]}, r"cannot tell the words.* of \['cat', 'cow'\];"),
        ({"words": ["a", "ab", "ac"]}, r"cannot tell the words.* of \['a'\];"),
        ({"template": "{x}"}, "template must hold"),
        ({"template": "{label}: {x}"}, "template must hold"),
        ({"device": "gpu"}, "device 'gpu'"),
    ],
)
def test_a_bad_option_is_named(folders, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        LanguageModel(folders / "gpt2", 3, **options)


@pytest.mark.parametrize("name", ["./nofolder", "../no/folder", "~/no folder", "/no/folder"])
def test_a_missing_folder_is_named(name):
    with pytest.raises(ValueError, match="folder does not exist"):
        LanguageModel(name, 2)


def test_as_text_takes_lists_for_one_prompt():
    x, y, query = [[0], [2]], [1, 0], [[1]]
    assert language.as_text(x, y, query, "AB") == ("42: B\n68: A\n", ["55: "])
    for wrong in ([x], [y], [query]), (x, y[:1], query), (x, y, query[0]):
        with pytest.raises(ValueError, match=r"must have shapes \(M, d\)"):
            language.as_text(*wrong, "AB")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"gmicl\[language\]"):
        LanguageModel("openai-community/gpt2", 2)


def test_a_folder_without_a_model_or_with_its_own_code_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cannot load"):
        LanguageModel(tmp_path, 2)
    (tmp_path / "own.py").write_text("raise SystemExit('its code ran')")
    code = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": code}))
    with pytest.raises(ValueError, match=r"cannot load.*custom code"):
        LanguageModel(tmp_path, 2)


@pytest.mark.parametrize(
    ("status", "code", "revision", "message"),
    [
        (404, "", None, "the hub offers no such model$"),
        (401, "RepoNotFound", None, "the hub offers no such model$"),
        (401, "GatedRepo", None, "is gated.*hf auth login"),
        (403, "GatedRepo", None, "is gated"),
        (404, "RevisionNotFound", "v9", "the model has no revision 'v9'"),
        (404, "", "v9", "or no revision 'v9' of it"),
    ],
)
def test_each_refusal_of_the_hub_is_told_from_no_network(
    monkeypatch, status, code, revision, message
):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        constants = huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("transformers.utils.hub.hf_api", huggingface_hub.HfApi)
        with pytest.raises(ValueError, match=message):
            LanguageModel("nobody/nothing", 2, revision=revision)
        hub.shutdown()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ConnectionError, match=r"cannot reach the .* hub.*spelling.*HF_HUB_OFFLINE"):
        LanguageModel("nobody/nothing", 2)


def test_the_real_gpt2_shares_its_pass_and_learns_an_easy_task():
    try:
        reader = LanguageModel("openai-community/gpt2", 2)
    except ConnectionError:
        pytest.skip("the tests of GPT-2 (add them with: a connection to the Hugging Face hub)")
    task = gmicl.Tasks([[-9], [9]], [1])
    p = task.prompts(6, 2)
    found = reader.predict(p.x, p.y, p.query)
    torch.testing.assert_close(found, literal(reader, p, spaced=True), atol=1e-4, rtol=0)
    p = task.prompts(24, 16)
    found = reader.predict(p.x, p.y, p.query)[0, :, 1]
    assert found[p.query_label[0] == 1].mean() > found[p.query_label[0] == 0].mean() + 0.2
