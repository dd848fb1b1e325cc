// Keeps a store filled from /api/v1/events. EventSource would hide why a stream was refused.

import { Problem, request } from './api.js';
import { hold, redraw, sleep, visible } from './frame.js';
import { Store } from './store.js';

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 15_000;
/** The coordinator sends a comment well within this, so a stream that is silent for longer is dead. */
const SILENCE_MS = 60_000;
/** A user may hold only so many streams, so a hidden tab gives its own up. */
const HIDDEN_MS = 60_000;

class Feed extends Store {
  /** Whether what it holds is current. */
  live = false;
  /** Why it is not. @type {Problem | null} */
  problem = null;
}

/** @returns {Feed} */
export function follow(collections, namespace) {
  const path = `events?${new URLSearchParams({ collections, ...(namespace && { namespace }) })}`;
  return hold(path, (signal) => {
    const feed = new Feed();
    keepFollowing(path, feed, signal);
    return feed;
  });
}

async function keepFollowing(path, feed, life) {
  let retry = FIRST_RETRY_MS;
  while (!life.aborted) {
    const problem = await connect(path, feed, life);
    retry = feed.live ? FIRST_RETRY_MS : Math.min(retry * 2, LAST_RETRY_MS);
    // Streams end in the ordinary course of things. Only a failure to get the next is worth a warning.
    feed.problem = feed.live ? null : problem;
    feed.live = false;
    redraw();
    await sleep(retry * (0.5 + Math.random() / 2));
    await visible();
  }
}

/** Follows one stream to its end, and returns why it ended. */
async function connect(path, feed, life) {
  const stream = new AbortController();
  let heard = Date.now();
  let seen = heard;
  const watchdog = setInterval(() => {
    if (!document.hidden) seen = Date.now();
    if (Date.now() - heard > SILENCE_MS || Date.now() - seen > HIDDEN_MS) stream.abort();
  }, 5000);
  try {
    const response = await request(path, { signal: AbortSignal.any([life, stream.signal]) });
    feed.restart();
    for await (const line of lines(response.body)) {
      heard = Date.now();
      if (!line.startsWith('data:') || !feed.apply(JSON.parse(line.slice('data:'.length)))) continue;
      Object.assign(feed, { live: true, problem: null });
      redraw();
    }
  } catch (error) {
    if (error instanceof Problem) return error;
  } finally {
    clearInterval(watchdog);
    stream.abort();
  }
  return new Problem(0, 'The connection to the coordinator was lost.');
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const whole = (rest + chunk.value).split('\n');
    rest = whole.pop();
    yield* whole;
  }
}
