// Servers: what the latest audit found on each host, and the hosts that have joined.
import { address, use } from '../api.js';
import { fromHtml, h, once } from '../dom.js';
import { every } from '../frame.js';
import { allTeams, live, useTeam } from '../live.js';
import {
  ago,
  dotted,
  empty,
  link,
  loaded,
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

const AUDITS_OFFERED = 6;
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
      'p.faint',
      !audit.ended_at && [teamPill(audit), ' '],
      dotted(link(teamPath(audit), audit.name), ago(audit.ended_at ?? audit.created_at)),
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

export function serversScreen() {
  const audits = allTeams().filter((team) => team.blueprint === 'audit');
  const hosts = use('hosts', {}, { version: every(HOSTS_PERIOD) });
  const auditPath = address('/start', { blueprint: 'audit', hosts: hosts.data?.length ? 'all' : null });
  return [
    h(
      'div.title',
      h('h1', 'Servers'),
      !live.console.read_only && h('a.button', { href: auditPath }, 'Run an audit…'),
    ),
    audits.length ?
      checks(audits)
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
