// Sends an action, after asking where it can do harm.

import { post } from './api.js';
import { h, render } from './dom.js';
import { facts, notice } from './parts.js';
import { capital } from './text.js';

/**
 * @typedef {object} Action
 * @property {string} label What its button says.
 * @property {string} path
 * @property {object | ((form: FormData) => object)} [body]
 * @property {Question} [ask]
 *
 * @typedef {object} Question
 * @property {string} title It names what is acted on.
 * @property {string} text The consequences.
 * @property {[string, string][]} subject Facts by which to recognise it.
 * @property {import('./dom.js').Child[]} [fields]
 * @property {boolean} [harmless]
 */

const TOAST_MS = 8000;
const dialog = document.getElementById('confirm');

// Going back must not leave a question open over another server's page.
addEventListener('hashchange', () => dialog.close());

/** @param {Action} action */
export const button = (action) =>
  h('button', { key: action.label, type: 'button', onclick: () => (action.ask ? ask(action) : send(action)) },
    action.label, action.ask && '…');

async function send({ path, body }) {
  try {
    toast('provisioned', (await post(path, body)).message);
  } catch (problem) {
    toast('failing', explain(problem));
  }
}

const explain = (problem) =>
  problem.status ? problem.message : 'No answer came, so this may or may not have been done. Look before you try again.';

function ask({ label, path, body, ask: { title, text, subject, fields, harmless } }) {
  const submit = async (event) => {
    event.preventDefault();
    const form = event.target;
    const content = typeof body === 'function' ? body(new FormData(form)) : body;
    // The user may have closed this question meanwhile, and opened another.
    const isOpen = () => dialog.open && form.isConnected;
    show({ busy: true });
    try {
      toast('provisioned', (await post(path, content)).message);
      if (isOpen()) dialog.close();
    } catch (problem) {
      if (isOpen()) show({ problem });
      else toast('failing', explain(problem));
    }
  };
  const show = ({ busy, problem }) => render(dialog, [
    h('form', { onsubmit: submit },
      h('h2', { id: 'confirm-title' }, title),
      h('p', null, text),
      facts(subject),
      h('div.fields', null, fields),
      h('div', { role: 'alert' }, problem && notice('failing', explain(problem))),
      h('div.buttons', null,
        h('button', { type: 'button', autofocus: !fields, onclick: () => dialog.close() }, busy ? 'Close' : 'Cancel'),
        h(harmless ? 'button.primary' : 'button.danger', { type: 'submit', disabled: busy }, label))),
  ]);
  // Nothing that was typed or ticked for one server carries over to the next.
  render(dialog, []);
  show({});
  dialog.showModal();
}

function toast(tone, text) {
  const element = document.createElement('div');
  render(element, [notice(tone, capital(text))]);
  element.onclick = () => element.remove();
  document.getElementById('toasts').append(element);
  setTimeout(() => element.remove(), tone === 'failing' ? 3 * TOAST_MS : TOAST_MS);
}
