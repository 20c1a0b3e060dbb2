/** Plays what is left of a script, and stores each answer before the next image. */

/** @import { Script, Step, Task, TextStep, TrialStep, Words } from "../types.d.ts" */
/** @import { Outbox } from "../hosts/outbox.js" */
/** @import { Store } from "../hosts/store.js" */
/** @import { Pictures } from "./pictures.js" */
import { displayState, isMagnified, pixelRatio, screenPx, windowPx } from "../display.js";
import { Stop, sleep } from "../hosts/network.js";
import { element, fillOverlay, isEndInView, prose, row, scrollOn } from "../overlay.js";
import { INTERRUPTIONS, Input } from "./input.js";
import { Margins } from "./margins.js";
import { inSeconds, measureFrameMs, nextFrame, Showing } from "./showing.js";
import { Stage } from "./stage.js";
import { widgetFor } from "./widgets.js";

const legend = /** @type {HTMLElement} */ (document.getElementById("legend"));
const SETTLE_MS = 200;
const LONGEST_RESIZE_MS = 1500;
const SCROLL_FIRST = ["space", "enter"];
const GO_ON = [...SCROLL_FIRST, "go_on"];

/**
 * @param {Script} script
 * @param {Step[]} steps
 */
function firstTask({ responses }, steps) {
  return responses[/** @type {TrialStep} */ (steps.find((step) => "trial" in step)).response];
}

/**
 * @param {Step[]} steps
 * @param {number} done
 */
const following = (steps, done) => steps.slice(steps.findIndex((step) => "trial" in step && step.trial === done) + 1);

/**
 * Returns the steps that are left, as `Plan.opening_steps` does. It is repeated here because JATOS runs no Python.
 * @param {Script} script
 * @param {number} done
 * @returns {Step[]}
 */
export function stepsAfter(script, done) {
  if (done === script.before) return script.steps;
  const rest = following(script.steps, done);
  if ("html" in rest[0] && rest[0].isBreak) rest.shift();
  const welcome = { html: firstTask(script, rest).screens.resume, isBreak: false, isInstructions: false };
  return "html" in rest[0] ? rest : [welcome, ...rest];
}

/**
 * Whether the next trial's image was on the screen in an earlier visit.
 * @param {Script} script
 * @param {number} done
 * @param {Store} store
 */
export async function mayHaveSeenNext(script, done, store) {
  const shown = await store.noted("shown");
  if (shown === done + 1) return true;
  const wasLastHere = shown === done && (await store.lastTrial()) === done;
  // In another browser, the image followed the last answer unless a text came between them.
  return !wasLastHere && done > script.before && "trial" in following(script.steps, done)[0];
}

/** Where the browser will not, the study runs in the window, and the session says so. */
async function enterFullScreen() {
  if (document.fullscreenElement || !document.fullscreenEnabled) return;
  await Promise.race([document.documentElement.requestFullscreen().catch(() => {}), sleep(LONGEST_RESIZE_MS)]);
  const until = performance.now() + LONGEST_RESIZE_MS;
  for (let state = ""; state !== displayState() && performance.now() < until; await sleep(SETTLE_MS)) {
    state = displayState();
  }
}

export class Player {
  frameMs = 1000 / 60;
  started = 0;
  /** The display as it was last recorded. */
  recorded = "";
  blankUntil = 0;
  choiceUntil = 0;
  missesInARow = 0;
  isStopped = false;
  /** @type {Record<string, unknown>[]} */
  practice = [];

  /**
   * `measure` gives the device pixels in a centimetre, and asks for the bank card if the screen is a new one.
   * @param {Script} script
   * @param {number} done
   * @param {{ pictures: Pictures, outbox: Outbox, words: Words, measure: () => Promise<number> }} parts
   */
  constructor(script, done, { pictures, outbox, words, measure }) {
    this.script = script;
    this.done = done;
    this.pictures = pictures;
    this.outbox = outbox;
    this.words = words;
    this.measure = measure;
    this.stage = new Stage(script.look);
    this.margins = new Margins(script.look);
    this.input = new Input(this.stage.canvas, script.rules, (how) => {
      // Or else the image would be there again for a moment when the participant returns.
      if (document.hidden) this.stage.clear();
      outbox.log(how).catch(outbox.stop);
    });
  }

  /** @param {number} earlierShowings Of the first trial, in the visit before this one. */
  async play(earlierShowings) {
    this.onGrey("starting");
    await enterFullScreen();
    this.frameMs = await measureFrameMs();
    this.stage.pxPerCm = await this.measure();
    this.started = performance.now();
    await this.recordDisplay("sitting");
    const steps = stepsAfter(this.script, this.done);
    let earlier = earlierShowings;
    for (const [index, step] of steps.entries()) {
      const task = firstTask(this.script, steps.slice(index));
      if ("html" in step) {
        await this.textStep(step, task);
        continue;
      }
      if (this.missesInARow >= this.script.rules.missesBeforeAPause) await this.pause("missed", task);
      if (step.trial && this.practice.length) await this.outbox.log("practised", { answers: this.practice.splice(0) });
      const answer = await this.trial(step, steps[index + 1], step.trial ? earlier : 0);
      if (step.trial) {
        await this.outbox.add(answer);
        [this.done, earlier] = [step.trial, 0];
        if ((this.outbox.hostHas ?? 0) > this.done) throw new Stop("other_tab");
      } else {
        this.practice.push({ ...answer, at: new Date().toISOString() });
      }
      const isMiss = task.needsAnswer && answer.rt === undefined && !answer.clicks?.length;
      this.missesInARow = isMiss ? this.missesInARow + 1 : 0;
      if (isMiss) await this.sayTooSlow(step, task);
      while (performance.now() < this.choiceUntil) await nextFrame();
    }
  }

  stop() {
    this.isStopped = true;
    this.input.listening.abort();
    legend.replaceChildren();
    if (document.fullscreenElement) document.exitFullscreen().catch(() => {});
  }

  /**
   * Records the display, unless it is as it was last recorded.
   * @param {string} event
   */
  async recordDisplay(event) {
    const display = {
      fullscreen: Boolean(document.fullscreenElement),
      screen_px: screenPx(),
      window_px: windowPx(),
      field_px: this.stage.fieldPx,
      pixel_ratio: Number(pixelRatio().toFixed(4)),
      px_per_cm: this.stage.pxPerCm || null,
    };
    if (JSON.stringify(display) === this.recorded) return;
    // Another screen may have another frame rate.
    if (this.recorded) this.frameMs = await measureFrameMs();
    this.recorded = JSON.stringify(display);
    const screen = { ...display, frame_rate_hz: 1000 / this.frameMs, user_agent: navigator.userAgent.slice(0, 300) };
    await this.outbox.log(event, { screen });
  }

  /**
   * After a pause the image is drawn, timed and clicked anew. Only a showing that reached the screen is counted.
   * @param {TrialStep} step
   * @param {Step | undefined} next
   * @param {number} interruptions
   */
  async trial(step, next, interruptions) {
    const task = this.script.responses[step.response];
    let exposureMs = 0;
    for (;;) {
      while (performance.now() < this.blankUntil - 1.5 * this.frameMs && !this.input.interruption) await nextFrame();
      while (this.input.interruption) await this.interrupt(task);
      const showing = await this.show(step, task, next);
      exposureMs += showing.exposureMs;
      if (!showing.answer) {
        interruptions += Number(showing.wasSeen);
        continue;
      }
      let { answer } = showing;
      if (showing.answeredWith) {
        answer = await showing.widget.acknowledge(answer, showing.answeredWith, this.margins);
        this.choiceUntil = performance.now() + showing.widget.choiceShownMs;
        if (task.confidenceKeys) {
          const { confidence, pauses } = await this.confidence(task, task.confidenceKeys);
          [answer, interruptions] = [{ ...answer, confidence }, interruptions + pauses];
        }
      }
      this.blankUntil = performance.now() + 1000 * (step.timing.blank_s ?? 0);
      const times = { onset_s: inSeconds(showing.onset - this.started), exposure_s: inSeconds(exposureMs) };
      const counts = { missed_frames: showing.missedFrames, interruptions };
      return { type: "answer", trial: step.trial, image: step.image, ...answer, ...times, ...counts };
    }
  }

  /**
   * @param {TrialStep} step
   * @param {Task} task
   * @param {Step | undefined} next
   */
  async show(step, task, next) {
    const [image, mask] = await Promise.all([this.pictures.bitmap(step.image), this.pictures.bitmap(step.mask)]);
    if (!image) throw new Stop("failed");
    const widget = widgetFor(task, this.stage, this.input);
    const { before, total } = this.script;
    this.stage.place(image, step);
    this.onGrey("trial", widget.needsPointer);
    widget.showLegend(legend);
    const caption = step.trial ? `${step.trial - before} / ${total}` : this.words.text.practice_label;
    this.margins.update(caption, (this.done - before) / total, task.reminder);
    const decodeNext = () => {
      if (next && "image" in next) for (const name of [next.image, next.mask]) this.pictures.bitmap(name);
    };
    const showing = new Showing(widget, step.timing, this.frameMs);
    await showing.run(image, mask, step.clears, {
      atOnset: () => {
        // Nothing else may change on the screen during a timed exposure.
        if (step.timing.exposure_s) this.margins.hideKey();
        if (step.trial && !this.isStopped) this.outbox.store.noteShown(step.trial);
      },
      whenIdle: () => {
        if (!this.isStopped) document.body.dataset.trial = String(step.trial || `practice ${this.practice.length + 1}`);
        // Later, so that it does not compete with putting this image on the screen.
        setTimeout(decodeNext, 3 * this.frameMs);
      },
    });
    delete document.body.dataset.trial;
    return showing;
  }

  /**
   * @param {Task} task
   * @param {Record<string, number>} keys
   */
  async confidence(task, keys) {
    for (let pauses = 0; ; pauses++) {
      const { name } = await this.ask("confidence", task.screens.confidence, Object.keys(keys), [], INTERRUPTIONS);
      if (name in keys) {
        this.margins.showKey(name);
        return { confidence: keys[name], pauses };
      }
      await this.interrupt(task);
    }
  }

  /**
   * @param {TrialStep} step
   * @param {Task} task
   */
  async sayTooSlow(step, task) {
    this.stage.clear();
    this.onGrey("too_slow", false, prose(task.screens.too_slow));
    await sleep(1000 * this.script.rules.tooSlowShownS);
    this.onGrey("blank");
    this.blankUntil = performance.now() + 1000 * (step.timing.blank_s ?? 0);
  }

  /**
   * @param {TextStep} step
   * @param {Task} task
   */
  textStep({ html, isBreak, isInstructions }, task) {
    return isBreak ? this.pause("break", task, html) : this.message("text", html, isInstructions ? undefined : task);
  }

  /** @param {Task} task */
  async interrupt(task) {
    const reason = this.input.interruption ?? "p";
    this.stage.clear();
    if (reason === "p") return this.pause("pause", task);
    if (reason === "display_changed") await this.outbox.log(reason);
    return this.message(reason, task.screens[reason], task);
  }

  /**
   * @param {string} kind
   * @param {Task} task
   */
  async pause(kind, task, html = task.screens[kind]) {
    await this.outbox.log(kind);
    await this.message(kind, html, task);
    await this.outbox.log("continued");
  }

  /**
   * Waits for the space bar, and then makes the display fit for a trial. With a task, it offers its instructions.
   * @param {string} name
   * @param {string} html
   * @param {Task} [task]
   */
  async message(name, html, task) {
    const { text } = this.words;
    const goOn = this.button(text.go_on, "go_on");
    const buttons = task ? [goOn, this.button(text.instructions_button, "i")] : [goOn];
    let press = await this.ask(name, html, task ? [...GO_ON, "i"] : GO_ON, buttons);
    if (task && press.name === "i") press = await this.ask("instructions", task.screens.instructions, GO_ON, [goOn]);
    for (;;) {
      await enterFullScreen();
      if (this.script.look.needsCard) this.stage.pxPerCm = await this.measure();
      const obstacle = isMagnified() ? "magnified" : !this.stage.hasRoom && "too_small";
      if (!obstacle) break;
      press = await this.ask(obstacle, this.words.html[obstacle], GO_ON, [goOn]);
    }
    this.onGrey("blank");
    this.input.restart(press.time);
    this.margins.fit(this.stage.marginCssPx);
    [this.missesInARow, this.blankUntil] = [0, 0];
    await this.recordDisplay("field_changed");
  }

  /**
   * @param {string} label
   * @param {string} key The name of the press that a click makes.
   */
  button(label, key) {
    const button = element("button", {}, label);
    button.onclick = (event) => this.input.addClick({ name: key, time: event.timeStamp }, event);
    return button;
  }

  /**
   * Returns the first of these keys to be pressed once the text is shown. The keys that go on scroll a long text
   * instead, until its end has been seen.
   * @param {string} name
   * @param {string} html
   * @param {string[]} keys
   * @param {Node[]} buttons
   * @param {string[]} atAnyTime These count even if they came earlier.
   */
  async ask(name, html, keys, buttons, atAnyTime = []) {
    const { before, total } = this.script;
    this.stage.clear();
    const words = prose(html, { done: this.done - before, total });
    this.onGrey(name, buttons.length > 0, words, ...(buttons.length ? [row(...buttons)] : []));
    const shown = performance.now();
    for (let hasSeenEnd = false; ; ) {
      await nextFrame();
      hasSeenEnd ||= isEndInView();
      this.input.watchDisplay();
      const press = this.input.waiting.find(
        (each) => atAnyTime.includes(each.name) || (each.time >= shown && keys.includes(each.name)),
      );
      if (press && !hasSeenEnd && SCROLL_FIRST.includes(press.name)) {
        this.input.waiting.splice(this.input.waiting.indexOf(press), 1);
        scrollOn();
      } else if (press) {
        this.onGrey("blank");
        return press;
      }
    }
  }

  /**
   * @param {string} name
   * @param {Node[]} content
   */
  onGrey(name, showsPointer = false, ...content) {
    if (this.isStopped) throw new Stop("other_tab");
    document.body.classList.add("playing");
    document.body.classList.toggle("no-pointer", !showsPointer);
    legend.replaceChildren();
    fillOverlay(name, content);
  }
}
