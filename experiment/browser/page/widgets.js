/** What each kind of response shows, and how it turns presses into an answer. */

/** @import { Given, Press, Task } from "./types.d.ts" */
/** @import { Input } from "./input.js" */
/** @import { Stage } from "./stage.js" */
import { element } from "./sheet.js";

/** One key is the answer. */
export class KeyWidget {
  needsPointer = false;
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

  /** @returns {Node} */
  legend() {
    return element("span", {}, this.task.legend);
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

  legend() {
    const { points = [], labels = [] } = this.task;
    const hasEnds = labels.length === 2;
    const scale = element("div", { className: hasEnds ? "scale with-ends" : "scale" });
    scale.style.setProperty("--points", String(points.length));
    for (const [index, [value, caption]] of points.entries()) {
      const button = element("button", { tabIndex: -1 }, caption);
      button.onpointerdown = (event) => {
        event.preventDefault();
        if (event.button === 0) this.input.waiting.push({ name: "point", time: event.timeStamp, value });
      };
      const label = hasEnds ? { 0: labels[0], [points.length - 1]: labels[1] }[index] : labels[index];
      scale.append(button, element("small", {}, label ?? ""));
    }
    return scale;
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
