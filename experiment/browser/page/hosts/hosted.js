/** The host in JATOS. It hands no results back, so this browser's store says how far a person is. */

/** @import { Host, Hosting, Jatos, Seat } from "../types.d.ts" */
/** @import { Store } from "./store.js" */
import { download, PERMANENT_REFUSALS, persistently, request, Stop, sleep } from "./network.js";
import { randomHex } from "./store.js";

const RENEW_SEAT_MS = 5 * 60_000;
// Seats are kept over a WebSocket, which some networks block. The answers do not need it.
const PATIENCE_FOR_A_SEAT_MS = 8000;
const PATIENCE_TO_RENEW_MS = 2000;
const FNV_OFFSET = 0xcbf29ce484222325n;
const FNV_PRIME = 0x100000001b3n;

/**
 * Tries a write to the batch session until it succeeds or the time is up, and then gives undefined.
 * JATOS rejects the later of two writes at once, and may never answer if its WebSocket is lost.
 * @template T
 * @param {number} patienceMs
 * @param {() => Promise<T>} attempt
 * @returns {Promise<T | undefined>}
 */
async function ifPossible(patienceMs, attempt) {
  for (const until = Date.now() + patienceMs; Date.now() < until; await sleep(100 + 300 * Math.random())) {
    try {
      return await Promise.race([attempt(), sleep(until - Date.now())]);
    } catch (error) {
      if (error instanceof Stop) throw error;
    }
  }
  return undefined;
}

/**
 * jatos.js says "POST to ADDRESS failed: 413, …".
 * @param {any} error
 */
const isPermanent = (error) => PERMANENT_REFUSALS.includes(error?.status ?? Number(/failed: (\d+)/.exec(error)?.[1]));

/** @param {string} path */
const read = (path) => persistently(async () => (await request(path)).json());

/** @implements {Host} */
export class Hosted {
  pack = "";
  /** @type {Hosting} */
  hosting = { plans: 1, places: 0, holdMinutes: 0 };
  renewedAt = 0;

  /** @param {Jatos} jatos */
  constructor(jatos) {
    this.jatos = jatos;
  }

  async welcome() {
    await new Promise((resolve) => this.jatos.onLoad(() => resolve(undefined)));
    const welcome = await read("welcome.json");
    this.pack = welcome.study;
    this.hosting = welcome.hosting;
    return welcome;
  }

  /** @type {Host["admit"]} */
  async admit(store, { id, preview }) {
    if (!preview) this.seatFor(await this.seatName(store), id);
  }

  /** @type {Host["earlyEnding"]} */
  async earlyEnding(reason) {
    return (await request(`endings/${reason}.json`)).json();
  }

  personalLink() {
    return "";
  }

  visit() {
    const isTheLabsOwnRun = this.jatos.workerType === "Jatos";
    return { parameters: new URLSearchParams(this.jatos.urlQueryParameters), preview: isTheLabsOwnRun ? "jatos" : "" };
  }

  /** @param {Store} store */
  async standing(store) {
    const joined = (await store.after(0, 1))[0]?.record;
    if (!joined) return undefined;
    const isPreview = joined.place === null;
    const script = await read(`plans/${isPreview ? "preview" : Number(joined.place) % this.hosting.plans}.json`);
    const done = await store.lastTrial();
    if (done < script.total) return { done, script };
    await this.renewSeat(store, true);
    return { done, end: { ...(await read("end.json")), isLast: true, isPreview } };
  }

  /** @type {Host["join"]} */
  async join(store, joining) {
    const seat = joining.preview ? undefined : await this.takeSeat(store, joining.id);
    await store.note("seat", seat);
    await store.add({ type: "joined", place: seat?.place ?? null, ...joining });
    return /** @type {import("../types.d.ts").Standing} */ (await this.standing(store));
  }

  /** @type {Host["image"]} */
  image(_store, name) {
    return download(`images/${name}.dat`);
  }

  /** @type {Host["send"]} */
  async send(store, records) {
    const lines = records.map((numbered) => `${JSON.stringify({ pack: this.pack, key: store.key, ...numbered })}\n`);
    try {
      await this.jatos.appendResultData(lines.join(""));
    } catch (error) {
      throw isPermanent(error) ? new Stop("refused") : error;
    }
    if (Date.now() - this.renewedAt > RENEW_SEAT_MS) void this.renewSeat(store, false);
    return undefined;
  }

  /** JATOS refuses to reload a run that has ended, so only the participant's own button ends it. */
  leave() {
    return () => this.jatos.endStudy();
  }

  seats() {
    const all = Object.entries(this.jatos.batchSession.getAll() ?? {});
    return new Map(all.filter(([name]) => name.startsWith(this.pack)));
  }

  /** The lowest, since the plans go through the groups in turn. */
  freePlace() {
    const since = Date.now() - 60_000 * this.hosting.holdMinutes;
    const held = new Set([...this.seats().values()].filter((s) => s.done || s.seen > since).map((s) => s.place));
    let place = 0;
    while (held.has(place)) place++;
    return place;
  }

  /** @param {Store} store */
  async seatName(store) {
    if (!(await store.noted("seatName"))) await store.note("seatName", this.pack + randomHex(8));
    return store.noted("seatName");
  }

  /**
   * The seat that has this name, or else a free one.
   * @param {string} name
   * @param {string} recruitedId
   * @returns {Seat}
   */
  seatFor(name, recruitedId) {
    const [seats, id] = [this.seats(), recruitedId && this.checksum(recruitedId.toLowerCase())];
    const taken = seats.get(name);
    if (taken) return taken;
    if (id && [...seats.values()].some((seat) => seat.id === id)) throw new Stop("other_browser");
    const place = this.freePlace();
    if (place >= this.hosting.places) throw new Stop("full");
    return { place, id, seen: Date.now(), done: false };
  }

  /**
   * Without a batch session, the participant gets a plan at random.
   * @param {Store} store
   * @param {string} recruitedId
   * @returns {Promise<Seat>}
   */
  async takeSeat(store, recruitedId) {
    const name = await this.seatName(store);
    this.renewedAt = Date.now();
    const taken = await ifPossible(PATIENCE_FOR_A_SEAT_MS, async () => {
      const seat = this.seatFor(name, recruitedId);
      await this.jatos.batchSession.set(name, seat);
      return seat;
    });
    return taken ?? { ...this.seatFor(name, recruitedId), place: Math.floor(this.hosting.plans * Math.random()) };
  }

  /**
   * @param {Store} store
   * @param {boolean} done
   */
  async renewSeat(store, done) {
    this.renewedAt = Date.now();
    /** @type {Seat | undefined} */
    const seat = await store.noted("seat");
    const name = await this.seatName(store);
    await ifPossible(PATIENCE_TO_RENEW_MS, async () => {
      if (!seat || this.seats().get(name)?.done) return;
      await this.jatos.batchSession.set(name, { ...seat, seen: Date.now(), done });
    });
  }

  /**
   * Every participant can read the batch session, so it holds only 40 bits of an ID's FNV-1a checksum.
   * The browser's own hashes are not available over plain http.
   * @param {string} text
   */
  checksum(text) {
    let hash = FNV_OFFSET;
    for (const byte of new TextEncoder().encode(text + this.pack)) {
      hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * FNV_PRIME);
    }
    return (hash >> 24n).toString(16);
  }
}
