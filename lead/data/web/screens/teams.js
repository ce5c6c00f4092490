// The list of teams, and the frame around the screens of one team.
import { address } from '../api.js';
import { h } from '../dom.js';
import { action, draft, field, form, menu, setDraft } from '../forms.js';
import { allTeams, live, watch } from '../live.js';
import {
  ago,
  badge,
  count,
  deadEnd,
  dotted,
  empty,
  faint,
  link,
  number,
  pages,
  parameter,
  pill,
  progress,
  tab,
  tabs,
  teamPath,
  teamPill,
} from '../parts.js';
import { changesScreen } from './changes.js';
import { memberScreen } from './member.js';
import { messagesScreen } from './messages.js';
import { overviewScreen } from './overview.js';
import { tasksScreen } from './tasks.js';
/** @import {Team} from '../types.js' */

const PAGE = 50;

/** @param {Team[]} teams */
export const teamList = (teams) =>
  h(
    'ul.box.items',
    teams.map((team) =>
      h(
        'li',
        { key: team.id },
        h(
          'div',
          h(
            'p',
            h('a.name', { href: teamPath(team) }, team.name),
            ' ',
            teamPill(team),
            ' ',
            team.open_approvals > 0 && [pill(`${team.open_approvals} waiting for you`, 'warning'), ' '],
            team.unread > 0 && link(teamPath(team, 'messages'), pill(`${team.unread} unread`, 'active')),
          ),
          h('p.clipped', team.goal?.slice(0, 300)),
          h(
            'p.faint.small',
            dotted(
              team.blueprint,
              count(team.members, 'member'),
              ago(team.ended_at ?? team.created_at),
              team.has_code && link(teamPath(team, 'changes'), 'changes'),
            ),
          ),
        ),
        h(
          'div.side',
          progress(team),
          h(
            'p.faint.small',
            `${number(team.completed)} of ${count(team.tasks, 'task')}`,
            team.failed > 0 && h('span.bad', `, ${number(team.failed)} failed`),
          ),
        ),
      ),
    ),
  );

function allTeamsScreen() {
  const words = draft('team search').trim().toLowerCase(),
    teams = allTeams();
  const found = teams
    .filter((team) => `${team.name} ${team.goal ?? ''}`.toLowerCase().includes(words))
    .sort((a, b) => Number(a.state === 'archived') - Number(b.state === 'archived'));
  const skip = Number(parameter('skip')) < found.length ? Number(parameter('skip')) : 0;
  return [
    h(
      'div.title',
      h('h1', 'Teams'),
      teams.length > 0 &&
        field('input.short', 'team search', {
          type: 'search',
          placeholder: 'Find a team',
          'aria-label': 'Find a team',
        }),
    ),
    found.length ? teamList(found.slice(skip, skip + PAGE))
    : teams.length ? empty('No team matches', 'The search looks at names and goals.')
    : empty('No teams yet', !live.console.read_only && link('/start', 'Start one')),
    pages(
      skip > 0 && address('/teams', { skip: Math.max(skip - PAGE, 0) }),
      count(found.length, 'team'),
      skip + PAGE < found.length && address('/teams', { skip: skip + PAGE }),
    ),
  ];
}

/** @param {Team} team */
function stopMenu(team) {
  const stopping = action(`stop ${team.id}`);
  /** @param {string} label @param {string} kind @param {string} mode @param {string} effect */
  const choice = (label, kind, mode, effect) =>
    h(
      'div.choice',
      stopping.button(label, kind, () =>
        stopping.run('stop', { team_id: team.id, mode }, () => `Stopping ${team.name}.`),
      ),
      faint(effect),
    );
  return menu(
    'Stop…',
    'plain',
    choice('Stop', 'plain', 'drain', 'Lets the current tasks end first.'),
    choice('Stop now', 'plain', 'now', 'Asks the members to exit at once.'),
    choice('Kill', 'danger', 'cancel', 'Cancels the run. Results so far are kept.'),
    stopping.error,
  );
}

/** @param {Team} team */
function resumeMenu(team) {
  const key = `resume ${team.id}`,
    resuming = action(key);
  const resume = () =>
    resuming.run('resume', { team_id: team.id, text: draft(key).trim() || null }, () => {
      setDraft(key, null);
      return `Resumed ${team.name}.`;
    });
  return menu(
    'Resume…',
    'plain',
    form(
      'form.stack',
      resume,
      faint('Reopens the team, sends your comments, and runs again what failed or was deferred.'),
      field('textarea', key, {
        rows: 3,
        placeholder: 'What to do next (optional)',
        'aria-label': 'What to do next',
      }),
      h('div.buttons', resuming.button('Resume', 'primary')),
      resuming.error,
    ),
  );
}

/**
 * By the part of the address after the team's name.
 * @type {Map<string, (team: Team, item: string) => import('../dom.js').Content>}
 */
const TEAM_SCREENS = new Map(
  Object.entries({
    '': overviewScreen,
    tasks: tasksScreen,
    members: memberScreen,
    messages: messagesScreen,
    changes: changesScreen,
  }),
);

export function teamsScreen(name = '', part = '', item = '') {
  if (!name) return allTeamsScreen();
  const team = allTeams().find((each) => each.name.toLowerCase() === name.toLowerCase());
  const screen = TEAM_SCREENS.get(part);
  if (!team || !screen)
    return deadEnd(
      team ? 'There is no such page' : `There is no team ${name}`,
      link('/teams', 'See all teams'),
    );
  watch(team, part === 'members' ? item : undefined);
  return [
    h(
      'div.title',
      h('h1', team.name, ' ', teamPill(team)),
      team.state === 'archived' ? resumeMenu(team) : stopMenu(team),
    ),
    h(
      'p.faint.small',
      dotted(team.blueprint, ['started ', ago(team.created_at)]),
      h('span.wide', ` · ${team.directory}`),
    ),
    tabs(
      'nav.tabs',
      'The team',
      tab(teamPath(team), !part || part === 'members', 'Overview', badge(team.open_approvals, 'warning')),
      tab(teamPath(team, 'tasks'), part === 'tasks', 'Tasks', badge(team.tasks)),
      tab(teamPath(team, 'messages'), part === 'messages', 'Messages', badge(team.unread, 'active')),
      team.has_code && tab(teamPath(team, 'changes'), part === 'changes', 'Changes'),
    ),
    screen(team, item),
  ];
}
