import contextlib
import zlib
from functools import cache
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import nbformat
import pytest
import torch
from generate import blank

import gmicl

DRAWN, PROMPTS = {}, gmicl.Tasks.prompts
FOLDER = Path(__file__).parents[2] / "homework"
COUNTS = "torch.distributions.Multinomial(N, torch.ones(c)).sample((len(means),))[..., None]"
SUMS = "(counts * means + (counts * variances).sqrt() * torch.randn_like(means)) / N"
SPREAD = "(counts * variances).sqrt()"
SCORES = "scores = query @ W.T @ class_sums(means, N).mT"
STEP = "W.data -= torch.autograd.grad(loss, W)[0]"
LOSS = "cross_entropy(scores.mT, truth.mT)"
SGD = "loss.backward(); (sgd := torch.optim.SGD([W], 1)).step()"
GUESS = "(query @ W.T @ class_sums(means, M).mT).softmax(2)"
DELTA = "(guess - truth).abs().amax(2)"
SLOPE = "centred @ values.log() / centred.square().sum()"
LOGITS = "query / variances @ centres.mT + counts.log()"
# A part of the solution, what a student writes instead, the check that fails, and its hint if any.
WRONG = [
    (SUMS, SUMS.removesuffix(" / N"), "Mean", "1/N is missing"),
    (SUMS, f"{SUMS} / N", "Mean", "by N twice"),
    (SUMS, f"-{SUMS}", "Mean", "wrong sign"),
    (SUMS, f"{SUMS} * c", "Mean", None),
    (SUMS, f"{SUMS} * N / counts.clamp_min(1)", "Mean", "its own count"),
    (SUMS, f"{SUMS} * N / counts", "Finite", None),
    (SUMS, f"({SUMS}).mT", "Shape", None),
    (COUNTS, "torch.full((len(means), c, 1), N / c)", "Counts", None),
    (COUNTS, "torch.distributions.Binomial(N, 1 / c).sample((len(means), c, 1))", "Total", None),
    (SPREAD, "counts * variances.sqrt()", "Noise", "grows as a class's count"),
    (SPREAD, "counts.sqrt() * variances", "Noise", "by the variances"),
    (SPREAD, "(counts / variances).sqrt()", "Noise", "Λ⁻¹, not Λ"),
    (SPREAD, "counts.sqrt()", "Noise", "leaves Λ out"),
    (SPREAD, f"N * {SPREAD}", "Noise", "lacks the factor 1/N"),
    (SPREAD, "variances.sqrt()", "Noise", None),
    ("torch.randn_like(means)", "torch.randn(len(means), 1, d)", "Independence", None),
    ("class_sums(means, N).mT", "class_sums(means, 20).mT", "Length", None),
    ("W.data -=", "W.data +=", "Training", "a sign is wrong"),
    (SCORES, f"{SCORES} * -1", "Training", "a sign is wrong"),
    (SCORES, f"{SCORES} * c", "Training", None),
    (STEP, "loss.backward(); W.data -= W.grad", "Training", "`zero_grad()` is missing"),
    (STEP, SGD, "Training", "`zero_grad()` is missing"),
    (STEP, f"{SGD}; sgd.zero_grad".replace("1)", "0.1)"), "Training", "`zero_grad()` is missing"),
    (STEP, f"{SGD}; sgd.zero_grad()".replace("1)", "0.01)"), "Training", None),
    (LOSS, LOSS.replace("scores", "scores.softmax(2)"), "Training", "softmax is taken twice"),
    (LOSS, "nll_loss(scores.softmax(2).mT, truth.argmax(2))", "Training", "log probabilities"),
    (LOSS, "cross_entropy(scores.mT, truth.argmax(2))", "Training", None),
    (SCORES, f"{SCORES} * N", "Training", None),
    ("(scores.mT, truth.mT)", "(scores, truth)", "Training", None),
    (GUESS, GUESS.replace("W.T", "W"), "Error", "W is transposed"),
    (GUESS, GUESS.replace("W.T", "-W.T"), "Error", "wrong sign"),
    (GUESS, GUESS.replace(".mT", ".mT * M"), "Error", "lack their factor 1/M"),
    (GUESS, GUESS.replace(".mT", ".mT / M"), "Error", "a second time"),
    (GUESS, GUESS.replace("(2)", "(1)"), "Error", "softmax runs over the queries"),
    (GUESS, GUESS.replace("(2)", "(0)"), "Error", "softmax runs over the tasks"),
    (GUESS, GUESS.removesuffix(".softmax(2)"), "Error", "softmax is missing"),
    (GUESS, f"{GUESS}.softmax(2)", "Error", "softmax is taken twice"),
    (GUESS, GUESS.replace("W.T", "W.inverse()"), "Error", None),
    (GUESS, GUESS.replace("W.T", "torch.diag(c / variances)"), "Weights", None),
    (GUESS, GUESS.replace("M)", "100)"), "Length", None),
    (DELTA, "(guess - truth).amax(2)", "Error", "absolute value"),
    (DELTA, "(truth - guess).amax(2)", "Error", "absolute value"),
    (DELTA, "(guess - truth).abs().sum(2)", "Error", "add the differences up"),
    (DELTA, "(guess - truth).abs().mean(2)", "Error", "average the differences"),
    (DELTA, "(guess - truth).abs().amax(1)", "Error", "difference is taken over the queries"),
    (DELTA, "(guess - truth).square().amax(2)", "Error", None),
    (SLOPE, f"-{SLOPE}", "Slope", "sign is wrong"),
    (SLOPE, f"1 / ({SLOPE})", "Slope", "swapped"),
    (SLOPE, SLOPE.replace(".log()", ""), "Slope", None),
    (LOGITS, LOGITS.replace("/", "*"), "Factor", "Λ in place of Λ⁻¹"),
    (LOGITS, LOGITS.replace("/ variances", ""), "Factor", "leave Λ⁻¹ out"),
    (LOGITS, f"-{LOGITS}", "Factor", "wrong sign"),
    (LOGITS, f"c * {LOGITS}", "Factor", "you use cΛ⁻¹"),
    (LOGITS, f"({LOGITS}).softmax(2)", "Logits", None),
    (LOGITS, f"({LOGITS}).softmax(1)", "Logits", None),
    ("counts.mT.clamp_min(1)", "(x.shape[1] / c)", "Factor", "by M/c,"),
    ("counts.mT.clamp_min(1)", "x.shape[1]", "Factor", "by M,"),
    ("counts.mT.clamp_min(1)", "1", "Factor", "do not divide"),
    (" + counts.log()", "", "Constant", "left out"),
    (" + counts.log()", " - counts.log()", "Constant", "wrong sign"),
    (" + counts.log()", " + counts / x.shape[1]", "Constant", "not their logarithms"),
    (" + counts.log()", " + counts", "Constant", None),
    ("counts.mT.clamp_min(1)", "counts.mT", "Missing class", None),
]
ONE_HOT = "torch.nn.functional.one_hot(torch.randint(c, (len(means), N)), c)"
RIGHT = [
    (COUNTS, f"{ONE_HOT}.sum(1)[..., None]"),
    (SUMS, f"torch.normal(counts * means, {SPREAD}).float() / N"),
    (SUMS, f"means.mul_(counts).sub_({SPREAD} * torch.randn(means.shape)) / N"),
    (STEP, f"{SGD}; sgd.zero_grad(set_to_none=False)"),
    (SCORES, SCORES.replace("W.T", "W")),  # the minimiser is symmetric
    ("torch.stack(path[200:]).mean(0)", "torch.stack(path[200:]).mean(0).float().requires_grad_()"),
    (GUESS, "(class_sums(means, M) @ W @ query.mT).softmax(1).mT"),
    (GUESS, "(query @ W.T @ class_sums(means.flip(0), M).flip(0).mT).softmax(-1)"),
    (DELTA, "((guess - truth).abs().sum(2).float() / 2)"),  # the same, with three classes
    (SLOPE, "float(torch.cov(torch.stack([centred, values.log()]))[0, 1] / centred.var())"),
    (LOGITS, f"({LOGITS}).log_softmax(2)"),
    (LOGITS, LOGITS.replace("counts.log()", "(counts / x.shape[1] + 1e-30).log()")),
    (LOGITS, "counts.log() - ((query[:, :, None] - centres[:, None]) ** 2 / variances).sum(3) / 2"),
]


def code_cells(name):
    return [cell for cell in nbformat.read(FOLDER / name, 4).cells if cell.cell_type == "code"]


def is_check(cell):
    return "self-check" in cell.metadata.get("tags", [])


@cache
def solved(variances, N, seed):
    return gmicl.theory.minimizer(gmicl.TaskPrior(variances, 3), N, seed=seed)


def minimizer(prior, N, seed):
    return solved(tuple(prior.covariance.diag().tolist()), N, seed)


def remembering(function):
    """Every answer is trained on the same tasks and sums, whose drawing is most of the work."""

    def draw(*arguments):
        given = (each.numpy().tobytes() if torch.is_tensor(each) else each for each in arguments)
        key = hash((torch.get_rng_state().numpy().tobytes(), *given))
        if key not in DRAWN:
            DRAWN[key] = function(*arguments), torch.get_rng_state()
        drawn, state = DRAWN[key]
        torch.set_rng_state(state)
        return drawn.clone() if torch.is_tensor(drawn) else tuple(part.clone() for part in drawn)

    return draw


@pytest.fixture(autouse=True)
def notebook_settings(monkeypatch):
    """The notebook changes torch's defaults, which are put back."""
    plt.switch_backend("agg")
    monkeypatch.setattr(gmicl, "minimizer", minimizer)  # every answer meets the same two
    monkeypatch.setattr(plt, "show", plt.close)
    with torch.random.fork_rng([]):
        yield
    torch.set_default_dtype(torch.float32)


def prompts(tasks, *sizes, **named):
    """Every answer is checked on the same prompts."""
    key = (tasks.means.numpy().tobytes(), *tasks.class_probs.tolist(), *sizes, *named.items())
    if key not in DRAWN:
        DRAWN[key] = PROMPTS(tasks, *sizes, **named)
    return DRAWN[key]


@mock.patch.object(gmicl.Tasks, "prompts", prompts)
def submit(old, new):
    """Run the solution with one part replaced, and the check that follows that part."""
    cells, names = code_cells("solution.ipynb"), {}
    (at,) = [at for at, cell in enumerate(cells) if old in cell.source and not is_check(cell)]
    assert cells[at].source.count(old) == 1
    cells[at].source = cells[at].source.replace(old, new)
    for cell in (*(cell for cell in cells[: at + 1] if not is_check(cell)), cells[at + 1]):
        exec(cell.source, names)
        for name in ("new_tasks", "class_sums"):
            if cell.source.startswith(f"def {name}") and cell is not cells[at]:
                names[name] = remembering(names[name])


def test_the_students_copy_is_up_to_date():
    assert (FOLDER / "homework.ipynb").read_text("utf-8") == blank(FOLDER / "solution.ipynb")


@pytest.mark.parametrize("student", ["your name", 20261234, "Zoë"])
def test_the_solution_passes(student, capsys):
    code = "\n".join(cell.source for cell in code_cells("solution.ipynb"))
    exec(code.replace('"your name"', repr(student)), {})
    assert capsys.readouterr().out.endswith("Missing class: passed\n")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(20261234, "20261234"), (" 20261234\n", "20261234"), ("Zoe\u0308\xa0 Li ", "Zoë Li")],
)
def test_a_student_gets_one_seed_however_it_is_typed(typed, meant):
    exec(code_cells("homework.ipynb")[0].source.replace('"your name"', repr(typed)), names := {})
    assert names["SEED"] == zlib.crc32(meant.encode())


def test_the_watcher_leaves_gradients_on_wherever_it_stops():
    cell = next(cell.source for cell in code_cells("solution.ipynb") if "Watcher" in cell.source)

    def replay(train, N):
        while True:
            with torch.no_grad():
                torch.zeros(1)

    for calls in (3000, 3001, 3002):
        watching = cell.partition("\nseen =")[0].replace("3000", str(calls))
        exec(watching, {"torch": torch, "contextlib": contextlib, "replay": replay, "train": None})
        assert torch.is_grad_enabled()


def test_a_wrong_size_does_not_invite_rescaling():
    with pytest.raises(AssertionError, match=r"about 0\.3\d times the minimiser\. Rescaling would"):
        submit(SCORES, f"{SCORES} * c")


def test_the_blank_copy_fails_every_check():
    names, cells = {}, code_cells("homework.ipynb")
    for cell in cells:
        if is_check(cell):
            with pytest.raises(NotImplementedError):
                exec(cell.source, names)
        else:
            exec(cell.source, names)
    assert sum(map(is_check, cells)) == 4


@pytest.mark.parametrize(("right", "wrong", "check", "hint"), WRONG)
def test_a_wrong_answer_gets_a_true_hint_or_none(right, wrong, check, hint):
    with pytest.raises(AssertionError, match=f"^{check}: ") as failure:
        submit(right, wrong)
    diagnosis = str(failure.value).partition("It looks as if")[2]
    assert hint in diagnosis if hint else not diagnosis


@pytest.mark.parametrize(("right", "other"), RIGHT)
def test_a_right_answer_passes_in_another_form(right, other, capsys):
    submit(right, other)
    assert capsys.readouterr().out.count("passed") > 4
