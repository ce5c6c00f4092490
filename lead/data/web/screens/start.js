// Start: a goal, the team that is proposed for it, and yes.
import { use } from '../api.js';
import { focusSoon, h } from '../dom.js';
import { action, draft, field, form, labelled, setDraft } from '../forms.js';
import { live } from '../live.js';
import { count, deadEnd, dotted, faint, go, lines, parameter, table, teamPath, withCode } from '../parts.js';
/** @import {Line, Member} from '../types.js' */

/**
 * @typedef {object} Proposal
 * @property {string} digest
 * @property {string} team
 * @property {string} blueprint
 * @property {string[]} scope
 * @property {string[]} reasons
 * @property {string | null} notice
 * @property {Line[]} lines
 * @property {Member[]} members
 * @property {PlannedTask[]} tasks
 */
/**
 * @typedef {object} PlannedTask
 * @property {string} id
 * @property {string} subject
 * @property {string | null} owner
 * @property {string | null} command
 * @property {string | null} prompt
 * @property {string[]} after
 * @property {string[]} after_end
 */

const MAX_ROWS = 200,
  MAX_UNFOLDED_ROWS = 8;
/**
 * The settings that the form offers: the label, an example, and whether commas separate items.
 * @type {Record<string, [string, string, boolean?]>}
 */
const SETTINGS = {
  agent: ['Agent', 'claude, codex, gemini…'],
  model: ['Model', 'haiku, sonnet, opus…'],
  budget: ['Budget', '5usd or 2Mtok'],
  gate: ['Gate', 'make test'],
  paths: ['Paths', 'src/api, docs', true],
  hosts: ['Hosts', 'local, all or role=web', true],
};

/**
 * The last proposal, with the request that it answers.
 * @type {{asked: string, proposal: Proposal} | undefined}
 */
let proposed;

/** A link to this screen can fill in the form. @param {string} name */
const key = (name) => `start ${location.search} ${name}`;
/** @param {string} name */
const valueOf = (name) => draft(key(name), parameter(name)).trim();

const runRequest = () =>
  Object.fromEntries(
    ['goal', 'blueprint', ...Object.keys(SETTINGS)].filter(valueOf).map((name) => [
      name,
      SETTINGS[name]?.[2] ?
        valueOf(name)
          .split(/\s*,\s*/)
          .filter(Boolean)
      : valueOf(name),
    ]),
  );

/** The server's advice names flags, as in "--budget sets one". @param {string} text */
const nameFields = (text) =>
  text.replace(/(?<=; )--(\w+)(?= sets| names)/, (flag, name) =>
    Object.hasOwn(SETTINGS, name) ? `the setting ${SETTINGS[name][0]}` : flag,
  );

/** @param {PlannedTask} task */
function plannedTask(task) {
  const after = [...task.after, ...task.after_end];
  return h(
    'details.row',
    h(
      'summary',
      h('span.number.faint', task.id),
      ' ',
      task.subject,
      ' · ',
      faint(
        dotted(
          task.owner,
          after.length > 0 && `after ${after.length > 8 ? count(after.length, 'task') : after.join(', ')}`,
        ),
      ),
    ),
    h('div', h('pre', { tabindex: 0 }, task.command ?? task.prompt)),
  );
}

/**
 * A long list is folded, so that the terms and the button stay in sight.
 * @template T
 * @param {T[]} items @param {string} noun @param {(shown: T[]) => import('../dom.js').Content} show
 */
const foldable = (items, noun, show) =>
  h(
    'details',
    { open: items.length <= MAX_UNFOLDED_ROWS },
    h('summary', h('b', count(items.length, noun))),
    show(items.slice(0, MAX_ROWS)),
    items.length > MAX_ROWS && h('p.faint', `Only the first ${MAX_ROWS} are listed.`),
  );

/** @param {Proposal} proposal */
function proposalBox(proposal) {
  const starting = action('start'),
    { members, tasks } = proposal;
  const start = () =>
    starting.run('run', { ...runRequest(), accepted: proposal.digest }, (team) => {
      live.teams?.set(team.id, { messages: 0, ...team, ...live.teams.get(team.id) });
      proposed = undefined;
      setDraft(key('goal'), null);
      go(teamPath(team));
    });
  return h(
    'article.box.proposal',
    { 'aria-label': 'The proposal', tabindex: -1 },
    h('header', h('h2', proposal.team), faint(proposal.blueprint)),
    h(
      'div.body',
      h(
        'ul',
        proposal.reasons.map((reason) => h('li', withCode(nameFields(reason)))),
      ),
      proposal.notice && h('div.notice.warning', h('span', withCode(proposal.notice))),
      foldable(members, 'member', (shown) =>
        table(shown, (member) => member.name, {
          Member: (member) => member.name,
          'Role.wide': (member) => member.role,
          'Agent.text': (member) => dotted(member.agent, member.model),
          Hosts: (member) => member.hosts.join(', '),
          Mode: (member) =>
            member.agent !== 'shell' &&
            (member.read_only ? 'read-only'
            : member.plan ? 'plans first'
            : 'writes'),
        }),
      ),
      foldable(tasks, 'task', (shown) => shown.map(plannedTask)),
      lines([
        ...(proposal.scope.length ?
          [{ label: 'Scope', tone: 'plain', text: proposal.scope.join(', ') }]
        : []),
        ...proposal.lines.map((line) =>
          line.label === 'Budget' && line.text ? { ...line, text: nameFields(line.text) } : line,
        ),
      ]),
      h(
        'div.buttons',
        starting.button('Start this team', 'primary', start),
        starting.isBusy && faint('Starting…'),
      ),
      starting.error,
    ),
  );
}

export function startScreen() {
  if (live.console.read_only) return deadEnd('This console is read-only', 'It cannot start a team.');
  const proposing = action('proposal'),
    asked = JSON.stringify(runRequest());
  const proposal = proposed?.asked === asked && proposed.proposal;
  /** @type {{name: string, description: string | null, error: string | null}[]} */
  const blueprints = use('blueprints').data ?? [];
  const propose = () =>
    proposing.run('proposal', runRequest(), (result) => {
      proposed = { asked, proposal: result };
      focusSoon('.proposal');
    });
  return [
    h('div.title', h('h1', 'Start a team')),
    h('p.faint.small', `In ${live.console.directory}`),
    form(
      'form.stack',
      propose,
      labelled(
        'Goal',
        field('textarea', key('goal'), {
          rows: 4,
          initial: parameter('goal'),
          required: !valueOf('blueprint'),
          placeholder: 'What should be done? Name the files if you know them.',
        }),
      ),
      labelled(
        'Blueprint',
        field('select', key('blueprint'), { initial: parameter('blueprint') }, [
          h('option', { value: '' }, 'Automatic: the goal decides'),
          blueprints
            .filter((entry) => !entry.error)
            .map(({ name, description }) =>
              h('option', { value: name }, description ? `${name}: ${description}` : name),
            ),
        ]),
      ),
      h(
        'details',
        { open: Object.keys(SETTINGS).some(parameter) },
        h('summary', 'Agent, budget and other settings'),
        h(
          'div.fields',
          Object.entries(SETTINGS).map(([name, [label, placeholder]]) =>
            labelled(
              label,
              field('input', key(name), {
                placeholder,
                initial: parameter(name),
                autocapitalize: 'off',
                spellcheck: 'false',
              }),
            ),
          ),
        ),
      ),
      h(
        'div.buttons',
        proposing.button('Propose a team', proposal ? 'plain' : 'primary', undefined, 'Ctrl+Enter'),
        faint(proposing.isBusy ? 'Working it out…' : 'Nothing starts until you say yes.'),
      ),
      proposing.error,
    ),
    proposal && proposalBox(proposal),
  ];
}
