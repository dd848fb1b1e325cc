// Finds servers and hosts by name, serial number, MAC or address.

import { memo } from './frame.js';

const lower = (values) => values.filter(Boolean).map((value) => value.toLowerCase());

const index = memo((item) => {
  const macs = lower([item.bmcMac, item.bootMAC, ...(item.macs ?? [])]).map((mac) => mac.replaceAll(':', ''));
  const names = lower([item.name, item.host, item.serial, item.sku, item.uuid, item.address, item.bmcAddress, ...(item.otherAddresses ?? [])]);
  const traits = lower([item.rack, item.manufacturer, item.model, item.claim, item.wait?.reason]);
  return { macs, names, text: [...names, ...traits].join('\n') };
});

/** The digits, if this can be a MAC or a part of one. An IPv4 address cannot. */
function macDigits(query) {
  const groups = query.split(/[-: ]/);
  if (groups.length === 6 && groups.every((group) => /^[\da-f]{1,2}$/.test(group))) {
    return groups.map((group) => group.padStart(2, '0')).join('');
  }
  const spelling = /^([\da-f]{2}[-: ]?)+[\da-f]?$|^([\da-f]{4}\.)+[\da-f]{0,4}$|^([\da-f]{2}\.){4,5}[\da-f]{0,2}$/;
  const digits = query.replace(/[-:. ]/g, '');
  return spelling.test(query) && digits.length >= 4 ? digits : null;
}

/** The items that hold every word, with those first that the query names exactly; and only those. */
export function search(items, text = '') {
  const query = text.trim().toLowerCase();
  if (!query) return { found: items, exact: [] };
  const [words, digits] = [query.split(/\s+/), macDigits(query)];
  const [exact, partial] = [[], []];
  for (const item of items) {
    const { macs, names, text: all } = index(item);
    if (names.includes(query) || macs.includes(digits)) exact.push(item);
    else if (words.every((word) => all.includes(word))) partial.push(item);
    else if (digits && macs.some((mac) => mac.includes(digits))) partial.push(item);
  }
  return { found: exact.concat(partial), exact };
}
