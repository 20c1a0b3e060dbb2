/** One person's key and records in this browser. A write counts once it is on the disk. */

/** @import { Numbered } from "../types.d.ts" */
import { Stop } from "./network.js";

/** @param {number} bytes */
export const randomHex = (bytes) =>
  [...crypto.getRandomValues(new Uint8Array(bytes))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

export class Store {
  key = "";
  recruitedId = "";

  /** @param {IDBDatabase} database */
  constructor(database) {
    this.database = database;
  }

  /**
   * @param {string} name
   * @param {string} givenKey From a personal link, to go on in another browser.
   */
  static async open(name, givenKey) {
    try {
      return await Store.openOrFail(name, givenKey);
    } catch {
      throw new Stop("no_storage");
    }
  }

  /**
   * @param {string} name
   * @param {string} givenKey
   */
  static async openOrFail(name, givenKey) {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("notes");
      const records = opening.result.createObjectStore("records", { autoIncrement: true });
      records.createIndex("trial", "trial", { unique: true });
    };
    const store = new Store(await resultOf(opening));
    // In one transaction, so that two tabs agree on one key.
    await store.write("notes", (notes) => {
      const found = notes.get("key");
      found.onsuccess = () => {
        store.key = found.result ?? (givenKey || `k${randomHex(16)}`);
        notes.put(store.key, "key");
        if (givenKey) notes.put(true, "mayHaveJoined");
      };
    });
    return store;
  }

  /** @param {string} name */
  noted(name) {
    return resultOf(this.reading("notes").get(name));
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  note(name, value) {
    return this.write("notes", (notes) => notes.put(value, name));
  }

  /**
   * It does not wait for the disk, so that it cannot delay the image.
   * @param {number} trial
   */
  noteShown(trial) {
    const transaction = this.database.transaction("notes", "readwrite", { durability: "relaxed" });
    transaction.objectStore("notes").put(trial, "shown");
    transaction.commit();
  }

  /**
   * A trial can be stored only once, whichever tab tries.
   * @param {Record<string, unknown>} record
   */
  add(record) {
    return this.write("records", (records) => records.add({ ...record, at: new Date().toISOString() }));
  }

  /**
   * @param {number} number
   * @param {number} most
   * @returns {Promise<Numbered[]>}
   */
  async after(number, most) {
    const records = this.reading("records");
    const range = IDBKeyRange.lowerBound(number, true);
    const [numbers, found] = await Promise.all([
      resultOf(records.getAllKeys(range, most)),
      resultOf(records.getAll(range, most)),
    ]);
    return found.map((record, index) => ({ number: Number(numbers[index]), record }));
  }

  async lastTrial() {
    const last = await resultOf(this.reading("records").index("trial").openKeyCursor(null, "prev"));
    return Number(last?.key ?? 0);
  }

  /** @param {string} shelf */
  reading(shelf) {
    return this.database.transaction(shelf).objectStore(shelf);
  }

  /**
   * @param {string} shelf
   * @param {(shelf: IDBObjectStore) => unknown} change
   * @returns {Promise<void>}
   */
  write(shelf, change) {
    return new Promise((resolve, reject) => {
      const transaction = this.database.transaction(shelf, "readwrite", { durability: "strict" });
      transaction.oncomplete = () => resolve();
      transaction.onabort = () =>
        reject(transaction.error?.name === "ConstraintError" ? new Stop("other_tab") : transaction.error);
      change(transaction.objectStore(shelf));
    });
  }
}
