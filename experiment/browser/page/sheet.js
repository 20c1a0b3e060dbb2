/** Screens with words. Text is only ever set as text. */

/** @import { End, Field } from "./types.d.ts" */

export const sheet = /** @type {HTMLElement} */ (document.getElementById("sheet"));
const NUMBER = /^\s*(-?\d{1,9}([.,]\d{1,2}|\.\d{1,9})?)?\s*$/;
const LONGEST_TEXT = 150;
const CARD_CM = 8.56;
export const USUAL_CSS_PX_PER_CM = 96 / 2.54;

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

/** @param {string} text */
export const paragraphs = (text) => text.split(/\n\s*\n/).map((words) => element("p", {}, words));

/** @param {Node[]} buttons */
export const row = (...buttons) => element("div", { className: "buttons" }, ...buttons);

export class Sheets {
  isClosed = false;

  /** @param {Record<string, string>} text */
  constructor(text) {
    this.text = text;
  }

  /**
   * @param {string} name It says which screen this is, to tests and style sheets.
   * @param {Node[]} content
   */
  show(name, ...content) {
    if (this.isClosed) return;
    document.body.classList.remove("playing");
    document.body.dataset.screen = name;
    sheet.replaceChildren(element("section", {}, element("h1", {}, this.text.title), ...content));
  }

  /** @param {string} name */
  say(name) {
    this.show(name, ...paragraphs(this.text[name]));
  }

  /**
   * Nothing replaces it.
   * @param {string} name
   */
  close(name) {
    this.say(name);
    this.isClosed = true;
  }

  /**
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
      if (buttons.length === 1) buttons[0].focus({ preventScroll: true });
    });
  }

  async consents() {
    const { consent, welcome, agree, decline } = this.text;
    const choice = consent
      ? this.ask("consent", paragraphs(consent), [agree, decline])
      : this.ask("welcome", paragraphs(welcome));
    return (await choice) === 0;
  }

  /**
   * @param {Field[]} fields
   * @returns {Promise<Record<string, string>>}
   */
  async answersTo(fields) {
    if (!fields.length) return {};
    const inputs = fields.map((field) => this.input(field));
    const labelled = fields.map((field, index) => element("label", {}, field.label, inputs[index]));
    const form = element("form", {}, ...labelled, row(element("button", {}, this.text.go_on)));
    this.show("fields", ...paragraphs(this.text.about_you), form);
    await new Promise((resolve) => {
      form.onsubmit = (event) => resolve(event.preventDefault());
    });
    const typed = inputs.map((input, index) =>
      input instanceof HTMLSelectElement ? (fields[index].choices[input.selectedIndex - 1]?.[0] ?? "") : input.value,
    );
    return Object.fromEntries(fields.map((field, index) => [field.name, typed[index].toWellFormed()]));
  }

  /**
   * @param {Field} field
   * @returns {HTMLInputElement | HTMLSelectElement}
   */
  input({ name, choices, isNumber }) {
    if (choices.length) {
      const labels = [...choices.map(([, label]) => label), this.text.not_given];
      const unchosen = element("option", { value: "", hidden: true });
      const options = labels.map((label) => element("option", {}, label));
      return element("select", { name, required: true }, unchosen, ...options);
    }
    const input = element("input", { name, maxLength: LONGEST_TEXT, autocomplete: "off", spellcheck: false });
    if (isNumber) {
      input.inputMode = "decimal";
      input.oninput = () => input.setCustomValidity(NUMBER.test(input.value) ? "" : this.text.not_a_number);
    }
    return input;
  }

  /** Device pixels in a centimetre. */
  async measureWithACard() {
    const card = element("div", { className: "card" });
    const slider = element("input", { type: "range", min: "150", max: "850", ariaLabel: this.text.card });
    const resize = () => card.style.setProperty("width", `${slider.value}px`);
    slider.value = String(Math.round(CARD_CM * USUAL_CSS_PX_PER_CM));
    slider.oninput = resize;
    resize();
    await this.ask("card", [...paragraphs(this.text.card), slider, card]);
    return (Number(slider.value) * devicePixelRatio) / CARD_CM;
  }

  /** @param {number} max */
  progress(max) {
    const bar = element("progress", { max, value: 0 });
    this.show("loading", ...paragraphs(this.text.loading), bar);
    return bar;
  }

  /**
   * @param {End} end
   * @param {(() => void) | undefined} leave
   */
  end({ text, code, url, isLast, isPreview }, leave) {
    const { closing, next_session, finish } = text;
    const { preview } = this.text;
    const content = [closing, isLast ? "" : next_session, isPreview ? preview : ""].filter(Boolean).flatMap(paragraphs);
    if (code) content.push(element("p", {}, text.code), element("p", {}, element("code", {}, code)));
    if (url) content.push(row(element("a", { className: "button", href: url }, finish)));
    if (leave) content.push(row(element("button", { onclick: leave }, finish)));
    this.show("end", ...content);
  }
}
