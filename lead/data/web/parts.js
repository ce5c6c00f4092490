// The small pieces that every screen is made of.
import { reloadAll } from './api.js';
import { h } from './dom.js';
import { every, redraw } from './frame.js';
/** @import {ApiError, Loaded} from './api.js' */
/** @import {Content} from './dom.js' */
/** @import {Line, ReviewFinding, Task, Team} from './types.js' */

const TONES = Object.entries({
  good: 'completed idle online landed approve added ok',
  active: 'running in_progress busy planning starting landing minor renamed',
  warning: 'stuck deferred waiting stalled draining stopping important needs_discussion warning',
  bad: 'failed lost offline bounced critical unknown request_changes deleted',
}).flatMap(([tone, words]) => words.split(' ').map((word) => /** @type {const} */ ([word, tone])));

/** @param {string} word */
export const toneOf = (word) => TONES.find(([known]) => known === word)?.[1] ?? 'faint';
/** @param {string} word */
export const pill = (word, tone = toneOf(word)) => h(`span.pill.${tone}`, word.replaceAll('_', ' '));
/** @param {Content[]} content */
export const faint = (...content) => h('span.faint', content);
/** @param {string} href @param {Content[]} content */
export const link = (href, ...content) => h('a', { href }, content);
/** Joins the parts that are present with dots. @param {Content[]} parts @returns {Content} */
export const dotted = (...parts) => parts.filter(Boolean).map((part, index) => [index > 0 && ' · ', part]);

/** Shows the parts of a message that are between backticks as code. @param {string} text */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h('code', part) : part));

/** @param {number} value */
export const number = (value) => value.toLocaleString('en');
/** @param {number} value @param {string} noun */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** Takes a cost such as `1.25usd`. @param {string | number | null} cost */
export function dollars(cost) {
  const amount = parseFloat(String(cost));
  return Number.isNaN(amount) ? '' : `$${amount.toFixed(amount && amount < 0.01 ? 4 : 2)}`;
}

/** How long something took, or has taken so far. @param {string} from @param {string | null} [to] */
export function span(from, to) {
  if (!to) every(60_000);
  const seconds = Math.max(0, ((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000);
  const minutes = Math.floor(seconds / 60),
    hours = Math.floor(minutes / 60);
  if (to && seconds < 1) return `${Math.round(1000 * seconds)}ms`;
  if (!minutes)
    return to ? `${seconds < 10 ? (Math.floor(seconds * 10) / 10).toFixed(1) : Math.floor(seconds)}s` : '<1m';
  return (
    hours >= 48 ? `${Math.floor(hours / 24)}d`
    : hours ? `${hours}h ${minutes % 60}m`
    : `${minutes}m`
  );
}

/** @param {string} time */
export const ago = (time) =>
  h(
    'time',
    { datetime: time, title: new Date(time).toLocaleString() },
    span(time) === '<1m' ? 'just now' : `${span(time)} ago`,
  );

/** @param {{name: string}} team @param {string[]} parts */
export const teamPath = (team, ...parts) =>
  ['/teams', ...[team.name, ...parts].map(encodeURIComponent)].join('/');
/** @param {Team} team */
export const teamPill = (team) => pill(team.state === 'archived' ? team.outcome : team.state);
/** @param {Task} task */
export const taskPill = (task) =>
  pill(
    task.status !== 'pending' ? task.status
    : task.stuck ? 'stuck'
    : task.blocked_by.length ? 'blocked'
    : 'pending',
  );

/** A parameter of the page's address. @param {string} name */
export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? '';

/** @param {string} href */
export function go(href) {
  history.pushState(null, '', href);
  redraw();
}

/** @param {ApiError} error @param {Content} [remedy] */
export const problem = (error, remedy) =>
  h('div.notice.bad', { role: 'alert' }, h('span.prose', withCode(capitalised(error.message))), remedy);
/** @param {string} title @param {Content[]} advice */
export const empty = (title, ...advice) => h('div.empty', h('b', title), h('p.faint', advice));
/** A whole screen that has nothing to show. @param {string} title @param {Content[]} advice */
export const deadEnd = (title, ...advice) => h('div.empty', h('h1', title), h('p.faint', advice));
/** @param {string} title @param {Content[]} content */
export const section = (title, ...content) => h('section', { key: title }, h('h2', title), content);
export const loading = () => h('p.faint.loading', 'Loading…');

/**
 * Shows data once it is there. Old data stays through a lost connection, which the page's banner explains.
 * @template T @param {Loaded<T>} resource @param {(data: T) => Content} show @returns {Content}
 */
export const loaded = ({ data, error }, show) => [
  error &&
    (data === undefined || error.code !== 'unreachable') &&
    problem(error, h('button', { onclick: reloadAll }, 'Try again')),
  data === undefined ? !error && loading() : show(data),
];

/** @param {string} selector @param {string} label @param {Content[]} links */
export const tabs = (selector, label, ...links) => h(selector, { 'aria-label': label }, links);
/** @param {string} href @param {boolean} isCurrent @param {Content[]} content */
export const tab = (href, isCurrent, ...content) =>
  h('a', { href, 'aria-current': isCurrent && 'page' }, content);
/** @param {number} value */
export const badge = (value, tone = 'faint') => value > 0 && [' ', h(`span.pill.${tone}`, number(value))];

/**
 * A column that is empty in every row is left out. A column's title may be followed by classes: `figure`
 * aligns it to the right, `wide` hides it on a narrow screen, and `text` lets it wrap.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 * @param {Record<string, (item: T) => Content>} columns
 */
export function table(items, key, columns) {
  const rows = items.map((item) => Object.values(columns).map((cell) => cell(item)));
  const heads = Object.keys(columns).map((name, index) => {
    const [title, ...classes] = name.split('.');
    return rows.some((row) => row[index]) && { title, props: { class: classes.join(' ') } };
  });
  return h(
    'div.scroll',
    h(
      'table.list',
      h(
        'thead',
        h(
          'tr',
          heads.map((head) => head && h('th', { ...head.props, scope: 'col' }, head.title)),
        ),
      ),
      h(
        'tbody',
        rows.map((row, index) =>
          h(
            'tr',
            { key: key(items[index]) },
            heads.map((head, column) => head && h('td', head.props, row[column])),
          ),
        ),
      ),
    ),
  );
}

/** @param {string | false} before @param {Content} place @param {string | false} after */
export const pages = (before, place, after, words = ['Previous', 'Next']) =>
  (before || after) &&
  h(
    'div.pages',
    h('a.button', { href: before, 'aria-disabled': !before && 'true' }, words[0]),
    faint(place),
    h('a.button', { href: after, 'aria-disabled': !after && 'true' }, words[1]),
  );

/** @param {(false | null | [Content, string])[]} figures */
export const tiles = (...figures) =>
  h(
    'div.tiles',
    figures.map((tile) => tile && h('div', h('b', tile[0]), tile[1])),
  );

/** @param {Line[]} items */
export const lines = (items) =>
  h(
    'dl.summary',
    items.map(({ label, tone, text }) => [h(`dt.${tone}`, label), h('dd', text)]),
  );

/** @param {Team} team */
export const progress = (team) =>
  team.tasks > 0 &&
  h(
    'div.progress',
    { 'aria-hidden': 'true' },
    Object.entries({
      good: team.completed,
      bad: team.failed,
      warning: team.stuck,
      active: team.in_progress,
    }).map(([tone, tasks]) => tasks > 0 && h(`i.${tone}`, { style: `width:${(100 * tasks) / team.tasks}%` })),
  );

/** @param {ReviewFinding} finding */
export const reviewFinding = ({ severity, file, line, text }) =>
  h(
    `article.card.${toneOf(severity)}`,
    h('p', pill(severity), ' ', h('code', file, file && line && `:${line}`)),
    h('div.prose', text),
  );
