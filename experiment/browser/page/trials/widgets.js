/** What each kind of response shows, and how it turns presses into an answer. */

/** @import { Given, Press, Task } from "../types.d.ts" */
/** @import { Input } from "./input.js" */
/** @import { Margins } from "./margins.js" */
/** @import { Stage } from "./stage.js" */
import { element } from "../overlay.js";
import { nextFrame } from "./showing.js";

const SMALLEST_LABEL_SHARE = 0.55;
// Between a label and the side of the window, in heights of the window.
const LABEL_MARGIN = 0.02;

/** One key is the answer. */
export class KeyWidget {
  needsPointer = false;
  /** The next trial waits this long after an answer, so that the choice can be seen. */
  choiceShownMs = 0;
  /** @type {[number, number][]} */
  marks = [];

  /**
   * @param {Task} task
   * @param {Stage} stage
   * @param {Input} input
   */
  constructor(task, stage, input) {
    this.task = task;
    this.stage = stage;
    this.input = input;
  }

  /** @param {HTMLElement} legend */
  showLegend(legend) {
    legend.replaceChildren(element("span", {}, this.task.legend));
  }

  /**
   * Shows which answer was taken, and returns it once nothing more can be typed for it.
   * @param {Given} answer
   * @param {Press} press
   * @param {Margins} margins
   */
  async acknowledge(answer, press, margins) {
    if (press.name in this.task.keys) margins.showKey(press.name);
    return answer;
  }

  /**
   * The answer, if this press completes it.
   * @param {Press} press
   * @param {number} _seconds
   * @returns {Given | undefined}
   */
  take(press, _seconds) {
    const response = press.value ?? this.task.keys[press.name];
    return response === undefined ? undefined : { response };
  }

  /** @returns {Given} */
  atDeadline() {
    return {};
  }
}

class RatingWidget extends KeyWidget {
  needsPointer = true;
  choiceShownMs = 1000 * this.input.rules.choiceShownS;
  /** @type {Map<unknown, HTMLElement>} */
  buttons = new Map();

  /** @param {HTMLElement} legend */
  showLegend(legend) {
    const { points = [], labels = [] } = this.task;
    const hasEnds = labels.length === 2;
    const scale = element("div", { className: hasEnds ? "scale with-ends" : "scale" });
    scale.style.setProperty("--points", String(points.length));
    for (const [index, [value, caption]] of points.entries()) {
      const button = element("button", { tabIndex: -1 }, caption);
      button.style.setProperty("--letters", String(caption.length));
      button.onpointerdown = (event) => {
        event.preventDefault();
        if (event.button === 0) this.input.addClick({ name: "point", time: event.timeStamp, value }, event);
      };
      this.buttons.set(value, button);
      const label = hasEnds ? { 0: labels[0], [points.length - 1]: labels[1] }[index] : labels[index];
      scale.append(button, element("small", {}, label ?? ""));
    }
    legend.replaceChildren(scale);
    // Long labels shrink rather than run off the screen.
    for (let share = 1; scale.offsetHeight > 0.93 * legend.clientHeight && share > SMALLEST_LABEL_SHARE; ) {
      share -= 0.05;
      scale.style.setProperty("--label-share", String(share));
    }
    const margin = LABEL_MARGIN * innerHeight;
    for (const label of scale.querySelectorAll("small")) {
      const { left, right } = label.getBoundingClientRect();
      label.style.translate = `${Math.max(0, margin - left) - Math.max(0, right + margin - innerWidth)}px`;
    }
  }

  /**
   * A 1 that is followed by a 0 is ten. It keeps the time of the first key.
   * @type {KeyWidget["acknowledge"]}
   */
  async acknowledge(answer, press) {
    this.mark(answer.response);
    this.input.followsALoneOne = false;
    if (!this.task.typesTen || press.name !== "1") return answer;
    const until = press.time + 1000 * this.input.rules.secondDigitS;
    const hasZero = () => this.input.waiting.some(({ name, time }) => name === "0" && time <= until);
    while (!hasZero() && performance.now() < until) await nextFrame();
    const response = hasZero() ? 10 : 1;
    this.mark(response);
    this.input.followsALoneOne = response === 1;
    return { ...answer, response };
  }

  /**
   * A 0 that came too late to make the last answer a 10 does not answer this trial.
   * @type {KeyWidget["take"]}
   */
  take(press, seconds) {
    const isLateZero = this.input.followsALoneOne && press.name === "0" && seconds < this.input.rules.lateZeroS;
    return isLateZero ? undefined : super.take(press, seconds);
  }

  atDeadline() {
    this.input.followsALoneOne = false;
    return super.atDeadline();
  }

  /** @param {unknown} chosen */
  mark(chosen) {
    for (const [value, button] of this.buttons) button.classList.toggle("chosen", value === chosen);
  }
}

class ClickWidget extends KeyWidget {
  needsPointer = true;
  /** @type {number[][]} */
  clicks = [];

  /** @type {KeyWidget["take"]} */
  take({ name, place }, seconds) {
    if (name === "space") return this.atDeadline();
    const pixel = name === "click" && place && this.stage.inImage(place);
    if (name === "backspace") {
      this.clicks.pop();
      this.marks.pop();
    } else if (pixel && this.clicks.length < (this.task.mostClicks ?? 0)) {
      this.clicks.push([...pixel, seconds]);
      this.marks.push(place);
    }
    return undefined;
  }

  atDeadline() {
    return { clicks: this.clicks };
  }
}

/**
 * @param {Task} task
 * @param {Stage} stage
 * @param {Input} input
 */
export function widgetFor(task, stage, input) {
  const Widget = task.points ? RatingWidget : task.mostClicks ? ClickWidget : KeyWidget;
  return new Widget(task, stage, input);
}
