"""The views beyond the plane, in a browser, against the package."""

import contextlib
import io
import re

import numpy as np
import pandas as pd
import pytest
import torch
from figures import change, drag, handle, link, read, settled, write_page
from playwright.sync_api import expect
from reference import assert_agree

import gmicl
from gmicl import Estimate, covariance
from gmicl.widgets import playground
from gmicl.widgets.views import networks

SMALL = {"d": 2, "c": 2}  # quick to settle
APART = {"d": 40, "c": 2, "variance": 0.1, "condition": 1}  # the classes hardly overlap


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    for view, start in (("errors", SMALL), ("weights", SMALL), ("layers", {"M": 5})):
        write_page(folder / f"{view}.html", playground(view, **start))
    return folder


@pytest.fixture
def opened(open_address, pages):
    """Open a view from a link, under file://."""

    def open_view(view, query=None, fresh=False, **state):
        address = (pages / f"{view}.html").as_uri() + (query or link(view, **state))
        page = open_address(address, {"reduced_motion": "no-preference", "fresh": fresh})
        return page.locator(".gmicl-playground")

    return open_view


def said(root, words):
    sentence = settled(root).locator(".gmicl-say").text_content()
    found = re.search(rf"{words} ([\d.]+) ± ([\d.]*\d)", sentence)
    assert found, sentence
    return Estimate(*map(float, found.groups()))


def drawn_setting(seed, **fixed):
    rng = np.random.default_rng(seed)
    setting = {"d": int(rng.integers(2, 9)), "c": int(rng.integers(2, 6))}
    setting |= {name: int(10 ** rng.uniform(0.5, 3)) for name in "NM"} | {"seed": seed} | fixed
    if setting.get("shape"):
        return setting | {"variance": rng.uniform(1, 5), "condition": rng.uniform(1, 20)}
    variances = np.exp(rng.uniform(-0.5, 2, setting["d"]))
    return setting | {"covariance": covariance.rotated(variances, seed=seed).tolist()}


SETTINGS = {
    "rotated": drawn_setting(0),
    "d=1": drawn_setting(1, d=1),
    "M<d": drawn_setting(2, d=14, M=9),
    "N=2": drawn_setting(3, N=2, shape="spike"),
    "N=1e6": drawn_setting(4, N=10**6, M=10**6, shape="correlated"),
}


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_the_errors_on_the_page_are_the_packages(opened, setting):
    root, prior = opened("errors", **setting), playground("errors", **setting).prior
    best = gmicl.minimizer(prior, setting["N"], rtol=0.03)
    trace = best.correction.trace
    slack = trace.stderr / trace.value * prior.classes * best.correction.value
    weights = (best.value, best.value + slack)  # the second shows what W*'s own error does
    models = [gmicl.SparseTransformer.from_weight(each, prior.classes) for each in weights]
    for words, M in (("error is", setting["M"]), ("endless prompt leaves", 10**15)):
        error, moved = (gmicl.evaluate(model, prior, M, 30_000).error for model in models)
        assert_agree(said(root, words), error, extra=moved.value - error.value, power=0.05)
    if setting["M"] <= 1000:
        rival = gmicl.evaluate(gmicl.LDA(prior.classes), prior, setting["M"], 1500, 8)
        assert_agree(said(root, "LDA has"), rival.error, power=0.05)


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_the_weights_on_the_page_are_the_packages(opened, setting):
    setting = {name: value for name, value in setting.items() if name != "M"}
    root, prior = opened("weights", **setting), playground("weights", **setting).prior
    best = gmicl.minimizer(prior, setting["N"], rtol=0.03)
    gap, shown = best.correction, said(root, "size of G is")
    at = gap.value.abs().argmax()
    assert_agree(
        shown, Estimate(float(gap.value.abs().max()), float(gap.stderr.flatten()[at])), power=0.05
    )
    # The page stops once no entry's standard error is above 2% of the largest entry.
    spread = (best.stderr**2 + (0.02 * prior.classes * shown.value) ** 2).sqrt()
    weight = torch.tensor(read(root, "frame.numbers.W"), dtype=torch.float64)
    assert ((weight - best.value).abs() < 4 * spread).all()


def test_against_n_each_point_is_that_of_its_own_setting(opened):
    root = opened("errors", against="N", M=30)
    curves = read(root, "frame.solved.curves")
    points = {name: {p["length"]: p["estimate"] for p in curves[name]} for name in curves}
    change(root, N=3, against="M")
    assert_agree(said(root, "error is"), Estimate(**points["layer"][3]), power=0.05)
    assert_agree(said(root, "endless prompt leaves"), Estimate(**points["limit"][3]), power=0.05)


def test_each_shipped_pair_predicts_as_in_python(opened):
    predict = """async ({playground: app}, [name, c, examples, queries]) => {
        const packed = await app.host.asset(name);
        const models = {...packed, network: app.load("mathematics/network.js").unpack(packed)};
        const {layer, deep} = app.load("mathematics/any/layers.js").predictors(models, examples, c);
        return {sparse: queries.map(layer), softmax: queries.map(deep)};
    }"""
    root = opened("layers")
    for c, N in networks.STANDARD:
        p = gmicl.TaskPrior(covariance.standard(), c).draw(1, 37, 20)
        pairs = zip(p.x[0].tolist(), p.y[0].tolist(), strict=True)
        examples = [{"point": x, "label": y} for x, y in pairs]
        found = root.evaluate(predict, [f"c{c}-N{N}", c, examples, p.query[0].tolist()])
        for name, probs in found.items():
            expected = gmicl.pretrained(c, N, model=name).predict(p.x, p.y, p.query)[0]
            np.testing.assert_allclose(probs, expected, atol=1e-4)


def run_python(root):
    settled(root).get_by_role("button", name="Python").click()
    scope, printed = {}, io.StringIO()
    with contextlib.redirect_stdout(printed):
        exec(root.locator("pre:visible").text_content(), scope)
    return scope, printed.getvalue()


def estimates_in(text):
    return [Estimate(*map(float, pair)) for pair in re.findall(r"([\d.]+) ± ([\d.]+)", text)]


@pytest.mark.parametrize(
    "setting",
    [{"shift": "covariance", "N": 50}, {"shift": "norms", "c": 2, "N": 20}],
    ids=["covariance", "norms"],
)
def test_the_layers_errors_are_those_of_its_python(opened, setting):
    root = opened("layers", fresh=True, M=30, strength=1, **setting)
    scope, printed = run_python(root)
    assert (scope["prior"].shift, scope["prior"].classes) == (setting["shift"], setting.get("c", 3))
    deep, layer = estimates_in(printed)
    assert_agree(said(root, "error is"), deep)
    assert_agree(said(root, "layer has"), layer)
    files = [request.url.rpartition("/")[2] for request in root.page.requests()[1:]]
    needed = "c2-N100.json.js" if "c" in setting else "c3-N50.json.js"
    assert [name for name in files if name.endswith(".js")] == ["site.js", needed]


def test_the_layers_are_tested_on_a_pasted_covariance(opened):
    root, own = opened("layers", M=30, strength=1), covariance.rotated(covariance.standard(20))
    box = root.locator("textarea")
    box.fill("1 2 3")
    box.blur()
    expect(root.get_by_role("alert")).to_contain_text("20")
    box.fill("\n".join("\t".join(map(repr, row)) for row in own.tolist()))
    box.blur()
    scope, printed = run_python(settled(root))
    expect(root.locator("option:checked")).to_have_text("covariance: to your own")
    assert type(scope["prior"]) is gmicl.TaskPrior
    assert scope["prior"].covariance.allclose(own)
    deep, layer = estimates_in(printed)
    assert_agree(said(root, "error is"), deep, power=0.2)
    assert_agree(said(root, "layer has"), layer, power=0.2)


def test_the_python_of_errors_and_weights_runs_and_agrees(opened):
    root = opened("errors", d=3, shape="ratios", N=20, M=7)
    assert_agree(said(root, "error is"), *estimates_in(run_python(root)[1]), power=0.05)
    root = opened("weights", covariance=[[2, 1], [1, 2]], N=20)
    size = float(run_python(root)[1])
    assert_agree(said(root, "size of G is"), Estimate(size, 0.02 * size), power=0.05)


def test_a_shape_is_one_matrix_in_the_page_its_python_and_the_package(opened):
    build = """({playground: app}, state) => {
        const {spectrumAt, priorLines} = app.load("any/setting.js");
        const {values, axes} = spectrumAt(state);
        return [app.load("mathematics/spectrum.js").fromSpectrum(values, axes), priorLines(state)];
    }"""
    root = opened("weights")
    for shape in ("even", "ratios", "spike", "correlated"):
        for d in (1, 6):
            state = {"shape": shape, "d": d, "c": 4, "variance": 2.5, "condition": 7}
            matrix, lines = root.evaluate(build, state)
            exec("\n".join(lines), scope := {})
            for prior in (scope["prior"], playground("errors", **state).prior):
                np.testing.assert_allclose(prior.covariance, matrix, atol=1e-12)
            assert np.trace(matrix) == pytest.approx(2.5 * d)
            assert np.linalg.cond(matrix) == pytest.approx(7 if d > 1 else 1)


def test_a_pinned_curve_stays_in_the_picture_the_link_and_the_data(opened):
    root = opened("errors", N=10)
    before = read(root, "frame.solved.curves.layer")
    root.get_by_role("button", name="Pin curve").click()
    change(root, N=1000, covariance="1 2 4")
    assert read(root, "frame.solved.curves.pinned") == before
    root.page.wait_for_url(re.compile("covariance"))
    fresh = opened("errors", "?" + root.page.url.partition("?")[2])
    assert read(fresh, "frame.solved") == read(root, "frame.solved")

    with fresh.page.expect_download() as download:
        fresh.get_by_text("Download").click()
        fresh.get_by_role("button", name="Save data").click()
    table = pd.read_csv(download.value.path()).set_index(["curve", "d", "N", "M"])
    own = table.loc["the trained layer", 3, 1000, 100]
    assert own["error"] == pytest.approx(said(fresh, "error is").value, abs=own["stderr"])
    pinned = [point["estimate"]["value"] for point in before]
    assert table.loc["pinned"].loc[2, 10]["error"].tolist() == pytest.approx(pinned)


def test_the_readers_point_follows_a_drag_and_the_arrow_keys(opened):
    root = opened("errors", M=1)
    handle(settled(root), "M").press("ArrowRight")
    assert read(root, "state.M") == 2
    drag(root, "M", [300, 40])
    assert 100 < read(root, "frame.state.M") < 1000


def test_a_pasted_matrix_sets_d_and_a_bad_one_changes_nothing(opened):
    paste = """(box, text) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text", text);
        box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}));
    }"""
    root = opened("weights")
    box, alert = root.locator("textarea"), root.get_by_role("alert")
    box.evaluate(paste, "2\t0,5\t0\r\n0,5\t1\t0\r\n0\t0\t3\r\n")
    good = read(root, "frame")
    assert good["state"]["covariance"] == [[2, 0.5, 0], [0.5, 1, 0], [0, 0, 3]]
    assert root.get_by_label("Type a value for d").input_value() == "3"
    refused = {"1 2; 2 1": "positive definite", "1 " * 65: "up to 64", "1 " * 10**5: "too large"}
    for text, cause in refused.items():
        box.evaluate(paste, text)
        assert cause in alert.text_content()
        assert read(root, "frame") == good
    root.get_by_label("Λ's variances").select_option("log-spaced")
    assert (read(root, "state.d"), box.input_value()) == (3, "")


def test_a_link_past_the_limits_gets_a_message(opened):
    root = opened("errors", d=100_000, M=7, pinned={"c": 99})
    assert said(root, "M = 7 the layer's error is").value > 0
    alert = root.get_by_role("alert").text_content()
    assert "d must be a whole number from 1 to 64" in alert
    assert "c must be a whole number from 2 to 20" in alert


def test_where_the_classes_hardly_overlap_it_says_so_and_draws_no_point(opened):
    root = opened("errors", N=100_000, M=1000, **APART)
    solved = read(root, "frame.solved")
    assert "classes hardly overlap" in root.locator(".gmicl-say").text_content()
    assert not any(solved["own"].values())
    assert solved["curves"]["lda"][0]["estimate"]["value"] > 0.1  # short prompts do err
    assert not any(point["estimate"] for point in solved["curves"]["layer"])
    assert root.locator(".gmicl-handle:visible").count() == 0


def test_an_answer_comes_early_and_under_its_own_labels(opened):
    watch = """(root) => new Promise((done) => {
        const [app, seen, moves] = [root.playground, [], [{d: 5}, {M: 7}, {d: 9, M: 13}]];
        const {say} = app.view;
        app.view.say = (frame) => {
            const {state, solved: {W, own, curves}} = frame;
            const length = curves.layer.find(({estimate}) => estimate === own.layer).length;
            seen.push([state.d, W.length, state.M, length, own.layer.stderr]);
            if (moves.length) queueMicrotask(() => app.set(moves.shift()));
            else if (frame.done && state.d === 9) done(seen);
            return say(frame);
        };
        app.redraw();
    })"""
    seen = np.array(settled(opened("errors")).evaluate(watch))
    assert (seen[:, [0, 2]] == seen[:, [1, 3]]).all()
    errors = seen[seen[:, 0] == 9, 4]
    assert errors[0] > 1.3 * errors[-1]


@pytest.mark.parametrize(
    ("view", "words"), [("errors", "W* cannot be solved"), ("weights", "Where the curve is")]
)
def test_a_note_stands_above_the_axes(opened, view, words):
    heights = """({playground: app}, words) => {
        const {prototype} = app.load("drawing/pen.js").Pen, {text, axes} = prototype, found = {};
        prototype.text = function (line, x, y, style) {
            if (line.startsWith(words)) found.note = y;
            return text.call(this, line, x, y, style);
        };
        prototype.axes = function (box, ...scales) {
            found.axes = box.y;
            return axes.call(this, box, ...scales);
        };
        app.draw();
        return found;
    }"""
    found = settled(opened(view, N=10**6, **APART)).evaluate(heights, words)
    assert found["note"] + 8 < found["axes"]


def test_a_figure_that_has_settled_or_is_off_screen_does_no_work(opened):
    count = """(root) => new Promise((done) => {
        let calls = 0;
        const {worker} = root.playground.solver;
        const [post, frame] = [worker.postMessage.bind(worker), requestAnimationFrame];
        worker.postMessage = (message) => (calls++, post(message));
        window.requestAnimationFrame = (work) => (calls++, frame(work));
        setTimeout(() => done(calls), 500);
    })"""
    root = settled(opened("errors"))
    assert root.evaluate(count) == 0
    root.evaluate("(root) => root.playground.set({d: 64, c: 10})")
    assert root.evaluate(count) > 0
    root.evaluate("(root) => { root.style.marginTop = '500vh'; scrollTo(0, 0); }")
    root.page.wait_for_function(
        "(({solver, request}) => !solver.visible && !solver.waiting && !request)"
        "(document.querySelector('.gmicl-playground').playground)"
    )
    assert (root.evaluate(count), root.get_attribute("aria-busy")) == (0, "true")
