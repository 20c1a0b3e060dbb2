/**
 * One showing of an image: fixation, exposure and mask in whole frames, and the wait for an answer.
 * What is drawn in one frame's callback is on the screen from the next, so the next frame's time is its onset.
 */

/** @import { Given, Timing } from "./types.d.ts" */
/** @import { KeyWidget } from "./widgets.js" */

// An exposure or mask up to this long runs to its end, and an answer during it keeps its own time.
const BRIEF_S = 1;
const FRAMES_TO_TIME = 30;

/** @returns {Promise<number>} */
export const nextFrame = () => new Promise((resolve) => requestAnimationFrame(resolve));

/** @param {number} ms */
export const inSeconds = (ms) => Math.round(1000 * ms) / 1e6;

/** The mean of the ordinary intervals, since some browsers round each time to a millisecond. */
export async function measureFrameMs() {
  /** @type {number[]} */
  const times = [];
  while (times.length <= FRAMES_TO_TIME) times.push(await nextFrame());
  const intervals = times.slice(1).map((time, index) => time - times[index]);
  const median = intervals.toSorted((a, b) => a - b)[FRAMES_TO_TIME / 2];
  const ordinary = intervals.filter((interval) => Math.abs(interval - median) <= median / 4);
  return Math.max(1, ordinary.reduce((sum, interval) => sum + interval) / ordinary.length);
}

export class Showing {
  /** @type {Given | undefined} */
  answer;
  /** "p" or "away", if that ended it. */
  interruptedBy = "";
  now = 0;
  onset = Number.POSITIVE_INFINITY;
  offset = 0;
  missedFrames = 0;
  /** @type {ImageBitmap | undefined} */
  shown;

  /**
   * @param {KeyWidget} widget
   * @param {Timing} timing
   * @param {number} frameMs
   */
  constructor(widget, timing, frameMs) {
    this.widget = widget;
    this.stage = widget.stage;
    this.timing = timing;
    this.frameMs = frameMs;
  }

  get isOver() {
    return Boolean(this.answer || this.interruptedBy);
  }

  get deadline() {
    return this.onset + 1000 * (this.timing.deadline_s || Number.POSITIVE_INFINITY);
  }

  /**
   * Unless it `clears`, the image stays on.
   * @param {ImageBitmap} image
   * @param {ImageBitmap | undefined} mask
   * @param {boolean} clears
   * @param {() => void} whenIdle It is called when its work can do no harm.
   */
  async run(image, mask, clears, whenIdle) {
    const { fixation_s, exposure_s, mask_s } = this.timing;
    this.now = await nextFrame();
    if (fixation_s) {
      this.stage.cross();
      this.now = await nextFrame();
      await this.hold(fixation_s);
    }
    if (this.widget.input.wasAway) {
      this.interruptedBy = "away";
      return;
    }
    this.onset = await this.present(image);
    if (exposure_s) {
      await this.hold(exposure_s);
      this.offset = await this.present(mask);
      const excess = (this.offset - this.onset) / this.frameMs - this.framesIn(exposure_s);
      // Over hundreds of frames, the measured rate can itself be off by part of one.
      if (!this.isOver) this.missedFrames = exposure_s <= BRIEF_S ? Math.round(excess) : Math.trunc(excess);
      if (mask_s) {
        await this.hold(mask_s);
        await this.present(undefined);
      }
    }
    whenIdle();
    for (this.listen(); !this.isOver && this.now < this.deadline; this.listen()) this.now = await nextFrame();
    if (!exposure_s) this.offset = clears ? await this.present(undefined) : this.now;
    if (!this.isOver) this.answer = this.widget.atDeadline();
  }

  /** @param {number} seconds */
  framesIn(seconds) {
    return Math.max(1, Math.round((1000 * seconds) / this.frameMs));
  }

  /** @param {ImageBitmap | undefined} image */
  async present(image) {
    this.shown = image;
    this.stage.draw(image, this.widget.marks);
    this.now = await nextFrame();
    return this.now;
  }

  /**
   * Until the frame in which what follows has to be drawn.
   * @param {number} seconds
   */
  async hold(seconds) {
    const until = this.now + (this.framesIn(seconds) - 1.5) * this.frameMs;
    const listens = seconds > BRIEF_S && Number.isFinite(this.onset);
    while (this.now < until && !(listens && this.isOver)) {
      this.now = await nextFrame();
      if (listens) this.listen();
    }
  }

  listen() {
    for (const press of this.widget.input.since(this.onset)) {
      if (this.isOver) {
        // The next trial must still know.
        if (press.name === "away") this.widget.input.waiting.push(press);
      } else if (press.name === "p" || press.name === "away") {
        this.interruptedBy = press.name;
      } else if (press.time < this.deadline) {
        const rt = inSeconds(press.time - this.onset);
        const given = this.widget.take(press, rt);
        if (given) this.answer = { ...given, rt };
        else if (this.widget.needsPointer) this.stage.draw(this.shown, this.widget.marks);
      }
    }
  }
}
