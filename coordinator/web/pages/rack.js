// One rack: its agent, its servers, and what its agent leaves alone.

import { h } from '../dom.js';
import { byRack } from '../fleet.js';
import { serverList } from './servers.js';
import { badge, card, empty, facts, heading, mono, notice, said, table } from '../parts.js';
import { tiles } from './tiles.js';

const TILES = 512;

export function rackBadge({ connected, ready, state }) {
  if (!connected?.holds) return badge('silent', 'Silent');
  return ready?.holds ? badge('provisioned', 'Connected') : badge('waiting', state);
}

export function rack({ fleet, route }, name) {
  const [item, servers] = [fleet.get('racks', '', name), byRack(fleet.all('servers')).get(name) ?? []];
  if (!item && servers.length === 0) return [heading(name), empty('No such rack', 'It was deleted, or belongs to another namespace.')];
  const wrong = [item?.connected, item?.ready].find((verdict) => verdict && !verdict.holds);
  const ignored = [['Address', (it) => mono(it.address)], ['MAC', (it) => mono(it.mac)], ['Why', (it) => it.message]];
  return [
    heading(name, item && rackBadge(item)),
    wrong && notice(wrong === item.connected ? 'silent' : 'waiting', said(wrong)),
    h('div.columns.even', null,
      card('Servers', servers.length ? tiles(servers, TILES, route.query.standing) : h('p.muted', null, 'None has been found yet.')),
      item && card('Agent', facts([
        ['Namespace', item.namespace],
        ['Version', item.agentVersion],
        ['Address', item.agentAddress && mono(item.agentAddress)],
        ['Certificate', item.certificateExpires && `Expires on ${item.certificateExpires.split('T')[0]}`],
      ]))),
    item?.ignored.length > 0 && card('Ignored', table(ignored, item.ignored, (it) => `${it.address} ${it.mac}`)),
    servers.length > 0 && serverList(route, servers),
  ];
}
