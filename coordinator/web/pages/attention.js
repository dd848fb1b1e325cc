// Everything that needs a person, with its cause.

import { causes } from '../causes.js';
import { h } from '../dom.js';
import { PAGE_ROWS, empty, heading, paged, said, sign, when } from '../parts.js';

export const attention = ({ fleet, route }) => [
  heading('Needs attention'),
  paged(route, causes(fleet), PAGE_ROWS, (some) => h('div.card', null, causeList(some))),
];

/** @param {import('./causes.js').Cause[]} some */
export function causeList(some) {
  if (some.length === 0) return empty('All is well', 'Nothing has failed, and nothing waits for you.');
  return h('ul.causes', null, some.map(({ key, standing, subject, link, reason, message, since }) =>
    h(`li.${standing}`, { key },
      sign(standing),
      h('div', null,
        h('div.heading', null, h('a', { href: link }, subject), since && h('span.muted.small', null, when(since))),
        h('p', null, h('span.unseen', null, `${standing}: `), said({ reason, message }))))));
}
