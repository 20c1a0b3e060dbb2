/** Plays what is left of a script, and stores each answer before the next image. */

/** @import { Script, Step, TextStep, TrialStep } from "./types.d.ts" */
/** @import { Outbox } from "./outbox.js" */
/** @import { Pictures } from "./pictures.js" */
import { Input } from "./input.js";
import { Stop, sleep } from "./network.js";
import { element, paragraphs, row, sheet } from "./sheet.js";
import { inSeconds, measureFrameMs, nextFrame, Showing } from "./showing.js";
import { Stage, screenPx, windowPx } from "./stage.js";
import { widgetFor } from "./widgets.js";

const legend = /** @type {HTMLElement} */ (document.getElementById("legend"));
const SETTLE_MS = 200;
const LONGEST_RESIZE_MS = 1500;

/**
 * As `Plan.after`: it begins with the instructions that are due, or with a welcome.
 * @param {Script} script
 * @param {number} done
 * @returns {Step[]}
 */
export function stepsAfter({ steps, before, resume }, done) {
  if (done === before) return steps;
  const rest = steps.slice(steps.findIndex((step) => "trial" in step && step.trial === done) + 1);
  if ("text" in rest[0] && rest[0].isBreak) rest.shift();
  return "text" in rest[0] ? rest : [{ text: resume, isBreak: false }, ...rest];
}

/** Where the browser will not, the study runs in the window, and the session says so. */
async function enterFullScreen() {
  if (document.fullscreenElement || !document.fullscreenEnabled) return;
  await Promise.race([document.documentElement.requestFullscreen().catch(() => {}), sleep(LONGEST_RESIZE_MS)]);
  const until = performance.now() + LONGEST_RESIZE_MS;
  for (let size = ""; size !== String(windowPx()) && performance.now() < until; await sleep(SETTLE_MS)) {
    size = String(windowPx());
  }
}

export class Player {
  frameMs = 1000 / 60;
  started = 0;
  fieldPx = 0;
  blankUntil = 0;
  isStopped = false;
  /** @type {Record<string, unknown>[]} */
  practice = [];

  /**
   * @param {Script} script
   * @param {number} done
   * @param {{ pictures: Pictures, outbox: Outbox, text: Record<string, string>, pxPerCm: number }} parts
   */
  constructor(script, done, { pictures, outbox, text, pxPerCm }) {
    this.script = script;
    this.done = done;
    this.pictures = pictures;
    this.outbox = outbox;
    this.text = text;
    this.stage = new Stage(script.look, pxPerCm);
    this.input = new Input(this.stage.canvas, (how) => void outbox.log(how).catch(outbox.stop));
  }

  /** @param {boolean} mayHaveSeenNext The image may have been on screen when the last visit ended. */
  async play(mayHaveSeenNext) {
    this.onGrey("starting");
    await enterFullScreen();
    this.frameMs = await measureFrameMs();
    this.started = performance.now();
    await this.logScreen("sitting");
    const steps = stepsAfter(this.script, this.done);
    let earlier = Number(mayHaveSeenNext);
    for (const [index, step] of steps.entries()) {
      if ("text" in step) {
        await this.textStep(step);
      } else if (step.trial) {
        if (this.practice.length) await this.outbox.log("practised", { answers: this.practice.splice(0) });
        await this.outbox.add(await this.trial(step, steps[index + 1], earlier));
        this.done = step.trial;
        earlier = 0;
        if ((this.outbox.hostHas ?? 0) > this.done) throw new Stop("other_tab");
      } else {
        this.practice.push({ ...(await this.trial(step, steps[index + 1], 0)), at: new Date().toISOString() });
      }
    }
  }

  stop() {
    this.isStopped = true;
    this.input.listening.abort();
    legend.replaceChildren();
    if (document.fullscreenElement) document.exitFullscreen().catch(() => {});
  }

  /** @param {string} event */
  logScreen(event) {
    this.fieldPx = this.stage.fieldPx;
    const screen = {
      fullscreen: Boolean(document.fullscreenElement),
      screen_px: screenPx(),
      window_px: windowPx(),
      field_px: this.fieldPx,
      pixel_ratio: devicePixelRatio,
      frame_rate_hz: 1000 / this.frameMs,
      px_per_cm: this.stage.pxPerCm || null,
      user_agent: navigator.userAgent.slice(0, 300),
    };
    return this.outbox.log(event, { screen });
  }

  /**
   * @param {TrialStep} step
   * @param {Step | undefined} following
   * @param {number} interruptions
   */
  async trial(step, following, interruptions) {
    const [image, mask] = await Promise.all([this.pictures.bitmap(step.image), this.pictures.bitmap(step.mask)]);
    if (!image) throw new Stop("failed");
    const task = this.script.responses[step.response];
    const widget = widgetFor(task, this.stage, this.input);
    const decodeNext = () => {
      if (following && "image" in following)
        for (const name of [following.image, following.mask]) this.pictures.bitmap(name);
    };
    let exposureMs = 0;
    for (;;) {
      while (performance.now() < this.blankUntil - 1.5 * this.frameMs) await nextFrame();
      while (!this.stage.hasRoom) await this.message("too_small", this.text.too_small);
      if (this.stage.fieldPx !== this.fieldPx) await this.logScreen("field_changed");
      this.stage.place(image, step);
      this.onGrey("trial", widget.needsPointer);
      legend.replaceChildren(widget.legend());
      const showing = new Showing(widget, step.timing, this.frameMs);
      await showing.run(image, mask, step.clears, () => {
        if (!this.isStopped) document.body.dataset.trial = String(step.trial || `practice ${this.practice.length + 1}`);
        // Later, so that it does not compete with putting this image on the screen.
        setTimeout(decodeNext, 3 * this.frameMs);
      });
      delete document.body.dataset.trial;
      const wasSeen = Number.isFinite(showing.onset);
      exposureMs += wasSeen ? showing.offset - showing.onset : 0;
      if (showing.answer) {
        const answer = { ...showing.answer };
        if (task.confidence && "response" in answer) {
          const { text, keys } = task.confidence;
          answer.confidence = keys[await this.ask("confidence", text, Object.keys(keys))];
        }
        this.blankUntil = performance.now() + 1000 * (step.timing.blank_s ?? 0);
        const times = { onset_s: inSeconds(showing.onset - this.started), exposure_s: inSeconds(exposureMs) };
        const counts = { missed_frames: showing.missedFrames, interruptions };
        return { type: "answer", trial: step.trial, image: step.image, ...answer, ...times, ...counts };
      }
      interruptions += Number(wasSeen);
      await (showing.interruptedBy === "p"
        ? this.pause("pause", this.script.pause)
        : this.message("away", this.text.away));
    }
  }

  /** @param {TextStep} step */
  textStep({ text, isBreak }) {
    return isBreak ? this.pause("break", text) : this.message("text", text);
  }

  /**
   * @param {string} kind
   * @param {string} text
   */
  async pause(kind, text) {
    await this.outbox.log(kind);
    await this.message(kind, text);
    await this.outbox.log("continued");
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  async message(name, text) {
    const { before, total } = this.script;
    const words = text.replaceAll("{done}", String(this.done - before)).replaceAll("{total}", String(total));
    await this.ask(name, words, ["space"]);
    await enterFullScreen();
    // Whoever pressed that is here.
    this.input.waiting.length = 0;
  }

  /**
   * @param {string} name
   * @param {string} text
   * @param {string[]} keys
   */
  async ask(name, text, keys) {
    const button = element("button", { tabIndex: -1 }, this.text.go_on);
    button.onclick = (event) => this.input.waiting.push({ name: "space", time: event.timeStamp });
    this.stage.clear();
    this.onGrey(name, true, ...paragraphs(text), ...(keys.includes("space") ? [row(button)] : []));
    const shown = performance.now();
    for (;;) {
      await nextFrame();
      const press = this.input.waiting.find((own) => own.time >= shown && keys.includes(own.name));
      if (press) {
        this.onGrey("blank");
        return press.name;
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
    document.body.dataset.screen = name;
    legend.replaceChildren();
    sheet.replaceChildren(...(content.length ? [element("section", {}, ...content)] : []));
  }
}
