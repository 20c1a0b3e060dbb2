/** The host in JATOS. It hands no results back, so this browser's store says how far a person is. */

/** @import { Host, Hosting, Jatos, Seat } from "./types.d.ts" */
/** @import { Store } from "./store.js" */
import { download, persistently, request, Stop } from "./network.js";

const RENEW_SEAT_MS = 5 * 60_000;

/** @param {string} path */
const read = (path) => persistently(async () => (await request(path)).json());

/** @implements {Host} */
export class Hosted {
  pack = "";
  /** @type {Hosting} */
  hosting = { plans: 1, places: 0, holdMinutes: 0, redirects: false };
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
    return { ...welcome, isFull: this.freePlace() >= this.hosting.places };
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
    const { text, code } = await read("end.json");
    return { done, end: { text, code: isPreview ? "" : code, isLast: true, isPreview } };
  }

  /** @type {Host["join"]} */
  async join(store, joining) {
    const seat = joining.preview ? undefined : await this.takeSeat(store, joining.id);
    await store.note("seat", seat);
    await store.add({ type: "joined", place: seat?.place ?? null, ...joining });
    return /** @type {import("./types.d.ts").Standing} */ (await this.standing(store));
  }

  /** @type {Host["image"]} */
  image(_store, name) {
    return download(`images/${name}.dat`);
  }

  /** @type {Host["send"]} */
  async send(store, records) {
    const lines = records.map((numbered) => `${JSON.stringify({ pack: this.pack, key: store.key, ...numbered })}\n`);
    await this.jatos.appendResultData(lines.join(""));
    if (Date.now() - this.renewedAt > RENEW_SEAT_MS) void this.renewSeat(store, false);
    return undefined;
  }

  leave() {
    if (this.hosting.redirects && !this.visit().preview) return () => this.jatos.endStudy();
    this.jatos.endStudyAjax().then(undefined, () => {});
    return undefined;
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

  /**
   * JATOS rejects the later of two writes at once, which then looks again.
   * @param {Store} store
   * @param {string} recruitedId
   */
  async takeSeat(store, recruitedId) {
    const name = await this.hashed(store.key);
    const id = recruitedId && (await this.hashed(recruitedId.toLowerCase()));
    this.renewedAt = Date.now();
    return persistently(async () => {
      const own = this.seats().get(name);
      if (own) return own;
      if (id && [...this.seats().values()].some((seat) => seat.id === id)) throw new Stop("other_browser");
      const seat = { place: this.freePlace(), id, seen: Date.now(), done: false };
      if (seat.place >= this.hosting.places) throw new Stop("full");
      await this.jatos.batchSession.set(name, seat);
      return seat;
    });
  }

  /**
   * @param {Store} store
   * @param {boolean} done
   */
  async renewSeat(store, done) {
    this.renewedAt = Date.now();
    /** @type {Seat | undefined} */
    const seat = await store.noted("seat");
    const name = await this.hashed(store.key);
    await persistently(async () => {
      if (!seat || this.seats().get(name)?.done) return;
      await this.jatos.batchSession.set(name, { ...seat, seen: Date.now(), done });
    });
  }

  /**
   * Every participant can read the batch session, so it holds no key and no ID.
   * @param {string} text
   */
  async hashed(text) {
    const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(this.pack + text));
    return this.pack + [...new Uint32Array(hash, 0, 3)].map((part) => part.toString(36)).join("");
  }
}
