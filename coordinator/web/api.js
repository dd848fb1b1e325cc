// Requests to the coordinator's HTTP API.

import { hold, redraw, visible } from './frame.js';

const POLL_MS = 5000;
const PATIENCE_MS = 30_000;

/** Its status is 0 if no answer came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** The path of an item, below /api/v1 and in the console's own links. */
export const pathOf = (collection, { namespace, name }) => `${collection}/${namespace}/${name}`;

/** @throws {Problem} */
export async function request(path, options) {
  const response = await fetch(`/api/v1/${path}`, options).catch(() => {
    throw new Problem(0, 'The coordinator does not answer.');
  });
  if (response.ok) return response;
  if (response.status === 401) location.assign(`/login${location.hash}`);
  const problem = await response.json().catch(() => null);
  throw new Problem(response.status, problem?.detail ?? `The coordinator answered with status ${response.status}.`);
}

/** @throws {Problem} */
export async function post(path, body) {
  const content = body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await request(path, { method: 'POST', signal: AbortSignal.timeout(PATIENCE_MS), ...content });
  return response.json();
}

/**
 * The latest answer at this path, for what no stream carries. It is fetched again every few seconds, and
 * at once when `cause` is another value than before.
 * @returns {{value?: object, problem?: Problem}}
 */
export function poll(path, cause, interval = POLL_MS) {
  const state = hold(path, (signal) => {
    const fresh = { cause, wake() {} };
    keepFetching(path, fresh, signal);
    return fresh;
  });
  state.interval = interval;
  if (state.cause !== cause) {
    state.cause = cause;
    state.wake();
  }
  return state;
}

async function keepFetching(path, state, life) {
  while (!life.aborted) {
    const { cause } = state;
    try {
      const response = await request(path, { signal: AbortSignal.any([life, AbortSignal.timeout(PATIENCE_MS)]) });
      Object.assign(state, { value: await response.json(), problem: null });
    } catch (problem) {
      state.problem = problem;
      if (problem.status === 403 || problem.status === 404) state.value = null;
    }
    redraw();
    if (state.cause === cause) {
      await new Promise((wake) => {
        state.wake = wake;
        setTimeout(wake, state.value || state.problem.status === 404 ? state.interval : POLL_MS);
      });
    }
    await visible();
  }
}
