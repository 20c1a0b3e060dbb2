/** The questions about the participant, and the bank card. Their complaints are in the study's own words. */

/** @import { Field } from "./types.d.ts" */
/** @import { Overlays } from "./overlay.js" */
import { pixelRatio, screenRatio } from "./display.js";
import { element, row } from "./overlay.js";

const NUMBER = /^(-?\d{1,9}([.,]\d{1,2}|\.\d{1,9})?)?$/;
// 1.000 is a thousand in German and one in English, and 1,000 is the other way round.
const THOUSANDS_OR_DECIMALS = /^-?[1-9]\d{0,2}([.,]\d{3})+$/;
const LONGEST_TEXT = 150;
const CARD_CM = 8.56;
const USUAL_CSS_PX_PER_CM = 96 / 2.54;

/** Device pixels in a centimetre, on a screen that nobody has measured. */
export const usualPxPerCm = () => USUAL_CSS_PX_PER_CM * screenRatio();

/**
 * Shows a form until it is sent and `isComplete`. Enter sends it from any of its controls.
 * @param {Overlays} overlays
 * @param {string} name
 * @param {Node} introduction
 * @param {Node[]} controls
 * @param {() => boolean} isComplete
 * @returns {Promise<void>}
 */
function filledIn(overlays, name, introduction, controls, isComplete) {
  const form = element("form", { noValidate: true }, ...controls, row(element("button", {}, overlays.text.go_on)));
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  };
  overlays.show(name, introduction, form);
  /** @type {HTMLElement} */ (form.elements[0]).focus({ preventScroll: true });
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      if (isComplete()) resolve();
    };
  });
}

/** @param {string} id */
const placeForAProblem = (id) => element("p", { className: "problem", role: "alert", id });

/**
 * Any question may be left unanswered.
 * @param {Overlays} overlays
 * @param {Field[]} fields
 * @returns {Promise<Record<string, string>>}
 */
export async function answersTo(overlays, fields) {
  if (!fields.length) return {};
  const questions = fields.map((field, index) => {
    const [control, problem] = [controlFor(field, overlays.text.not_given), placeForAProblem(`problem-${index}`)];
    control.setAttribute("aria-describedby", problem.id);
    return { field, control, problem };
  });
  const labelled = questions.flatMap(({ field, control, problem }) => [
    element("label", {}, field.label, control),
    problem,
  ]);
  await filledIn(overlays, "fields", overlays.prose("about_you"), labelled, () => {
    for (const { field, control, problem } of questions) {
      problem.textContent = overlays.text[problemWith(field, control.value.trim())] ?? "";
      control.ariaInvalid = String(Boolean(problem.textContent));
    }
    const first = questions.find(({ problem }) => problem.textContent);
    first?.control.focus();
    return !first;
  });
  return Object.fromEntries(questions.map(({ field, control }) => [field.name, control.value.toWellFormed()]));
}

/**
 * The name of the text that says what is wrong, if anything is.
 * @param {Field} field
 * @param {string} typed
 */
function problemWith({ isNumber, oldest, choices }, typed) {
  if (!isNumber || choices.length) return "";
  if (THOUSANDS_OR_DECIMALS.test(typed)) return "ambiguous_number";
  if (!NUMBER.test(typed)) return "not_a_number";
  const number = Number(typed.replace(",", "."));
  return oldest && (number < 0 || number > oldest) ? "not_an_age" : "";
}

/**
 * @param {Field} field
 * @param {string} notGiven
 * @returns {HTMLInputElement | HTMLSelectElement}
 */
function controlFor({ name, choices, isNumber }, notGiven) {
  if (choices.length) {
    const options = [...choices, ["", notGiven]].map(([value, label]) => element("option", { value }, label));
    return element("select", { name }, element("option", { value: "", hidden: true }), ...options);
  }
  const inputMode = isNumber ? "decimal" : "text";
  return element("input", { name, inputMode, maxLength: LONGEST_TEXT, autocomplete: "off", spellcheck: false });
}

/**
 * Returns the device pixels in a centimetre, which no later zoom changes.
 * @param {Overlays} overlays
 */
export async function measureWithACard(overlays) {
  const [card, problem] = [element("div", { className: "card" }), placeForAProblem("problem")];
  const usualWidth = Math.round((CARD_CM * usualPxPerCm()) / pixelRatio());
  const [min, max] = [0.45, 2.6].map((share) => String(Math.round(share * usualWidth)));
  const slider = element("input", { type: "range", min, max, ariaLabel: overlays.text.card });
  const resize = () => card.style.setProperty("width", `${slider.value}px`);
  let isTouched = false;
  slider.value = String(usualWidth);
  slider.oninput = () => {
    isTouched = true;
    problem.textContent = "";
    resize();
  };
  resize();
  await filledIn(overlays, "card", overlays.prose("card"), [slider, card, problem], () => {
    if (!isTouched) {
      problem.textContent = overlays.text.card_untouched;
      slider.focus();
    }
    return isTouched;
  });
  return (Number(slider.value) * pixelRatio()) / CARD_CM;
}
