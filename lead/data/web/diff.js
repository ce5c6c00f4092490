// Showing a diff by file. Lines are drawn in blocks, a few blocks in each frame, and the browser lays out
// only the blocks that are in sight. So a huge diff stays responsive, and the browser's search still finds
// every line.
import { h, once } from './dom.js';
import { redrawIn } from './frame.js';
import { count, dotted, faint, number, pill } from './parts.js';
/** @import {Content, View} from './dom.js' */

/**
 * @typedef {object} FileDiff
 * @property {string} path
 * @property {string | null} old_path
 * @property {string} status
 * @property {string | null} task
 * @property {number} added
 * @property {number} removed
 * @property {boolean} binary
 * @property {boolean} cut
 * @property {string | null} header
 * @property {string | null} hunks
 */
/**
 * @typedef {object} Row
 * @property {string} mark
 * @property {string} text
 * @property {number} old
 * @property {number} new
 * @property {number} anchor  the line of the new file that a comment on this row is about
 * @property {string} [twin]  the line that this one replaces, or is replaced by
 */
/** @typedef {{rows: Row[], view?: View}} Block */
/**
 * @typedef {object} Review
 * @property {(file: FileDiff) => Map<number, Content>} notes  what to show under lines of the file
 * @property {((file: FileDiff, line: number, extendsRange: boolean) => void) | null} choose
 *   starts a comment; null if nobody may comment
 */

const BLOCK_ROWS = 100,
  BLOCKS_PER_FRAME = 6;

/** @param {string} hunks @returns {Row[]} */
function parse(hunks) {
  let before = 0,
    after = 0;
  /** @type {Row[]} */
  const rows = hunks
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => {
      const mark = line[0] ?? ' ',
        start = mark === '@' && /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (start) [before, after] = [Number(start[1]), Number(start[2])];
      const text = (start || mark === '\\' ? line : line.slice(1)).replace(/\r$/, ''),
        anchor = Math.max(after, 1);
      return {
        mark,
        text,
        anchor,
        old: ' -'.includes(mark) ? before++ : 0,
        new: ' +'.includes(mark) ? after++ : 0,
      };
    });
  // When as many lines are added as were just removed, each is compared with its counterpart.
  for (const { index, 1: removed, 2: added } of rows
    .map((row) => row.mark)
    .join('')
    .matchAll(/(-+)(\+*)/g)) {
    for (let at = index; removed.length === added.length && at < index + removed.length; at++) {
      const [first, second] = [rows[at], rows[at + removed.length]];
      [first.twin, second.twin] = [second.text, first.text];
    }
  }
  // Lines that were removed from the end of a file have no line after them.
  const last = rows.findLast((row) => row.new)?.new ?? 1;
  return rows.map((row) => Object.assign(row, { anchor: Math.min(row.anchor, last) }));
}

/**
 * Marks the words between what a line shares with its counterpart at the start and at the end.
 * @param {Row} row
 */
function marked({ text, twin }) {
  if (!twin) return text;
  const [ours, theirs] = [text, twin].map((line) => line.match(/\w+|\s+|./gsu) ?? []);
  const most = Math.min(ours.length, theirs.length);
  let head = 0,
    tail = 0;
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [start, middle, end] = [[0, head], [head, ours.length - tail], [ours.length - tail]].map((range) =>
    ours.slice(...range).join(''),
  );
  return (start + end).trim() ? [start, middle && h('mark', middle), end] : text;
}

/** @type {Record<string, string>} */
const CODE = { '+': 'ins', '-': 'del' };

/** The numbers are attributes, so that copying lines does not copy them. @param {Row} row */
const rowView = (row) =>
  row.old || row.new ?
    h(
      `div.line.${CODE[row.mark] ?? 'same'}`,
      h('button', {
        type: 'button',
        tabindex: -1,
        'data-old': row.old || '',
        'data-new': row.new || '',
        'data-line': row.anchor,
        'aria-label': row.new ? `${row.old ? 'Line' : 'Added line'} ${row.new}` : `Removed line ${row.old}`,
      }),
      h(CODE[row.mark] ?? 'span', marked(row)),
    )
  : h('div.hunk', row.text);

const blocksOf = once((/** @type {FileDiff} */ file) => {
  const rows = file.hunks ? parse(file.hunks) : [];
  return Array.from(
    { length: Math.ceil(rows.length / BLOCK_ROWS) },
    (_, index) => /** @type {Block} */ ({ rows: rows.slice(index * BLOCK_ROWS, (index + 1) * BLOCK_ROWS) }),
  );
});

/**
 * The text of a line of the new file, if the diff has that line.
 * @param {FileDiff} file @param {number} line
 */
export const lineText = (file, line) =>
  blocksOf(file)
    .flatMap((block) => block.rows)
    .find((row) => row.new === line)?.text ?? '';

let allowance = 0;

/**
 * A block with notes is drawn anew in every frame, and any other only once.
 * @param {Block} block @param {Map<number, Content>} notes
 */
function blockView(block, notes) {
  const props = { style: `--rows:${block.rows.length}` };
  if (notes.size && block.rows.some((row) => notes.has(row.new))) {
    return h(
      'div.block',
      props,
      block.rows.map((row) => [rowView(row), notes.has(row.new) && h('div.notes', notes.get(row.new))]),
    );
  }
  if (!block.view && allowance-- > 0)
    block.view = h(
      'div.block',
      props,
      block.rows.map((row) => [rowView(row)]),
    );
  if (!block.view) redrawIn(0);
  return block.view ?? h('div.block.undrawn', props);
}

/** The arrow keys move between lines, so that Tab need not stop at each. @param {KeyboardEvent} event */
function moveBetweenLines(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const [box, target] = /** @type {HTMLElement[]} */ ([event.currentTarget, event.target]);
  if (!step || (target !== box && !target.dataset.line)) return;
  const buttons = /** @type {HTMLElement[]} */ ([...box.querySelectorAll('[data-line]')]);
  const next = buttons[buttons.indexOf(target) + step];
  // The button's name is only a number, so a screen reader also needs the line's text.
  next?.setAttribute('aria-description', next.nextSibling?.textContent ?? '');
  next?.focus();
  event.preventDefault();
}

/** @param {{added: number, removed: number}} change */
export const lineCounts = ({ added, removed }) =>
  h(
    'span.counts',
    added > 0 && h('span.good', `+${number(added)}`),
    ' ',
    removed > 0 && h('span.bad', `−${number(removed)}`),
  );

/** @param {FileDiff} file */
const fileId = (file) => `file-${file.task ?? ''}-${encodeURIComponent(file.path).replaceAll('%', '~')}`;

/** @param {FileDiff} file @param {Review} review */
function fileView(file, { notes, choose }) {
  const blocks = blocksOf(file),
    placed = notes(file);
  const mode = /^(?:new mode|new file mode (?!100644))\s*(\d+)/m.exec(file.header ?? '')?.[1];
  const unplaced = [...placed].filter(
    ([line]) => !line || !blocks.some((block) => block.rows.some((row) => row.new === line)),
  );
  return h(
    'details.box.file',
    { key: fileId(file), id: fileId(file), open: file.status !== 'deleted' },
    h(
      'summary',
      h('h2', file.old_path && `${file.old_path} → `, file.path),
      file.status !== 'modified' && pill(file.status),
      faint(
        dotted(mode && `mode ${mode}`, file.task && `task ${file.task}`, placed.size > 0 && 'has comments'),
      ),
      lineCounts(file),
    ),
    unplaced.length > 0 &&
      h(
        'div.notes',
        unplaced.map(([line, content]) => h('div', { key: line }, content)),
      ),
    h(
      'div.lines',
      choose && blocks.length > 0 ?
        {
          tabindex: 0,
          role: 'group',
          'aria-label': `Changes to ${file.path}. The arrow keys choose a line to comment on.`,
          onkeydown: moveBetweenLines,
          onclick: (/** @type {any} */ { target, shiftKey }) =>
            target.dataset.line &&
            choose(file, file.status === 'deleted' ? 0 : Number(target.dataset.line), shiftKey),
        }
      : { class: 'locked' },
      blocks.map((block) => blockView(block, placed)),
    ),
    (file.cut || !blocks.length) &&
      h(
        'div.body.faint',
        file.binary ? 'This file is binary, or too large to compare.'
        : file.cut ? 'More lines have changed than a diff shows.'
        : 'No line has changed.',
      ),
  );
}

/** @type {FileDiff[]} */
let previous = [];

/** A file that is as it was in the previous version keeps its object, and so the blocks that are drawn. */
const filesOf = once((/** @type {{files: FileDiff[]}} */ diff) => {
  const known = new Map(previous.map((file) => [fileId(file), file]));
  previous = diff.files.map((file) => {
    const old = known.get(fileId(file));
    return old && JSON.stringify(old) === JSON.stringify(file) ? old : file;
  });
  return previous;
});

/** @param {FileDiff} [file] */
const folderOf = (file) => file?.path.slice(0, file.path.lastIndexOf('/') + 1) ?? '';

/** @param {FileDiff} file @param {number} index @param {FileDiff[]} files */
const indexEntry = (file, index, files) =>
  h(
    'li',
    folderOf(file) !== folderOf(files[index - 1]) && h('p.faint.small', folderOf(file) || './'),
    h(
      'a',
      { href: `#${fileId(file)}`, title: file.path },
      h('span.clipped', file.path.slice(folderOf(file).length)),
      lineCounts(file),
    ),
  );

const fileIndex = once((/** @type {FileDiff[]} */ files) =>
  h(
    'details.index',
    { open: innerWidth >= 1100 },
    h('summary', count(files.length, 'file')),
    h('ul', files.map(indexEntry)),
  ),
);

/** @param {{files: FileDiff[]}} diff @param {Review} review */
export function diffView(diff, review) {
  const files = filesOf(diff);
  allowance = BLOCKS_PER_FRAME;
  return h(
    'div.changes',
    files.length > 1 && fileIndex(files),
    h(
      'div',
      files.map((file) => fileView(file, review)),
    ),
  );
}
