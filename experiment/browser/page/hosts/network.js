const LONGEST_WAIT_MS = 4000;
const TIME_LIMIT_MS = 20_000;
const TRIES_BEFORE_A_NOTICE = 2;
/** Sending the same again cannot change these answers. */
export const PERMANENT_REFUSALS = [400, 403, 413];

/** The study cannot go on here. `reason` names the text that says why. */
export class Stop extends Error {
  /** @param {string} reason */
  constructor(reason) {
    super(reason);
    this.reason = reason;
  }
}

/**
 * @param {unknown} error
 * @param {string} reason
 */
export const isStop = (error, reason) => error instanceof Stop && error.reason === reason;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** It tells when the connection is "lost", and when it is "back". */
export const connection = new EventTarget();

/**
 * Tries until it succeeds, or is told to stop.
 * @template T
 * @param {() => PromiseLike<T>} attempt
 * @returns {Promise<T>}
 */
export async function persistently(attempt) {
  for (let tries = 1; ; tries++) {
    try {
      const result = await attempt();
      connection.dispatchEvent(new Event("back"));
      return result;
    } catch (error) {
      if (error instanceof Stop) throw error;
      if (tries >= TRIES_BEFORE_A_NOTICE) connection.dispatchEvent(new Event("lost"));
      // At random, so that a restarted server is not met by everyone at once.
      await sleep(Math.min(LONGEST_WAIT_MS, 125 * 2 ** tries) * (0.5 + Math.random() / 2));
    }
  }
}

/**
 * A refusal of our server's, or a permanent one of any other, stops the study. Any other failure may pass.
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function request(url, options = {}, limitMs = TIME_LIMIT_MS) {
  const reply = await fetch(url, { ...options, signal: AbortSignal.timeout(limitMs) });
  if (reply.ok) return reply;
  const { reason } = await reply.json().catch(() => ({}));
  if (reason && reason !== "too_often" && reply.status < 500) throw new Stop(reason);
  throw PERMANENT_REFUSALS.includes(reply.status) ? new Stop("refused") : new Error(reason);
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
export const download = (url, options) => persistently(async () => (await request(url, options, 300_000)).blob());
