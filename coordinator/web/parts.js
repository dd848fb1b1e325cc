// The small views that pages are made of. A tone is a standing, or `unknown`.

import { pathOf } from './api.js';
import { h } from './dom.js';
import { keyOf, label } from './fleet.js';
import { href, refined } from './route.js';
import { ago, capital, clock, number } from './text.js';

export const NONE = h('span.muted', null, '–');

export const mono = (text) => (text ? h('span.mono', null, text) : NONE);

export const sign = (tone) => h(`span.sign.${tone}`, { 'aria-hidden': 'true' });

export const badge = (tone, text = capital(tone)) => h(`span.badge.${tone}`, null, sign(tone), text);

export const when = (time) => (time ? h('time', { datetime: time, title: clock(time) }, ago(time)) : NONE);

export const link = (path, ...children) => h('a', { href: href(path) }, children);

export const serverLink = (server) => link(pathOf('servers', server), label(server));

/** Two lines in one cell. */
export const stacked = (first, second) => [h('div', null, first), second && h('div.muted.small', null, second)];

export const heading = (title, ...aside) => h('div.heading', null, h('h1', null, title), aside);

export const card = (title, ...children) =>
  h('section.card', { key: title, 'aria-label': title }, h('h2', null, title), children);

export const empty = (title, ...help) => h('div.empty', null, h('strong', null, title), h('p', null, help));

export const loading = () => h('div.empty', { 'aria-busy': 'true' }, h('p', null, 'Loading…'));

export const notice = (tone, ...children) => h(`div.notice.${tone}`, null, sign(tone), h('div', null, children));

/** Pairs of a term and its value. Those without a value are left out. */
export const facts = (pairs) =>
  h('dl.facts', null, pairs.filter(([, value]) => value).map(([term, value]) =>
    h('div', { key: term }, h('dt', null, term), h('dd', null, value))));

/** @param {[string, (item: object) => unknown][]} columns */
export const table = (columns, items, keyFor = keyOf) =>
  h('div.scroll', null, h('table', null,
    h('thead', null, h('tr', null, columns.map(([title]) => h('th', { scope: 'col' }, title)))),
    h('tbody', null, items.map((item) =>
      h('tr', { key: keyFor(item) }, columns.map(([, cell]) => h('td', null, cell(item) ?? NONE)))))));

/** A bar of `total`, filled by triples of a tone, an amount and what it counts. */
export function meter(total, segments) {
  const said = segments.map(([, amount, what]) => `${number(amount)} ${what}`).join(', ');
  const bar = ([tone, amount]) =>
    amount > 0 && h(`span.${tone}`, { style: { width: `${(100 * amount) / Math.max(total, 1)}%` } });
  return h('div.meter', { role: 'img', 'aria-label': `${said}, of ${number(total)}` }, segments.map(bar));
}

/** Links that each set one parameter of the route, or unset it again. Choices are a value, a tone and a count. */
export const filters = (route, parameter, choices) =>
  h('div.filters', { role: 'group', 'aria-label': `Filter by ${parameter}` }, choices.map(([value, tone, amount = 0]) => {
    const chosen = route.query[parameter] === value;
    const props = { href: refined(route, { [parameter]: chosen ? null : value }), 'aria-current': chosen && 'true' };
    return h(amount ? 'a.filter' : 'a.filter.zero', props, sign(tone), capital(value), h('b', null, number(amount)));
  }));

/** Shows the route's page of a list, and the way to the others. */
export function paged(route, items, size, show) {
  const last = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(last, Math.max(1, Number.parseInt(route.query.page, 10) || 1));
  const [from, to] = [(page - 1) * size, Math.min(page * size, items.length)];
  const step = (text, target) =>
    h('a.button', target >= 1 && target <= last ? { href: refined(route, { page: target }) } : { 'aria-disabled': 'true' }, text);
  const range = h('span.muted', null, `${number(from + 1)}–${number(to)} of ${number(items.length)}`);
  return [
    show(items.slice(from, to)),
    last > 1 && h('nav.pager', { 'aria-label': 'Pages' }, range, step('Previous', page - 1), step('Next', page + 1)),
  ];
}

export const PAGE_ROWS = 50;

export const pagedTable = (route, columns, items) =>
  paged(route, items, PAGE_ROWS, (some) => h('div.card.flush', null, table(columns, some)));

/** A message, with its `commands` set apart. */
export const prose = (message) => message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h('code', null, part) : part));

/** A condition's reason and message. */
export const said = ({ reason, message }) => [h('b', null, reason), ': ', prose(message)];

/** The same, unless all is well. */
export const trouble = (verdict) => (verdict && !verdict.holds ? h('div.why', null, said(verdict)) : null);
