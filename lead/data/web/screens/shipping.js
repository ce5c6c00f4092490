// Merging a team's work into the user's branch, or opening its pull request.
import { ApiError } from '../api.js';
import { focusSoon, h } from '../dom.js';
import { action, checkbox, draft, field, form, labelled, menu } from '../forms.js';
import { outsideLink } from '../markdown.js';
import { count, faint, link, reviewFinding, teamPath } from '../parts.js';
import { summaryLines } from './overview.js';
/** @import {Content} from '../dom.js' */
/** @import {Team} from '../types.js' */

/** What the last merge or request has led to. @type {{team: string, view: Content} | undefined} */
let last;

/** @param {Team} team @param {string} tone @param {Content[]} content */
function conclude(team, tone, ...content) {
  focusSoon('.outcome');
  last = {
    team: team.id,
    view: h(`div.notice.outcome.${tone}`, { role: 'status', tabindex: -1 }, h('span', content)),
  };
}

/** @param {Team} team @param {string} base */
function mergeMenu(team, base) {
  const key = `merge ${team.id}`,
    merging = action(key);
  const into = draft(key, base).trim(),
    squash = Boolean(draft(`${key} squash`));
  const message = (squash && draft(`${key} message`).trim()) || null;
  const merge = () =>
    merging.run('merge', { team_id: team.id, into, squash, message }, (report) => {
      last = undefined;
      if (report.merged_into)
        conclude(team, 'good', `Merged into ${into}, which changed ${count(report.gained.length, 'file')}.`);
      else if (report.approvals.length)
        conclude(
          team,
          'warning',
          'The merge waits for ',
          link(teamPath(team), 'your answer'),
          '. Merge again after that.',
        );
      else
        throw new ApiError(
          'failed',
          `the merge failed, and ${into} is as it was: ${report.failed.at(-1)?.cause ?? 'see the tasks'}`,
          0,
        );
    });
  return menu(
    'Merge…',
    'primary',
    form(
      'form.stack',
      merge,
      labelled(
        'Into your branch',
        field('input', key, { initial: base, required: true, autocapitalize: 'off' }),
      ),
      checkbox(`${key} squash`, 'Squash into one commit'),
      squash &&
        field('textarea', `${key} message`, {
          rows: 3,
          'aria-label': 'Commit message',
          placeholder: 'A summary of the work',
        }),
      h(
        'div.buttons',
        merging.button('Merge', 'primary'),
        faint(merging.isBusy ? 'Merging, and running the gates…' : 'The gates must pass first.'),
      ),
      merging.error,
    ),
  );
}

/** @param {Team} team */
function requestMenu(team) {
  const key = `request ${team.id}`,
    opening = action(key);
  const open = () =>
    opening.run(
      'pr',
      {
        team_id: team.id,
        title: draft(key).trim() || null,
        base: draft(`${key} base`).trim() || null,
        draft: Boolean(draft(`${key} draft`)),
      },
      (request) =>
        conclude(team, 'good', 'The pull request is open: ', h('a', outsideLink(request.url), request.title)),
    );
  return menu(
    'Pull request…',
    'plain',
    form(
      'form.stack',
      open,
      labelled('Title', field('input', key, { placeholder: 'Made from the goal' })),
      labelled(
        'Base branch',
        field('input', `${key} base`, { placeholder: 'Where the team started', autocapitalize: 'off' }),
      ),
      checkbox(`${key} draft`, 'Open as a draft'),
      h(
        'div.buttons',
        opening.button('Push and open', 'primary'),
        faint(opening.isBusy ? 'Pushing…' : 'An open request is updated.'),
      ),
      opening.error,
    ),
  );
}

/**
 * `outcome` is what to know before a merge, and how the last one went.
 * @param {Team} team @param {any} [report]
 */
export const shipping = (team, report) => ({
  menus: report && [requestMenu(team), mergeMenu(team, report.into ?? '')],
  outcome: [
    last?.team === team.id && last.view,
    report && summaryLines(report, ['Review', 'Tests', 'Settings', 'Left out']),
    report?.review_findings.length > 0 &&
      h(
        'details',
        h('summary', `${count(report.review_findings.length, 'finding')} of the review`),
        report.review_findings.map(reviewFinding),
      ),
  ],
});
