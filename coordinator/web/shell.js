// What surrounds every page: navigation, search, the namespace and the session.

import { pathOf, poll } from './api.js';
import { causes } from './causes.js';
import { h } from './dom.js';
import { chooseNamespace, namespace } from './namespace.js';
import { badge, notice } from './parts.js';
import { current, go, href } from './route.js';
import { search } from './search.js';
import { number } from './text.js';

const IDENTITY_MS = 300_000;
/** Each with its path, and the outline of its icon in a box of 16. */
const SECTIONS = [
  ['Overview', '', 'M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z'],
  ['Attention', 'attention', 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1'],
  ['Servers', 'servers', 'M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1'],
  ['Hosts', 'hosts', 'M2 3h12v10H2zM5 6l2 2-2 2M9 10h2'],
  ['Firmware', 'firmware', 'M4 4h8v8H4zM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5'],
  ['Rollouts', 'rollouts', 'M3 3.5L7.5 8 3 12.5M8.5 3.5L13 8l-4.5 4.5'],
  ['Pools', 'pools', 'M8 2a6 6 0 100 12A6 6 0 008 2v6h6'],
  ['Clusters', 'clusters', 'M8 1.5l6 3.25v6.5l-6 3.25-6-3.25v-6.5zM2 4.75L8 8l6-3.25M8 8v6.5'],
  ['Jobs', 'jobs', 'M2 4.5L3.5 6 6 3M2 11.5L3.5 13 6 10M8.5 4.5H14M8.5 11.5H14'],
];

addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.closest('input, dialog')) return;
  event.preventDefault();
  document.getElementById('search').select();
});

export function shell({ fleet, route }, page) {
  const identity = poll('whoami', null, IDENTITY_MS).value;
  return [
    h('button.skip', { onclick: () => document.querySelector('main').focus() }, 'Skip to the page'),
    h('aside.side', null,
      h('a.brand', { href: href('') }, h('span.mark', null), 'Rackwright'),
      sections(fleet, route),
      h('form.session', { method: 'post', action: '/logout' },
        h('div', null, h('div.user', null, identity?.user), h('div.muted.small', null, identity && `Version ${identity.version}`)),
        h('button', null, 'Log out'))),
    h('header.top', null, searchBox(fleet, route), namespaceBox(fleet), h('span', { id: 'link', role: 'status' }, connection(fleet))),
    h('main', { key: route.path, tabindex: -1 },
      fleet.loaded && fleet.problem && notice('silent', h('b', null, 'This may be out of date. '), fleet.problem.message, ' Trying again.'),
      h('div.stack', null, page)),
  ];
}

function connection({ live, problem }) {
  if (live) return badge('provisioned', 'Live');
  return problem ? badge('silent', 'Offline') : badge('working', 'Connecting');
}

function sections(fleet, route) {
  const here = route.path.split('/')[0].replace(/^racks$/, '');
  const waiting = causes(fleet).length;
  return h('nav', { 'aria-label': 'Sections' }, SECTIONS.map(([title, path, outline]) =>
    h('a', { href: href(path), 'aria-current': path === here && 'page' },
      h('svg', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, h('path', { d: outline })),
      title,
      path === 'attention' && waiting > 0 && h('span.count', null, number(waiting)))));
}

/** It filters as the user types, and Enter opens the one server that is meant. */
function searchBox(fleet, route) {
  const oninput = ({ target }) => go(href('servers', { q: target.value }), { replace: current().path === 'servers' });
  const onsubmit = (event) => {
    event.preventDefault();
    const { found, exact } = search(fleet.all('servers'), current().query.q);
    const meant = exact.length ? exact : found;
    if (current().query.q && meant.length === 1) go(href(pathOf('servers', meant[0])));
  };
  return h('form.search', { role: 'search', onsubmit },
    h('input', {
      id: 'search', type: 'search', value: route.query.q ?? '', oninput, maxlength: 256, autocomplete: 'off', spellcheck: 'false',
      'aria-label': 'Search servers', 'aria-keyshortcuts': '/', placeholder: 'Search by name, serial, MAC or address',
    }),
    h('kbd', { 'aria-hidden': 'true' }, '/'));
}

function namespaceBox(fleet) {
  const known = new Set(fleet.all('racks').map((rack) => rack.namespace));
  const onchange = ({ target }) => target.reportValidity() && chooseNamespace(target.value);
  return h('label.namespace', null, 'Namespace',
    h('input', {
      id: 'namespace', list: 'namespaces', value: namespace(), onchange, placeholder: 'all', autocomplete: 'off', spellcheck: 'false',
      pattern: '[a-z0-9]([a-z0-9\\-]{0,61}[a-z0-9])?', title: 'Lower-case letters, digits and dashes, or nothing for all',
    }),
    h('datalist', { id: 'namespaces' }, [...known].map((value) => h('option', { value }))));
}
