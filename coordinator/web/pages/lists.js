// The pages that are one table: pools, clusters and jobs.

import { clusterActions } from '../actions.js';
import { button } from '../confirm.js';
import { h } from '../dom.js';
import { tally } from '../fleet.js';
import { badge, empty, filters, heading, link, meter, mono, pagedTable, stacked, trouble, when } from '../parts.js';
import { compare, count, dotted, number } from '../text.js';

const NEARLY_FULL = 0.9;
const JOB_TONES = { Failed: 'failing', Running: 'working', Pending: 'waiting', Completed: 'provisioned' };

const name = (item) => stacked(h('b', null, item.name), item.namespace);

const list = (route, columns, items, ...nothing) =>
  items.length ? pagedTable(route, columns, items) : h('div.card', null, empty(...nothing));

function poolState({ state, ready, used, capacity }) {
  if (state === 'poolExhausted') return badge('failing', 'Exhausted');
  if (!ready?.holds) return badge('waiting', 'Not ready');
  return used >= NEARLY_FULL * capacity ? badge('waiting', 'Nearly full') : badge('provisioned', 'Ready');
}

function usage({ capacity, used, quarantined, leasedBy }) {
  const text = dotted(
    `${number(used)} of ${number(capacity)} used`,
    quarantined && `${number(quarantined)} quarantined`,
    leasedBy && 'leases not counted');
  return stacked(meter(capacity, [['working', used - quarantined, 'used'], ['waiting', quarantined, 'quarantined']]), text);
}

export const pools = ({ fleet, route }) => [
  heading('Address pools'),
  list(route, [
    ['Pool', name],
    ['Network', (it) => mono(it.cidr)],
    ['Usage', usage],
    ['State', (it) => [poolState(it), trouble(it.ready)]],
    ['Leased by', (it) => it.leasedBy && link(`racks/${it.leasedBy}`, it.leasedBy)],
  ], fleet.all('pools'), 'No address pools', 'Apply an AddressPool, and name it in a Rack’s spec.boot.pool.'),
];

export const clusters = ({ fleet, route }) => [
  heading('Clusters'),
  list(route, [
    ['Cluster', name],
    ['State', (it) => [badge(it.ready?.holds ? 'provisioned' : 'waiting', it.deleting ? 'Deleting' : it.state || 'New'), trouble(it.ready)]],
    ['Version', (it) => it.version],
    ['Address', (it) => mono(it.address)],
    ['Nodes', (it) => stacked(count(it.nodes.length, 'node'), it.nodes.join(', '))],
    ['Actions', (it) => (it.deleting ? clusterActions(it).map(button) : null)],
  ], fleet.all('clusters'), 'No clusters', 'Apply Inventories and a Cluster to have Harvester installed.'),
];

export function jobs({ fleet, route }) {
  const [all, only] = [fleet.all('jobs'), route.query.state];
  const counts = tally(all, ({ state }) => state);
  // Those that have not started come first.
  const some = all.filter(({ state }) => !only || state === only).sort((a, b) => compare(b.startTime ?? '~', a.startTime ?? '~'));
  return [
    heading('Jobs'),
    all.length > 0 && filters(route, 'state', Object.entries(JOB_TONES).map(([state, tone]) => [state, tone, counts.get(state)])),
    list(route, [
      ['Job', name],
      ['State', (it) => [badge(JOB_TONES[it.state] ?? 'unknown', it.state), it.message && h('div.why', null, it.message)]],
      ['BMC', (it) => it.bmc],
      ['Tasks', (it) => it.tasks],
      ['Started', (it) => when(it.startTime)],
      ['Ended', (it) => when(it.completionTime)],
    ], some, all.length ? 'No job matches' : 'No jobs', 'A BMCJob runs one-shot actions on a BMC, in order.'),
  ];
}
