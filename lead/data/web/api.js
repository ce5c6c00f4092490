// Calling the server. A screen says with `use` what it needs in each frame, and this module keeps that
// loaded.
import { onFrame, redraw, redrawIn } from './frame.js';

// The server's redirect brings the page's half of the credentials after `#`; see lead/web/guard.h.
if (location.hash.startsWith('#key=')) {
  const key = location.hash.slice('#key='.length);
  history.replaceState(null, '', location.pathname);
  // Any site can link here, and a made-up key must not replace a good one.
  const check = await fetch('/api/hosts', { headers: { 'Squadbus-Key': key } });
  if (check.status !== 401) localStorage.setItem('key', key);
}

const RETRY_TIME = 3000;

export class ApiError extends Error {
  /** @param {string} code @param {string} message @param {number} status */
  constructor(code, message, status) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** @typedef {Record<string, unknown>} Arguments */

/** @param {string} route @param {Arguments} args */
export function address(route, args) {
  const given = Object.entries(args).filter(
    ([, value]) => value !== undefined && value !== null && value !== '',
  );
  return given.length ?
      `${route}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`
    : route;
}

/**
 * Throws an ApiError unless the server answers with success.
 * @param {string} path @param {RequestInit} options
 */
export async function request(path, options) {
  const headers = { 'Squadbus-Key': localStorage.getItem('key') ?? '', 'Content-Type': 'application/json' };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  const error = (await response?.json().catch(() => null))?.error;
  if (response && error?.message) throw new ApiError(error.code, error.message, response.status);
  // Any other answer is a proxy's, which has refused the request or has given up on the server.
  if (response && response.status < 500)
    throw new ApiError('failed', `a proxy refused this with status ${response.status}`, response.status);
  const doubt = options.method === 'POST' ? ', so this may or may not have happened' : '';
  throw new ApiError('unreachable', `the console's server did not answer${doubt}`, 0);
}

/** @param {string} route @param {Arguments} args @returns {Promise<{result: any, notes: string[]}>} */
export async function post(route, args) {
  const response = await request(route, { method: 'POST', body: JSON.stringify(args) });
  return { result: await response.json(), notes: JSON.parse(response.headers.get('Squadbus-Notes') ?? '[]') };
}

/** @template T @typedef {{data?: T, error?: ApiError}} Loaded */
/**
 * @typedef {object} Resource
 * @property {string} path
 * @property {string} wanted  the version that the last frame asked for
 * @property {string} [has]  the version that is loaded or loading
 * @property {string} [text]
 * @property {any} [data]
 * @property {ApiError} [error]
 * @property {AbortController} [loading]
 * @property {number} restUntil
 * @property {boolean} isUsed
 * @property {boolean} [inBackground]
 */

/** @type {Map<string, Resource>} */
const resources = new Map();
let epoch = 0;

/** Has everything loaded again, as after a change or a lost connection. */
export function reloadAll() {
  epoch++;
  resources.forEach((resource) => {
    resource.restUntil = 0;
  });
  redraw();
}

/**
 * Returns what is known of a route's answer, and loads it again whenever `version` differs. Calls with one
 * `key` share their data, so the old answer stays on the screen while new arguments load.
 * @param {string} route @param {Arguments} [args]
 * @param {{version?: unknown, key?: string, inBackground?: boolean}} [options] @returns {Loaded<any>}
 */
export function use(route, args = {}, { version = '', key, inBackground } = {}) {
  const path = address(route, args);
  const resource = resources.get(key ?? path) ?? { path, wanted: '', restUntil: 0, isUsed: true };
  resources.set(
    key ?? path,
    Object.assign(resource, { path, wanted: `${path} ${version} ${epoch}`, isUsed: true }),
  );
  resource.inBackground ||= inBackground;
  return resource;
}

/** @param {Resource} resource */
async function load(resource) {
  const start = performance.now();
  resource.has = resource.wanted;
  resource.loading = new AbortController();
  try {
    const text = await (await request(resource.path, { signal: resource.loading.signal })).text();
    // An unchanged answer keeps its objects, so what was computed from them stays valid.
    if (text !== resource.text) Object.assign(resource, { text, data: JSON.parse(text) });
    resource.error = undefined;
  } catch (error) {
    resource.error =
      error instanceof ApiError ? error : new ApiError('unreachable', 'the answer was cut short', 0);
  }
  resource.loading = undefined;
  const isPassing = resource.error?.code === 'unreachable' || resource.error?.status === 429;
  if (isPassing) resource.has = undefined;
  // However fast a team changes, a route is busy for at most a third of the time.
  resource.restUntil = performance.now() + (isPassing ? RETRY_TIME : 2 * (performance.now() - start));
  redraw();
}

onFrame(() => {
  for (const [key, resource] of resources) {
    const rest = resource.restUntil - performance.now();
    if (!resource.isUsed) {
      resource.loading?.abort();
      resources.delete(key);
    } else if (
      resource.has !== resource.wanted &&
      !resource.loading &&
      (!document.hidden || resource.inBackground)
    ) {
      if (rest > 0) redrawIn(rest);
      else load(resource);
    }
    resource.isUsed = false;
  }
});
