// The list of servers, which also shows what a search has found.

import { h } from '../dom.js';
import { COMPLIANCE, STANDINGS, byRack, standings, withoutServer } from '../fleet.js';
import { hostColumns } from './hosts.js';
import { PAGE_ROWS, badge, card, empty, filters, heading, link, mono, pagedTable, serverLink, stacked, table } from '../parts.js';
import { search } from '../search.js';
import { count, dotted } from '../text.js';

const COLUMNS = [
  ['Server', (it) => stacked(serverLink(it), dotted(it.manufacturer, it.model))],
  ['Standing', (it) => stacked(badge(it.standing), it.wait && h('span', { title: it.wait.message }, it.wait.reason))],
  ['Rack', (it) => it.rack && link(`racks/${it.rack}`, it.rack)],
  ['Power', (it) => it.power],
  ['BMC', (it) => mono(it.bmcAddress)],
  ['Address', (it) => mono(it.address)],
  ['Claimed by', (it) => it.claim],
  ['Firmware', (it) => it.firmware && badge(COMPLIANCE[it.firmware.state], it.firmware.state)],
];

export function servers({ fleet, route }) {
  const { q, rack } = route.query;
  const all = rack ? byRack(fleet.all('servers')).get(rack) ?? [] : fleet.all('servers');
  const { found } = search(all, q);
  const hosts = q && !rack ? search(withoutServer(fleet.all('hosts')), q).found : [];
  const scope = dotted(count(found.length, 'server'), rack && `in ${rack}`, q && `matching “${q}”`);
  const nothing = q || rack
    ? empty('No server matches', 'Try a name, a serial number, a MAC in any spelling, or an address.')
    : empty('No servers yet', 'They appear here as the racks’ agents find their BMCs.');
  return [
    heading('Servers', h('span.muted', null, scope), (q || rack) && link('servers', 'Show all')),
    found.length ? serverList(route, found) : h('div.card', null, nothing),
    hosts.length > 0 && card('Hosts without a server', table(hostColumns(fleet), hosts.slice(0, PAGE_ROWS))),
  ];
}

export function serverList(route, all) {
  const [counts, only] = [standings(all), route.query.standing];
  const some = only ? all.filter(({ standing }) => standing === only) : all;
  return [
    filters(route, 'standing', Object.keys(STANDINGS).map((standing) => [standing, standing, counts.get(standing)])),
    some.length ? pagedTable(route, COLUMNS, some) : h('div.card', null, empty(`None of these is ${only}`)),
  ];
}
