// Describing a page as a tree of plain objects, and changing the document to match it. Elements that stay are
// never rebuilt, so an update keeps the focus, the selection and the scroll positions. Data only ever becomes
// text nodes and attribute values.

/** @typedef {{tag: string, props: Record<string, any>, children: Map<string, View | string>}} View */
/** @typedef {View | string | number | false | null | undefined | {[index: number]: Content}} Content */

const SVG = 'http://www.w3.org/2000/svg';
// eslint-disable-next-line no-control-regex
const INVISIBLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/**
 * Shows control characters and bidirectional overrides as escapes, as the terminal does.
 * @param {string} text
 */
export const visible = (text) =>
  text.replace(INVISIBLE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);

/**
 * Describes an element. `selector` is a tag with classes, as in `p.faint`, and an object of attributes and
 * handlers may come before the content. A child is recognised in the next update by its `key`, or else by its
 * position, which an absent child (false or null) keeps.
 * @param {string} selector @param {(Content | Record<string, any>)[]} content @returns {View}
 */
export function h(selector, ...content) {
  const first = /** @type {any} */ (content[0]);
  const props = first?.constructor === Object && !(first.children instanceof Map) ? first : null;
  const [tag, ...classes] = selector.split('.');
  /** @type {View['children']} */
  const children = new Map();
  /** @param {Content} child @param {string} place */
  const add = (child, place) => {
    if (Array.isArray(child)) child.forEach((item, index) => add(item, `${place}.${index}`));
    else if (child && typeof child === 'object' && 'tag' in child)
      children.set(`${child.tag} ${child.props.key ?? place}`, child);
    else if (child || child === 0) children.set(place, String(child));
  };
  add(/** @type {Content} */ (props ? content.slice(1) : content), '');
  return {
    tag,
    props: { ...props, class: [...classes, props?.class ?? ''].join(' ').trim() || null },
    children,
  };
}

/** What each node was last made to show. @type {WeakMap<Node, {key: string, view: View | string}>} */
const shown = new WeakMap();

/** @param {any} element @param {string} name @param {any} value */
function setProperty(element, name, value) {
  if (name.startsWith('on')) element[name] = value;
  // The content policy forbids the attribute `style`, and allows this.
  else if (name === 'style') element.style.cssText = value ?? '';
  else if (value === false || value === null || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}

/** @param {any} node @param {View | string} view @param {string} [key] */
export function update(node, view, key = '') {
  const old = shown.get(node)?.view;
  if (old === view) return;
  shown.set(node, { key, view });
  if (typeof view === 'string') {
    node.data = visible(view);
    return;
  }
  const before = typeof old === 'object' ? old.props : {};
  for (const name in { ...before, ...view.props }) {
    const isState = name === 'key' || name === 'value' || name === 'checked';
    if (!isState && before[name] !== view.props[name]) setProperty(node, name, view.props[name]);
  }
  updateChildren(node, view.children);
  for (const name of ['value', 'checked'])
    if (name in view.props && (node[name] !== view.props[name] || (view.tag === 'option' && !old)))
      node[name] = view.props[name];
}

/**
 * Like `update`. If the element with the focus disappears, the nearest element around it gets the focus, so
 * that a keyboard or a screen reader keeps its place.
 * @param {HTMLElement} root @param {View} view
 */
export function updateKeepingFocus(root, view) {
  /** @type {HTMLElement[]} */
  const around = [];
  for (let node = document.activeElement; node && root.contains(node); node = node.parentElement)
    around.push(/** @type {HTMLElement} */ (node));
  update(root, view);
  const heir = around.find((node) => node.isConnected && node.checkVisibility?.() !== false);
  if (!heir || heir === around[0]) return;
  if (!heir.hasAttribute('tabindex')) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

/** Moves the focus to an element that the next frame shows. @param {string} selector */
export const focusSoon = (selector) =>
  setTimeout(() => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus());

/** @param {Element} parent @param {View['children']} children */
function updateChildren(parent, children) {
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = shown.get(node)?.key;
    if (key && children.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, view] of children) {
    const node =
      kept.get(key) ??
      (typeof view === 'string' ? document.createTextNode('')
      : view.tag === 'svg' || parent.namespaceURI === SVG ? document.createElementNS(SVG, view.tag)
      : document.createElement(view.tag));
    update(node, view, key);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const TAGS = new Set(
  `a article b blockquote br code del details div em h1 h2 h3 h4 h5 h6 hr i li ol p pre span strong
  summary table tbody td th thead tr ul svg defs g marker path rect text title`.split(/\s+/),
);

/**
 * Describes HTML that the server made: rendered Markdown, or a section of the report. The server has escaped
 * all data in it. Even so, only known elements are kept, and a link gets only what `route` returns.
 * @param {string} html @param {(address: string) => Record<string, string> | null} route
 * @returns {Content}
 */
export function fromHtml(html, route) {
  /** @param {Node} node @returns {Content} */
  const describe = (node) => {
    if (!(node instanceof Element)) return node instanceof Text && node.data;
    if (!TAGS.has(node.localName)) return node.textContent;
    /** @type {Record<string, string>} */
    const props = {};
    for (const { name, value } of node.attributes) {
      if (name === 'href') Object.assign(props, route(value));
      else if (!name.startsWith('on') && !name.includes(':'))
        props[name.replace('data-style', 'style')] = value;
    }
    return h(node.localName, props, [...node.childNodes].map(describe));
  };
  // The parser obeys the content policy too. Quotes in data are escaped, so this finds only attributes.
  const parsed = new DOMParser().parseFromString(html.replaceAll(' style="', ' data-style="'), 'text/html');
  return [...parsed.body.childNodes].map(describe);
}

/**
 * Makes a function that computes a view once for each object. `update` skips a view that it has already
 * shown.
 * @template {object} T @template R @param {(source: T) => R} compute @returns {(source: T) => R}
 */
export function once(compute) {
  const results = new WeakMap();
  return (source) => {
    if (!results.has(source)) results.set(source, compute(source));
    return results.get(source);
  };
}
