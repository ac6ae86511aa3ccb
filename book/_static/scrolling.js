// Lets the keyboard reach an equation, a table or code that is large enough to scroll.
document.addEventListener("DOMContentLoaded", async () => {
  await window.MathJax?.startup?.promise;
  const SCRIPT = ".cell:has(.gmicl-playground) .cell_input pre";
  const mark = (part) => {
    part.removeAttribute("tabindex"); // first, since a table that scrolls is set wider
    if (part.scrollWidth > part.clientWidth || part.matches(SCRIPT)) part.tabIndex = 0;
  };
  const watcher = new ResizeObserver((entries) => entries.forEach(({ target }) => mark(target)));
  for (const part of document.querySelectorAll(
    "article :is(div.math, pre), .text_html, .pst-scrollable-table-container",
  )) {
    mark(part); // now, since its label takes a line and would move the page once it has loaded
    watcher.observe(part);
  }
});
