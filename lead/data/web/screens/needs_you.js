// Needs you: open approvals, the backlog's trouble, and the teams that are running or have just ended.
import { approvalCards } from '../approvals.js';
import { h } from '../dom.js';
import { allTeams, live } from '../live.js';
import { notificationButton } from '../notifications.js';
import { empty, link, section } from '../parts.js';
import { backlogTrouble } from './backlog.js';
import { teamList } from './teams.js';

const ENDED_SHOWN = 5;

export function needsYouScreen() {
  const teams = allTeams(),
    running = teams.filter((team) => team.state !== 'archived');
  const ended = teams
    .filter((team) => team.state === 'archived')
    .sort((a, b) => String(b.ended_at).localeCompare(String(a.ended_at)));
  // The oldest team comes first, so that a new card rarely moves the one that is being read.
  const waiting = [...teams].reverse().map(approvalCards).filter(Boolean),
    trouble = backlogTrouble();
  return [
    h('div.title', h('h1', 'Needs you'), notificationButton()),
    waiting,
    trouble && section('Backlog', trouble),
    !waiting.length &&
      !trouble &&
      empty(
        'Nothing needs you',
        'Plans, questions, permissions, gates and failed backlog items appear here. ',
        !running.length && !live.console.read_only && link('/start', 'Start a team'),
      ),
    running.length > 0 && section('Running', teamList(running)),
    ended.length > 0 && section('Recently ended', teamList(ended.slice(0, ENDED_SHOWN))),
  ];
}
