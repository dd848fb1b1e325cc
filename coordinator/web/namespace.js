// The namespace that the console shows; empty for all. The browser remembers it, where it may.

import { redraw } from './frame.js';

const KEY = 'rackwright.namespace';
let chosen = '';
try {
  chosen = localStorage.getItem(KEY) ?? '';
} catch {
  // Storage is turned off.
}

export const namespace = () => chosen;

export function chooseNamespace(name) {
  chosen = name;
  redraw();
  try {
    localStorage.setItem(KEY, name);
  } catch {
    // It lasts until the page is loaded again.
  }
}
