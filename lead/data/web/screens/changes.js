// Changes: the diff of a team, a member or a task; comments on its lines; and the merge or the pull request.
import { address } from '../api.js';
import { reviewOfResult, reviewOfWork } from '../comments.js';
import { diffView, lineCounts } from '../diff.js';
import { h } from '../dom.js';
import { every } from '../frame.js';
import { live, useTeam } from '../live.js';
import { dotted, empty, link, loaded, parameter, pill, tab, tabs, teamPath, withCode } from '../parts.js';
import { useMembers } from './overview.js';
import { shipping } from './shipping.js';
/** @import {FileDiff} from '../diff.js' */
/** @import {Member, Team} from '../types.js' */

/** @typedef {{title: string, notes: string[], files: FileDiff[], added: number, removed: number}} Diff */

// No event tells of an edit that an agent has not committed.
const LIVE_PERIOD = 2000;

/** @param {Diff} diff @param {string} hint */
const heading = (diff, hint) =>
  h(
    'p.faint',
    dotted(
      [diff.title, ' ', lineCounts(diff)],
      diff.notes.length > 0 && withCode(diff.notes.join(' ')),
      !live.console.read_only && hint,
    ),
  );

/** @param {Team} team @param {Diff} diff @param {Member[]} working */
function result(team, diff, working) {
  const review = reviewOfResult(team, diff.files);
  const others = working.map(({ name }) => link(address(teamPath(team, 'changes'), { member: name }), name));
  return [
    diff.files.length > 0 && heading(diff, 'Choose a line’s number to comment'),
    review.list,
    diff.files.length ?
      diffView(diff, review)
    : empty(
        team.state === 'archived' ? 'The team changed nothing' : 'No work is completed yet',
        others.length > 0 && ['See the work in progress of ', dotted(...others)],
      ),
    review.bar,
  ];
}

/**
 * A comment's lines are counted in the team's result, so a part of it takes only messages.
 * @param {Team} team @param {Diff} diff @param {Member} [worker]
 */
const part = (team, diff, worker) =>
  diff.files.length ?
    [
      heading(
        diff,
        worker ? `Choose a line’s number to write to ${worker.name}` : 'Comment under All completed work',
      ),
      diffView(diff, worker ? reviewOfWork(team, worker.name) : { notes: () => new Map(), choose: null }),
    ]
  : empty(worker ? 'No changes yet' : 'No changes', withCode(diff.notes.join(' ')));

/** @param {Team} team */
export function changesScreen(team) {
  const path = teamPath(team, 'changes'),
    member = parameter('member'),
    task = parameter('task'),
    isWhole = !member && !task;
  // A member does not count its failed tasks, whose work the user most wants to see.
  const mayHaveWork = (/** @type {Member} */ each) => each.task || each.tasks_done || team.failed;
  const writers =
    useMembers(team).data?.filter(
      (each) => each.worktree && !each.read_only && each.agent !== 'shell' && mayHaveWork(each),
    ) ?? [];
  const working = writers.filter((each) => each.task);
  const worker = working.find((each) => each.name === member || each.task === task);
  const version = `${team.state} ${team.completed} ${team.in_progress}`;
  const diff = useTeam(
    team,
    'diff',
    { member, task },
    { version: `${version} ${worker && every(LIVE_PERIOD)}` },
  );
  const { menus, outcome } = shipping(team, useTeam(team, 'summary', {}, { version }).data);
  return [
    h(
      'div.title',
      tabs(
        'nav.filters.names',
        'Whose changes',
        tab(path, isWhole, 'All completed work'),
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
      isWhole && diff.data?.files.length > 0 && h('div.buttons', menus),
    ),
    isWhole && outcome,
    loaded(diff, (changes) => (isWhole ? result(team, changes, working) : part(team, changes, worker))),
  ];
}
