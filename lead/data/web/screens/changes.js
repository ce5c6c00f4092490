// Changes: the diff of a team, a member or a task; comments on its lines; and the merge or the pull request.
import { address } from '../api.js';
import { diffView, lineCounts } from '../diff.js';
import { h } from '../dom.js';
import { every } from '../frame.js';
import { useTeam } from '../live.js';
import { dotted, empty, link, loaded, parameter, pill, tab, tabs, teamPath } from '../parts.js';
import { useMembers } from './overview.js';
import { shipping } from './shipping.js';
/** @import {Team} from '../types.js' */

// No event tells of an edit that an agent has not committed.
const LIVE_PERIOD = 2000;

/** @param {Team} team */
export function changesScreen(team) {
  const path = teamPath(team, 'changes'),
    member = parameter('member'),
    task = parameter('task');
  const writers =
    useMembers(team).data?.filter(
      (each) => each.worktree && !each.read_only && each.agent !== 'shell' && (each.task || each.tasks_done),
    ) ?? [];
  const working = writers.filter((each) => each.task);
  const isLive = working.some((each) => each.name === member || each.task === task);
  const diff = useTeam(
    team,
    'diff',
    { member, task },
    { version: `${team.events} ${isLive && every(LIVE_PERIOD)}` },
  );
  const { menus, outcome } = shipping(team);
  return [
    h(
      'div.title',
      tabs(
        'nav.filters.names',
        'Whose changes',
        tab(path, !member && !task, 'All completed work'),
        task && tab(address(path, { task }), true, `Task ${task}`),
        writers.map(({ name, task: current }) =>
          tab(
            address(path, { member: name }),
            name === member,
            name,
            current && [' ', pill('working', 'active')],
          ),
        ),
      ),
      h('div.buttons', menus),
    ),
    outcome,
    loaded(diff, (changes) =>
      changes.files.length ?
        [
          h('p.faint', changes.title, ' ', lineCounts(changes), ' ', changes.notes.join(' ')),
          diffView(changes, { notes: () => new Map(), choose: null }),
        ]
      : empty(
          'No changes yet',
          changes.notes.join(' '),
          !isLive &&
            working.length > 0 && [
              ' See the work in progress of ',
              dotted(...working.map(({ name }) => link(address(path, { member: name }), name))),
            ],
        ),
    ),
  ];
}
