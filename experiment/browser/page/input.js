/** Keys, clicks and absences, each with the time of its own event. Names are PsychoPy's. */

/** @import { Press } from "./types.d.ts" */

/** @type {Record<string, string>} */
const NAMED_KEYS = { Space: "space", Backspace: "backspace", ArrowLeft: "left", ArrowRight: "right" };

/**
 * Digits go by their place, since some layouts need Shift for them. Letters go by what the key says.
 * @param {KeyboardEvent} event
 */
function nameOf({ code, key }) {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(code)?.[1];
  const letter = /^[a-z]$/i.exec(key)?.[0] ?? /^Key([A-Z])$/.exec(code)?.[1];
  return NAMED_KEYS[code] ?? digit ?? letter?.toLowerCase() ?? (/^\d$/.test(key) ? key : undefined);
}

export class Input {
  /** @type {Press[]} */
  waiting = [];
  listening = new AbortController();

  /**
   * @param {HTMLElement} stage
   * @param {(event: string) => void} onLeaving
   */
  constructor(stage, onLeaving) {
    const options = { signal: this.listening.signal };
    /** @param {string} how */
    const leave = (how) => {
      this.waiting.push({ name: "away", time: performance.now() });
      onLeaving(how);
    };
    addEventListener("keydown", (event) => this.onKey(event), options);
    stage.addEventListener("pointerdown", (event) => this.onPointer(event), options);
    addEventListener("contextmenu", (event) => event.preventDefault(), options);
    addEventListener("blur", () => leave("left_window"), options);
    document.addEventListener("visibilitychange", () => document.hidden && leave("left_window"), options);
    document.addEventListener(
      "fullscreenchange",
      () => document.fullscreenElement || leave("left_full_screen"),
      options,
    );
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const name = nameOf(event);
    if (!name || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) this.waiting.push({ name, time: event.timeStamp });
  }

  /** @param {PointerEvent} event */
  onPointer({ button, clientX, clientY, timeStamp }) {
    /** @param {number} cssPx */
    const middleOfPixel = (cssPx) => Math.floor(cssPx * devicePixelRatio + 0.01) + 0.5;
    const name = { 0: "click", 2: "backspace" }[button];
    if (name) this.waiting.push({ name, time: timeStamp, place: [middleOfPixel(clientX), middleOfPixel(clientY)] });
  }

  /**
   * What came earlier is dropped.
   * @param {number} time
   */
  since(time) {
    return this.waiting.splice(0).filter((press) => press.time >= time || press.name === "away");
  }

  get wasAway() {
    return this.waiting.some((press) => press.name === "away");
  }
}
