// Showing Markdown. The server renders all the new texts of a frame in one call, and they are plain until
// then.
import { post } from './api.js';
import { fromHtml, h } from './dom.js';
import { onFrame, redraw } from './frame.js';

const MAX_TEXT_LENGTH = 100_000,
  MAX_BATCH_LENGTH = 500_000;
const MARKUP = /[*_`#>|~[]|^\s*(?:[-+]|\d+[.)]) |:\/\//m;

/**
 * A text has null while it is being rendered, or if it could not be.
 * @type {Map<string, import('./dom.js').View | null>}
 */
const rendered = new Map();
/** @type {Set<string>} */
let used = new Set();
let isBusy = false;

/**
 * The attributes of a link to an address that someone else wrote, or null if it is unsafe.
 * @param {string} href
 */
export const outsideLink = (href) =>
  /^(https?:\/\/|mailto:)/i.test(href) ? { href, target: '_blank', rel: 'noreferrer' } : null;

/** @param {string | null} text */
export function markdown(text) {
  if (!text) return null;
  if (text.length <= MAX_TEXT_LENGTH && MARKUP.test(text)) used.add(text);
  return rendered.get(text) ?? h('div.prose', text);
}

/** @param {string[]} texts */
async function render(texts) {
  isBusy = true;
  /** @type {(string | null)[]} */
  const pages = await post('markdown', { texts }).then(
    ({ result }) => result,
    () => [],
  );
  texts.forEach((text, index) => {
    const html = pages[index];
    rendered.set(text, html ? h('div.markdown', fromHtml(html, outsideLink)) : null);
  });
  isBusy = false;
  redraw();
}

onFrame(() => {
  let length = 0;
  const missing = [...used].filter(
    (text) => !rendered.has(text) && (length += text.length) <= MAX_BATCH_LENGTH,
  );
  for (const text of rendered.keys()) if (!used.has(text)) rendered.delete(text);
  used = new Set();
  if (missing.length && !isBusy) render(missing);
});
