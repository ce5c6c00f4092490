// Counting what needs the user, and telling the user when something new does.
import { useApprovals } from './approvals.js';
import { h } from './dom.js';
import { say } from './forms.js';
import { redraw } from './frame.js';
import { allTeams, live } from './live.js';
import { capitalised, go } from './parts.js';
import { useTroubledItems } from './screens/backlog.js';

/** @typedef {{tag: string, title: string, body: string}} Need */

// One failed item can leave many others stuck at once.
const MAX_NOTIFICATIONS_AT_ONCE = 3;

/** The last frame's tags; undefined until the first load. @type {Set<string> | undefined} */
let known;

/** @param {Need} need */
function notify({ tag, title, body }) {
  if (document.hasFocus()) say(title);
  if (document.hasFocus() || !live.notifies || window.Notification?.permission !== 'granted') return;
  try {
    const notification = new Notification(title, { body: body.slice(0, 300), tag, icon: '/web/icon.svg' });
    notification.onclick = () => {
      window.focus();
      go('/');
      notification.close();
    };
  } catch {
    // Phones allow notifications only through a push service.
  }
}

/** Call this in every frame. It returns how many approvals, backlog items and notices need the user. */
export function watchNeeds() {
  const approvals = allTeams().map((team) =>
    useApprovals(team).data?.map(({ id, kind, from, text }) => ({
      tag: `approval ${team.id} ${id}`,
      title: `${capitalised(kind)} from ${from} in ${team.name}`,
      body: text,
    })),
  );
  const items = useTroubledItems()?.map(({ id, stuck, title }) => ({
    tag: `item ${id}`,
    title: `Backlog item ${id} ${stuck ? 'is stuck' : 'has failed'}`,
    body: title,
  }));
  const notices =
    live.backlog?.notices.map((text) => ({ tag: text, title: 'The backlog needs you', body: text })) ?? [];
  const lists = [...approvals, items, notices],
    needs = lists.flatMap((list) => list ?? []);
  const news = needs.filter(({ tag }) => known && !known.has(tag));
  if (news.length <= MAX_NOTIFICATIONS_AT_ONCE) news.forEach(notify);
  else notify({ ...news[0], title: `${news[0].title}, and ${news.length - 1} more` });
  if (live.teams && (known || lists.every(Boolean))) known = new Set(needs.map(({ tag }) => tag));
  return allTeams().reduce((sum, team) => sum + team.open_approvals, (items?.length ?? 0) + notices.length);
}

export const notificationButton = () =>
  window.Notification?.permission === 'default' &&
  h('button.notify', { onclick: () => Notification.requestPermission().then(redraw) }, 'Notify me');
