// Open approvals: their cards, with the answers.
import { h } from './dom.js';
import { action, draft, field, form, setDraft } from './forms.js';
import { live, useTeam } from './live.js';
import { markdown } from './markdown.js';
import { ago, dotted, faint, link, loaded, pill, teamPath } from './parts.js';
/** @import {Approval, Team} from './types.js' */

// These are the addresses and titles of links, the rest of a fence's first line, and a table's surplus cells.
const MAY_HIDE_TEXT = /\]:|\]\(|```.|~~~.|\|/;

/** @param {Team} team @returns {import('./api.js').Loaded<Approval[]>} */
export const useApprovals = (team) =>
  team.open_approvals ? useTeam(team, 'approvals', {}, { inBackground: true }) : { data: [] };

/** @param {Team} team @param {Approval} approval */
const draftKey = (team, approval) => `approval ${team.id} ${approval.id}`;

/** The broker names the command line's flag, for which the card has a button. @param {Approval} approval */
const onApprove = (approval) => approval.on_approve.replace('; with --always,', '; with Always allow,');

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
      `Approved: ${onApprove(approval)}`,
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
      h('h2', pill(kind, 'warning'), ' ', from),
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
          onApprove(approval),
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
