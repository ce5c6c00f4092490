// Fields whose text survives updates and reloads, and buttons that call the server and show how that went.
import { ApiError, post, reloadAll } from './api.js';
import { h } from './dom.js';
import { redraw } from './frame.js';
import { live } from './live.js';
import { capitalised, problem } from './parts.js';
/** @import {Content} from './dom.js' */

const TOAST_TIME = 5000;

/** What has been typed into a field in this tab. @param {string} key */
export const draft = (key, initial = '') => sessionStorage.getItem(key) ?? initial;

/** @param {string} key @param {string | null} text */
export function setDraft(key, text) {
  if (text === null) sessionStorage.removeItem(key);
  else sessionStorage.setItem(key, text);
  redraw();
}

/**
 * A field that keeps its draft. In a textarea, Ctrl+Enter submits the form.
 * @param {string} selector @param {string} key @param {Record<string, any>} props @param {Content} [content]
 */
export const field = (selector, key, { initial, ...props }, content) =>
  h(
    selector,
    {
      ...props,
      value: draft(key, initial),
      oninput: (/** @type {any} */ event) => setDraft(key, event.target.value),
      onkeydown(/** @type {any} */ event) {
        if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        event.target.form?.requestSubmit();
      },
    },
    content,
  );

/** @param {string} label @param {Content} control */
export const labelled = (label, control) => h('label.field', h('span', label), control);

/** @type {{text: string, stays: boolean}[]} */
export const toasts = [];

/** @param {typeof toasts[0]} toast */
export function dismiss(toast) {
  if (toasts.includes(toast)) toasts.splice(toasts.indexOf(toast), 1);
  redraw();
}

/** @param {string} text */
export function say(text, stays = false) {
  const toast = { text, stays };
  toasts.splice(0, toasts.length, ...toasts.filter((other) => other.stays).slice(-2), toast);
  if (!stays) setTimeout(dismiss, TOAST_TIME, toast);
  redraw();
}

/** By action: true while it runs, and then its error if it failed. @type {Map<string, true | ApiError>} */
const actions = new Map();

/** Forgets the errors of a screen that is left. */
export const forgetErrors = () => actions.forEach((state, key) => state === true || actions.delete(key));

/**
 * One thing that the user can do, perhaps through several buttons. It runs once at a time.
 * @param {string} key
 */
export function action(key) {
  const state = actions.get(key),
    isBusy = state === true;
  return {
    isBusy,
    error: state instanceof ApiError && problem(state),
    /**
     * `done` may return a text to show, or throw an ApiError. If it does not throw, the open menu closes.
     * @param {string} route
     * @param {import('./api.js').Arguments} args
     * @param {(result: any) => string | void} done
     */
    async run(route, args, done) {
      if (actions.get(key) === true) return;
      actions.set(key, true);
      redraw();
      try {
        const { result, notes } = await post(route, args);
        if (notes.length) say(notes.join('\n'), true);
        const outcome = done(result);
        closeMenus();
        if (outcome) say(outcome);
        actions.delete(key);
      } catch (error) {
        const failure = error instanceof ApiError ? error : new ApiError('failed', String(error), 0);
        actions.set(key, failure);
        // The user may have closed the menu or left the screen meanwhile.
        setTimeout(
          () =>
            document.querySelector('[role=alert]:not(details:not([open]) *)') ||
            say(capitalised(failure.message), true),
        );
      }
      reloadAll();
    },
    /**
     * Without `press`, the button submits its form. The second half of a double click is ignored, because
     * another button may have moved under the pointer.
     * @param {string} label @param {string} kind @param {() => void} [press] @param {string} [title]
     */
    button: (label, kind, press, title) =>
      !live.console.read_only &&
      h(
        `button.${kind}`,
        {
          key: label,
          type: press ? 'button' : 'submit',
          title,
          'aria-disabled': isBusy && 'true',
          onclick: (/** @type {MouseEvent} */ event) =>
            event.detail > 1 ? event.preventDefault() : press?.(),
        },
        label,
      ),
  };
}

/**
 * A read-only console shows no form.
 * @param {string} selector @param {() => void} submit @param {Content[]} content
 */
export const form = (selector, submit, ...content) =>
  !live.console.read_only &&
  h(
    selector,
    {
      onsubmit(/** @type {Event} */ event) {
        event.preventDefault();
        submit();
      },
    },
    content,
  );

/**
 * A button that opens a panel, for an action that needs a choice or a second look.
 * @param {string} label @param {Content[]} content
 */
export const menu = (label, kind = 'plain', ...content) =>
  !live.console.read_only &&
  h('details.menu', { key: label }, h(`summary.button.${kind}`, label), h('div.panel', content));

/** Closes the open menus, except the one that holds this node. @param {Node | null} [except] */
function closeMenus(except = null) {
  for (const open of document.querySelectorAll('details.menu[open]')) {
    if (open.contains(except)) continue;
    if (open.contains(document.activeElement)) open.querySelector('summary')?.focus();
    open.removeAttribute('open');
  }
}

for (const type of ['pointerdown', 'focusin'])
  document.addEventListener(type, (event) => closeMenus(/** @type {Node} */ (event.target)));
document.addEventListener('keydown', (event) => event.key === 'Escape' && closeMenus());

/** A checkbox whose draft is empty unless it is checked. @param {string} key @param {string} label */
export const checkbox = (key, label) =>
  h(
    'label.checkbox',
    h('input', {
      type: 'checkbox',
      checked: Boolean(draft(key)),
      onchange: (/** @type {any} */ event) => setDraft(key, event.target.checked ? 'on' : null),
    }),
    label,
  );
