// The page's one connection: the newest value of each topic comes down, and commands go up.

import { toast } from "/dom.js";

const HIDDEN_PERIOD = 500; // ms between updates of a page that nobody sees
const RETRY = 1000; // ms
const NO_SUCH_ROVER = 4404; // the code with which the server then closes the connection

export const options = new URLSearchParams(location.search);
/** The newest value of each topic. One that has not come yet is undefined. */
export const latest = /** @type {Topics} */ ({});

const listeners = new Map();
const awaited = new Map();
/** @type {WebSocket} */
let socket;
let lastId = 0;
let batch = [];

/**
 * Calls `listener` with each new value of a topic, and at once if there is one already.
 * @type {<Topic extends keyof Topics>(topic: Topic, listener: (value: Topics[Topic]) => unknown) => void}
 */
export const on = (topic, listener) => {
  listeners.set(topic, [...(listeners.get(topic) ?? []), listener]);
  if (topic in latest) listener(latest[topic]);
};

/** Calls `listener` whenever any of the topics has a new value. @type {(topics: (keyof Topics)[], listener: () => unknown) => void} */
export const onAny = (topics, listener) => topics.forEach((topic) => on(topic, () => listener()));

/**
 * The page's own parts share their state by this too.
 * @type {<Topic extends keyof Topics>(topic: Topic, value: Topics[Topic]) => void}
 */
export const publish = (topic, value) => {
  latest[topic] = value;
  for (const listener of listeners.get(topic) ?? []) listener(value);
};

export function tell(command, details = {}, id = undefined) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: command, with: details, id }));
}

/**
 * Resolves to whether the command was carried out, or to null if the connection was lost before the answer.
 * A refusal is shown to the user, as `reword` puts it.
 */
export function ask(command, details = {}, reword = (/** @type {string} */ text) => text) {
  if (socket.readyState !== WebSocket.OPEN) return Promise.resolve(null);
  tell(command, details, ++lastId);
  return new Promise((resolve) => awaited.set(lastId, { resolve, reword }));
}

/** An address on the server, for this page's rover. */
export function address(path, query = {}) {
  const rover = options.has("rover") ? { rover: options.get("rover") } : {};
  return `${path}?${new URLSearchParams({ ...rover, ...query })}`;
}

export async function fetchJson(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const looking = new Map();

/** Says which cameras or lidars one of the page's views wants. */
export function lookAt(view, sensors) {
  looking.set(view, sensors);
  tell("look", { cameras: document.hidden ? [] : [...looking.values()].flat() });
}

export function connect() {
  const name = sessionStorage.getItem("name") ?? localStorage.getItem("name") ?? "";
  socket = new WebSocket(
    `ws://${location.host}${address("/socket", { name, ...(options.has("panel") ? { panel: "" } : {}) })}`,
  );
  socket.binaryType = "arraybuffer";
  socket.onopen = () => publish("connected", true);
  socket.onmessage = ({ data }) => receive(data);
  socket.onclose = ({ code, reason }) => {
    batch = [];
    awaited.forEach(({ resolve }) => resolve(null));
    awaited.clear();
    if (code === NO_SUCH_ROVER) publish("ended", { title: "This address has no rover", text: reason, goes_on: false });
    publish("connected", false);
    if (!latest.ended || latest.ended.goes_on) setTimeout(connect, RETRY);
  };
}

function receive(data) {
  if (typeof data !== "string") {
    const cut = new Uint8Array(data).indexOf(10);
    batch.push([new TextDecoder().decode(data.slice(0, cut)), data.slice(cut + 1)]);
    return;
  }
  const cut = data.indexOf("\n");
  const [topic, value] = [data.slice(0, cut), JSON.parse(data.slice(cut + 1))];
  if (topic === "end") deliver(batch.splice(0));
  else batch.push([topic, value]);
}

/** All of a batch is in `latest` before any listener hears of it, so that a stereo pair stays a pair. */
async function deliver(messages) {
  const setup = messages.find(([topic]) => topic === "setup")?.[1];
  if (setup && latest.setup && setup.id !== latest.setup.id) return location.assign(options.has("debrief") ? "/" : "");
  try {
    for (const message of messages.filter(([topic]) => topic.startsWith("picture/"))) {
      message[1] = await createImageBitmap(new Blob([message[1]], { type: "image/jpeg" }));
    }
    for (const [topic, value] of messages) {
      latest[topic]?.close?.();
      latest[topic] = value;
    }
    for (const [topic, value] of messages) publish(topic, value);
    if (messages.some(([topic]) => topic.startsWith("picture/"))) publish("pictures", performance.now());
  } finally {
    if (document.hidden) setTimeout(tell, HIDDEN_PERIOD, "next");
    else tell("next");
  }
}

on("reply", ({ id, error }) => {
  const { resolve, reword } = awaited.get(id) ?? {};
  if (error) toast(reword?.(error) ?? error);
  resolve?.(!error);
  awaited.delete(id);
});
on("ended", ({ goes_on }) => goes_on && socket.close());
on("connected", () => lookAt("none", []));
document.addEventListener("visibilitychange", () => socket && lookAt("none", []));
