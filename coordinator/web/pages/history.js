// What has happened to a server: its timeline and its installer's log.

import { pathOf, poll } from '../api.js';
import { h } from '../dom.js';
import { card, notice, sign, when } from '../parts.js';
import { clock } from '../text.js';

/** The log comes over the rack's uplink, and changes only while an installer runs. */
const LOG_AT_REST_MS = 60_000;

export function timeline({ timeline: moments, gaps }) {
  const moment = ({ time, source, text, count, warning }) =>
    h(warning ? 'li.warning' : 'li', null,
      h('time.muted.small', { datetime: time }, clock(time)),
      h('span.source', null, source),
      h('span', null, warning && [sign('waiting'), h('span.unseen', null, 'Warning: ')], text, count > 1 && h('span.muted', null, ` ×${count}`)));
  return card('Timeline',
    gaps.map((gap) => notice('unknown', gap)),
    moments.length
      ? h('ol.timeline', { tabindex: 0, reversed: true, 'aria-label': 'Newest first' }, moments.map(moment).reverse())
      : h('p.muted', null, 'Nothing has been recorded.'));
}

export function installLog(host) {
  const atRest = host.failed || host.state === 'available' || host.state === 'provisioned';
  const cause = `${host.state} ${host.ready?.reason}`;
  const { value: log, problem } = poll(`${pathOf('hosts', host)}/log`, cause, atRest ? LOG_AT_REST_MS : undefined);
  const absent = problem?.status === 404 ? 'No installer has logged anything for this host.' : problem?.message ?? 'Loading…';
  return card('Install log', log
    ? [h('div.log', { tabindex: 0 }, h('pre', null, log.text)), h('p.muted.small', null, 'Last heard ', when(log.time))]
    : h('p.muted', null, absent));
}
