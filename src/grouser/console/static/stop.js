// STOP. It works from every window, whatever has the focus and whoever has control.

import { h, setText } from "/dom.js";
import { letGo } from "/driving.js";
import { ask, latest, on, publish } from "/feed.js";

/** A stop that the connection did not take is sent again as soon as there is one. */
export async function stop(command = "stop") {
  letGo();
  publish("unsent stop", command);
  if ((await ask(command)) !== null) publish("unsent stop", null);
}

/** In a field of words that has some already, Space alone is a space. */
const isWriting = (target) => target instanceof HTMLInputElement && target.matches(".words") && target.value !== "";

export function stopButton() {
  const key = h("kbd", { "aria-hidden": "true" });
  const showKey = () => setText(key, isWriting(document.activeElement) ? "⇧ Space" : "Space");
  for (const event of ["focusin", "focusout", "input"]) addEventListener(event, () => setTimeout(showKey));
  showKey();
  const title = "Stop the rover and its arm, in any mode";
  return h("button.stop", { id: "stop", onclick: () => stop(), title }, "Stop", key);
}

export function startStopKey() {
  const take = (/** @type {KeyboardEvent} */ event) => {
    if (event.code !== "Space" || (isWriting(event.target) && !event.shiftKey)) return;
    event.preventDefault(); // so that it does not also press a button, or open a list
    event.stopPropagation();
    if (event.type === "keydown" && !event.repeat) stop();
  };
  for (const type of /** @type {const} */ (["keydown", "keyup"])) addEventListener(type, take, { capture: true });
  on("connected", (connected) => connected && latest["unsent stop"] && stop(latest["unsent stop"]));
}
