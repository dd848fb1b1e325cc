// A rack's servers as a grid. It is one stop for the Tab key, and the arrow keys move within it.

import { pathOf } from '../api.js';
import { h, render } from '../dom.js';
import { keyOf, label, severity } from '../fleet.js';
import { badge, prose } from '../parts.js';
import { href } from '../route.js';
import { dotted, number } from '../text.js';

const peek = document.getElementById('peek');
const MARGIN = 8;

const hide = () => { peek.hidden = true; };
addEventListener('hashchange', hide);
addEventListener('keydown', ({ key }) => key === 'Escape' && hide());

function show(server, tile) {
  render(peek, [
    h('div.heading', null, h('strong', null, label(server)), badge(server.standing)),
    h('div.muted', null, dotted(server.model, server.bmcAddress, server.power)),
    server.wait && h('p', null, prose(server.wait.message)),
  ]);
  peek.hidden = false;
  const [at, own] = [tile.getBoundingClientRect(), peek.getBoundingClientRect()];
  const top = at.bottom + MARGIN + own.height < innerHeight ? at.bottom + MARGIN : at.top - MARGIN - own.height;
  const left = Math.max(MARGIN, Math.min(at.left, innerWidth - own.width - 3 * MARGIN));
  Object.assign(peek.style, { top: `${top + scrollY}px`, left: `${left + scrollX}px` });
}

function move(event) {
  const all = [...event.currentTarget.children];
  const columns = all.filter((tile) => tile.offsetTop === all[0].offsetTop).length;
  const from = all.indexOf(event.target);
  const to = {
    ArrowLeft: from - 1, ArrowRight: from + 1, ArrowUp: from - columns, ArrowDown: from + columns, Home: 0, End: all.length - 1,
  }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  all[to]?.focus();
}

/** Of more than `limit` servers it shows the worst. Those of another standing than `only` are faint. */
export function tiles(servers, limit, only) {
  const rank = (server) => (server.standing === only ? -1 : severity(server.standing));
  const some = servers.length > limit ? servers.toSorted((a, b) => rank(a) - rank(b)).slice(0, limit) : servers;
  const tile = (server, index) => {
    const enter = ({ target }) => show(server, target);
    return h(`a.tile.sign.${server.standing}${only && only !== server.standing ? '.faint' : ''}`, {
      key: keyOf(server),
      href: href(pathOf('servers', server)),
      'aria-label': `${label(server)}: ${server.standing}`,
      tabindex: index === 0 ? 0 : -1,
      onmouseenter: enter, onfocus: enter, onmouseleave: hide, onblur: hide,
    });
  };
  return [
    h('div.tiles', { onkeydown: move }, some.map(tile)),
    some !== servers && h('p.muted.small', null, `and ${number(servers.length - limit)} more`),
  ];
}
