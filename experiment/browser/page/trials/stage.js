/** The canvas. It has one pixel for each of the screen's, and all sizes here are in those. */

/** @import { Look, TrialStep } from "../types.d.ts" */
import { isPhoneOrTablet, pixelRatio, screenPx, screenRatio, windowPx } from "../display.js";

// Whole both in CSS and in device pixels at every usual ratio, so that no edge is rounded.
const WHOLE_CSS_PX = 60;
// A photograph is drawn at a whole multiple of its pixels only if that fills this much of the room.
const LEAST_SHARE_OF_THE_ROOM = 0.85;
const CROSS_ARM = 0.015;
/** @type {[string, number][]} */
const DISCS = [
  ["black", 0.011],
  ["yellow", 0.008],
];

/** @param {number} cssPx */
const inDevicePx = (cssPx) => Math.round(cssPx * pixelRatio());

/**
 * @param {Look} look
 * @param {number[]} size
 */
const roomIn = (look, [width, height]) => Math.min(width, Math.round(look.roomShare * height));

/**
 * @param {Look} look
 * @param {number} degrees
 * @param {number} pxPerCm
 */
const pxOf = (look, degrees, pxPerCm) =>
  Math.round(2 * look.distanceCm * Math.tan((degrees * Math.PI) / 360) * pxPerCm);

/**
 * @param {Look} look
 * @param {number} pxPerCm
 */
export function screenWillDo(look, pxPerCm) {
  const hasRoom = pxOf(look, look.largestDeg, pxPerCm) <= roomIn(look, screenPx());
  return hasRoom && Math.min(...screenPx()) >= look.minScreenPx && !isPhoneOrTablet();
}

export class Stage {
  canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("stage"));
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { alpha: false }));
  /** Where the image lies, and how many pixels it has itself. */
  at = { left: 0, top: 0, width: 1, height: 1, ownWidth: 1, ownHeight: 1 };
  size = windowPx();
  pxPerCm = 0;

  /** @param {Look} look */
  constructor(look) {
    this.look = look;
    this.grey = `rgb(${look.background} ${look.background} ${look.background})`;
    this.ink = look.background > 150 ? "black" : "white";
    document.body.style.setProperty("--grey", this.grey);
    document.body.style.setProperty("--ink", this.ink);
    this.fit();
  }

  get room() {
    return roomIn(this.look, windowPx());
  }

  /** The largest whole multiple of the images that fits. Where none does, or a photograph would be small, all the room. */
  get fieldPx() {
    const { room, look } = this;
    const whole = Math.floor(room / look.imagePx) * look.imagePx;
    return whole && (look.exactPixels || whole >= LEAST_SHARE_OF_THE_ROOM * room) ? whole : room;
  }

  /** The free width on each side of the study's largest image. */
  get marginCssPx() {
    const widest = this.look.largestDeg ? pxOf(this.look, this.look.largestDeg, this.pxPerCm) : this.fieldPx;
    return (windowPx()[0] - widest) / 2 / pixelRatio();
  }

  /** A window that is much smaller than its screen, or than a size in degrees, is no place for a trial. */
  get hasRoom() {
    const least = this.look.largestDeg
      ? pxOf(this.look, this.look.largestDeg, this.pxPerCm)
      : Math.min(this.look.imagePx, 0.7 * this.look.roomShare * this.look.minScreenPx);
    return this.room >= least;
  }

  fit() {
    this.size = windowPx();
    const [width, height] = [innerWidth, innerHeight].map((side) =>
      inDevicePx(WHOLE_CSS_PX * Math.ceil(side / WHOLE_CSS_PX)),
    );
    this.canvas.style.width = `${width / pixelRatio()}px`;
    this.canvas.style.height = `${height / pixelRatio()}px`;
    if (this.canvas.width === width && this.canvas.height === height) return;
    Object.assign(this.canvas, { width, height });
    this.clear();
  }

  /**
   * @param {ImageBitmap} image
   * @param {TrialStep} step
   */
  place(image, step) {
    this.fit();
    const side = step.sizeDeg
      ? pxOf(this.look, step.sizeDeg, this.pxPerCm)
      : Math.round(this.fieldPx * step.fieldShare);
    const scale = side / Math.max(image.width, image.height);
    const [width, height] = [image.width, image.height].map((length) => Math.max(1, Math.round(length * scale)));
    const [left, top] = [this.size[0] - width, this.size[1] - height].map((margins) => Math.floor(margins / 2));
    this.at = { left, top, width, height, ownWidth: image.width, ownHeight: image.height };
  }

  clear() {
    this.context.fillStyle = this.grey;
    this.context.fillRect(0, 0, this.canvas.width, this.canvas.height);
  }

  cross() {
    this.clear();
    const [x, y] = this.size.map((side) => Math.floor(side / 2));
    const arm = Math.round(CROSS_ARM * this.size[1]);
    const half = Math.max(1, Math.round(screenRatio()));
    this.context.fillStyle = this.ink;
    this.context.fillRect(x - arm, y - half, 2 * arm, 2 * half);
    this.context.fillRect(x - half, y - arm, 2 * half, 2 * arm);
  }

  /**
   * @param {ImageBitmap | undefined} image
   * @param {[number, number][]} marks
   */
  draw(image, marks = []) {
    const { context, at } = this;
    this.clear();
    context.imageSmoothingEnabled = this.look.smooths;
    if (image) context.drawImage(image, at.left, at.top, at.width, at.height);
    for (const [x, y] of marks) {
      for (const [colour, radius] of DISCS) {
        context.fillStyle = colour;
        context.beginPath();
        context.arc(x, y, radius * this.size[1], 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  /**
   * In the image's own pixels, or undefined beside it.
   * @param {[number, number]} place
   */
  inImage([x, y]) {
    const across = (x - this.at.left) / this.at.width;
    const down = (y - this.at.top) / this.at.height;
    const isInside = across >= 0 && across < 1 && down >= 0 && down < 1;
    return isInside ? [across * this.at.ownWidth, down * this.at.ownHeight] : undefined;
  }
}
