// What the pages work out from the lists.

import { memo } from './frame.js';

/** From worst to best, each with its meaning. */
export const STANDINGS = {
  silent: 'Its rack’s agent is not connected',
  failing: 'Something has gone wrong',
  waiting: 'It waits for a person, or for something outside it',
  working: 'Rackwright is at work on it',
  provisioned: 'It has an operating system',
  available: 'It is ready for use',
};

export const severity = (standing) => Object.keys(STANDINGS).indexOf(standing);

/** The tone of each state of firmware, from worst to best. */
export const COMPLIANCE = { Drifted: 'failing', Outdated: 'waiting', Unknown: 'unknown', Current: 'provisioned' };

/** What people know a server by: the name that they gave its host, else what is printed on it, else where it is. */
export const label = ({ name, host, serial, bmcAddress }) =>
  (host !== name && host) || serial || (bmcAddress && `BMC ${bmcAddress}`) || name;

export const keyOf = (item) => `${item.namespace}/${item.name}`;

/** How many items have each value. */
export function tally(items, valueOf) {
  const counts = new Map();
  for (const value of items.map(valueOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

export const standings = memo((servers) => tally(servers, (server) => server.standing));

export const byRack = memo((servers) => Map.groupBy(servers, (server) => server.rack ?? ''));

export const withoutServer = memo((hosts) => hosts.filter((host) => !host.server));
