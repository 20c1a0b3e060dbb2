/** A session's images. All are fetched at the start, but to save memory each is decoded only just ahead. */

/** @import { Step } from "../types.d.ts" */

const AT_ONCE = 4;
const KEPT_DECODED = 6;

export class Pictures {
  /** @type {Map<string, Blob>} */
  files = new Map();
  /** @type {Map<string, Promise<ImageBitmap>>} */
  decoded = new Map();

  /** @param {Step[]} steps */
  constructor(steps) {
    this.names = [...new Set(steps.flatMap((step) => ("image" in step ? [step.image, step.mask] : [])))].filter(
      Boolean,
    );
  }

  /**
   * @param {(name: string) => Promise<Blob>} fetchOne
   * @param {HTMLProgressElement} bar
   */
  async load(fetchOne, bar) {
    const left = this.names.values();
    const work = async () => {
      for (const name of left) {
        this.files.set(name, await fetchOne(name));
        bar.value = this.files.size;
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }

  /** @param {string} name */
  bitmap(name) {
    const file = this.files.get(name);
    if (!file) return undefined;
    const bitmap = this.decoded.get(name) ?? createImageBitmap(file, { colorSpaceConversion: "none" });
    this.decoded.delete(name);
    this.decoded.set(name, bitmap);
    for (const [oldest, old] of this.decoded) {
      if (this.decoded.size <= KEPT_DECODED) break;
      this.decoded.delete(oldest);
      void old.then((unused) => unused.close());
    }
    return bitmap;
  }
}
