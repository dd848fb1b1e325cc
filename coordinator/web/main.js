// The console: follows the fleet, and draws the page that the URL names.

import { h, render } from './dom.js';
import { follow } from './feed.js';
import { redraw, start } from './frame.js';
import { namespace } from './namespace.js';
import { attention } from './pages/attention.js';
import { firmware } from './pages/firmware.js';
import { hosts } from './pages/hosts.js';
import { clusters, jobs, pools } from './pages/lists.js';
import { overview } from './pages/overview.js';
import { rack } from './pages/rack.js';
import { rollouts } from './pages/rollouts.js';
import { detail } from './pages/server.js';
import { servers } from './pages/servers.js';
import { empty, heading, link, loading } from './parts.js';
import { current } from './route.js';
import { shell } from './shell.js';

/** Firmware is large, and is followed only by its own page. */
const COLLECTIONS = ['racks', 'servers', 'hosts', 'pools', 'clusters', 'jobs', 'rollouts'];
/** Keeps "5 min ago" true. */
const TICK_MS = 20_000;
/** Only what can be a name in Kubernetes gets from a link into a request's path. */
const NAME = '([a-z0-9][a-z0-9.-]*)';

/** Each with its path, and the collection without which it has nothing to show. */
const PAGES = [
  ['', overview, 'servers'],
  ['attention', attention, 'servers'],
  [`racks/${NAME}`, rack, 'servers'],
  ['servers', servers, 'servers'],
  [`servers/${NAME}/${NAME}`, detail('servers')],
  ['hosts', hosts, 'hosts'],
  [`hosts/${NAME}/${NAME}`, detail('hosts')],
  ['firmware', firmware],
  ['rollouts', rollouts, 'rollouts'],
  ['pools', pools, 'pools'],
  ['clusters', clusters, 'clusters'],
  ['jobs', jobs, 'jobs'],
].map(([path, view, needs]) => ({ pattern: new RegExp(`^${path}$`), view, needs }));

const refusal = (title, ...help) => [heading(title), h('div.card', null, empty(...help))];

function page(context) {
  const { fleet, route } = context;
  const { pattern, view, needs } = PAGES.find((it) => it.pattern.test(route.path)) ?? {};
  if (!view) return refusal('Not found', 'The console has no such page', link('', 'Go to the overview'));
  if (!needs || fleet.has(needs)) return view(context, ...route.path.match(pattern).slice(1));
  if (fleet.loaded || fleet.problem?.status === 403) {
    const where = namespace() ? `the namespace ${namespace()}` : 'all namespaces';
    return refusal('No access', `You may not list ${needs} in ${where}`,
      'If your rights are for one namespace, enter it above. Otherwise ask for a role such as rackwright-viewer.');
  }
  return fleet.problem ? refusal('Offline', 'The fleet cannot be loaded', fleet.problem.message, ' Trying again.') : [loading()];
}

let drawn = current();

start(() => {
  const route = current();
  const context = { fleet: follow(COLLECTIONS, namespace()), route };
  render(document.getElementById('app'), shell(context, page(context)));
  document.title = [document.querySelector('h1')?.textContent, 'Rackwright'].filter(Boolean).join(' · ');
  if (route.path !== drawn.path || route.query.page !== drawn.query.page) {
    scrollTo(0, 0);
    const isTyping = document.activeElement.id === 'search' && route.path === 'servers';
    if (!isTyping) document.querySelector('main').focus({ preventScroll: true });
  }
  drawn = route;
});
addEventListener('hashchange', redraw);
setInterval(redraw, TICK_MS);
