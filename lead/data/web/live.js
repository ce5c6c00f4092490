// What the server's event stream has told us: the teams, the state of the connections, and one transcript.
import { address, ApiError, reloadAll, request, use } from './api.js';
import { onFrame, redraw } from './frame.js';
/** @import {Entry, Team} from './types.js' */

const MAX_ENTRIES = 2000,
  FIRST_RETRY = 250,
  LONGEST_RETRY = 2000;
// The server sends a heartbeat every 15 s. A phone that changes networks gets no other sign of a dead stream.
const LONGEST_SILENCE = 40_000;

export const live = {
  /** By id; undefined until they are known. @type {Map<string, Team> | undefined} */
  teams: undefined,
  /** @type {{read_only: boolean, directory: string, outage: string | null}} */
  console: { read_only: true, directory: '', outage: null },
  /** Undefined outside a repository. @type {import('./types.js').Backlog | undefined} */
  backlog: undefined,
  /** Why the stream is down. @type {ApiError | null} */
  lost: null,
  /** Rises with each change to the watched team, also one that is no event, such as a member's spending. */
  changes: 0,
  /** The end of the watched member's transcript. @type {Entry[]} */
  entries: [],
  /** Of several tabs, only one notifies. */
  notifies: !navigator.locks,
};

navigator.locks?.request('notifier', () => {
  live.notifies = true;
  redraw();
  return new Promise(() => {});
});

/** Newest first. */
export const allTeams = () => [...(live.teams?.values() ?? [])].sort((a, b) => Number(b.id) - Number(a.id));

/**
 * Like `use`, for a route of one team. It loads again after each of the team's events.
 * @param {Team} team @param {string} route @param {import('./api.js').Arguments} [args]
 * @param {Parameters<typeof use>[2]} [options]
 */
export const useTeam = (team, route, args, options) =>
  use(route, { team_id: team.id, ...args }, { version: team.events, ...options });

/** @type {Record<string, (data: any) => void>} */
const HANDLERS = {
  console(data) {
    if (live.lost || (live.console.outage && !data.outage)) reloadAll();
    Object.assign(live, { console: data, lost: null });
  },
  teams({ all, teams }) {
    if (all) live.teams = new Map();
    for (const team of teams) live.teams?.set(team.id, team);
  },
  backlog(backlog) {
    live.backlog = backlog;
  },
  changed() {
    live.changes++;
  },
  /** A stream that is opened again repeats the last entries. @param {Entry[]} entries */
  entries(entries) {
    const earlier = live.entries.at(-1)?.seq ?? 0,
      first = entries[0]?.seq ?? earlier + 1;
    const kept = first <= earlier + 1 ? live.entries.filter((entry) => entry.seq < first) : [];
    live.entries = [...kept, ...entries].slice(-MAX_ENTRIES);
  },
};

/**
 * EventSource cannot send the page's key, so the stream is read here.
 * @param {string} path @param {AbortSignal} stop
 */
async function readStream(path, stop) {
  const connection = new AbortController();
  const abort = () => connection.abort();
  let silence = setTimeout(abort, LONGEST_SILENCE);
  stop.addEventListener('abort', abort);
  try {
    const response = await request(path, { signal: connection.signal });
    const reader = /** @type {ReadableStream} */ (response.body)
      .pipeThrough(new TextDecoderStream())
      .getReader();
    for (let rest = '', piece; !(piece = await reader.read()).done && !stop.aborted;) {
      clearTimeout(silence);
      silence = setTimeout(abort, LONGEST_SILENCE);
      const events = (rest + piece.value).split('\n\n');
      rest = events.pop() ?? '';
      for (const event of events) {
        const [, name, data] = /^event: (\w+)\ndata: (.*)/s.exec(event) ?? [];
        if (!name) continue;
        HANDLERS[name]?.(JSON.parse(data));
        redraw();
      }
    }
  } finally {
    clearTimeout(silence);
    stop.removeEventListener('abort', abort);
  }
}

/** @param {string} path @param {AbortSignal} stop */
async function follow(path, stop) {
  for (let pause = FIRST_RETRY; !stop.aborted; pause = Math.min(2 * pause, LONGEST_RETRY)) {
    const error = await readStream(path, stop).catch((cause) => cause);
    if (stop.aborted) return;
    if (!live.lost) pause = FIRST_RETRY;
    live.lost = error instanceof ApiError ? error : new ApiError('unreachable', 'the stream ended', 0);
    redraw();
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** @type {import('./api.js').Arguments} */
let wanted = {};
let current = { path: '', stop: new AbortController() },
  transcript = '';

/**
 * For this frame, asks for every change to a team, and for a member's transcript.
 * @param {Team} team @param {string} [member]
 */
export function watch(team, member) {
  // A transcript's stream ends with its team, so a team that is resumed needs another.
  wanted = { team_id: team.id, member, archived: member && team.state === 'archived' };
  if (transcript !== `${team.id} ${member}`) live.entries = [];
  transcript = `${team.id} ${member}`;
}

// A browser allows six connections to a server, so hidden tabs give theirs up, except the one that notifies.
onFrame(() => {
  const path =
    !document.hidden ? address('events', wanted)
    : live.notifies ? 'events'
    : '';
  wanted = {};
  if (path === current.path) return;
  current.stop.abort();
  current = { path, stop: new AbortController() };
  if (path) follow(path, current.stop.signal);
});
