/** Screens with words. The only HTML is what the server has made from Markdown, and all else is set as text. */

/** @import { End, Reward, Words } from "./types.d.ts" */

export const overlay = /** @type {HTMLElement} */ (document.getElementById("overlay"));

/**
 * The second click of a double click, or a key that is held down, must not press a button of the next screen.
 * @param {MouseEvent | KeyboardEvent} event
 */
function ignoreRepeats(event) {
  const isRepeat =
    event instanceof KeyboardEvent ? event.repeat && ["Enter", " "].includes(event.key) : event.detail > 1;
  if (!isRepeat || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}
overlay.addEventListener("click", ignoreRepeats, { capture: true });
overlay.addEventListener("keydown", ignoreRepeats, { capture: true });

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} html From the server's Markdown library.
 * @param {Record<string, string | number>} values What each {name} in it stands for.
 */
export function prose(html, values = {}) {
  const made = element("div", { className: "prose", innerHTML: html });
  const texts = document.createTreeWalker(made, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = /** @type {Text} */ (texts.currentNode);
    node.data = node.data.replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
  }
  return made;
}

/** @param {Node[]} buttons */
export const row = (...buttons) => element("div", { className: "buttons" }, ...buttons);

/**
 * The overlay has the focus, so that the keyboard scrolls a long text.
 * @param {string} name It says which screen this is, to tests and style sheets.
 * @param {Node[]} content
 */
export function fillOverlay(name, content) {
  document.body.dataset.screen = name;
  overlay.onscroll = null;
  overlay.replaceChildren(...(content.length ? [element("section", {}, ...content)] : []));
  if (!content.length) return;
  overlay.scrollTop = 0;
  overlay.focus({ preventScroll: true });
}

/** Whether the last line or button of the overlay is in the window. */
export function isEndInView() {
  const last = overlay.firstElementChild?.lastElementChild;
  return !last || last.getBoundingClientRect().bottom <= overlay.clientHeight + 1;
}

/** The last lines stay in view, so that the reader keeps their place. */
export const scrollOn = () => overlay.scrollBy(0, 0.8 * overlay.clientHeight);

export class Overlays {
  isClosed = false;

  /** @param {Words} words */
  constructor(words) {
    this.words = words;
  }

  get text() {
    return this.words.text;
  }

  /**
   * @param {string} name
   * @param {Record<string, string | number>} [values]
   */
  prose(name, values) {
    return prose(this.words.html[name], values);
  }

  /**
   * @param {string} name
   * @param {Node[]} content
   */
  show(name, ...content) {
    if (this.isClosed) return;
    document.body.classList.remove("playing");
    fillOverlay(name, [element("h1", {}, this.text.title), ...content]);
  }

  /** @param {string} name */
  say(name) {
    this.show(name, this.prose(name));
  }

  /**
   * Nothing replaces it. Returns the place for what the participant should do next.
   * @param {string} name
   */
  close(name) {
    const nextStep = element("div", { ariaLive: "polite" });
    this.show(name, this.prose(name), nextStep, ...(name === "other_tab" ? [] : [this.prose("write_to")]));
    this.isClosed = true;
    return nextStep;
  }

  /**
   * Returns the index of the button that was pressed.
   * @param {string} name
   * @param {Node[]} content
   * @param {string[]} labels
   * @returns {Promise<number>}
   */
  ask(name, content, labels = [this.text.go_on]) {
    return new Promise((resolve) => {
      const buttons = labels.map((label, index) => element("button", { onclick: () => resolve(index) }, label));
      this.show(name, ...content, row(...buttons));
      // Consent is never given by a stray key.
      if (name === "consent") return;
      // Until the button has the focus, the space bar scrolls.
      const focusAtTheEnd = () => {
        if (!isEndInView()) return;
        overlay.onscroll = null;
        if (document.activeElement === overlay) buttons[0].focus({ preventScroll: true });
      };
      overlay.onscroll = focusAtTheEnd;
      focusAtTheEnd();
    });
  }

  /** @param {boolean} hasChanged Whether the participant has already agreed to an earlier text. */
  async consents(hasChanged) {
    const { consent, agree, decline } = this.text;
    const warning = hasChanged ? [element("div", { className: "problem" }, this.prose("consent_changed"))] : [];
    const choice = consent
      ? this.ask("consent", [...warning, this.prose("consent")], [agree, decline])
      : this.ask("welcome", [this.prose("welcome")]);
    return (await choice) === 0;
  }

  /** @param {number} max */
  progress(max) {
    const bar = element("progress", { max, value: 0, ariaLabel: this.text.loading });
    this.show("loading", this.prose("loading"), bar);
    return bar;
  }

  /** @param {string} link */
  personalLink(link) {
    if (!link) return [];
    return [this.prose("personal_link"), element("p", {}, element("a", { className: "personal", href: link }, link))];
  }

  /**
   * What someone who will not take part should do about their submission.
   * @param {Reward} reward
   */
  wayOut(reward) {
    const steps = rewardNodes(reward, this.prose("ending_code"), this.text.ending_link);
    return steps.length ? steps : [this.prose("return_submission")];
  }

  /**
   * @param {End} end
   * @param {string} personalLink
   * @param {(() => void) | undefined} leave
   */
  end(end, personalLink, leave) {
    const { text, html } = end;
    /** @type {Node[]} */
    const content = [prose(html.closing)];
    if (end.nextOpens) {
      const when = dateInWords(end.nextOpens, this.text.language);
      content.push(this.prose("come_back", { when }), prose(html.next_session), ...this.personalLink(personalLink));
    }
    if (end.isPreview) content.push(this.prose("preview"));
    content.push(...rewardNodes(end, prose(html.code), text.finish));
    if (leave) content.push(row(element("button", { onclick: leave }, text.finish)));
    this.show("end", ...content);
  }
}

/**
 * @param {Reward} reward
 * @param {Node} introduction
 * @param {string} label
 */
function rewardNodes({ code, url }, introduction, label) {
  return [
    ...(code ? [introduction, element("p", {}, element("code", { className: "reward" }, code))] : []),
    ...(url ? [row(element("a", { className: "button", href: url }, label))] : []),
  ];
}

/**
 * In the participant's own time zone, and rounded up so that nobody comes too early.
 * @param {string} time
 * @param {string} language
 */
function dateInWords(time, language) {
  const date = new Date(60_000 * Math.ceil(Date.parse(time) / 60_000));
  const style = /** @type {const} */ ({ dateStyle: "full", timeStyle: "short" });
  try {
    return date.toLocaleString(language, style);
  } catch {
    // The study's language is not a code that the browser knows.
    return date.toLocaleString(undefined, style);
  }
}
