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
# Each of axe's rules visits every element, and most are in formulas, where it has no rule, or in
# code, where one token shows the contrast of all like it. The text stays.
FEWER_ELEMENTS = """() => {
  const kindOf = (token) =>
    [token.className, token.checkVisibility(), token.closest("div").parentNode.className].join();
  const kinds = Map.groupBy(document.querySelectorAll("pre > span:not(:has(*))"), kindOf);
  for (const [, ...rest] of kinds.values())
    for (const token of rest) token.replaceWith(token.textContent);
  for (const word of document.querySelectorAll("span.pre")) word.replaceWith(...word.childNodes);
  document.body.normalize();
  for (const each of document.querySelectorAll("mjx-container > svg, mjx-assistive-mml > math"))
    each.replaceChildren(each.localName === "math" ? each.textContent : "");
}"""
