// The page around the screens: the address of each screen, the navigation, and the state of the connection.
import { reloadAll } from './api.js';
import { h, updateKeepingFocus } from './dom.js';
import { dismiss, forgetErrors, toasts } from './forms.js';
import { onFrame, redraw } from './frame.js';
import { live } from './live.js';
import { watchNeeds } from './notifications.js';
import { badge, capitalised, deadEnd, go, link, loading, pill, tab, tabs, withCode } from './parts.js';
import { backlogScreen } from './screens/backlog.js';
import { needsYouScreen } from './screens/needs_you.js';
import { serversScreen } from './screens/servers.js';
import { startScreen } from './screens/start.js';
import { teamsScreen } from './screens/teams.js';

/**
 * By the first part of the address. A screen gets the other parts.
 * @type {Map<string, [string, (...parts: string[]) => import('./dom.js').Content]>}
 */
const SCREENS = new Map([
  ['', ['Needs you', needsYouScreen]],
  ['teams', ['Teams', teamsScreen]],
  ['start', ['Start', startScreen]],
  ['backlog', ['Backlog', backlogScreen]],
  ['servers', ['Servers', serversScreen]],
]);

function banner() {
  const {
    lost,
    console: { outage },
  } = live;
  if (lost?.status === 401)
    return 'This browser is signed out. Open the address that `lead web` printed last, and this tab goes on.';
  if (lost && lost.code !== 'unreachable' && lost.status < 500) return capitalised(lost.message);
  if (lost)
    return (
      'Reconnecting to the console… What you see may be out of date. ' +
      'If `lead web` has ended, run it again and open its new address.'
    );
  return outage && `Reconnecting: ${outage}. What you see may be out of date.`;
}

function pathParts() {
  try {
    return location.pathname.split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return [location.pathname];
  }
}

function page() {
  const [first = '', ...rest] = pathParts(),
    waiting = watchNeeds(),
    trouble = banner();
  const screen =
    SCREENS.get(first)?.[1] ?? (() => deadEnd('There is no such page', link('/', 'See what needs you')));
  const isReadOnly = Boolean(live.console.directory) && live.console.read_only;
  return {
    waiting,
    view: h(
      'div',
      { id: 'app' },
      h('a.skip', { href: '#main' }, 'Skip to the content'),
      h(
        'header.bar',
        h('a.brand', { href: '/' }, h('img', { src: '/web/icon.svg', alt: '' }), 'squadbus'),
        tabs(
          'nav',
          'Screens',
          [...SCREENS].map(
            ([path, [title]]) =>
              !(isReadOnly && path === 'start') &&
              tab(`/${path}`, path === first, title, !path && badge(waiting, 'warning')),
          ),
        ),
        isReadOnly && pill('read-only'),
      ),
      h('div.banner', { role: 'status' }, trouble && h('div.notice.warning', h('span', withCode(trouble)))),
      h(
        'main',
        { id: 'main', key: location.pathname, tabindex: -1 },
        live.teams ? screen(...rest) : !trouble && loading(),
      ),
      h(
        'div.toasts',
        { role: 'status', 'aria-atomic': 'false' },
        toasts.map((toast) =>
          h(
            'div',
            h('span.prose', withCode(toast.text)),
            h('button.quiet', { 'aria-label': 'Dismiss', onclick: () => dismiss(toast) }, '×'),
          ),
        ),
      ),
    ),
  };
}

/** The name of the screen that is drawn, as in "Tasks · docs". */
function screenName() {
  const [heading, item, part] = ['h1', '.title > h2', '.tabs [aria-current]'].map((selector) =>
    [...(document.querySelector(selector)?.childNodes ?? [])]
      .map((node) => (node instanceof Text ? node.data : ''))
      .join('')
      .trim(),
  );
  return [item || part, heading].filter(Boolean).join(' · ');
}

let place = location.pathname + location.search,
  isReturning = false;

onFrame(() => {
  const hasMoved = place !== location.pathname + location.search;
  place = location.pathname + location.search;
  if (hasMoved) forgetErrors();
  const { waiting, view } = page();
  updateKeepingFocus(/** @type {HTMLElement} */ (document.getElementById('app')), view);
  const name = screenName(),
    main = /** @type {HTMLElement} */ (document.getElementById('main'));
  document.title = `${waiting ? `(${waiting}) ` : ''}${name ? `${name} · ` : ''}squadbus`;
  // A screen reader says this name when the focus arrives. A filter that was just chosen keeps the focus.
  if (main.ariaLabel !== name) main.ariaLabel = name;
  if (hasMoved && !main.querySelector('[aria-current]:focus')) main.focus({ preventScroll: true });
  if (hasMoved && !isReturning) scrollTo(0, 0);
  isReturning = false;
});

document.addEventListener('click', (event) => {
  const href = /** @type {Element} */ (event.target).closest('a')?.getAttribute('href');
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  // A link within the page may lead into something that is folded.
  if (href.startsWith('#'))
    document.getElementById(href.slice(1))?.closest('details')?.setAttribute('open', '');
  if (!/^[/?]/.test(href)) return;
  event.preventDefault();
  go(href);
});
// A command in a terminal may have changed something that no event tells of, such as the comments.
addEventListener('focus', reloadAll);
addEventListener('popstate', () => {
  isReturning = true;
  redraw();
});
redraw();
