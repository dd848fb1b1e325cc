// What needs a person, with one entry for a rack's servers that share a reason.

import { pathOf } from './api.js';
import { keyOf, label, severity, withoutServer } from './fleet.js';
import { memo } from './frame.js';
import { href } from './route.js';
import { count, dotted } from './text.js';

/** @typedef {{key: string, standing: string, subject: string, link: string, reason: string, message: string, since?: string}} Cause */

const ofServers = memo((servers) => {
  const stuck = servers.filter((server) => server.wait && severity(server.standing) < severity('working'));
  const groups = Map.groupBy(stuck, ({ rack, standing, wait }) => [rack, standing, wait.reason].join('\n'));
  return [...groups].map(([key, [first, ...others]]) => {
    const { rack, standing, wait } = first;
    const alone = others.length === 0;
    const subject = dotted(alone ? label(first) : count(others.length + 1, 'server'), rack);
    const link = alone ? href(pathOf('servers', first)) : href('servers', { rack, standing, q: wait.reason });
    const differ = others.some((other) => other.wait.message !== wait.message);
    return { ...wait, key, standing, subject, link, message: differ ? `for ${label(first)}, ${wait.message}` : wait.message };
  });
});

/** The worst first. @returns {Cause[]} */
export function causes(fleet) {
  const servers = ofServers(fleet.all('servers'));
  const told = new Set(servers.map(({ object }) => object.toLowerCase()));
  const others = [];
  const add = (kind, item, standing, verdict, path) => {
    if (!verdict || told.has(`${kind}/${item.name}`.toLowerCase())) return;
    others.push({ ...verdict, key: `${kind} ${keyOf(item)}`, standing, subject: `${kind} ${item.name}`, link: href(path) });
  };
  for (const rack of fleet.all('racks')) {
    if (rack.connected?.holds === false) add('Rack', rack, 'silent', rack.connected, `racks/${rack.name}`);
    else if (!rack.ready?.holds) add('Rack', rack, 'waiting', rack.ready, `racks/${rack.name}`);
  }
  for (const host of withoutServer(fleet.all('hosts'))) {
    if (!host.ready?.holds) add('Host', host, 'waiting', host.ready, pathOf('hosts', host));
  }
  for (const pool of fleet.all('pools')) {
    if (!pool.ready?.holds) add('AddressPool', pool, 'waiting', pool.ready, 'pools');
  }
  for (const rollout of fleet.all('rollouts')) {
    if (rollout.state === 'Halted') add('Rollout', rollout, 'failing', rollout.progressing, 'rollouts');
  }
  return others.concat(servers).sort((a, b) => severity(a.standing) - severity(b.standing));
}
