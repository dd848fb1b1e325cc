// Answers the console's requests for event streams with a generated fleet of 250 racks of 40 servers. All
// from the parser of events to the views is the console's own. crowd.rs runs this in the page.

const STANDINGS = ['failing', 'waiting', 'working', 'available', ...Array(6).fill('provisioned')];
const CHUNK = 16_384;
const hex = (value) => value.toString(16).padStart(2, '0');
const place = (i) => ({ namespace: 'crowd', name: `server-${i}`, rack: `rack-${Math.floor(i / 40) + 1}` });

function server(i, standing = STANDINGS[i % 10]) {
  const tail = `${hex(i >> 8)}:${hex(i & 255)}`;
  const wait = { standing, object: `oob/server-${i}`, reason: 'Generated', message: `the cause of ${i}`, since: null };
  return {
    ...place(i), standing, wait: STANDINGS.indexOf(standing) < 3 ? wait : null, manufacturer: 'Dell Inc.', model: 'PowerEdge R750',
    serial: `SN${i}`, uuid: null, bmcAddress: `127.2.${Math.floor(i / 40)}.${i % 40}`, bmcMac: `02:00:00:00:${tail}`,
    macs: [`06:00:00:00:${tail}`, `0a:00:00:00:${tail}`], power: 'On', ready: 'Ready', health: 'OK', approved: true,
    host: `server-${i}`, state: 'provisioned', claim: null, address: null, otherAddresses: [],
    firmware: { state: 'Current', bios: '2.5.0', bmc: '7.0' },
  };
}

const ready = { holds: true, reason: 'Ready', message: '', since: '2026-01-01T00:00:00Z' };
const component = (name, state) => ({ name, installed: ['2.4.0'], desired: '2.5.0', newest: '2.5.0', state });
const MAKERS = {
  racks: (i) => ({ namespace: 'crowd', name: `rack-${i + 1}`, state: 'Ready', connected: ready, ready, servers: 40, ignored: [] }),
  servers: (i) => server(i),
  hosts: (i) => ({ ...place(i), state: 'provisioned', ready, server: `server-${i}`, failed: false, deleting: false }),
  firmware: (i) => {
    const state = i % 4 ? 'Current' : 'Drifted';
    return { ...place(i), type: `model-${i % 5}`, state, components: [component('bios', state), component('bmc', 'Current')] };
  },
};

const encode = (changes) => new TextEncoder().encode(changes.map((it) => `data: ${JSON.stringify(it)}\n\n`).join(''));
const real = window.fetch;
const crowd = { size: 10_000, streams: {} };
window.crowd = crowd;

window.fetch = async (url, options) => {
  const collections = new URL(url, location.href).searchParams.get('collections')?.split(',');
  if (!collections) return real(url, options);
  const puts = (collection) => Array.from({ length: collection === 'racks' ? crowd.size / 40 : crowd.size },
    (_, i) => ({ type: 'put', collection, item: MAKERS[collection](i) }));
  const bytes = encode([...collections.filter((it) => MAKERS[it]).flatMap(puts), { type: 'synced', collections }]);
  return new Response(new ReadableStream({
    start(stream) {
      crowd.streams[collections[0]] = stream;
      crowd.began = performance.now();
      // Chunks end in the middle of events.
      for (let at = 0; at < bytes.length; at += CHUNK) stream.enqueue(bytes.slice(at, at + CHUNK));
    },
  }));
};

crowd.put = (indices, standing) =>
  crowd.streams.racks.enqueue(encode(indices.map((i) => ({ type: 'put', collection: 'servers', item: server(i, standing) }))));

/** The milliseconds from `act`, or from the start of a stream that it causes, until `selector` has `text` and is painted. */
crowd.time = async (act, selector, text) => {
  crowd.began = performance.now();
  act();
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  do await painted();
  while (!document.querySelector(selector)?.textContent.includes(text));
  return Math.round(performance.now() - crowd.began);
};
