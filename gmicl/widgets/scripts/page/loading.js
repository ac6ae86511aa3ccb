// The site's files, whatever type the host sends, and under file://, where fetch is refused. The
// build puts each file, compressed, in a script beside it.
import { bytesOf } from "../mathematics/bytes.js";

/** @param {string} address @returns {Promise<Blob>} */
export const loadFile = (address) =>
  new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: `${address}.js`, content: "" });
    script.onerror = reject;
    script.onload = () => {
      script.remove();
      const packed = new Blob([bytesOf(script.content)]);
      resolve(new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).blob());
    };
    document.head.append(script);
  });
