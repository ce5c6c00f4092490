// Backlog: the items of this repository's backlog by state, and adding one.
import { address, use } from '../api.js';
import { h } from '../dom.js';
import { action, draft, field, form, menu, setDraft } from '../forms.js';
import { live } from '../live.js';
import { outsideLink } from '../markdown.js';
import {
  badge,
  capitalised,
  count,
  dollars,
  dotted,
  empty,
  faint,
  link,
  loaded,
  pages,
  parameter,
  pill,
  tab,
  tabs,
  teamPath,
  withCode,
} from '../parts.js';

/**
 * @typedef {object} Item
 * @property {string} id
 * @property {string} title
 * @property {string} state
 * @property {boolean} blocked
 * @property {boolean} stuck
 * @property {string[]} waits_for
 * @property {string | null} team
 * @property {string | null} commit
 * @property {string | null} pr
 * @property {string | null} cost
 * @property {number} tokens
 * @property {string | null} reason
 */

const PAGE = 50,
  TROUBLES_SHOWN = 10;
const STANDINGS = ['blocked', 'failed', 'stuck', 'running', 'landing', 'queued', 'landed', 'cancelled'];

/** @param {Item} item */
const standing = (item) =>
  item.blocked ? 'blocked'
  : item.stuck ? 'stuck'
  : item.state;
/** @returns {import('../api.js').Loaded<Item[]>} */
const useItems = () => use('backlog', {}, { version: live.backlog?.revision, inBackground: true });
const notices = () =>
  live.backlog?.notices.map((text) => h('div.notice.warning', h('span.prose', withCode(text)))) ?? [];
/** Some agents report only tokens. @param {{cost: string | null, tokens: number}} user */
const usage = ({ cost, tokens }) => dollars(cost) || (tokens > 0 && count(tokens, 'token'));

/** @param {Item} item */
function row(item) {
  const { id, state, team, pr } = item,
    changing = action(`item ${id}`);
  /** @param {string} route @param {string} outcome */
  const change = (route, outcome) => () => changing.run(route, { id }, () => `Item ${id} ${outcome}.`);
  const retry = change('backlog/retry', 'is queued'),
    cancel = change('backlog/cancel', 'is cancelled');
  return h(
    'li',
    { key: id },
    h(
      'div',
      h('p', h('b', item.title), ' ', item.blocked ? pill('blocked', 'warning') : pill(standing(item))),
      item.reason && h('p.small.prose.reason', { tabindex: 0 }, withCode(capitalised(item.reason))),
      h(
        'p.faint.small',
        dotted(
          `item ${id}`,
          item.waits_for.length > 0 && `after ${item.waits_for.join(', ')}`,
          team && link(teamPath({ name: team }), 'its team'),
          pr && h('a', outsideLink(pr), 'pull request'),
          item.commit && h('code', item.commit.slice(0, 12)),
          usage(item),
        ),
      ),
      changing.error,
    ),
    h(
      'div.buttons',
      { role: 'group', 'aria-label': item.title },
      item.blocked &&
        team &&
        !live.console.read_only &&
        h('a.button.primary', { href: teamPath({ name: team }) }, 'Answer'),
      (state === 'failed' || state === 'cancelled' || item.stuck) &&
        changing.button(item.stuck ? 'Start anyway' : 'Retry', 'plain', retry),
      (state === 'queued' || state === 'failed') && changing.button('Cancel', 'plain', cancel),
      (state === 'running' || state === 'landing') &&
        menu(
          'Cancel…',
          'plain',
          h('div.choice', changing.button('Cancel item', 'danger', cancel), faint('Also cancels its team.')),
        ),
    ),
  );
}

/** The failed and stuck items, or undefined while they load. A blocked item has an approval instead. */
export const useTroubledItems = () =>
  live.backlog?.items ? useItems().data?.filter((item) => item.stuck || item.state === 'failed') : [];

/** The backlog's part of the screen "Needs you". */
export function backlogTrouble() {
  const items = useTroubledItems() ?? [];
  return (
    (items.length > 0 || notices().length > 0) && [
      notices(),
      h('ul.box.items', items.slice(0, TROUBLES_SHOWN).map(row)),
      items.length > TROUBLES_SHOWN && link('/backlog', `${items.length - TROUBLES_SHOWN} more`),
    ]
  );
}

function addForm() {
  const adding = action('add item');
  const add = () =>
    adding.run('backlog/add', { text: draft('item') }, (item) => {
      setDraft('item', null);
      return `Added item ${item.id}.`;
    });
  return form(
    'form.stack',
    add,
    h(
      'div.composer',
      field('textarea', 'item', {
        rows: 1,
        required: true,
        placeholder: 'Add something to do',
        'aria-label': 'New item',
      }),
      adding.button('Add', 'primary', undefined, 'Ctrl+Enter'),
    ),
    adding.error,
  );
}

/** @param {Item[]} items */
function itemList(items) {
  if (!items.length)
    return empty(
      'The backlog is empty',
      'Each item gets a team of its own, and lands when it passes the gates.',
    );
  const state = parameter('state'),
    skip = Number(parameter('skip')) || 0;
  const groups = new Map(STANDINGS.map((name) => [name, items.filter((item) => standing(item) === name)]));
  const shown = groups.get(state) ?? [...groups.values()].flat();
  const has = (/** @type {string} */ name) => Boolean(groups.get(name)?.length);
  return [
    (has('queued') || has('landing')) &&
      !has('running') &&
      h('p.faint', withCode('Items start and land only while `lead backlog run` is running.')),
    tabs(
      'nav.filters',
      'State',
      tab('/backlog', !state, 'All', badge(items.length)),
      [...groups].map(
        ([name, group]) =>
          (group.length > 0 || name === state) &&
          tab(address('/backlog', { state: name }), name === state, name, badge(group.length)),
      ),
    ),
    shown.length ? h('ul.box.items', shown.slice(skip, skip + PAGE).map(row)) : empty(`No item is ${state}`),
    pages(
      skip > 0 && address('/backlog', { state, skip: Math.max(skip - PAGE, 0) }),
      count(shown.length, 'item'),
      skip + PAGE < shown.length && address('/backlog', { state, skip: skip + PAGE }),
    ),
  ];
}

export function backlogScreen() {
  const { backlog } = live;
  return [
    h('div.title', h('h1', 'Backlog')),
    h(
      'p.faint.small',
      dotted(
        live.console.directory,
        backlog?.target && `lands on ${backlog.target}`,
        backlog && usage(backlog) && `${usage(backlog)} spent`,
      ),
    ),
    notices(),
    backlog && addForm(),
    loaded(useItems(), itemList),
  ];
}
