// Views describe elements with `h`, and `render` changes only what differs, which keeps focus, selection
// and scrolling. All text reaches the page through here, as text.

import { clean } from './text.js';

/** @typedef {{tag: string, props: object, children: Child[]}} View */
/** @typedef {View | string | number | false | null | undefined} Child */

const SVG = 'http://www.w3.org/2000/svg';
/** For each node, its key and the child that it shows. */
const shown = new WeakMap();

/**
 * @param {string} name A tag and its classes, as in `a.tile.failing`.
 * @param {object | null} props Attributes; `on…` handlers; `style`, an object; `key`, its identity among its siblings.
 * @returns {View}
 */
export function h(name, props, ...children) {
  const [tag, ...classes] = name.split('.');
  return { tag, props: { class: classes.join(' ') || null, ...props }, children: children.flat(Infinity) };
}

/** Makes these the parent's only children. @param {Child[]} children */
export function render(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [shown.get(node)?.key, node]));
  const nodes = children.flatMap((child, index) => {
    if (!child && child !== 0) return [];
    const key = child.props?.key == null ? `${child.tag} ${index}` : `${child.tag}:${child.props.key}`;
    const node = old.get(key) ?? create(child);
    old.delete(key);
    update(node, shown.get(node)?.child, child);
    shown.set(node, { key, child });
    return [node];
  });
  // Removing first spares the others a move, which would cost them the focus.
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create({ tag }) {
  if (!tag) return document.createTextNode('');
  return tag === 'svg' || tag === 'path' ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, before, after) {
  if (before === after) return;
  if (!after.tag) {
    node.textContent = clean(after);
    return;
  }
  // A select needs its options before its value.
  render(node, after.children);
  for (const name of Object.keys({ ...before?.props, ...after.props })) {
    if (before?.props[name] !== after.props[name]) set(node, name, after.props[name]);
  }
}

function set(element, name, value) {
  if (name === 'key') return;
  if (name === 'style') Object.assign(element.style, value);
  else if (name.startsWith('on')) element[name] = value;
  else if (name === 'value') element.value = value ?? '';
  else if (value == null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : clean(value));
}
