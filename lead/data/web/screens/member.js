// One member: its live transcript and its spending, with the ways to steer it.
import { address } from '../api.js';
import { h, once } from '../dom.js';
import { action, menu } from '../forms.js';
import { live, useTeam } from '../live.js';
import {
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
  teamPath,
} from '../parts.js';
import { messageForm } from './messages.js';
import { awaited, useMembers } from './overview.js';
/** @import {Entry, Member, Team} from '../types.js' */

const PAGE = 300,
  MEMBERS_PER_CALL = 1000;
// eslint-disable-next-line no-control-regex
const COLOUR_CODE = /\x1b\[[\d;]*m/g;

/** Output arrives in pieces that may end in the middle of a line, so neighbours are joined. */
const transcript = once((/** @type {Entry[]} */ entries) => {
  /** @type {{seq: number, type: string, text: string}[]} */
  const blocks = [];
  for (const { seq, type, text } of entries) {
    const last = blocks.at(-1);
    if (type === 'output' && last?.type === type) last.text += text ?? '';
    else blocks.push({ seq, type, text: text ?? '' });
  }
  // The box is a reversed column, which keeps its end in sight until the reader scrolls up.
  return h(
    'div.box.transcript',
    { tabindex: 0, role: 'region', 'aria-label': 'Transcript' },
    h(
      'div',
      !blocks.length && faint('Nothing yet.'),
      blocks.map(({ seq, type, text }) =>
        type === 'prompt' ?
          h(
            'details.prompt',
            { key: seq },
            h('summary.clipped', 'Told: ', text.trim().slice(0, 200)),
            h('div', text),
          )
        : h(`div.${type}`, { key: seq }, text.replace(COLOUR_CODE, '')),
      ),
    ),
  );
});

/** @param {Team} team @param {string} name */
function transcriptPages(team, name) {
  const path = teamPath(team, 'members', name),
    before = Number(parameter('before'));
  const first = before ? Math.max(before - PAGE, 1) : (live.entries[0]?.seq ?? 1);
  const isNextLive = before + PAGE > (live.entries.at(-1)?.seq ?? 0);
  return [
    before > 1 ?
      loaded(
        useTeam(team, 'logs', { name, after: first - 1, count: before - first }, { version: '' }),
        (page) => transcript(page.entries),
      )
    : transcript(live.entries),
    pages(
      first > 1 && address(path, { before: first }),
      '',
      before > 0 && address(path, { before: isNextLive ? null : before + PAGE }),
      ['Earlier', 'Later'],
    ),
  ];
}

/** @param {Team} team @param {Member} member */
function memberPage(team, member) {
  const { name, task } = member,
    steering = action(`member ${team.id} ${name}`);
  const isLive = team.state !== 'archived' && member.state !== 'stopped' && member.state !== 'failed';
  /** @param {string} route @param {string} outcome */
  const steer = (route, outcome) => () => steering.run(route, { team_id: team.id, name }, () => outcome);
  return [
    h(
      'div.title',
      h('h2', name, ' ', pill(member.state)),
      isLive &&
        h(
          'div.buttons',
          steering.button(
            'Interrupt',
            'plain',
            steer('interrupt', `Interrupted ${name}.`),
            'End the current turn',
          ),
          menu(
            'Shut down…',
            'plain',
            h(
              'div.choice',
              steering.button('Shut down', 'danger', steer('shutdown', `Asked ${name} to exit.`)),
              faint('Asks the member to exit. A busy member may refuse.'),
            ),
          ),
        ),
    ),
    h(
      'p.faint',
      dotted(
        member.role,
        member.agent,
        member.model,
        member.host && `on ${member.host}`,
        task && link(teamPath(team, 'tasks', task), `task ${task}`),
        `${count(member.tasks_done, 'task')} done`,
        member.tokens ? count(member.tokens, 'token') : null,
        dollars(member.cost),
        member.context_percent !== null && `context ${member.context_percent}% full`,
        member.worktree &&
          !member.read_only &&
          link(address(teamPath(team, 'changes'), { member: name }), 'its changes'),
      ),
    ),
    member.waiting_for && h('div.notice.warning', `Waits for ${awaited(member)}.`),
    member.reason && h('p.faint.prose', member.reason),
    steering.error,
    transcriptPages(team, name),
    isLive && messageForm(team, name),
  ];
}

/** @param {Team} team @param {string} name */
export function memberScreen(team, name) {
  for (let after = 0; after < team.members; after += MEMBERS_PER_CALL) {
    const members = useMembers(team, after),
      member = members.data?.find((each) => each.name === name);
    if (member || !members.data) return loaded(members, () => member && memberPage(team, member));
  }
  return empty(`There is no member ${name}`);
}
