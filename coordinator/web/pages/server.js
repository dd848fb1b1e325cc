// One server, or a host that has none yet: what it waits for, what it is, and what can be done.

import { approval, firmwareActions, hostActions, powerActions } from '../actions.js';
import { pathOf, poll } from '../api.js';
import { button } from '../confirm.js';
import { h } from '../dom.js';
import { COMPLIANCE, label } from '../fleet.js';
import { installLog, timeline } from './history.js';
import { badge, card, empty, facts, heading, link, loading, mono, notice, prose, said, table, when } from '../parts.js';
import { dotted } from '../text.js';

const COMPONENTS = [
  ['Component', (it) => it.name],
  ['Installed', (it) => mono([...new Set(it.installed)].join(', '))],
  ['Desired', (it) => mono(it.desired)],
  ['Newest', (it) => mono(it.newest)],
  ['State', (it) => badge(COMPLIANCE[it.state], it.state)],
];

/** The page of an item of `servers` or `hosts`. */
export const detail = (collection) => ({ fleet }, namespace, name) => {
  const item = fleet.get(collection, namespace, name);
  const { value: explanation, problem } = poll(`${pathOf(collection, { namespace, name })}/explanation`, item);
  if (!explanation) {
    const title = problem?.status === 404 ? 'Not found' : 'This cannot be shown';
    return [heading(name), problem ? h('div.card', null, empty(title, problem.message)) : loading()];
  }
  const { server, waits } = explanation;
  const hostName = collection === 'hosts' ? name : server.host;
  const host = hostName && (fleet.get('hosts', namespace, hostName) ?? poll(`hosts/${namespace}/${hostName}`).value);
  const firmware = server.name && server.firmware && poll(pathOf('firmware', server), item).value;
  const about = server.name ? dotted(server.manufacturer, server.model) : 'Its server has not been found';
  return [
    heading(server.name ? label(server) : name, badge(server.standing), h('span.muted', null, about)),
    problem && notice('silent', `This may be out of date. ${problem.message}`),
    waits.length > 0 && h('section.waits', { 'aria-label': 'What it waits for' }, waits.map(wait)),
    h('div.columns', null,
      h('div.stack', null, timeline(explanation), firmware && firmwareCard(firmware), host?.server && installLog(host)),
      h('div.stack', null, actions(server, host, firmware), factsCard(server, host))),
  ];
};

const wait = ({ standing, object, reason, message, since }) =>
  notice(standing,
    h('div.heading', null, h('b', null, reason), since && h('span.muted.small', null, 'began ', when(since))),
    h('p', null, prose(message)),
    h('p.muted.small.mono', null, object));

function actions(server, host, firmware) {
  const group = (title, some) =>
    some.length > 0 && h('div.actions', { role: 'group', 'aria-label': title }, h('h3', null, title), some.map(button));
  return card('Actions',
    server.name && !server.approved && group('Enrolment', [approval(server)]),
    server.name && group('Power', powerActions(server)),
    host && group('Operating system', hostActions(host, server)),
    firmware && group('Firmware', firmwareActions(firmware, server)));
}

function factsCard(server, host) {
  const code = (text) => text && mono(text);
  return card('Facts', facts([
    ['Name', code(server.name)],
    ['Namespace', server.namespace],
    ['Rack', server.rack && link(`racks/${server.rack}`, server.rack)],
    ['Serial', code(server.serial)],
    ['SKU or service tag', code(server.sku)],
    ['UUID', server.uuid !== server.name && code(server.uuid)],
    ['Power', server.power],
    ['Health', server.health],
    ['Approved', server.name && (server.approved ? 'Yes' : 'No')],
    ['BMC', code(server.bmcAddress)],
    ['BMC MAC', code(server.bmcMac)],
    ['NICs', server.macs.length > 0 && server.macs.map((mac) => h('div.mono', null, mac))],
    ['Host', host?.name !== server.name && code(host?.name)],
    ['Host state', host?.deleting ? dotted(host.state, 'being deleted') : server.state],
    ['Claimed by', server.claim],
    ['Address', code(server.address)],
    ['Also at', code(server.otherAddresses.join(', '))],
    ['Image', host?.image],
    ['On its disk', host?.installedImage !== host?.image && host?.installedImage],
  ]));
}

const firmwareCard = ({ components, installing, lastScanTime }) =>
  card('Firmware',
    installing && h('p', null, said(installing)),
    components.length > 0 && table(COMPONENTS, components, ({ name }) => name),
    h('p.muted.small', null, lastScanTime ? ['Scanned ', when(lastScanTime)] : 'It has not been scanned yet.'));
