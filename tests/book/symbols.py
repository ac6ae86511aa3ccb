"""Scripts that work on a page's formulas."""

UNKNOWN = """(root) => [...root.querySelectorAll("[data-unknown]")].map((part) =>
  `${part.dataset.unknown} in ${part.closest("section")?.id ?? root.dataset.scope}`)"""
# Every step of every tour, and every reply, put where the tour would put it.
ALL_STEPS = """() => {
  for (const root of document.querySelectorAll(".gmicl-playground")) {
    const { tour, tries } = JSON.parse(root.dataset.figure);
    for (const { words, guess, notice } of [...tour, ...tries]) {
      const replies = [...guess.map(([, reply]) => reply), ...Object.values(notice)];
      root.insertAdjacentHTML("beforeend", `<p data-step>${words} ${replies.join(" ")}</p>`);
    }
  }
}"""
# Most of a page's elements are inside formulas, where axe has no rule. Their text stays.
PLAIN_FORMULAS = """() => {
  for (const each of document.querySelectorAll("mjx-container > svg, mjx-assistive-mml > math"))
    each.replaceChildren(each.localName === "math" ? each.textContent : "");
}"""
