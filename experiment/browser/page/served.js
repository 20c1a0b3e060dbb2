/** The host behind `pareidolab serve`. All addresses are relative, so that it works under any path. */

/** @import { Host } from "./types.d.ts" */
/** @import { Store } from "./store.js" */
import { download, persistently, request, Stop } from "./network.js";

/**
 * The ID lets a server that was restored from an older backup record this participant again.
 * @param {Store} store
 */
const headersOf = (store) => ({
  Authorization: `Bearer ${store.key}`,
  "Recruited-Id": encodeURIComponent(store.recruitedId),
  "Content-Type": "application/json",
});

/**
 * @param {Store} store
 * @param {string} name
 * @param {unknown} [body]
 */
async function call(store, name, body) {
  const sent = body ? { method: "POST", body: JSON.stringify(body) } : {};
  return (await request(`api/${name}`, { headers: headersOf(store), ...sent })).json();
}

/** @type {Host} */
export const served = {
  welcome: () => persistently(async () => (await request("api/welcome")).json()),

  visit: () => ({
    parameters: new URLSearchParams(location.search),
    preview: new URLSearchParams(location.hash.slice(1)).get("preview") ?? "",
  }),

  async standing(store) {
    if (!(await store.noted("mayHaveJoined"))) return undefined;
    try {
      return await persistently(() => call(store, "standing"));
    } catch (error) {
      const neverArrived = error instanceof Stop && error.reason === "stranger" && !(await store.lastTrial());
      if (neverArrived) return undefined;
      throw error;
    }
  },

  async join(store, joining) {
    await store.note("mayHaveJoined", true);
    return persistently(() => call(store, "join", joining));
  },

  image: (store, name) => download(`api/images/${name}`, { headers: headersOf(store) }),

  async send(store, records) {
    const entries = records.map(({ record }) => record);
    return (await call(store, "records", entries)).done;
  },

  leave: () => undefined,
};
