// Every file that the reader saves. A figure's picture and data carry its exact setting, in the
// forms that docs/formats.md describes.
import { Pen } from "../drawing/pen.js";
import { bytesOf, crc32 } from "../mathematics/bytes.js";
import { loadFile } from "./loading.js";

const VERSION = 2;
const [MARGIN, LINE] = [10, 16];
/** A picture has this many pixels to each of the page's. */
export const SHARPNESS = 2;
/** JSON in pieces that a spreadsheet's cell can hold. None starts as a formula does. */
const CELLS = /.{1,30000}(?:,(?=["[])|$)/g;

/** @param {Blob} blob @param {string} download The file's name. */
function saveFile(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Save the site's own file if a click is on a link to one, as file:// will not. @param {MouseEvent} event */
export function saveLinked(event) {
  const link = /** @type {Element} */ (event.target).closest?.("a[href]");
  if (!(link instanceof HTMLAnchorElement) || link.protocol !== location.protocol || link.host !== location.host)
    return;
  const name = link.pathname.match(/\/_(?:static|sources)\/(?:.*\/)?(.*\.(?:ipynb|md|svg|pdf|csv))$/)?.[1];
  if (!name) return;
  event.preventDefault();
  loadFile(link.href).then(
    (blob) => saveFile(blob, decodeURIComponent(name)),
    () => location.assign(link.href),
  );
}

/** @param {string} name @param {Cell[][]} table Its headings come first. @param {State} setting */
export function saveTable(name, [headings, ...rows], setting) {
  const pieces = JSON.stringify(setting).match(CELLS) ?? [];
  const lines = Array.from({ length: Math.max(rows.length, pieces.length) }, (_, at) => [
    ...headings.map((_, column) => rows[at]?.[column]),
    VERSION,
    pieces[at],
  ]);
  /** @param {Cell} cell */
  const quoted = (cell) => (/[",\n]/.test(`${cell}`) ? `"${`${cell}`.replaceAll('"', '""')}"` : (cell ?? ""));
  const text = [[...headings, "version", "setting"], ...lines].map((line) => `${line.map(quoted).join(",")}\n`);
  saveFile(new Blob(text, { type: "text/csv" }), `${name}.csv`);
}

/** A PNG's chunk of text. @param {string} key @param {string} text */
function textChunk(key, text) {
  const body = new TextEncoder().encode(`iTXt${key}\0\0\0\0\0${text}`);
  /** @param {number} number */
  const bigEndian = (number) => Uint8Array.of(number >>> 24, number >>> 16, number >>> 8, number);
  return new Blob([bigEndian(body.length - 4), body, bigEndian(crc32(body))]);
}

/**
 * Save a picture with a caption beneath it.
 * @param {string} name @param {HTMLCanvasElement | HTMLImageElement} picture
 * @param {{caption: string, colours: ConstructorParameters<typeof Pen>[1], setting: State}} about
 */
export function savePicture(name, picture, { caption, colours, setting }) {
  const [width, height] = [picture.width / SHARPNESS, picture.height / SHARPNESS];
  const sheet = document.createElement("canvas");
  const pen = new Pen(sheet, colours, new Set(), []);
  const lines = pen.wrap(caption, width);
  pen.begin(width + 2 * MARGIN, height + LINE * (lines.length + 0.5) + 2 * MARGIN, SHARPNESS);
  pen.context.drawImage(picture, MARGIN, MARGIN, width, height);
  lines.forEach((line, at) => pen.text(line, MARGIN, MARGIN + height + LINE * (at + 0.8)));
  const chunks = [textChunk("version", `${VERSION}`), textChunk("setting", JSON.stringify(setting))];
  const header = 33; // the signature and the first chunk, which must stay first
  const png = bytesOf(sheet.toDataURL().split(",")[1]); // Chromium's toBlob waits to be idle, for up to 7 s
  saveFile(new Blob([png.slice(0, header), ...chunks, png.slice(header)], { type: "image/png" }), `${name}.png`);
}
