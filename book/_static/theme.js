// On a phone the contents lie over the page, and would go on hiding the section that was chosen.
document.addEventListener("click", (event) => {
  if (!event.target.closest?.(".bd-sidebar-primary a, .bd-sidebar-secondary a")) return;
  if (matchMedia("(min-width: 1200px)").matches) return;
  const kinds = matchMedia("(min-width: 960px)").matches ? ["secondary"] : ["primary", "secondary"];
  for (const kind of kinds) document.getElementById(`pst-${kind}-sidebar-checkbox`).checked = false;
});
