// The page's one connection: the newest value of each topic comes down, and commands go up.

import { toast } from "/dom.js";

const HIDDEN_PERIOD = 500; // ms between updates of a page that nobody sees

export const options = new URLSearchParams(location.search);
/** The newest value of each topic. */
export const latest = {};

const listeners = new Map();
const awaited = new Map();
let socket;
let lastId = 0;
let batch = [];

/** Calls `listener` with each new value of a topic, and at once if there is one already. */
export function on(topic, listener) {
  listeners.set(topic, [...(listeners.get(topic) ?? []), listener]);
  if (topic in latest) listener(latest[topic]);
}

/** The page's own parts share their state by this too. */
export function publish(topic, value) {
  latest[topic] = value;
  for (const listener of listeners.get(topic) ?? []) listener(value);
}

export function tell(command, details = {}, id = undefined) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: command, with: details, id }));
}

/** Resolves to whether the command was carried out. A refusal is shown to the user. */
export function ask(command, details = {}) {
  if (socket.readyState !== WebSocket.OPEN) return Promise.resolve(false);
  tell(command, details, ++lastId);
  return new Promise((resolve) => awaited.set(lastId, resolve));
}

export async function fetchJson(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function connect() {
  const query = new URLSearchParams({ name: localStorage.getItem("name") ?? "" });
  if (options.has("panel")) query.set("panel", "");
  socket = new WebSocket(`ws://${location.host}/socket?${query}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => publish("connected", true);
  socket.onmessage = ({ data }) => receive(data);
  socket.onclose = () => {
    batch = [];
    awaited.forEach((resolve) => resolve(false));
    awaited.clear();
    publish("connected", false);
    if (!latest.ended) setTimeout(connect, 2000);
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
  if (error) toast(error);
  awaited.get(id)?.(!error);
  awaited.delete(id);
});
