/** One visit, from the link to the completion code. */

/** @import { Host, Jatos, Script, Welcome } from "./types.d.ts" */
import { Hosted } from "./hosted.js";
import { connection, Stop } from "./network.js";
import { Outbox } from "./outbox.js";
import { Pictures } from "./pictures.js";
import { Player, stepsAfter } from "./player.js";
import { served } from "./served.js";
import { paragraphs, Sheets, USUAL_CSS_PX_PER_CM } from "./sheet.js";
import { screenWillDo } from "./stage.js";
import { randomHex, Store } from "./store.js";

const RECRUITED_ID = /^[A-Za-z0-9][\w.@-]{0,63}$/;
const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));

class Visit {
  /** @type {Player | undefined} */
  player;

  /**
   * @param {Host} host
   * @param {Welcome} welcome
   */
  constructor(host, welcome) {
    this.host = host;
    this.welcome = welcome;
    this.sheets = new Sheets(welcome.text);
    const { parameters, preview } = host.visit();
    this.preview = preview;
    this.id = (welcome.idParameters.map((name) => parameters.get(name)).find(Boolean) ?? "").trim();
    this.givenKey = new URLSearchParams(location.hash.slice(1)).get("key") ?? "";
  }

  async run() {
    const store = await this.openStore();
    const outbox = new Outbox(store, this.host, (error) => this.stop(error));
    let standing = await this.host.standing(store);
    if (standing) {
      this.sheets.say("loading");
      await outbox.flush();
      standing = await this.host.standing(store);
    } else {
      standing = await this.join(store);
      await outbox.flush();
    }
    if (standing?.script) {
      await this.play(standing.script, standing.done, outbox);
      this.sheets.say("saving");
      await outbox.flush();
      standing = await this.host.standing(store);
    }
    if (!standing?.end) throw new Stop("failed");
    this.sheets.end(standing.end, this.host.leave());
    if (this.preview) sessionStorage.removeItem("preview");
  }

  /** The tab that was opened last goes on, and any other stops. */
  async openStore() {
    if (this.preview && !sessionStorage.getItem("preview")) sessionStorage.setItem("preview", randomHex(8));
    const who = this.preview ? `preview ${sessionStorage.getItem("preview")}` : this.givenKey || this.id.toLowerCase();
    const name = `pareidolab ${this.welcome.study} ${who}`;
    const tabs = new BroadcastChannel(name);
    tabs.onmessage = () => this.stop(new Stop("other_tab"));
    tabs.postMessage("opened");
    const store = await Store.open(name, this.givenKey);
    store.recruitedId = this.preview ? "" : this.id;
    return store;
  }

  /** @param {Store} store */
  async join(store) {
    const { look, needsId, isFull, fields } = this.welcome;
    if (this.givenKey || (!this.preview && (needsId || this.id) && !RECRUITED_ID.test(this.id)))
      throw new Stop("no_id");
    if (!screenWillDo(look, USUAL_CSS_PX_PER_CM * devicePixelRatio)) throw new Stop("too_small");
    if (isFull && !this.preview) throw new Stop("full");
    if (!(await this.sheets.consents())) throw new Stop("declined");
    const answers = await this.sheets.answersTo(fields);
    await this.measuredScreen(store, look);
    this.sheets.say("loading");
    if (this.sheets.isClosed) throw new Stop("other_tab");
    return this.host.join(store, { id: this.id, fields: answers, preview: this.preview });
  }

  /**
   * Pixels in a centimetre, or 0 if the study does not ask.
   * @param {Store} store
   * @param {Script["look"]} look
   * @returns {Promise<number>}
   */
  async measuredScreen(store, look) {
    const name = `card on ${Math.round((screen.height * devicePixelRatio) / 10)}`;
    const pxPerCm = look.needsCard ? ((await store.noted(name)) ?? (await this.sheets.measureWithACard())) : 0;
    if (!screenWillDo(look, pxPerCm)) throw new Stop("too_small");
    await store.note(name, pxPerCm);
    return pxPerCm;
  }

  /**
   * @param {Script} script
   * @param {number} done
   * @param {Outbox} outbox
   */
  async play(script, done, outbox) {
    const { text } = this.welcome;
    const pxPerCm = await this.measuredScreen(outbox.store, script.look);
    const pictures = new Pictures(stepsAfter(script, done));
    await pictures.load((name) => this.host.image(outbox.store, name), this.sheets.progress(pictures.names.length));
    const distance = script.look.largestDeg
      ? text.distance.replaceAll("{distance_cm}", `${script.look.distanceCm}`)
      : "";
    await this.sheets.ask("ready", paragraphs(`${text.full_screen}\n\n${distance}`.trim()));
    const mayHaveSeenNext = (await outbox.store.noted("begun")) === script.before || done > script.before;
    await outbox.store.note("begun", script.before);
    if (this.sheets.isClosed) throw new Stop("other_tab");
    this.player = new Player(script, done, { pictures, outbox, text, pxPerCm });
    await this.player.play(mayHaveSeenNext);
    this.player.stop();
  }

  /** @param {unknown} error */
  stop(error) {
    if (!(error instanceof Stop)) console.error(error);
    this.player?.stop();
    notice.replaceChildren();
    this.sheets.close(error instanceof Stop && error.reason in this.welcome.text ? error.reason : "failed");
  }
}

/** @param {Welcome} welcome */
function dress({ text, look }) {
  document.title = text.title;
  Object.assign(document.documentElement, { lang: text.language, dir: look.direction });
  if (look.font) document.documentElement.style.setProperty("--font", JSON.stringify(look.font));
  // During trials it would be a distraction, and nothing waits for the connection there.
  connection.addEventListener("lost", () => {
    if (!document.body.classList.contains("playing")) notice.replaceChildren(text.no_connection);
  });
  connection.addEventListener("back", () => notice.replaceChildren());
}

const { jatos } = /** @type {{ jatos?: Jatos }} */ (globalThis);
const host = jatos ? new Hosted(jatos) : served;
const welcome = await host.welcome();
dress(welcome);
const visit = new Visit(host, welcome);
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => {
  if (document.body.dataset.screen === "saving") event.preventDefault();
});
visit.run().catch((error) => visit.stop(error));
