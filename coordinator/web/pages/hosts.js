// BareMetalHosts, with those first that have no server yet.

import { pathOf } from '../api.js';
import { h } from '../dom.js';
import { withoutServer } from '../fleet.js';
import { badge, empty, filters, heading, link, mono, pagedTable, serverLink, stacked, trouble } from '../parts.js';
import { capital, count } from '../text.js';

const UNMATCHED = 'without a server';

function tone({ failed, server, state }) {
  if (failed) return 'failing';
  if (!server) return 'waiting';
  return state === 'available' || state === 'provisioned' ? state : 'working';
}

export const hostColumns = (fleet) => [
  ['Host', (it) => stacked(link(pathOf('hosts', it), it.name), it.namespace)],
  ['State', (it) => [badge(tone(it), it.deleting ? 'Deleting' : capital(it.state || 'new')), trouble(it.ready)]],
  ['Server', (it) => it.server && serverLink(fleet.get('servers', it.namespace, it.server) ?? { ...it, name: it.server })],
  ['Address', (it) => mono(it.address)],
  ['Claimed by', (it) => it.claim],
  ['Image', (it) => it.image && h('span', { title: it.image }, it.image.split('/').pop())],
];

export function hosts({ fleet, route }) {
  const all = fleet.all('hosts');
  const unmatched = withoutServer(all);
  const some = route.query.kind === UNMATCHED ? unmatched : unmatched.concat(all.filter(({ server }) => server));
  const nothing = all.length
    ? empty('Every host has its server')
    : empty('No hosts yet', 'Discovery makes a BareMetalHost for each server, or you apply one.');
  return [
    heading('Hosts', h('span.muted', null, count(all.length, 'host'))),
    filters(route, 'kind', [[UNMATCHED, 'waiting', unmatched.length]]),
    some.length ? pagedTable(route, hostColumns(fleet), some) : h('div.card', null, nothing),
  ];
}
