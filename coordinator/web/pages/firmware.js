// The compliance matrix: models and servers against components.

import { h } from '../dom.js';
import { follow } from '../feed.js';
import { COMPLIANCE, tally } from '../fleet.js';
import { memo } from '../frame.js';
import { namespace } from '../namespace.js';
import { PAGE_ROWS, badge, card, empty, filters, heading, link, loading, notice, paged, serverLink, stacked, table } from '../parts.js';
import { refined } from '../route.js';
import { compare, count, number } from '../text.js';

const ALWAYS = ['bios', 'bmc'];

/** A server lists dozens of components. Only those with a version to go by are worth a column. */
function componentNames(machines) {
  const names = new Set();
  for (const { components } of machines) {
    for (const { name, desired, newest } of components) if (desired || newest) names.add(name);
  }
  return [...new Set([...ALWAYS, ...[...names].sort()])];
}

const component = (machine, name) => machine.components.find((it) => it.name === name);

const byType = memo((machines) => {
  const names = componentNames(machines);
  const types = [...Map.groupBy(machines, ({ type }) => type)].sort(([a], [b]) => compare(a, b));
  const states = (members) => names.map((name) => tally(members, (machine) => component(machine, name)?.state));
  return { names, types: types.map(([type, members]) => ({ type, members, states: states(members) })) };
});

export function firmware({ fleet, route }) {
  const feed = follow(['firmware'], namespace());
  if (!feed.loaded) return [heading('Firmware'), feed.problem ? h('div.card', null, empty('This cannot be shown', feed.problem.message)) : loading()];
  const all = feed.all('firmware');
  if (all.length === 0) {
    return [heading('Firmware'), h('div.card', null, empty('No firmware is known yet', 'Each server with a Redfish BMC appears here once it is found.'))];
  }
  const { type, state } = route.query;
  const ofType = type ? all.filter((machine) => machine.type === type) : all;
  const counts = tally(ofType, (machine) => machine.state);
  const some = state ? ofType.filter((machine) => machine.state === state) : ofType;
  return [
    heading('Firmware', h('span.muted', null, count(ofType.length, 'server')), type && link('firmware', 'Show all models')),
    feed.problem && !fleet.problem && notice('silent', `This may be out of date. ${feed.problem.message}`),
    card('By model', models(byType(all), route)),
    filters(route, 'state', Object.entries(COMPLIANCE).map(([value, tone]) => [value, tone, counts.get(value)])),
    some.length
      ? paged(route, some, PAGE_ROWS, (rows) => h('div.card.flush.matrix', null, matrix(rows, fleet)))
      : h('div.card', null, empty('No server matches')),
    h('p.muted.small', null, 'Drifted: the desired version does not run. Outdated: a newer one exists. Unknown: there is none to go by.'),
  ];
}

function models({ names, types }, route) {
  const chosen = (type) => route.query.type === type;
  const model = ({ type }) =>
    h('a', { href: refined(route, { type: chosen(type) ? null : type }), 'aria-current': chosen(type) && 'true' }, type || 'Of no type');
  const cell = (counts) => h('div.badges', null, Object.entries(COMPLIANCE).map(([state, tone]) =>
    counts.has(state) && badge(tone, `${number(counts.get(state))} ${state.toLowerCase()}`)));
  return table([
    ['Model', model],
    ['Servers', ({ members }) => number(members.length)],
    ...names.map((name, index) => [name, ({ states }) => cell(states[index])]),
  ], types, ({ type }) => type);
}

function matrix(machines, fleet) {
  const cell = (found) => {
    if (!found) return null;
    const target = { Drifted: found.desired, Outdated: found.newest }[found.state];
    const versions = [...new Set(found.installed)].join(', ') || 'none';
    return badge(COMPLIANCE[found.state], [h('span.unseen', null, `${found.state}: `), versions, target && ` → ${target}`]);
  };
  return table([
    ['Server', (it) => stacked(serverLink(fleet.get('servers', it.namespace, it.name) ?? it), it.type)],
    ['Rack', (it) => it.rack],
    ...componentNames(machines).map((name) => [name, (it) => cell(component(it, name))]),
    ['Install', ({ installing }) => installing && h('span', { title: installing.message },
      installing.holds ? badge('working', installing.reason) : installing.reason)],
  ], machines);
}
