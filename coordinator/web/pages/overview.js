// The whole fleet at a glance.

import { causes } from '../causes.js';
import { h } from '../dom.js';
import { STANDINGS, byRack, standings } from '../fleet.js';
import { causeList } from './attention.js';
import { rackBadge } from './rack.js';
import { empty, heading, link, meter, paged, sign } from '../parts.js';
import { refined } from '../route.js';
import { capital, compare, count, dotted, natural, number } from '../text.js';
import { tiles } from './tiles.js';

const PAGE_RACKS = 24;
const RACK_TILES = 96;
const FIRST_CAUSES = 6;

export function overview({ fleet, route }) {
  const servers = fleet.all('servers');
  const groups = byRack(servers);
  // Racks are cluster-scoped, so a user of one namespace knows them only from their servers.
  const names = [...new Set([...fleet.all('racks').map(({ name }) => name), ...groups.keys()])];
  const only = route.query.standing;
  const shown = names
    .filter((name) => !only || groups.get(name)?.some(({ standing }) => standing === only))
    .sort((a, b) => compare(natural(a), natural(b)));
  const rackOf = (name) => rack(name, fleet.get('racks', '', name), groups.get(name) ?? [], only);
  const nothing = names.length
    ? empty(`No server is ${only}`, link('', 'Show all racks'))
    : empty('No racks yet', 'Apply a Rack, and start its agent with the token from ', h('code', null, 'lcmctl rack token NAME'), '.');
  return [
    heading('Overview', h('span.muted', null, `${count(servers.length, 'server')} in ${count(names.filter(Boolean).length, 'rack')}`)),
    summary(servers, route),
    h('div.columns.overview', null,
      h('section', { 'aria-label': 'Racks' },
        shown.length ? paged(route, shown, PAGE_RACKS, (some) => h('div.racks', null, some.map(rackOf))) : h('div.card', null, nothing)),
      attention(causes(fleet))),
  ];
}

/** The legend, the counts and the filter in one. */
function summary(servers, route) {
  const counts = standings(servers);
  const total = ([standing, meaning]) => {
    const [amount, chosen] = [counts.get(standing) ?? 0, route.query.standing === standing];
    const props = { href: refined(route, { standing: chosen ? null : standing }), title: meaning, 'aria-current': chosen && 'true' };
    return h(`a.total.${standing}${amount ? '' : '.zero'}`, props,
      h('span', null, sign(standing), capital(standing)),
      h('b', null, number(amount)),
      meter(servers.length, [[standing, amount, standing]]));
  };
  return h('div.totals', null, Object.entries(STANDINGS).map(total));
}

function rack(name, item, servers, only) {
  const on = servers.filter(({ power }) => power === 'On').length;
  return h('article.card.rack', { key: name },
    h('div.heading', null, h('h2', null, name ? link(`racks/${name}`, name) : 'In no rack'), item && rackBadge(item)),
    servers.length ? tiles(servers, RACK_TILES, only) : h('p.muted', null, 'No server has been found yet.'),
    servers.length > 0 && h('p.muted.small.foot', null, dotted(count(servers.length, 'server'), `${number(on)} on`)));
}

const attention = (all) =>
  h('section.card', { 'aria-label': 'Needs attention' },
    h('div.heading', null, h('h2', null, 'Needs attention'), all.length > 0 && link('attention', `All ${number(all.length)}`)),
    causeList(all.slice(0, FIRST_CAUSES)));
