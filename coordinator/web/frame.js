// When the page is drawn, and how long what it needs is kept.

const held = new Map();
let draw = () => {};
let scheduled = false;

export function start(drawing) {
  draw = drawing;
  redraw();
}

/** Any number of calls make one drawing, and a hidden tab makes none. */
export function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const entry of held.values()) entry.used = false;
    draw();
    for (const [key, entry] of held) {
      if (entry.used) continue;
      entry.life.abort();
      held.delete(key);
    }
  });
}

/**
 * What `open` made for this key. Its signal is aborted after the first drawing that does not ask for it.
 * @template T
 * @param {(signal: AbortSignal) => T} open
 * @returns {T}
 */
export function hold(key, open) {
  if (!held.has(key)) {
    const life = new AbortController();
    held.set(key, { life, value: open(life.signal) });
  }
  held.get(key).used = true;
  return held.get(key).value;
}

/** Works a result out once for each object. Items and lists are replaced, never changed. */
export function memo(derive) {
  const results = new WeakMap();
  return (source) => {
    if (!results.has(source)) results.set(source, derive(source));
    return results.get(source);
  };
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export async function visible() {
  while (document.hidden) {
    await new Promise((wake) => document.addEventListener('visibilitychange', wake, { once: true }));
  }
}
