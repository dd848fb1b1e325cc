// Firmware rollouts, with the unfinished first.

import { rolloutActions } from '../actions.js';
import { button } from '../confirm.js';
import { h } from '../dom.js';
import { keyOf } from '../fleet.js';
import { badge, empty, heading, meter, paged, serverLink, sign, table } from '../parts.js';
import { dotted, number } from '../text.js';

const PAGE_ROLLOUTS = 10;
const TONES = {
  Halted: 'failing', Progressing: 'working', Paused: 'waiting', DryRun: 'available', Complete: 'provisioned', Aborted: 'unknown',
};

export function rollouts({ fleet, route }) {
  const rank = ({ state }) => Object.keys(TONES).indexOf(state);
  const all = fleet.all('rollouts').toSorted((a, b) => rank(a) - rank(b));
  const nothing = empty('No rollouts', 'See what one would do with ', h('code', null, 'lcmctl rollout start --all --dry-run'), '.');
  return [
    heading('Rollouts'),
    all.length ? paged(route, all, PAGE_ROLLOUTS, (some) => some.map((it) => rollout(it, fleet))) : h('div.card', null, nothing),
  ];
}

function rollout(item, fleet) {
  const { namespace, state, selected, progressing, failures } = item;
  const segments = [
    ['provisioned', item.updated, 'updated'],
    ['working', item.active, 'under way'],
    ['failing', item.failed, 'failed'],
    ['unknown', item.pending, 'pending'],
  ];
  const wave = state === 'Progressing' && (item.wave ? `wave ${item.wave}` : 'canaries');
  const columns = [
    ['Failed server', ({ server }) => serverLink(fleet.get('servers', namespace, server) ?? { namespace, name: server })],
    ['Reason', ({ reason }) => reason],
    ['Message', ({ message }) => message],
  ];
  return h('article.card.rollout', { key: keyOf(item) },
    h('div.heading', null,
      h('h2', null, item.name),
      badge(TONES[state] ?? 'unknown', state || 'New'),
      h('span.muted', null, dotted(namespace, wave)),
      h('div.buttons', null, rolloutActions(item).map(button))),
    // A selected server that has nothing to install is in none of them.
    meter(segments.reduce((sum, [, amount]) => sum + amount, 0), segments),
    h('div.legend', null,
      segments.map(([tone, amount, what]) => h('span', null, sign(tone), h('b', null, number(amount)), ` ${what}`)),
      h('span.muted', null, dotted(`${number(selected)} selected`, `failure budget ${item.maxFailures}`))),
    progressing?.message && h('p', null, progressing.message),
    failures.length > 0 && table(columns, failures, ({ server }) => server));
}
