// Lets the keyboard reach an equation, a table or code that is large enough to scroll.
document.addEventListener("DOMContentLoaded", async () => {
  await window.MathJax?.startup?.promise;
  const SCRIPT = ".cell:has(.gmicl-playground) .cell_input pre";
  /** A figure's handle may stand a little beyond its box, which does not scroll. @param {Element} part */
  const scrolls = (part) => part.scrollWidth > part.clientWidth && getComputedStyle(part).overflowX !== "visible";
  /** @param {Element[]} parts */
  const mark = (parts) => {
    for (const part of parts) part.removeAttribute("tabindex"); // first, since a table that scrolls is set wider
    const scrolling = parts.filter((part) => scrolls(part) || part.matches(SCRIPT));
    for (const part of scrolling) part.setAttribute("tabindex", "0");
  };
  const watcher = new ResizeObserver((entries) => mark(entries.map(({ target }) => target)));
  const all = [...document.querySelectorAll("article :is(div.math, pre), .text_html, .pst-scrollable-table-container")];
  mark(all); // now, since a label takes a line and would move the page once it has loaded
  for (const part of all) watcher.observe(part);
});
