// Saves files whatever type the host sends, and from file://, where `download` is ignored and
// fetch is refused. The build puts each file, compressed, in a script beside it.
window.gmiclFiles = {
  load: (address) =>
    new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: `${address}.js` });
      script.onerror = reject;
      script.onload = () => {
        script.remove();
        const packed = new Blob([Uint8Array.from(atob(script.content), (letter) => letter.charCodeAt(0))]);
        resolve(new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).blob());
      };
      document.head.append(script);
    }),

  save(blob, download) {
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  },
};

document.addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href]");
  if (!link || link.protocol !== location.protocol || link.host !== location.host) return;
  if (!/\/_(static|sources)\/.*\.(ipynb|md|svg|pdf|csv)$/.test(link.pathname)) return;
  event.preventDefault();
  window.gmiclFiles.load(link.href).then(
    (blob) => window.gmiclFiles.save(blob, decodeURIComponent(link.pathname.split("/").pop())),
    () => location.assign(link.href),
  );
});
