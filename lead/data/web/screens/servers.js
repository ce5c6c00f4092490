// Servers: what the latest audit found on each host, and the hosts that have joined.
import { address, use } from '../api.js';
import { fromHtml, h, once } from '../dom.js';
import { action, draft, field, form, labelled, setDraft } from '../forms.js';
import { every } from '../frame.js';
import { allTeams, live, useTeam } from '../live.js';
import {
  ago,
  badge,
  empty,
  faint,
  link,
  loaded,
  pages,
  parameter,
  pill,
  section,
  table,
  tab,
  tabs,
  teamPath,
  teamPill,
} from '../parts.js';
/** @import {Team} from '../types.js' */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {string} state
 * @property {Record<string, string>} labels
 * @property {number} seated
 * @property {number} capacity
 * @property {boolean} audit_only
 * @property {string | null} version
 * @property {string} since
 */

/**
 * @typedef {object} HistoryEntry
 * @property {string} id
 * @property {string} at
 * @property {string} schedule
 * @property {string} host
 * @property {string} check
 * @property {string} severity
 * @property {string | null} previous
 * @property {string} message
 * @property {string | null} evidence
 * @property {boolean} silenced
 */

/** @typedef {{check: string, host: string, until: string, reason: string | null}} Silence */

const AUDITS_OFFERED = 6,
  HISTORY_PAGE = 20;
// No event tells of a host that belongs to no running team.
const HOSTS_PERIOD = 15_000;

/** The report's own table of hosts by check, with each host's evidence. */
export const findings = once((/** @type {{findings_html: string}} */ report) =>
  h(
    'div.findings',
    fromHtml(report.findings_html, (href) => ({ href })),
  ),
);

/** @param {Team[]} audits */
function checks(audits) {
  // A running audit is not the default, so the table does not start from nothing each time.
  const audit =
    audits.find((team) => team.id === parameter('audit')) ??
    audits.find((team) => team.state === 'archived') ??
    audits[0];
  return [
    audits.length > 1 &&
      tabs(
        'nav.filters',
        'Audits',
        audits
          .slice(0, AUDITS_OFFERED)
          .map((team) =>
            tab(
              address('/servers', { audit: team.id }),
              team === audit,
              team.ended_at ? ago(team.ended_at) : 'running',
            ),
          ),
      ),
    h(
      'h2.audit',
      link(teamPath(audit), audit.name),
      ' ',
      audit.ended_at ? faint(ago(audit.ended_at)) : teamPill(audit),
    ),
    loaded(useTeam(audit, 'summary'), (report) =>
      report.findings_html ? findings(report) : empty('No check has ended yet'),
    ),
  ];
}

/** @param {Host[]} hosts */
const hostTable = (hosts) =>
  table(hosts, (host) => host.name, {
    Host: (host) => host.name,
    State: (host) => pill(host.state),
    'Since.wide': (host) => ago(host.since),
    'Labels.text': (host) =>
      Object.entries(host.labels)
        .map((label) => label.join('='))
        .join(', '),
    'Agents.figure': (host) => (host.audit_only ? 'audits only' : `${host.seated} of ${host.capacity}`),
    'Version.wide': (host) => host.version,
  });

/** @param {HistoryEntry} entry */
function pastFinding({ severity, previous, silenced, check, message, evidence }) {
  // The message of a log or a URL begins with the rest of the check's name.
  const [kind, ...item] = check.split(' ');
  return [
    pill(severity),
    faint(previous && previous !== severity && ` was ${previous}`, silenced && ' silenced'),
    ' ',
    h('b', message.startsWith(item.join(' ')) ? kind : check),
    ': ',
    message,
    evidence && h('details', h('summary.faint', 'Evidence'), h('pre', evidence)),
  ];
}

/** @param {string} version changes whenever an audit ends */
function history(version) {
  const host = parameter('host') || null,
    after = parameter('after') || null;
  /** @param {HistoryEntry[]} entries */
  const show = (entries) => [
    host && h('p.faint', `Only ${host}. `, link(address('/servers', { view: 'history' }), 'Show all hosts')),
    entries.length ?
      table(entries.slice(0, HISTORY_PAGE), (entry) => entry.id, {
        When: (entry) => ago(entry.at),
        'Schedule.wide': (entry) => entry.schedule,
        Host: (entry) => link(address('/servers', { view: 'history', host: entry.host }), entry.host),
        'Finding.text.long': pastFinding,
      })
    : empty('Nothing has changed'),
    pages(
      after !== null && address('/servers', { view: 'history', host }),
      '',
      entries.length > HISTORY_PAGE &&
        address('/servers', { view: 'history', host, after: entries[HISTORY_PAGE - 1].id }),
      ['Newest', 'Older'],
    ),
  ];
  return loaded(use('audit/history', { host, after, limit: HISTORY_PAGE + 1 }, { version }), show);
}

function silenceForm() {
  const adding = action('add silence');
  const inputs = { Check: 'disk', Host: 'db1, or * for all', For: '7d', Reason: 'Optional' };
  const [check, host, duration, reason] = Object.keys(inputs).map((name) => () => draft(`silence ${name}`));
  const add = () =>
    adding.run(
      'audit/silence',
      { check: check(), host: host(), duration: duration(), reason: reason() || null },
      () => {
        Object.keys(inputs).forEach((name) => setDraft(`silence ${name}`, null));
        return 'The check is silenced.';
      },
    );
  return form(
    'form.stack',
    add,
    h(
      'div.fields',
      Object.entries(inputs).map(([name, placeholder]) =>
        labelled(
          name,
          field('input', `silence ${name}`, {
            placeholder,
            required: name !== 'Reason',
            autocapitalize: 'off',
          }),
        ),
      ),
    ),
    h('div.buttons', adding.button('Silence', 'primary')),
    adding.error,
  );
}

/** @param {Silence} silence */
function silenceRow({ check, host, until, reason }) {
  const name = `${check}@${host}`,
    ending = action(`end silence ${name}`);
  const end = () => ending.run('audit/silence', { check, host }, () => `Ended the silence of ${name}.`);
  const time = new Date(until).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
  return h(
    'li',
    { key: name },
    h('div', h('p', h('b', name), ' ', faint(`until ${time}`)), h('p.small.prose', reason), ending.error),
    h('div.buttons', { role: 'group', 'aria-label': name }, ending.button('End', 'plain', end)),
  );
}

export function serversScreen() {
  const audits = allTeams().filter((team) => team.blueprint === 'audit');
  const hosts = use('hosts', {}, { version: every(HOSTS_PERIOD) });
  const silences = use('audit/silences', {}, { version: every(HOSTS_PERIOD) });
  const view = parameter('view');
  const auditPath = address('/start', { blueprint: 'audit', hosts: hosts.data?.length ? 'all' : null });
  return [
    h(
      'div.title',
      h('h1', 'Servers'),
      !live.console.read_only && h('a.button', { href: auditPath }, 'Run an audit…'),
    ),
    tabs(
      'nav.tabs',
      'Audit',
      tab('/servers', !view, 'Findings'),
      tab(address('/servers', { view: 'history' }), view === 'history', 'History'),
      tab(
        address('/servers', { view: 'silences' }),
        view === 'silences',
        'Silences',
        badge(silences.data?.length),
      ),
    ),
    view === 'history' ? history(audits.map((team) => team.ended_at).join())
    : view === 'silences' ?
      [
        loaded(silences, (all) =>
          all.length ?
            h('ul.box.items', all.map(silenceRow))
          : empty('No check is silenced', 'A silenced check runs, but raises no alert.'),
        ),
        !live.console.read_only && section('Silence a check', silenceForm()),
      ]
    : audits.length ? checks(audits)
    : empty('No audit has run', 'An audit checks disks, memory, services and logs on each host.'),
    section(
      'Joined hosts',
      loaded(hosts, (joined) =>
        joined.length ?
          hostTable(joined)
        : h('p.faint', 'No host has joined. ', h('code', 'lead host invite NAME'), ' invites one.'),
      ),
    ),
  ];
}
