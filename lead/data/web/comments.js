// Comments on the lines of a diff. Those on a team's result wait until the user sends them to their authors.
// One on work in progress goes to its member at once, as a message.
import { lineText } from './diff.js';
import { h } from './dom.js';
import { action, draft, field, form, setDraft } from './forms.js';
import { live, useTeam } from './live.js';
import { markdown } from './markdown.js';
import { ago, count, dotted, faint, link, pill, teamPath } from './parts.js';
/** @import {Arguments} from './api.js' */
/** @import {FileDiff, Review} from './diff.js' */
/** @import {Content} from './dom.js' */
/** @import {Team} from './types.js' */

/** @typedef {{file: string | null, line: number, last_line: number}} Place */
/**
 * @typedef {object} Progress
 * @property {string} id
 * @property {string} text
 * @property {string | null} source
 * @property {string | null} excerpt
 * @property {string | null} member
 * @property {string | null} task
 * @property {string | null} status
 * @property {string | null} result
 * @property {boolean} dropped
 * @property {string} created_at
 */
/** @typedef {Place & Progress} Comment */

/** @param {Place} place */
const describe = ({ file, line, last_line: last }) =>
  `${file ?? ''}${line ? `:${line}` : ''}${last > line ? `-${last}` : ''}`;
/** A note stands under the last of its lines. @param {Place} place */
const anchor = (place) => Math.max(place.line, place.last_line);

/** The line that had the focus before the form did. @type {HTMLElement | null} */
let opener = null;

/**
 * The one form for a new comment. Its text moves with it when another line is chosen.
 * @param {string} key @param {string} verb
 * @param {(place: Place, text: string, file: FileDiff) => [string, Arguments, string]} call
 *   gives the route, its arguments, and what to say afterwards
 * @param {(file: FileDiff) => [number, Content][]} others  the notes that are there already
 * @returns {Review}
 */
function reviewWith(key, verb, call, others) {
  /** A member's diff lists a file once for each task. @type {{place?: Place, task?: string | null}} */
  const { place, task } = JSON.parse(draft(`${key} place`, '{}'));
  const adding = action(key);
  const close = () => {
    setDraft(`${key} place`, null);
    setDraft(key, null);
    opener?.focus({ preventScroll: true });
  };
  /** @param {Place} at @param {FileDiff} file */
  const editor = (at, file) => {
    const add = () => {
      const [route, args, outcome] = call(at, draft(key), file);
      adding.run(route, args, () => {
        close();
        return outcome;
      });
    };
    return form(
      'form.stack.comment',
      add,
      h(
        'span.small',
        h('b', describe(at)),
        at.line > 0 && h('span.faint.wide', ' Shift-click another line for a range.'),
      ),
      field('textarea', key, {
        rows: 3,
        required: true,
        'aria-label': 'Comment',
        placeholder: 'What should change?',
      }),
      h(
        'div.buttons',
        adding.button(verb, 'primary', undefined, 'Ctrl+Enter'),
        adding.button('Discard', 'plain', close),
      ),
      adding.error,
    );
  };
  /** @type {Review['choose']} */
  const choose = (file, line, extendsRange) => {
    const start = extendsRange && place?.file === file.path ? place.line : line;
    const range = { line: Math.min(start, line), last_line: start === line ? 0 : Math.max(start, line) };
    setDraft(`${key} place`, JSON.stringify({ place: { file: file.path, ...range }, task: file.task }));
    opener = /** @type {HTMLElement} */ (document.activeElement);
    queueMicrotask(() =>
      /** @type {HTMLElement | null} */ (document.querySelector('.comment textarea'))?.focus(),
    );
  };
  return {
    choose: live.console.read_only ? null : choose,
    notes(file) {
      const notes = new Map();
      for (const [line, note] of others(file)) notes.set(line, [...(notes.get(line) ?? []), note]);
      if (place?.file === file.path && task === file.task)
        notes.set(anchor(place), [notes.get(anchor(place)), editor(place, file)]);
      return notes;
    },
  };
}

/** @param {Team} team @param {string} member */
export const reviewOfWork = (team, member) =>
  reviewWith(
    `comment ${team.id} ${member}`,
    `Send to ${member}`,
    // The member goes on editing, so the line's text says more than its number.
    (place, text, file) => [
      'send',
      {
        team_id: team.id,
        to: member,
        text: `About ${describe(place)}:\n\n    ${lineText(file, place.line)}\n\n${text}`,
      },
      `Sent to ${member}.`,
    ],
    () => [],
  );

/** @param {Team} team @param {Comment} comment @param {boolean} isInPlace */
function card(team, comment, isInPlace) {
  const { id, task, member, status, result } = comment,
    dropping = action(`drop ${team.id} ${id}`);
  const drop = () =>
    dropping.run('comments/drop', { team_id: team.id, comments: [id] }, () => 'Dropped the comment.');
  return h(
    `article.card.${task ? 'plain' : 'warning'}`,
    { key: id },
    h(
      'div.title',
      h(
        'p',
        h('b', comment.source ?? 'You'),
        ' ',
        status ? pill(status) : pill('not sent', 'warning'),
        ' ',
        faint(
          dotted(
            (!isInPlace || comment.last_line > comment.line) && describe(comment),
            member && `for ${member}`,
            task && link(teamPath(team, 'tasks', task), `task ${task}`),
            ago(comment.created_at),
          ),
        ),
      ),
      !task && dropping.button('Drop', 'quiet.danger', drop),
    ),
    !isInPlace && h('pre', comment.excerpt),
    h('div.prose', comment.text),
    result && h('div.reply', h('b', member), markdown(result)),
    dropping.error,
  );
}

/**
 * The review of a team's result, with a `list` of the comments that have no place in the diff, and the `bar`
 * that sends those that wait.
 * @param {Team} team @param {FileDiff[]} files
 */
export function reviewOfResult(team, files) {
  /** @type {Comment[]} */
  const all = (useTeam(team, 'comments', { all: true }).data ?? []).filter(
    (/** @type {Comment} */ each) => !each.dropped,
  );
  const paths = new Set(files.map((file) => file.path)),
    waiting = all.filter((comment) => !comment.task);
  // A fix moves the lines, so a comment leaves its place when its fix has ended.
  const open = all.filter(({ status }) => !status || status === 'pending' || status === 'in_progress');
  const answered = all.filter((comment) => !open.includes(comment)),
    sending = action(`hand out ${team.id}`);
  const send = () =>
    sending.run(
      'comments/send',
      { team_id: team.id, comments: waiting.map(({ id }) => id) },
      () => `Sent ${count(waiting.length, 'comment')}. The fixes appear here when they are done.`,
    );
  return {
    ...reviewWith(
      `comment ${team.id}`,
      'Add comment',
      (place, text) => [
        'comment',
        { team_id: team.id, ...place, text },
        'Added the comment. It is not sent yet.',
      ],
      (file) =>
        open.filter((each) => each.file === file.path).map((each) => [anchor(each), card(team, each, true)]),
    ),
    list: [
      open.filter(({ file }) => !file || !paths.has(file)).map((comment) => card(team, comment, false)),
      answered.length > 0 &&
        h(
          'details',
          h('summary', count(answered.length, 'earlier comment')),
          answered.map((comment) => card(team, comment, false)),
        ),
    ],
    bar:
      waiting.length > 0 &&
      form(
        'form.box.pending',
        send,
        h('span', `${count(waiting.length, 'comment')} not sent`),
        sending.button('Send to the authors', 'primary'),
        sending.error,
      ),
  };
}
