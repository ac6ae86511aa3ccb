"""A pretrained language model as a predictor: prompts are written as text, and labels read back."""

import os
import string
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from gmicl._util import checks
from gmicl._util.checks import Array
from gmicl._util.progress import progress
from gmicl.models.modules import usable_device
from gmicl.tasks.prompts import check_inputs

__all__ = ["LanguageModel", "as_text"]

TEMPLATE = "{x}: {label}"
CENTRE, SPREAD = 55, 13  # so that nearly every number has two digits
BLOCK = 64  # queries at once
OLDEST = (5, 27)  # of transformers, as in pyproject.toml


def as_text(
    x: Array, y: Array, query: Array, words: Sequence[str], template: str = TEMPLATE
) -> tuple[str, list[str]]:
    r"""Write one prompt's examples, and for each query a line that stops before its label.

    ``x`` is ``(M, d)``, ``y`` is ``(M,)`` and indexes ``words``, and ``query`` is ``(Q, d)``.
    Examples with the label -1 are left out.

    Examples:
        >>> from gmicl.language import as_text
        >>> as_text([[0, 10], [2, 30]], [1, 0], [[1, 20]], ["no", "yes"])
        ('42 42: yes\n68 68: no\n', ['55 55: '])
    """
    before, *after = template.split("{label}")
    if len(after) != 1 or "{x}" not in before or "{x}" in after[0]:
        raise ValueError(f"template must hold {{x}} and then one {{label}}, got {template!r}")
    x, query = checks.doubles("x", x), checks.doubles("query", query)
    y = checks.labels("y", y, len(words), missing=True)
    if x.ndim != 2 or y.shape != x.shape[:1] or query.shape[1:] != x.shape[1:]:
        shapes = [tuple(each.shape) for each in (x, y, query)]
        raise ValueError(f"x, y and query must have shapes (M, d), (M,) and (Q, d), got {shapes}")
    x, y = x[y >= 0], y[y >= 0]
    seen = x if len(x) else query[:1]  # with no example, every number is CENTRE
    scale = (SPREAD / seen.std(0, correction=0)).where((seen != seen[0]).any(0), 0)
    numbers = (CENTRE + (torch.cat([x, query]) - seen.mean(0)) * scale).tolist()
    lines = [before.replace("{x}", " ".join(str(round(n)) for n in point)) for point in numbers]
    examples = (f"{lines[at]}{words[k]}{after[0]}\n" for at, k in enumerate(y.tolist()))
    return "".join(examples), lines[len(x) :]


class LanguageModel:
    """Ask a causal language model for each query's label. It needs the extra ``gmicl[language]``.

    Each feature is shifted and scaled to have mean 55 and standard deviation 13 over the prompt's
    examples, and rounded. The class probabilities are the softmax over the label words, at the
    first token in which they differ. A prompt's queries share one pass over its examples, and
    never see each other. That is checked against a separate pass at each larger size, and where it
    fails each query gets its own. A prompt past the model's context raises ``ValueError``.
    Unlabelled examples are left out. Give :func:`evaluate` a far smaller ``count`` than its usual.

    Args:
        name: A model's name on the Hugging Face hub, or its folder. No code of its own is run.
        classes: The number of classes, ``c``.
        words: A label word for each class. By default A, B, C and so on.
        template: One example's line, with ``{x}`` for its numbers and ``{label}`` for its word.
        device: Where the model runs, such as ``"cuda"``.
        revision: A commit, tag or branch on the hub.
        bfloat16: Multiply in half precision, except for the logits. Where the hardware has
            it this is faster, and it moves probabilities by about 0.01.

    Examples:
        For ``B`` prompts, ``x`` is ``(B, M, d)``, ``y`` is ``(B, M)`` and ``query`` ``(B, Q, d)``.

        >>> from gmicl import LanguageModel
        >>> model = LanguageModel("openai-community/gpt2", 2)  # doctest: +SKIP
        >>> model.predict([[[0, 1], [8, 9]]], [[0, 1]], [[[7, 7]]]).shape  # doctest: +SKIP
        torch.Size([1, 1, 2])
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        classes: int,
        *,
        words: Sequence[str] | None = None,
        template: str = TEMPLATE,
        device: str | torch.device = "cpu",
        revision: str | None = None,
        bfloat16: bool = False,
    ) -> None:
        self.name, self.classes = os.fspath(name).strip(), checks.classes(classes)
        if isinstance(words, str):
            raise TypeError(f'words must be a list such as ["no", "yes"], got the text {words!r}')
        given = string.ascii_uppercase[: self.classes] if words is None else words
        self.words, self.template = [str(word).strip() for word in given], template
        if len(self.words) != self.classes or len({*self.words} - {""}) != self.classes:
            raise ValueError(f"words must be {self.classes} different words, got {self.words}")
        trial = torch.arange(6.0)[:, None], torch.arange(6) % 2, torch.tensor([[1.0], [4.0]])
        as_text(*trial, self.words, template)  # a bad template should not wait for a download
        self.device = usable_device(device)
        self.tokenizer, self.model = _load(self.name, revision)
        self.model.to(self.device)
        self._tokens(*trial)  # refuses words that cannot be told apart
        self._bfloat16, self._checked = bool(bfloat16), (0, 0)
        if bfloat16:
            head = self.model.get_output_embeddings()
            head.forward = partial(_in_float32, head)

    def __repr__(self) -> str:
        return f"LanguageModel({self.name!r}, classes={self.classes})"

    def text(self, x: Array, y: Array, query: Array) -> list[list[str]]:
        """What the model continues with a label word, for each prompt and each of its queries."""
        prompts = zip(*check_inputs(x, y, query, classes=self.classes), strict=True)
        written = (as_text(*prompt, self.words, self.template) for prompt in prompts)
        return [[examples + line for line in lines] for examples, lines in written]

    @torch.no_grad()
    def predict(self, x: Array, y: Array, query: Array) -> Float[Tensor, "B Q c"]:
        """Return class probabilities, ``(B, Q, c)``, in float64 on the CPU."""
        x, y, query = check_inputs(x, y, query, classes=self.classes)
        found, done = torch.empty(*query.shape[:2], self.classes, dtype=torch.float64), 0
        # One context for all passes, so that the weights are rounded once.
        with progress(self.name, "query") as report, self._rounding(self._bfloat16):
            for index, prompt in enumerate(zip(x, y, query, strict=True)):
                stems, answers = self._tokens(*prompt)
                order = sorted(range(len(stems)), key=lambda at: -len(stems[at]))
                for at, logits in zip(order, self._rows([stems[at] for at in order]), strict=True):
                    found[index, at] = logits[answers[at]].cpu().double().softmax(-1)
                    report(done := done + 1, len(x) * len(stems))
        return found

    def _rounding(self, enabled: bool) -> AbstractContextManager[Any]:
        if not self._bfloat16:
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, enabled)

    def _tokens(self, x: Tensor, y: Tensor, query: Tensor) -> tuple[list[Any], list[list[int]]]:
        """For each query, the tokens up to where the label words part, and each word's next."""
        examples, lines = as_text(x, y, query, self.words, self.template)
        stems, answers = [], []
        config = self.model.config.get_text_config()
        limits = "max_position_embeddings", "max_seq_len"
        context = min(getattr(config, name, None) or torch.inf for name in limits)
        for line in lines:
            # Whole texts, since a token may span the end of the line and the start of the word.
            texts = [examples + line + word for word in self.words]
            endings = self.tokenizer(texts, verbose=False).input_ids
            stems.append(stem := endings[0][: _shared(endings)])
            answers.append(nexts := [(*each, -1)[len(stem)] for each in endings])
            pairs = zip(self.words, nexts, strict=True)
            if clash := [word for word, token in pairs if token < 0 or nexts.count(token) > 1]:
                raise ValueError(
                    f"the tokeniser of {self.name} cannot tell the words apart by one token, "
                    f"because of {clash}; choose words that start differently"
                )
            if len(stem) > context:
                raise ValueError(
                    f"a prompt of {len(x):,} examples takes {len(stem):,} tokens, but the context "
                    f"of {self.name} holds {context:,}; use fewer examples or a shorter template"
                )
        return stems, answers

    def _logits(self, tokens: list[int], keep: int | Tensor = 1, **inputs: Any) -> Any:
        ids = torch.tensor([tokens], device=self.device)
        return self.model(ids, logits_to_keep=keep, **inputs).logits[0]

    def _apart(self, stems: list[list[int]]) -> Iterator[Tensor]:
        """The next token's logits after each stem, by a pass for each."""
        return (self._logits(stem, use_cache=False)[-1] for stem in stems)

    def _together(self, stems: list[list[int]], start: int) -> Iterator[Tensor]:
        """The same, by one pass over the ``start`` tokens in common, and then blocks of tails."""
        from transformers import DynamicCache

        cache = DynamicCache()
        self._logits(stems[0][:start], cache=cache, use_cache=True)
        for first in range(0, len(stems), BLOCK):
            block = enumerate(stems[first : first + BLOCK][::-1])  # the first lies deepest
            tails = [(stem[at], at, q) for q, stem in block for at in range(start, len(stem))]
            tokens, place, owner = torch.tensor(tails, device=self.device).T
            # Every tail takes the positions just after the examples, and sees them and itself.
            hidden = (owner[:, None] != owner) | (place[:, None] < place)
            mask = nn.functional.pad(hidden * -1e30, (start, 0))[None, None]
            ends = owner.bincount().cumsum(0).flip(0) - 1
            inputs = {"attention_mask": mask, "position_ids": place[None], "cache": cache}
            yield from self._logits(tokens.tolist(), ends, use_cache=True, **inputs)
            cache.crop(-len(tails))

    def _rows(self, stems: list[list[int]]) -> Iterator[Tensor]:
        """The same, by the shared pass if it is right for the first stem, which must be longest.

        It is not for recurrent models, nor for those that read positions from the mask, nor once
        the text or the cache is longer than a window or a chunk of attention.
        """
        if len(stems) == 1:
            return self._apart(stems)
        start = _shared([stem[:-1] for stem in stems])
        size = len(stems[0]), start + sum(len(stem) - start for stem in stems[:BLOCK])
        rows = self._together(stems, start)
        if size[0] <= self._checked[0] and size[1] <= self._checked[1]:
            return rows
        with self._rounding(False):  # which would hide a small fault
            apart = next(self._apart(stems))
            with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
                if ((first := next(rows)) - apart).abs().max() < 1e-3 * apart.std():
                    self._checked = max(size[0], self._checked[0]), max(size[1], self._checked[1])
                    return self._together(stems, start) if self._bfloat16 else chain([first], rows)
        warnings.warn(f"{self.name} needs a slow pass for each query", stacklevel=4)
        return self._apart(stems)


def _in_float32(head: nn.Module, hidden: Tensor) -> Any:
    """The output layer's pass. Logits are large and close together, so rounding would ruin them."""
    with torch.autocast(hidden.device.type, enabled=False):
        return type(head).forward(head, hidden.float())


def _shared(rows: list[list[int]]) -> int:
    """How many tokens these rows have in common at their start."""
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, zip(*rows, strict=False))))


def _load(name: str, revision: str | None) -> tuple[Any, Any]:
    """A model's tokeniser, and the model in float32."""
    try:
        import transformers
    except ImportError:
        raise ImportError(
            "a language model needs the extra gmicl[language]: in the project's folder, "
            'run pip install ".[language]"'
        ) from None
    if tuple(map(int, transformers.__version__.split(".")[:2])) < OLDEST:
        raise ImportError(
            f"a language model needs transformers {OLDEST[0]}.{OLDEST[1]} or later, but "
            f"{transformers.__version__} is installed; run pip install --upgrade transformers"
        )
    source = Path(name).expanduser() if name.startswith("~") else name
    if (name.startswith((".", "~")) or Path(name).anchor) and not Path(source).is_dir():
        raise ValueError(f"cannot load {name!r}: that folder does not exist")
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    try:
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, **options
        )
    except (OSError, ValueError) as error:
        raise _explained(error, name, revision) from error
    model, found = loaded
    if missing := sorted(found["missing_keys"]):
        raise ValueError(
            f"cannot load {name!r}: its checkpoint is missing {len(missing)} of the weights, such "
            f"as {missing[0]}, which would be random. Give a whole model, with its output head"
        )
    lacking = (
        f"cannot load {name!r}: its tokeniser's files are missing or unreadable. Put them beside "
        "the model, as tokenizer.save_pretrained(folder) does"
    )
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(f"{lacking} ({str(error).splitlines()[0]})") from error
    if tokenizer.encode("1") == tokenizer.encode("2"):  # the library may make up an empty one
        raise ValueError(lacking)
    return tokenizer, model


def _explained(error: Exception, name: str, revision: str | None) -> Exception:
    """The library reports a refusal as a lost connection, so its first cause has to decide."""
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    first: Any = error
    while first.__cause__ and not hasattr(first, "response"):
        first = first.__cause__
    status = getattr(getattr(first, "response", None), "status_code", None)
    cause = str(error).splitlines()[0]
    if isinstance(first, GatedRepoError):
        cause = "the model is gated. Ask for access on its page at the hub, then run hf auth login"
    elif isinstance(first, RevisionNotFoundError):
        cause = f"the model has no revision {revision!r}"
    elif status in (401, 403, 404):
        cause = "no such folder, and the hub offers no such model"
        cause += f", or no revision {revision!r} of it" if revision else ""
    elif "couldn't connect" in str(error):
        return ConnectionError(
            f"cannot reach the Hugging Face hub, and {name} has not been downloaded; check its "
            "spelling, connect (and unset HF_HUB_OFFLINE), or give a model's folder"
        )
    return ValueError(f"cannot load {name!r}: {cause}")
