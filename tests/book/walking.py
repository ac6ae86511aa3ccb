"""Go through a figure's tour and its "Try it" links as a reader does, and evaluate their checks.

A step's check must hold wherever the reader can take the figure while its words stay on show. A
link's must hold in whichever order the links are followed.
"""

import ast
import json
from types import SimpleNamespace

from figures import read

OTHER_SEEDS = (11, 12)
TEXTS = "(all) => all.map((each) => each.textContent)"
# What the reader can do in this step, done on the page itself: each slider and menu to both ends,
# each switch and button, a matrix typed, each kind of handle dragged out and in, and taps. It gives
# the changes after which the step's words are still there.
MOVES = """({playground: app}) => {
  const {differences} = app.load("page/state.js"), start = app.state, moves = new Map();
  const words = () => app.tour.words.querySelector(":scope > span:not(.gmicl-reply)");
  const shown = (selector) => [...app.root.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility() && !each.closest(".gmicl-tour, .gmicl-links"));
  const attempt = (action) => {
    action();
    app.tour.show(app.frame);
    const changes = differences(app.state, start);
    if (words() && Object.keys(changes).length) moves.set(JSON.stringify(changes), changes);
    app.change(start);
  };
  const send = (input, value, ...kinds) => attempt(() => {
    Object.assign(input, value);
    for (const kind of kinds) input.dispatchEvent(new Event(kind, {bubbles: true}));
  });
  for (const input of shown("[type=range]"))
    for (const value of [0, input.max]) send(input, {value}, "input");
  for (const menu of shown("select"))
    for (const selectedIndex of [0, menu.length - 1]) send(menu, {selectedIndex}, "change");
  for (const input of shown("[type=checkbox], .gmicl-row > button")) attempt(() => input.click());
  for (const box of shown(".gmicl-matrix input:first-of-type"))
    send(box, {value: "25 0; 0 0.05"}, "input", "focusout");
  const kinds = new Map(app.hand.placed.toReversed().map(({handle}) => [handle.part, handle]));
  for (const {box: {x, y, w, h}, move} of kinds.values())
    [[x + 10, y + 10], [x + w / 2 + 10, y + h / 2 + 5]].forEach((to, end) => {
      // Each step takes the first one's drag, so that they share its slow work.
      const changes = move(to, start), key = `${end} ${Object.keys(changes)}`;
      attempt(() => app.change((app.root.drags ??= {})[key] ??= changes));
    });
  const {width, height} = app.picture.canvas.getBoundingClientRect(), taps = new Map();
  for (let y = 4; y < height; y += 8) for (let x = 4; x < width; x += 8) {
    const target = app.hand.targets.findLast((each) => each.covers([x, y], 12));
    const tap = target?.tap ?? target?.hover ?? target?.peek;
    if (tap) taps.set(tap, [taps.get(tap)?.[0] ?? [x, y], [x, y]]);
  }
  for (const [tap, ends] of taps) for (const at of ends) attempt(() => app.change(tap(at, start)));
  return [...moves.values()];
}"""
# The slow work is done once for each setting that it needs, and nothing is drawn meanwhile.
NUMBERS = """async (root, state) => {
  const {view, frame, host, rows, load} = root.playground, solved = (root.solved ??= new Map());
  const {changed, picked} = load("page/state.js"), needs = (state) => picked(state, view.needs);
  const wanted = needs(changed(rows, root.playground.state, state)), key = JSON.stringify(wanted);
  if (frame.done) solved.set(JSON.stringify(needs(frame.state)), frame.solved);
  if (!solved.has(key)) {
    const name = view.asset?.(wanted), assets = (root.assets ??= {});
    const asset = name && (assets[name] ??= await host.asset(name));
    for (const result of view.solve(wanted, asset)) if (result) solved.set(key, result);
  }
  const plain = (_, value) => ArrayBuffer.isView(value) ? [...value] : value;
  return JSON.stringify(view.compute(state, solved.get(key)), plain);
}"""


class Numbers:
    """A figure's settings and numbers in one state. They are computed when one is first read."""

    def __init__(self, root, state, known):
        self._root, self._state, self._known = root, state, known

    def at(self, **changes):
        return Numbers(self._root, self._state | changes, self._known)

    def __getattr__(self, name):
        if name in self._state:
            return self._state[name]
        if (key := json.dumps(self._state, sort_keys=True)) not in self._known:
            text = self._root.evaluate(NUMBERS, self._state)
            self._known[key] = json.loads(text, object_hook=lambda each: SimpleNamespace(**each))
        return getattr(self._known[key], name)


def names_in(check):
    """The bare names that a check reads, and those that it reads after a dot."""
    nodes = list(ast.walk(ast.parse(check)))
    bare = {node.id for node in nodes if isinstance(node, ast.Name)}
    return bare, {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def walk(root):
    """The checks that fail or cannot, and the words that quote a number which the figure lacks."""
    root = root.element_handle()  # since a locator searches the whole page at each use
    figure, known, failures = json.loads(root.get_attribute("data-figure")), {}, []

    def check(name, step, words, earlier, moves=(), seeds=OTHER_SEEDS):
        state = read(root, "frame.state")
        measured = set(root.evaluate("(root) => Object.keys(root.playground.frame.numbers)"))
        if not step["check"]:
            return failures.append(f"{name} has no check")
        bare, dotted = names_in(step["check"])
        if measured.isdisjoint(bare | dotted):
            failures.append(f"{name}: its check reads nothing that the figure computes")
        if "…" in words.eval_on_selector_all("[data-number]", TEXTS):
            failures.append(f"{name}: a number is missing")
        # Outside the plane a figure is a mean over many prompts, which a seed hardly moves.
        prompts = [{"seed": seed} for seed in seeds if {"query", "seed"} <= state.keys()]
        start = Numbers(root, state, known)
        for moved in [{}, *prompts, *moves]:
            now = start.at(**moved)
            scope = {each: getattr(now, each) for each in bare & {*measured, *state}}
            others = {"at": now.at, "start": start, "before": Numbers(root, earlier | moved, known)}
            if not eval(step["check"], scope | others):
                found = {key: value for key, value in scope.items() if isinstance(value, float)}
                failures.append(f"{name} {moved}: {step['check']} is false of {found}")

    def press(button):
        root.query_selector(f".gmicl-tour button:text-is('{button}')").dispatch_event("click")

    def put(state):
        assert root.evaluate("(root, state) => root.playground.change(state)", state)

    earlier = figure["start"]
    for number, step in enumerate(figure["tour"], 1):
        if number > 1:
            press("Next")
        assert read(root, "frame.state").items() >= step["state"].items(), number
        words = root.query_selector(".gmicl-step")
        check(f"step {number}", step, words, earlier, root.evaluate(MOVES))
        earlier = step["state"]
    if figure["tour"]:
        press("Leave the tour")

    # In order from where the tour ends, and in reverse from the figure's own start.
    links = list(enumerate(figure["tries"]))
    orders = [("", earlier, links, ()), (" in reverse", figure["start"], links[::-1], OTHER_SEEDS)]
    for order, here, ordered, seeds in orders:
        for number, step in ordered:
            put(here)
            words = root.query_selector(f".gmicl-tries > span:nth-of-type({number + 1})")
            if 'href="#"' in step["words"]:
                words.query_selector(".gmicl-go").dispatch_event("click")
            earlier, here = here, read(root, "state")
            check(f"try {number + 1}{order}", step, words, earlier, seeds=seeds)
    return failures
