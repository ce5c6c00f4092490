// A team's tasks, a page at a time, and one task with its result.
import { address } from '../api.js';
import { h } from '../dom.js';
import { action, menu } from '../forms.js';
import { useTeam } from '../live.js';
import { markdown } from '../markdown.js';
import {
  badge,
  capitalised,
  count,
  dotted,
  empty,
  faint,
  go,
  link,
  loaded,
  pages,
  parameter,
  pill,
  reviewFinding,
  section,
  span,
  table,
  tab,
  tabs,
  taskPill,
  teamPath,
} from '../parts.js';
/** @import {Task, Team} from '../types.js' */

const PAGE = 50;
const STATUSES = /** @type {const} */ ([
  'in_progress',
  'pending',
  'failed',
  'completed',
  'deferred',
  'cancelled',
]);

/** @param {Task} task */
const timeOf = (task) => task.started_at && task.status !== 'pending' && span(task.started_at, task.ended_at);

/** @param {Team} team @param {Task[]} tasks */
const taskTable = (team, tasks) =>
  table(tasks, (task) => task.id, {
    'ID.figure.faint': (task) => task.id,
    Status: taskPill,
    'Subject.text': (task) => [
      link(teamPath(team, 'tasks', task.id), task.subject),
      h('p.faint.small.clipped', (task.status === 'failed' ? task.error : task.stuck)?.slice(0, 300)),
    ],
    'Owner.wide': (task) => task.owner,
    'Time.figure.wide': timeOf,
  });

/** @param {Team} team */
function taskList(team) {
  const status = parameter('status'),
    after = Number(parameter('after')) || 0,
    path = teamPath(team, 'tasks');
  const tasks = useTeam(team, 'tasks', { status, after: after || null, count: PAGE + 1, brief: true });
  return [
    h(
      'div.title',
      tabs(
        'nav.filters',
        'Status',
        tab(path, !status, 'All'),
        STATUSES.filter((each) => team[each] || each === status).map((each) =>
          tab(address(path, { status: each }), each === status, each.replace('_', ' '), badge(team[each])),
        ),
      ),
      team.tasks > PAGE &&
        h('input.short', {
          type: 'number',
          min: 1,
          max: team.tasks,
          placeholder: 'Go to task',
          'aria-label': 'Go to task',
          onkeydown: (/** @type {any} */ { key, target }) => {
            if (key === 'Enter' && target.value) go(teamPath(team, 'tasks', target.value));
          },
        }),
    ),
    loaded(tasks, (/** @type {Task[]} */ found) => [
      found.length ?
        taskTable(team, found.slice(0, PAGE))
      : empty('No tasks', status && 'None has this status now.'),
      // The tasks of one status can be read only forwards.
      pages(
        after > 0 && address(path, { status, after: status ? null : Math.max(after - PAGE, 0) }),
        '',
        found.length > PAGE && address(path, { status, after: found[PAGE - 1].id }),
        [status ? 'First' : 'Previous', 'Next'],
      ),
    ]),
  ];
}

/** @param {Team} team @param {Task} task */
function taskActions(team, task) {
  const updating = action(`task ${team.id} ${task.id}`);
  /** @param {string} status @param {string} outcome */
  const change = (status, outcome) => () =>
    updating.run(
      'task/update',
      { team_id: team.id, task: task.id, status },
      () => `Task ${task.id} ${outcome}.`,
    );
  const isOpen = task.status === 'pending' || task.status === 'in_progress';
  return {
    error: updating.error,
    buttons:
      team.state !== 'archived' &&
      task.status !== 'completed' &&
      (isOpen ?
        menu(
          'Cancel task…',
          'plain',
          h(
            'div.choice',
            updating.button('Cancel task', 'danger', change('cancelled', 'is cancelled')),
            faint('The tasks that need it cannot run until it is retried.'),
          ),
        )
      : updating.button('Retry', 'primary', change('pending', 'will run again'))),
  };
}

/** @param {Team} team @param {{task: Task, blockers: {task: Task}[], dependents: {task: Task}[]}} survey */
function taskPage(team, { task, blockers, dependents }) {
  const { buttons, error } = taskActions(team, task);
  return [
    h('div.title', h('h2', faint(task.id), ' ', task.subject, ' ', taskPill(task)), buttons),
    h(
      'p.faint',
      dotted(
        task.owner && link(teamPath(team, 'members', task.owner), task.owner),
        task.host && `on ${task.host}`,
        timeOf(task),
        task.attempts > 1 && count(task.attempts, 'attempt'),
        task.commit && link(address(teamPath(team, 'changes'), { task: task.id }), 'its changes'),
      ),
    ),
    error,
    task.stuck && h('div.notice.warning.prose', capitalised(task.stuck)),
    task.error && h('div.notice.bad.prose', capitalised(task.error)),
    task.verdict &&
      section('Review', h('p', 'Verdict: ', pill(task.verdict)), task.findings.map(reviewFinding)),
    task.result &&
      section('Result', task.command ? h('pre', { tabindex: 0 }, task.result) : markdown(task.result)),
    task.command && !task.duty && section('Command', h('pre', { tabindex: 0 }, task.command)),
    task.description && section('Instructions', markdown(task.description)),
    blockers.length > 0 &&
      section(
        'Depends on',
        taskTable(
          team,
          blockers.map((edge) => edge.task),
        ),
      ),
    dependents.length > 0 &&
      section(
        'Needed by',
        taskTable(
          team,
          dependents.map((edge) => edge.task),
        ),
      ),
  ];
}

/** @param {Team} team @param {string} id */
export const tasksScreen = (team, id) =>
  id ? loaded(useTeam(team, 'task', { task: id }), (survey) => taskPage(team, survey)) : taskList(team);
