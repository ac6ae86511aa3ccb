"""The mathematics of the views in the plane, against the package."""

import math

import numpy as np
import pytest
import torch
from figures import drag, handle, read, scene, settled
from playwright.sync_api import expect
from reference import assert_mean
from scipy.stats import binom, chisquare

import gmicl
from gmicl import theory
from gmicl.widgets import Step, bundle, playground
from gmicl.widgets.views.drawn import prompt_of, task_of

COVARIANCE = [[2, -0.6], [-0.6, 0.7]]


def close(found, expected):
    np.testing.assert_allclose(found, np.squeeze(np.asarray(expected)), atol=1e-6, rtol=0)


@pytest.fixture(scope="module")
def mathematics(browser):
    """A blank page in which the functions that train are global."""
    page = browser.new_page()
    page.add_script_tag(
        content=f"""const load = ({bundle.program()})();
        for (const name of ["algebra", "random", "training"])
          Object.assign(window, load(`mathematics/${{name}}.js`));
        window.finish = (job) => {{
          for (let at; ; ) if ((at = job.next()).done) return at.value;
        }};"""
    )
    yield page
    page.close()


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("training", {"c": 10, "M": 10_000}),
        ("attention", {"c": 4, "M": 1}),
        ("attention", {"M": 25}),
        ("descent", {"N": 30}),
        ("attention", {"c": 6, "white": [[1, 0], [0, 2], [-1, 0]]}),
        ("prompts", {}),
        (
            "assumptions",
            {
                "share": 0.7,
                "test_covariance": [[1, 0.2], [0.2, 3]],
                "c": 2,
                "equal_norms": False,
                "white": [[1, 0], [-1, 2]],
            },
        ),
        ("ladder", {"rung": 4, "edits": {"1": None, "3": [1, 2, 0], "10000": [-2, 0.5, 2]}}),
        ("ladder", {"rung": 4, "M": 4}),
    ],
)
def test_each_views_numbers_are_the_packages(view, name, state):
    root = view(name, covariance=COVARIANCE, **state)
    state, found = read(root, "state"), read(root, "frame.numbers")
    assert state["covariance"] == COVARIANCE
    task, p, c = task_of(state), prompt_of(state), state["c"]
    prior, points = (
        gmicl.TaskPrior(COVARIANCE, c),
        [[e["point"] for e in scene(root)["tests"]]],
    )
    model = gmicl.SparseTransformer.from_weight(found["W"], c)
    close([each["point"] for each in scene(root)["examples"]][-1], p.x[0, -1])

    def check(shown, predict):
        close(shown["probs"], predict(p.query))
        close(shown["truth"], p.posterior)
        if "error" in shown:
            close(
                shown["error"],
                gmicl.inference_error(predict(points), task.posterior(points)).mean(),
            )

    check(found, lambda q: model.predict(p.x, p.y, q))
    if name == "attention":
        trace = model.trace(p.x, p.y, p.query)
        close(found["scores"], state["M"] * trace.attention)
        close(found["logits"], trace.logits)
    elif name == "training":
        close(found["ideal"], theory.limit_weight(prior))
    elif name == "prompts":
        close(found["far"], theory.limit_prediction(task, p.query, found["W"]))
    elif name == "assumptions":
        check(
            found["limit"], lambda q: theory.limit_prediction(task, q, theory.limit_weight(prior))
        )
    elif name == "ladder":
        ideal = gmicl.SparseTransformer.from_weight(theory.limit_weight(prior), c)
        rules = {0: gmicl.LDA(c), 1: gmicl.LDA(c, COVARIANCE, [1 / c] * c), 3: ideal}
        for at, rule in rules.items():
            check(found["rungs"][at], lambda q, rule=rule: rule.predict(p.x, p.y, q))
        members = torch.eye(c).double()[p.y]
        slopes = (
            members.mT @ p.x / members.sum(1).clamp_min(1)[..., None] @ prior.covariance.inverse()
        )
        check(
            found["rungs"][2],
            lambda q: (torch.as_tensor(q, dtype=torch.float64) @ slopes.mT).softmax(-1),
        )


def test_its_descent_is_the_packages_on_the_same_sample(view, mathematics):
    root = view("descent", covariance=COVARIANCE, step=0)
    sums, query, truth = map(
        np.array,
        mathematics.evaluate(
            """(covariance) => {
              const drawn = finish(sampleTasks(eigen(covariance).values, 2, 10, 1500));
              return [drawn.sums, drawn.queries, drawn.truths].map((each) => [...each]);
            }""",
            COVARIANCE,
        ),
    )
    # One example of each class has the same sums. Its mirror image keeps the gradient diagonal.
    x, query = (
        np.concatenate([v, v * [1, -1]])
        for v in (2 * sums.reshape(-1, 2, 2), query.reshape(-1, 1, 2))
    )
    y = np.tile([0, 1], (len(x), 1))
    sample = gmicl.Prompts(x, y, query, y[:, :1], np.tile(truth.reshape(-1, 1, 2), (2, 1, 1)))
    risk, path = theory.Risk(sample, 2, targets="soft"), read(root, "frame.solved.path")
    close(1 / read(root, "frame.solved.eta"), risk.trace_bound().value)
    close(read(root, "frame.solved.best"), risk.minimizer().diag())
    model, step = gmicl.SparseTransformer(2, 2).double(), 1 / risk.trace_bound().value
    run = gmicl.train(model, sample, steps=len(path) - 1, optimizer="gd", lr=step, targets="soft")
    close(path, run.weights.diagonal(dim1=1, dim2=2))
    close(read(root, "frame.solved.losses")[:-1], run.loss)
    numbers, rings = read(root, "frame.numbers"), read(root, "frame.solved.rings")
    assert (numbers["distances"] <= np.exp(-np.arange(len(path)) / numbers["kappa"]) + 1e-12).all()
    root.get_by_label("η, step size").press("End")
    assert min(read(root, "frame.numbers.distances")[-50:]) > 1e-3
    expect(root.locator(".gmicl-say")).to_contain_text("overshoots")

    levels = np.array([[float(risk.loss(np.diag(w)).value) for w in ring[::9]] for ring in rings])
    excess = levels - float(risk.loss(risk.minimizer()).value)
    assert (np.ptp(excess, axis=1) < 0.03 * excess.mean(1)).all()
    assert levels[6] == pytest.approx(math.log(2), rel=0.01)  # the contour through W = 0


def test_descent_is_drawn_on_equal_axes_beside_the_classifier_of_the_present_step(view):
    root = view("descent", covariance=[[2, 0], [0, 0.7]], trained=0.3)
    numbers, path = read(root, "frame.numbers"), np.array(read(root, "frame.solved.path"))
    assert 0 < numbers["steps"] < 10
    close(numbers["W"], np.diag(path[numbers["steps"]]))
    drawn = root.evaluate(
        """({playground: app}) => {
          const {prototype} = app.load("drawing/pen.js").Pen, {line} = prototype, lines = [];
          prototype.line = function (points, style) {
            lines.push(points);
            line.call(this, points, style);
          };
          app.draw();
          return lines.find((points) => points.length === app.frame.solved.path.length);
        }"""
    )
    across, up = np.subtract(drawn[-1], drawn[0]) / path[-1, ::-1]
    assert across == pytest.approx(-up)


@pytest.mark.parametrize(("classes", "length"), [(2, 1), (3, 200), (10, 30), (5, 10_000)])
def test_its_weights_are_the_minimiser(mathematics, view, classes, length):
    ends = mathematics.evaluate(
        """([c, N]) => range(12).map((seed) => {
          return finish(minimum(finish(sampleTasks([2, 0.5], c, N, 9000, seed)), [2, 0.5], N)).w;
        })""",
        [classes, length],
    )
    best = gmicl.minimizer(gmicl.TaskPrior([2, 0.5], classes), length, rtol=0.004)
    value, spread = best.value.diag().numpy(), np.std(ends, 0, ddof=1)
    stderr = np.hypot(spread / math.sqrt(12), best.stderr.diag().numpy())
    assert (np.abs(np.mean(ends, 0) - value) < 4.5 * stderr).all()
    assert (spread < 0.05 * value).all()
    shown = read(
        view("training", c=classes, N=length, covariance=[[2, 0], [0, 0.5]]), "frame.solved.W"
    )
    close(np.diag(shown), ends[0])


@pytest.mark.parametrize(("n", "p"), [(5, 0.5), (99, 0.1), (20, 0.5), (10_000, 1 / 3)])
def test_its_counts_are_binomial(mathematics, n, p):
    draw = (
        "([n, p]) => { const r = generator(1); return range(50000).map(() => binomial(r, n, p)); }"
    )
    counts = np.array(mathematics.evaluate(draw, [n, p]))
    edges = np.unique([-1, *binom.ppf(np.linspace(0.002, 0.998, 30), n, p), n + 0.25]) + 0.5
    expected = np.diff(binom.cdf(edges, n, p))
    found = np.histogram(counts, edges)[0][expected > 0]
    assert chisquare(found, 50_000 * expected[expected > 0]).pvalue > 1e-4
    assert_mean(counts, n * p)


def test_train_starts_from_zero_and_ends_at_the_minimiser(view):
    root = view("training")
    best, error = read(root, "frame.solved.W"), read(root, "frame.numbers.error")
    losses = [each["loss"] for each in read(root, "frame.solved.path")]
    assert losses[0] == pytest.approx(math.log(3))
    assert (np.diff(losses) <= 0).all()
    assert losses[-1] == pytest.approx(read(root, "frame.solved.least"), abs=1e-5)
    first = """(root) => { root.querySelector(".gmicl-player").click(); root.playground.draw();
      return root.playground.frame.numbers.error; }"""
    assert root.evaluate(first) > 2 * error
    assert read(root, "frame.numbers.W") == best


def test_moving_a_mean_says_why_the_others_follow(view):
    root = view("assumptions")
    lettering = """(root) => {
      const [context, words] = [root.querySelector("canvas").getContext("2d"), []];
      context.fillText = (text) => words.push(text);
      root.playground.draw();
      return words.join();
    }"""
    assert "norms equal" not in root.evaluate(lettering)
    handle(root, "Mean 1").press("ArrowUp")
    assert "norms equal" in root.evaluate(lettering)
    root.get_by_role("switch", name="Equal norms").click()
    handle(root, "Mean 1").press("ArrowUp")
    assert "norms equal" not in root.evaluate(lettering)


def test_dragging_keeps_the_norms_and_the_model_follows_the_noise(view):
    root = view("assumptions")
    weight = read(root, "frame.solved.W")
    drag(root, "Mean 1", [30, 10])
    norms = np.linalg.norm(read(root, "state.white"), axis=1)
    assert norms == pytest.approx(norms[0], abs=0.002) != 1.8
    assert read(root, "frame.numbers.limit.error") < 1e-9
    drag(root, "Axis 2 of the covariance", [-15, -15])
    assert read(root, "frame.solved.W") != weight
    for switch, name in (
        ("Equal norms", "Mean 2"),
        ("Test on another", "Axis 1 of the covariance"),
    ):
        root.get_by_role("button", name="Reset").click()
        root.get_by_role("switch", name=switch).click()
        before = scene(root)["task"]
        for _ in range(8):
            handle(root, name).press("ArrowUp")
        assert scene(root)["task"] != before
        assert read(root, "frame.numbers.limit.error") > 0.03
        assert read(root, "frame.solved.W") == weight


def test_the_switch_to_another_covariance_gives_another_at_once(view):
    root = view("assumptions", covariance=[[3, 1], [1, 2]])
    root.get_by_role("switch", name="Test on another").click()
    assert scene(root)["task"]["covariance"] == [[2, -1], [-1, 3]]
    assert read(root, "frame.numbers.limit.error") > 0.03


def test_a_tap_adds_an_example_only_where_the_reader_can_take_it_back(bare_page, open_address):
    live = playground("ladder", M=8, tour=[Step("Eight examples.", show="plane", hide="ring")])
    root = settled(open_address(bare_page(live)).locator(".gmicl-playground"))
    for length in (8, 9):
        root.locator("canvas").click(position={"x": 20, "y": 40})
        assert read(root, "frame.numbers.length") == length
        root.locator(".gmicl-quiet").dispatch_event("click")
        settled(root)
