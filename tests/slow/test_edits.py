"""An edit runs to the chapter's end or stops in its cell with a reason, and any cell can rerun."""

import re
from functools import cache
from types import SimpleNamespace

import pytest
from chapters import BOOK, Chapter, tiny_samples

pytestmark = pytest.mark.filterwarnings("ignore:.*Mistakes are rare")  # the samples are tiny

STANDARD = "gmicl.covariance.standard(20)"
MATRIX = "[[2, 1], [1, 2]]"

# For each chapter: what the output, or a test of the variables, must then show,
# and the replacements, all in one cell.
RUNS_ON = {
    "setup": [
        (
            lambda v: v.prior.covariance[0, 1] == 1,
            {"gmicl.covariance.rotated([2.0, 0.5], degrees=30)": MATRIX},
        ),
        ("coordinate 5", {"[2.0, 0.5], degrees": "[1, 2, 3, 4, 5], degrees"}),
        ("At d = 1, c = 2", {"[2.0, 0.5], degrees": "[3], degrees", "classes=3": "classes=2"}),
        ("At d = 2, c = 12", {"classes=3": "classes=12", "sample(3)": "sample(1)"}),
        (lambda v: len(v.tasks.means) == 8, {"sample(3)": "sample(8)", "length=60": "length=1"}),
        ("The book says that descent ends near W*", {"range(600)": "range(3)"}),
        ("$i=9$", {"length=6)": "length=9)"}),
        (
            lambda v: v.sparse.weight.tolist() == [[2, 1], [1, 2]],
            {"torch.randn(prior.dim, prior.dim, dtype=torch.float64)": MATRIX},
        ),
        ("N = M = 3 ", {"length = 100": "length = 3"}),
        ("1.00, 0.67 |", {"c, N = 3, 20": "c, N = 2, 5", "[2.0, 0.5]  #": "[1, 2, 3]  #"}),
    ],
    "binary": [
        ("3Λ⁻¹", {f"gmicl.covariance.rotated({STANDARD})": MATRIX, "classes=2": "classes=3"}),
        ("At $d$ = 2 and $N$ = 100, Lemma", {f"({STANDARD}, classes=2)": f"({MATRIX}, classes=2)"}),
        (
            "between $N$ = 5 and 500",
            {
                f"({STANDARD}, c": "([3], c",
                "[10, 20, 50, 100, 300, 1000, 10_000, 100_000]": "500, 5",
            },
        ),
        ("$d$ = 3 and $N$ = 100", {"[1, 2], classes=2": "[1, 2, 50], classes=3"}),
        ("$d$ = 2 and $N$ = 1.", {"[1, 2], classes=2": "[1e-4, 2e-4], classes=2", "=100)": "=1)"}),
        (
            "N = 70",
            {
                "[10, 100, 1000, 10**4, 10**5, 10**6]": "[30, 3]",
                "[100, 1000, 100_000]": "[70]",
                "[100, 10_000, ENDLESS]": "[40, 10, 20, 30]",
            },
        ),
        ("M = 500", {"[0.7, 1.4]": MATRIX, "100_000, []": "500, []"}),
    ],
    "multiclass": [
        (
            lambda v: v.W.shape == (3, 3) and v.one_hot.allclose(v.signs),
            {"[1, 4], classes=2": "[1, 2, 4], classes=2"},
        ),
        ("c = 7", {"[1, 2], c": "[1, 2, 3], c", "(2, 3, 6)": "(2, 3, 4, 7)"}),
        ("c = 4, κ", {"[1, 2], c": f"{MATRIX}, c", "(2, 3, 6)": "[4]"}),
        ("| 50 |", {"[0.5, 1, 2, 4], classes=5": "[1, 3], 2", "(100, 3000, 100_000)": "[50]"}),
        ("M = 300", {"(3, 10)": "[4]", STANDARD: MATRIX, "10**6, []": "300, []"}),
        ("| norms | 4 |", {"(3, 10)": "[4]", '("shares", "norms")': '["norms"]', STANDARD: MATRIX}),
    ],
    "sharper": [
        ("| c = 5 | c = 20 |", {"[2, 3, 10]": "[5, 20]", "[10, 100, 1000, 10_000]": "[30]"}),
        (
            "At d = 2 and c = 4",
            {"[0.5, 1, 2, 4], classes=3": f"{MATRIX}, classes=4", "= 100_000": "= 500"},
        ),
    ],
    "experiments": [
        (
            lambda v: (v.deep.dim, v.deep.classes) == (2, 5),
            {"[0.5, 1, 2, 4], classes=3": f"{MATRIX}, classes=5", "= 30": "= 5"},
        ),
        (
            lambda v: v.best.shape == (2, 2) and v.full.classes == 4,
            {f"{STANDARD}, classes=3), 100\nd": f"{MATRIX}, classes=4), 20\nd"},
        ),
        ("Error at M = 7", {"classes=3), 100\nmodel": "classes=5), 7\nmodel"}),
    ],
    "lda": [
        ("50 of each class", {f"{STANDARD}, classes=3": f"{MATRIX}, classes=2"}),
        (
            "d = 5 and M = N = 4",
            {STANDARD: "[1] * 5", "classes=3": "classes=7", ", 100  #": ", 4  #"},
        ),
        ("| Mine |", {'"LDA": gmicl.LDA(c),': "", '"W* for cΛ⁻¹"': '"Mine"'}),
        (lambda v: len(v.x) == 50, {"draw(300,": "draw(50,"}),
    ],
    "your-own": [
        ("d = 2, M = 50", {f"{STANDARD}, classes=3": f"{MATRIX}, classes=4", "range(3)": "[0]"}),
        ("At $M$ = 20", {"[10, 30, 100]": "[20]"}),
        ("M = 12", {"50, [0, 0.1, 0.2, 0.3, 0.4]": "12, [0.9, 0.1]"}),
        (
            "These 6 digits",
            {"< 5": "< 6", "classes=3": "classes=2", "scale = 10": "scale = 3", "[10, 30]": "[8]"},
        ),
    ],
    "beyond": [
        (
            lambda v: v.stack.dim == 2 and v.stack.classes == 2,
            {"[1] * 20, classes=3, freedom=40": f"{MATRIX}, 2, 10", "), 100": "), 20"},
        ),
        ("with all 4", {'ready("linear", gmicl.LinearTransformer(*sizes, layers=6))': "stack"}),
        ("| Mine |", {'"One layer": one_layer': '"Mine": stack'}),
        (
            lambda v: v.centred.covariance[0, 0] == 2,
            {f"papers = gmicl.TaskPrior({STANDARD}": "papers = gmicl.TaskPrior([2] * 20"},
        ),
    ],
    "your-study": [
        ("N = 7", {"[10, 30, 300]": "7", "[10, 100, 1000, 10_000]": "[9]", "[0, 1]": "[3]"}),
        (
            lambda v: v.run(5, 5, 0).log_loss.value > 1.3,
            {"gmicl.covariance.rotated([0.5, 1, 1, 2, 4]), classes=3": f"{MATRIX}, classes=5"},
        ),
        (
            lambda v: {row["K"] for row in v.pools.rows} == {1},
            {"[0.5, 1, 2, 4], classes=3), 30": f"{MATRIX}, 2), 5", "[4, 32, 128, 1024]": "[1]"},
        ),
        ("Mine", {'"the trained model"': '"Mine"', "[4, 32, 128, 1024]": "[9, 3]"}),
        ("| Mine |", {'"In context"': '"Mine"', "KFold(5": "KFold(2"}),
    ],
}
# What the message must say, and the replacements.
STOPS = {
    "your-study": [("no values for N", {"[10, 30, 300]": "[]"})],
    "setup": [
        ("one list", {"[2.0, 0.5]  #": f"{MATRIX}  #"}),
        (
            "positive definite",
            {"gmicl.covariance.rotated([2.0, 0.5], degrees=30)": "[[1, 2], [2, 1]]"},
        ),
    ],
    "binary": [
        ("keep classes=2", {f"({STANDARD}, classes=2)": f"({STANDARD}, classes=3)"}),
        ("two lengths", {"[10, 20, 50, 100, 300, 1000, 10_000, 100_000]": "[10]"}),
        ("two variances", {"[0.7, 1.4]": "[1, 2, 3]"}),
    ],
    "multiclass": [
        ("keep classes=2", {"[1, 4], classes=2": "[1, 4], classes=3"}),
        ("2, 3, 5, 10, 20", {"c=10, N=1000": "c=4, N=1000"}),
    ],
    "sharper": [("2, 3, 5, 10, 20", {"[2, 3, 10]": "[2, 4]"})],
    "experiments": [("train a model", {"(20), classes=3), 100\nmodel": "(5), 3), 100\nmodel"})],
    "your-own": [("two STRENGTHS", {"[0, 0.1, 0.2, 0.3, 0.4]": "[0.2]"})],
    "beyond": [
        ("freedom must be above", {"[1] * 20, classes=3": "[1] * 50, classes=3"}),
        (
            "gmicl.train",
            {f"papers = gmicl.TaskPrior({STANDARD}": "papers = gmicl.TaskPrior([1, 2]"},
        ),
    ],
}


@pytest.fixture(scope="module")
def chapter():
    with tiny_samples():
        yield cache(Chapter)


def cases(table):
    return [
        pytest.param(name, *case, id=f"{name}-{at}")
        for name, edits in table.items()
        for at, case in enumerate(edits)
    ]


@pytest.mark.parametrize(("name", "shown", "replacements"), cases(RUNS_ON))
def test_the_chapter_follows_an_edit_to_its_end(chapter, name, shown, replacements):
    run = chapter(name)
    at, output = run.edit(replacements)
    after = "\n".join([output, *run.run_on(at)])
    if callable(shown):
        assert shown(SimpleNamespace(**run.edited))
    else:
        assert shown in after
        assert shown not in "\n".join(run.outputs[at:])


@pytest.mark.parametrize(("name", "message", "replacements"), cases(STOPS))
def test_an_edit_that_cannot_work_stops_in_its_cell(chapter, name, message, replacements):
    edit = chapter(name).edit
    with pytest.raises((AssertionError, ValueError), match=re.escape(message)):
        edit(replacements)


@pytest.mark.parametrize("name", [path.stem for path in sorted(BOOK.glob("*.ipynb"))])
def test_every_cell_gives_the_same_again_in_reverse_order(chapter, name):
    run = chapter(name)
    run.go_to(len(run.sources))
    for source, first in zip(run.sources[::-1], run.outputs[::-1], strict=True):
        assert run.names.run(source) == first, source
