// Merging a team's work into the user's branch, or opening its pull request.
import { ApiError } from '../api.js';
import { h } from '../dom.js';
import { action, closeMenus, draft, field, form, labelled, menu } from '../forms.js';
import { live, useTeam } from '../live.js';
import { faint, link, teamPath } from '../parts.js';
import { summaryLines } from './overview.js';
/** @import {Content} from '../dom.js' */
/** @import {Team} from '../types.js' */

/** What the last merge or request of each team has led to. @type {Map<string, Content>} */
const outcomes = new Map();

/** @param {Team} team @param {string} base */
function mergeMenu(team, base) {
  const key = `merge ${team.id}`,
    merging = action(key);
  const merge = () => {
    const into = draft(key, base).trim();
    outcomes.delete(team.id);
    merging.run('merge', { team_id: team.id, into }, (report) => {
      if (report.merge === 'failed')
        throw new ApiError(
          'failed',
          `the merge failed, and ${into} is as it was: ${report.failed.at(-1)?.cause ?? 'see the tasks'}`,
          0,
        );
      closeMenus();
      outcomes.set(
        team.id,
        report.merge === 'done' ?
          h('div.notice.good', { role: 'status' }, `Merged into ${into}.`)
        : h(
            'div.notice.warning',
            { role: 'status' },
            h(
              'span',
              'The merge waits for ',
              link(teamPath(team), 'your answer'),
              '. Merge again after that.',
            ),
          ),
      );
    });
  };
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
export function shipping(team) {
  const report = useTeam(team, 'summary').data;
  return {
    menus: !live.console.read_only && report && [mergeMenu(team, report.into ?? '')],
    outcome: [
      outcomes.get(team.id),
      report && summaryLines(report, ['Review', 'Tests', 'Settings', 'Left out']),
    ],
  };
}
