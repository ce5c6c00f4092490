// A team's messages, newest first, and the form that sends one.
import { address, ApiError } from '../api.js';
import { h } from '../dom.js';
import { action, draft, field, form, setDraft } from '../forms.js';
import { useTeam } from '../live.js';
import { markdown } from '../markdown.js';
import { ago, count, dotted, empty, faint, loaded, pages, parameter, pill, teamPath } from '../parts.js';
import { useMembers } from './overview.js';
/** @import {Message, Team} from '../types.js' */

const PAGE = 50;

/** Without `to`, the form lets the user choose. @param {Team} team @param {string} [to] */
export function messageForm(team, to) {
  const key = `message ${team.id} ${to ?? ''}`,
    sending = action(key);
  const send = () => {
    const text = draft(key);
    sending.run(
      'send',
      { team_id: team.id, to: to ?? draft(`${key} to`, '*'), text },
      (/** @type {{messages: Message[]}} */ sent) => {
        const bounced = sent.messages.find((message) => message.state === 'bounced');
        if (bounced)
          throw new ApiError('failed', `the message to ${bounced.to} bounced: ${bounced.reason}`, 0);
        // The user may have begun the next message meanwhile.
        if (draft(key).startsWith(text)) setDraft(key, draft(key).slice(text.length));
        const [first, second] = sent.messages;
        const receivers = first && !second ? first.to : count(sent.messages.length, 'member');
        return `Sent to ${receivers}. ${first?.reason ?? ''}`;
      },
    );
  };
  return (
    team.state !== 'archived' &&
    form(
      'form.stack',
      send,
      h(
        'div.composer',
        !to &&
          field('select', `${key} to`, { initial: '*', 'aria-label': 'To' }, [
            h('option', { value: '*' }, 'To everyone'),
            useMembers(team).data?.map(({ name }) => h('option', { key: name, value: name }, `To ${name}`)),
          ]),
        field('textarea', key, {
          rows: 1,
          required: true,
          'aria-label': 'Message',
          placeholder: to ? `Write to ${to}` : 'Write a message',
        }),
        sending.button('Send', 'primary', undefined, 'Ctrl+Enter'),
      ),
      sending.error,
    )
  );
}

/** @param {Message} message */
const isUnread = (message) =>
  message.to === 'lead' && message.state !== 'read' && message.state !== 'bounced';

/** @param {Message} message */
const letter = (message) =>
  h(
    `article.card.${
      message.state === 'bounced' ? 'bad'
      : isUnread(message) ? 'active'
      : 'plain'
    }`,
    { key: message.id, 'aria-label': `${message.from} to ${message.to}` },
    h(
      'p',
      h('b', `${message.from} to ${message.to}`),
      ' ',
      isUnread(message) && [pill('unread', 'active'), ' '],
      faint(
        dotted(
          ago(message.sent_at),
          message.type !== 'message' && message.type.replaceAll('_', ' '),
          message.approve !== null && (message.approve ? 'yes' : 'no'),
          !isUnread(message) && message.state,
          message.reason,
        ),
      ),
    ),
    markdown(message.text),
  );

/** @param {Team} team */
export function messagesScreen(team) {
  const path = teamPath(team, 'messages'),
    last = Math.min(Number(parameter('last')) || Infinity, team.messages);
  const after = Math.max(last - PAGE, 0),
    marking = action(`mark ${team.id}`);
  const messages = useTeam(
    team,
    'messages',
    { after: after || null },
    { key: `messages ${team.id} ${parameter('last')}` },
  );
  return [
    messageForm(team),
    loaded(messages, (/** @type {Message[]} */ all) => {
      const shown = all.filter((message) => Number(message.id) <= last).reverse(),
        unread = shown.filter(isUnread);
      const mark = () =>
        marking.run(
          'messages/mark',
          { team_id: team.id, state: 'read', ids: unread.map(({ id }) => id) },
          () => `Marked ${count(unread.length, 'message')} as read.`,
        );
      return [
        unread.length > 0 && h('div.buttons', marking.button('Mark as read', 'plain', mark), marking.error),
        shown.length ?
          shown.map(letter)
        : empty('No messages', 'What you and the members write to each other appears here.'),
        pages(
          last < team.messages && address(path, { last: last + PAGE < team.messages ? last + PAGE : null }),
          count(team.messages, 'message'),
          after > 0 && address(path, { last: after }),
          ['Newer', 'Older'],
        ),
      ];
    }),
  ];
}
