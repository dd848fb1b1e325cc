// Which actions each thing offers now, and what the user is told first. Kubernetes decides who may.

import { pathOf } from './api.js';
import { h } from './dom.js';
import { label } from './fleet.js';
import { count, dotted } from './text.js';

/** @typedef {import('./confirm.js').Action} Action */

const identify = (server) => [
  ['Server', server.name],
  ['Serial', server.serial],
  ['Rack', dotted(server.rack, server.bmcAddress)],
  ['Host', server.host && dotted(server.host !== server.name && server.host, server.state)],
  ['Claimed by', server.claim],
];

const field = (text, props) => h('label.field', null, text, h('input', { required: true, maxlength: 2048, ...props }));
const tick = (text, props) => h('label.tick', null, h('input', { type: 'checkbox', ...props }), text);

/** Makes the actions on one item. Those that come with a title and a text ask first. */
const on = (collection, item, subject) => (verb, name, title, text, { body, ...more } = {}) =>
  ({ label: name, path: `${pathOf(collection, item)}/${verb}`, body, ask: title && { title, text, subject, ...more } });

/** @returns {Action} */
export const approval = (server) =>
  on('servers', server, identify(server))('approve', 'Approve', `Approve ${label(server)}?`,
    'From then on it can be claimed, inspected, installed, cleaned and flashed. What already waits for approval starts.');

/** @returns {Action[]} */
export function powerActions(server) {
  const [act, name] = [on('servers', server, identify(server)), label(server)];
  const power = (action, ...rest) => ({ ...act('power', ...rest), body: { action } });
  const isOn = server.power === 'On';
  return [
    power('on', 'Power on'),
    power('off', 'Shut down', `Shut down ${name}?`,
      'Its operating system is asked to stop, and loses power if it has not after the rack’s grace period. It is then kept off.'),
    isOn && power('reset', 'Restart', `Restart ${name}?`, 'Its operating system is asked to restart.'),
    power('off-immediate', 'Cut power', `Cut the power of ${name}?`,
      'Its operating system gets no warning, and data that it has not written is lost. It is then kept off.'),
    isOn && power('reset-immediate', 'Hard reset', `Reset ${name}?`,
      'Its operating system gets no warning, and data that it has not written is lost.'),
    power('none', 'Release', `Release the power of ${name}?`,
      'It is no longer kept on or off. If its host has spec.online, that decides again, and may turn it off.'),
  ].filter(Boolean);
}

/** `server` has no name if the host has none yet. @returns {Action[]} */
export function hostActions(host, server) {
  const act = on('hosts', host, server.name ? identify(server) : [['Host', host.name], ['Namespace', host.namespace]]);
  const name = server.name ? label(server) : host.name;
  // The image of a claimed host is its consumer's to set.
  const isFree = !host.deleting && !host.claim;
  const old = host.installedImage ?? host.image;
  const install = act('install', 'Install image', `Install an image on ${name}?`,
    'The server is restarted and its disk is overwritten. This cannot be undone.', {
      fields: [
        field('Image URL', { name: 'url', type: 'url', placeholder: 'https://images.example/debian-13.qcow2' }),
        field('Checksum, or the URL of a checksum file', { name: 'checksum', spellcheck: 'false', autocomplete: 'off' }),
        old && tick(`Replace ${old}`, { name: 'replace', required: true }),
      ],
      body: (form) => ({ url: form.get('url'), checksum: form.get('checksum').trim(), replace: form.has('replace') }),
    });
  return [
    isFree && install,
    host.retryable && act('retry', 'Retry', `Try again on ${name}?`,
      'The install or cleaning that failed starts over. It restarts the server and overwrites its disk.'),
    isFree && host.image && host.image !== host.installedImage && act('abort', 'Abort install', `Abort the install on ${name}?`,
      'The host goes back to asking for what its disk holds. An installer that is already writing is not interrupted.'),
    host.deleting && act('abandon', 'Abandon', `Abandon ${name}?`,
      'The host goes at once. Its disk is not cleaned, and its address stays quarantined until you release it.'),
  ].filter(Boolean);
}

/** @returns {Action[]} */
export function firmwareActions(firmware, server) {
  const [act, name] = [on('firmware', firmware, identify(server)), label(server)];
  const drifted = firmware.components.filter(({ state }) => state === 'Drifted');
  const changes = drifted.map((component) => `${component.name} ${component.desired}`).join(', ');
  const busy = firmware.installing?.holds;
  return [
    act('scan', 'Scan'),
    // A second request is how an install that waits gets consent to reboot.
    drifted.length > 0 && act('install', 'Install firmware', `Install firmware on ${name}?`,
      `This flashes ${changes}. A host that is not claimed may be rebooted for it.`, {
        fields: [tick('Reboot it even if it is claimed, outside its maintenance windows', { name: 'reboot' })],
        body: (form) => ({ allowReboot: form.has('reboot') }),
      }),
    busy && act('abort', 'Abort flashing', `Abort the firmware install on ${name}?`,
      'No further package is sent. A flash that has begun goes on.'),
    busy && act('abandon', 'Abandon flashing', `Abandon the firmware install on ${name}?`,
      'The install ends as failed, but no flash is stopped. Use this only when its agent or its reboot will not come.'),
  ].filter(Boolean);
}

/** @returns {Action[]} */
export function rolloutActions(rollout) {
  const { name, state } = rollout;
  const act = on('rollouts', rollout, [['Namespace', rollout.namespace], ['Selects', count(rollout.selected, 'server')]]);
  if (state === 'Complete' || state === 'Aborted') return [];
  return [
    state === 'Progressing' && act('pause', 'Pause'),
    state === 'Paused' && act('resume', 'Resume', `Resume the rollout ${name}?`, 'It goes on to flash and reboot servers.', { harmless: true }),
    rollout.failed > 0 && act('retry', 'Retry', `Retry the rollout ${name}?`,
      'Its failures are forgotten, and those servers are flashed again.'),
    act('abort', 'Abort', `Abort the rollout ${name}?`,
      'No further package is sent, and it cannot be resumed. Flashes that have begun go on.'),
  ].filter(Boolean);
}

/** @returns {Action[]} */
export function clusterActions(cluster) {
  const act = on('clusters', cluster, [['Namespace', cluster.namespace], ['Nodes', cluster.nodes.join(', ')]]);
  const abandon = act('abandon', 'Abandon', `Abandon the cluster ${cluster.name}?`,
    'The Cluster goes at once. Its hosts stay claimed and as they are, until you delete them.');
  return cluster.deleting ? [abandon] : [];
}
