// A team at a glance: what it asks, its figures and outcome, its graph and timeline, and its members.
import { address } from '../api.js';
import { approvalCards } from '../approvals.js';
import { fromHtml, h } from '../dom.js';
import { draft, setDraft } from '../forms.js';
import { every } from '../frame.js';
import { live, useTeam } from '../live.js';
import { markdown } from '../markdown.js';
import {
  count,
  dollars,
  dotted,
  empty,
  faint,
  lines,
  link,
  loaded,
  number,
  pages,
  parameter,
  pill,
  reviewFinding,
  section,
  span,
  table,
  teamPath,
  tiles,
  toneOf,
} from '../parts.js';
import { findings } from './servers.js';
/** @import {Content} from '../dom.js' */
/** @import {Line, Member, Team} from '../types.js' */

const MEMBERS_PAGE = 50;
// Drawing and summing up read all of a team's tasks, so a larger team gets them only on request.
const MAX_LIVE_TASKS = 2000;

/** @param {Team} team @returns {import('../api.js').Loaded<Member[]>} */
export const useMembers = (team, after = 0) =>
  useTeam(team, 'peers', { after: after || null }, { version: `${team.events} ${live.changes}` });

/** What a member waits for, without the advice on what to type. @param {Member} member */
export const awaited = (member) => member.waiting_for?.replace(/ \(see `.*/, '');

/** @param {Team} team @param {Member[]} members */
function figures(team, members) {
  /** @type {(tasks: number, word: string, status: string) => false | [Content, string]} */
  const troubleTile = (tasks, word, status) =>
    tasks > 0 && [
      h(
        `a.${toneOf(word)}`,
        { href: address(teamPath(team, 'tasks'), { status }), 'aria-label': `${tasks} ${word}` },
        number(tasks),
      ),
      word,
    ];
  /** @param {(member: Member) => string | number | null} figure */
  const total = (figure) => members.reduce((sum, member) => sum + parseFloat(String(figure(member) ?? 0)), 0);
  const tokens = total((member) => member.tokens),
    cost = total((member) => member.cost);
  const spent = members.length < team.members ? `, by ${number(members.length)} members` : '';
  return tiles(
    [`${number(team.completed)} of ${number(team.tasks)}`, 'tasks done'],
    team.state !== 'archived' && [number(team.in_progress), 'running'],
    troubleTile(team.failed, 'failed', 'failed'),
    troubleTile(team.stuck, 'stuck', 'pending'),
    [span(team.created_at, team.ended_at), team.ended_at ? 'in all' : 'so far'],
    tokens > 0 && [number(tokens), `tokens${spent}`],
    cost > 0 && [dollars(cost), `spent${spent}`],
    team.budget !== null && [/usd$/i.test(team.budget) ? dollars(team.budget) : team.budget, 'budget'],
  );
}

/**
 * The report's summary, without its advice on what to type next.
 * @param {{lines: Line[]}} report @param {string[]} [only]
 */
export const summaryLines = (report, only) =>
  lines(report.lines.filter(({ label }) => (only ? only.includes(label) : label !== 'Next')));

/** @typedef {{task: string, member: string, agent: string, placing: string, error: string | null}} Entrant */

/** @param {Team} team @param {Entrant[]} entries */
const entryTable = (team, entries) =>
  table(entries, (entry) => entry.task, {
    Entry: ({ task, member }) => link(address(teamPath(team, 'changes'), { task }), member),
    Agent: (entry) => entry.agent,
    Result: ({ placing }) => pill(placing, { won: 'good', failed: 'bad' }[placing] ?? 'faint'),
    'Note.text': (entry) => entry.error,
  });

/** @param {Team} team @param {any} report */
const outcome = (team, report) => [
  summaryLines(report),
  report.branch && h('a.button.primary', { href: teamPath(team, 'changes') }, 'Review the changes'),
  report.entries.length > 0 && section('Entries', entryTable(team, report.entries)),
  report.answers.map((/** @type {{subject: string, text: string}} */ answer) =>
    section(answer.subject, markdown(answer.text)),
  ),
  report.review_findings.length > 0 && section('Review', report.review_findings.map(reviewFinding)),
  report.findings_html && section('Findings', findings(report)),
];

/** @type {{source?: object, view?: Content}} */
let drawn = {};

/** @param {Team} team @param {{graph?: string, timeline?: string}} source */
function drawings(team, source) {
  /** @param {string} href */
  const route = (href) =>
    href === '#task-0' ? null : { href: teamPath(team, 'tasks', href.replace('#task-', '')) };
  if (drawn.source !== source) {
    drawn = {
      source,
      view: [
        source.graph && section('Task graph', fromHtml(source.graph, route)),
        source.timeline?.includes('class="lane"') && section('Timeline', fromHtml(source.timeline, route)),
      ],
    };
  }
  return drawn.view;
}

/** @param {Team} team @param {Member[]} members @param {number} skip */
const memberTable = (team, members, skip) => [
  table(members.slice(0, MEMBERS_PAGE), (member) => member.name, {
    Member: (member) => link(teamPath(team, 'members', member.name), member.name),
    State: (member) => pill(member.state),
    'Now.text': (member) => {
      const { task, reason, state } = member;
      const note =
        awaited(member) ? `waits for ${awaited(member)}` : state !== 'stopped' && reason?.slice(0, 200);
      return (
        (task || note) && faint(dotted(task && link(teamPath(team, 'tasks', task), `task ${task}`), note))
      );
    },
    'Agent.wide': (member) => dotted(member.agent, member.model),
    'Host.wide': (member) => member.host,
    'Done.figure.wide': (member) => number(member.tasks_done),
    'Tokens.figure.wide': (member) => (member.tokens ? number(member.tokens) : null),
    'Cost.figure': (member) => dollars(member.cost),
  }),
  pages(
    skip > 0 && address(teamPath(team), { skip: Math.max(skip - MEMBERS_PAGE, 0) }),
    count(team.members, 'member'),
    skip + MEMBERS_PAGE < team.members && address(teamPath(team), { skip: skip + MEMBERS_PAGE }),
  ),
];

/** @param {Team} team */
export function overviewScreen(team) {
  const key = `drawn ${team.id}`,
    skip = Number(parameter('skip')) || 0,
    isLive = team.tasks <= MAX_LIVE_TASKS;
  const isDrawn = isLive || Boolean(draft(key));
  const version = isLive ? `${team.events} ${team.in_progress && every(60_000)}` : draft(key);
  return [
    team.goal && h('p.goal', { tabindex: 0 }, team.goal),
    approvalCards(team),
    figures(team, useMembers(team).data ?? []),
    isDrawn &&
      team.state === 'archived' &&
      loaded(useTeam(team, 'summary', {}, { version }), (report) => outcome(team, report)),
    isLive &&
      team.tasks > 0 &&
      loaded(useTeam(team, 'drawings', {}, { version }), (source) => drawings(team, source)),
    section(
      'Members',
      loaded(useMembers(team, skip), (members) =>
        members.length ?
          memberTable(team, members, skip)
        : empty('No members', h('code', `lead spawn NAME --team ${team.name}`), ' adds one.'),
      ),
    ),
    !isLive &&
      h(
        'p.faint',
        'The graph and timeline of so many tasks are not kept live. ',
        h(
          'button',
          { onclick: () => setDraft(key, String(Date.now())) },
          isDrawn ? 'Draw them again' : 'Draw them',
        ),
      ),
    !isLive &&
      isDrawn &&
      loaded(useTeam(team, 'drawings', {}, { version }), (source) => drawings(team, source)),
  ];
}
