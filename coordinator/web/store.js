// The items that a stream has sent.

import { compare, natural } from './text.js';

/** One collection. */
class Table {
  #entries = new Map();
  #sorted = null;

  constructor(collection) {
    this.collection = collection;
  }

  #key(namespace, name) {
    return this.collection === 'racks' ? name : `${namespace}/${name}`;
  }

  put(item) {
    // Servers are named by UUID, so their BMCs' addresses come nearer to their order in the rack.
    const place = this.collection === 'racks' ? '' : `${item.rack ?? ''} ${item.bmcAddress ?? ''} ${item.namespace}`;
    this.#entries.set(this.#key(item.namespace, item.name), { item, order: natural(`${place} ${item.name}`) });
    this.#sorted = null;
  }

  delete(namespace, name) {
    this.#entries.delete(this.#key(namespace, name));
    this.#sorted = null;
  }

  get(namespace, name) {
    return this.#entries.get(this.#key(namespace, name))?.item;
  }

  /** The same array until something changes. */
  all() {
    this.#sorted ??= [...this.#entries.values()].sort((a, b) => compare(a.order, b.order)).map(({ item }) => item);
    return this.#sorted;
  }
}

const NOTHING = Object.freeze([]);

export class Store {
  /** What is shown. It stays while a new stream catches up. */
  #current = null;
  #incoming = new Map();

  /** A new stream begins. */
  restart() {
    this.#incoming = new Map();
  }

  /** Takes a `Change`, and says whether it shows. */
  apply(change) {
    if (change.type === 'put') this.#table(change.collection).put(change.item);
    if (change.type === 'delete') this.#table(change.collection).delete(change.namespace, change.name);
    if (change.type === 'synced') {
      for (const collection of change.collections) this.#table(collection);
      this.#current = this.#incoming;
    }
    return this.#current === this.#incoming;
  }

  #table(collection) {
    if (!this.#incoming.has(collection)) this.#incoming.set(collection, new Table(collection));
    return this.#incoming.get(collection);
  }

  get loaded() {
    return this.#current !== null;
  }

  /** Whether the user may see this collection. */
  has(collection) {
    return this.#current?.has(collection) ?? false;
  }

  all(collection) {
    return this.#current?.get(collection)?.all() ?? NOTHING;
  }

  get(collection, namespace, name) {
    return this.#current?.get(collection)?.get(namespace, name);
  }
}
