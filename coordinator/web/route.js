// Where the user is. It is all in the URL's fragment, so that every view can be linked to.

import { redraw } from './frame.js';

/** @typedef {{path: string, query: Record<string, string>}} Route */

/** @returns {Route} */
export function current() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function href(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${path}${search && '?'}${search}`;
}

/** A link to this view with other filters, from its first page. */
export const refined = (route, changes) => href(route.path, { ...route.query, page: null, ...changes });

export function go(link, { replace = false } = {}) {
  history[replace ? 'replaceState' : 'pushState'](null, '', link);
  redraw();
}
