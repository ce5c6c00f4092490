// Open approvals: their cards with the answers, and the notification of a new one.
import { h } from './dom.js';
import { action, draft, field, form, say, setDraft } from './forms.js';
import { redraw } from './frame.js';
import { allTeams, live, useTeam } from './live.js';
import { markdown } from './markdown.js';
import { ago, capitalised, dotted, faint, go, link, loaded, pill, teamPath } from './parts.js';
/** @import {Approval, Team} from './types.js' */

// These are the addresses and titles of links, the rest of a fence's first line, and a table's surplus cells.
const MAY_HIDE_TEXT = /\]:|\]\(|```.|~~~.|\|/;

/** @param {Team} team @returns {import('./api.js').Loaded<Approval[]>} */
const useApprovals = (team) =>
  team.open_approvals ? useTeam(team, 'approvals', {}, { inBackground: true }) : { data: [] };

/** @param {Team} team @param {Approval} approval */
const draftKey = (team, approval) => `approval ${team.id} ${approval.id}`;

/** @param {Team} team @param {Approval} approval */
function answers(team, approval) {
  const key = draftKey(team, approval),
    budgetKey = `${key} budget`,
    deciding = action(key);
  const isQuestion = approval.kind === 'question';
  /** @param {import('./api.js').Arguments} answer @param {string} outcome */
  const decide = (answer, outcome) =>
    deciding.run(
      'decide',
      { team_id: team.id, id: approval.id, feedback: draft(key).trim() || null, ...answer },
      () => {
        setDraft(key, null);
        setDraft(budgetKey, null);
        return outcome;
      },
    );
  const approve = (always = false) =>
    decide(
      { approve: true, always, budget: draft(budgetKey).trim() || null },
      `Approved: ${approval.on_approve}`,
    );
  const reject = () => decide({ approve: false }, `Rejected: ${approval.on_reject}`);
  /** @param {string} feedback */
  const answer = (feedback) =>
    decide({ approve: true, is_answer: true, feedback }, `Answered ${approval.from}.`);

  if (isQuestion) {
    return form(
      'form.answers',
      () => answer(draft(key)),
      // An option is sent by its number, because its text may be another option's number.
      h(
        'div.buttons',
        approval.options.map((option, index) =>
          deciding.button(option, index ? 'option' : 'option.primary', () => answer(`${index + 1}`)),
        ),
      ),
      h(
        'div.composer',
        field('textarea', key, {
          rows: 1,
          required: true,
          'aria-label': 'Your answer',
          placeholder: approval.options.length ? 'Or write another answer' : 'Your answer',
        }),
        deciding.button('Answer', approval.options.length ? 'plain' : 'primary'),
      ),
      deciding.error,
    );
  }
  // No key submits this form, since the feedback may go with a yes or with a no.
  return form(
    'form.answers',
    () => {},
    h(
      'div.composer',
      field('textarea', key, { rows: 1, placeholder: 'Feedback (optional)', 'aria-label': 'Feedback' }),
      (approval.kind === 'plan' || /budget|spend/.test(approval.on_approve)) &&
        field('input.budget', budgetKey, {
          placeholder: 'Budget',
          title: 'As in 5usd or 2Mtok',
          'aria-label': 'Budget',
        }),
    ),
    h(
      'div.buttons',
      deciding.button('Approve', 'primary', () => approve()),
      approval.kind === 'permission' &&
        deciding.button(
          'Always allow',
          'plain',
          () => approve(true),
          'Allow this for the whole team from now on',
        ),
      deciding.button('Reject', 'danger', reject),
    ),
    deciding.error,
  );
}

/** @param {Team} team @param {Approval} approval @param {boolean} isClosed */
function card(team, approval, isClosed) {
  const { kind, from, task, text, revision } = approval,
    isMarkdown = kind === 'plan' || kind === 'question';
  const shown =
    isMarkdown ? markdown(text)
    : kind === 'permission' ? h('pre', text)
    : h('div.prose', text);
  return h(
    'article.box.approval',
    { key: `${team.id} ${approval.id}`, 'aria-label': `${kind} from ${from}` },
    h(
      'header',
      pill(kind, 'warning'),
      h('b', from),
      faint(
        dotted(
          link(teamPath(team), team.name),
          task && link(teamPath(team, 'tasks', task), `task ${task}`),
          Number(revision) > 1 && `revision ${revision}`,
          ago(approval.opened_at),
        ),
      ),
    ),
    h(
      'div.body',
      shown,
      // Markdown can hide text, and whoever approves a plan approves all of it.
      isMarkdown &&
        MAY_HIDE_TEXT.test(text) &&
        h('details', h('summary.faint', 'As it was written'), h('pre', text)),
      kind !== 'question' &&
        h(
          'p.faint.small',
          h('b', 'Approve: '),
          approval.on_approve,
          h('br'),
          h('b', 'Reject: '),
          approval.on_reject,
        ),
      kind === 'question' &&
        live.console.read_only &&
        h(
          'ol',
          approval.options.map((option) => h('li', option)),
        ),
      isClosed &&
        !action(draftKey(team, approval)).isBusy &&
        h(
          'div.notice.warning',
          kind === 'question' ?
            `${from} no longer waits. Unless it has had an answer, yours still reaches the team.`
          : 'This has been answered elsewhere, or withdrawn.',
          h('button', { onclick: () => setDraft(draftKey(team, approval), null) }, 'Discard'),
        ),
      answers(team, approval),
      kind === 'question' &&
        !isClosed &&
        h('p.faint.small', h('b', 'Without an answer: '), approval.on_reject),
    ),
  );
}

/**
 * The approvals on which the user has begun to write, by team. They stay when they close.
 * @type {Map<string, Approval[]>}
 */
const begun = new Map();

/** @param {Team} team */
export function approvalCards(team) {
  const kept = begun.get(team.id)?.filter((approval) => draft(draftKey(team, approval))) ?? [];
  return (
    (team.open_approvals > 0 || kept.length > 0) &&
    h(
      'div',
      { key: `approvals ${team.id}` },
      loaded(kept.length ? { data: useApprovals(team).data ?? [] } : useApprovals(team), (open) => {
        const closed = kept.filter(({ id }) => !open.some((approval) => approval.id === id));
        const all = [...open, ...closed].sort((a, b) => Number(a.id) - Number(b.id));
        begun.set(
          team.id,
          all.filter((approval) => draft(draftKey(team, approval))),
        );
        return all.map((approval) => card(team, approval, closed.includes(approval)));
      }),
    )
  );
}

/**
 * The approvals that need no notification; undefined until those of the first load are known.
 * @type {Set<string> | undefined}
 */
let known;

/** @param {Team} team @param {Approval} approval @param {string} tag */
function notify(team, approval, tag) {
  const title = `${capitalised(approval.kind)} from ${approval.from} in ${team.name}`;
  if (document.hasFocus() && location.pathname !== '/') say(title);
  if (document.hasFocus() || !live.notifies || window.Notification?.permission !== 'granted') return;
  try {
    const notification = new Notification(title, {
      body: approval.text.slice(0, 300),
      tag,
      icon: '/web/icon.svg',
    });
    notification.onclick = () => {
      window.focus();
      go('/');
      notification.close();
    };
  } catch {
    // Phones allow notifications only through a push service.
  }
}

/** Call this in every frame. It returns how many approvals are open. */
export function watchApprovals() {
  const open = allTeams().map((team) => ({ team, approvals: useApprovals(team).data }));
  const tags = new Set(known);
  for (const { team, approvals } of open) {
    for (const approval of approvals ?? []) {
      const tag = `${team.id} ${approval.id}`;
      if (known && !known.has(tag)) notify(team, approval, tag);
      tags.add(tag);
    }
  }
  if (live.teams && (known || open.every(({ approvals }) => approvals))) known = tags;
  return open.reduce((sum, { team }) => sum + team.open_approvals, 0);
}

export const notificationButton = () =>
  window.Notification?.permission === 'default' &&
  h('button.notify', { onclick: () => Notification.requestPermission().then(redraw) }, 'Notify me');
