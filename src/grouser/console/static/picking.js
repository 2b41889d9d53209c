// The loose object that the operator has clicked. It is published as "chosen", with the view that it was clicked in.

import { h, iconButton, setChildren } from "/dom.js";
import { letGo } from "/driving.js";
import { ask, latest, on, options, publish } from "/feed.js";
import "/objects.js";

/** The bodies that a click may choose. There are none unless the rover has a gripper and a pilot. */
export const looseBodies = () =>
  options.has("panel") ? [] : latest.bodies.filter(({ shape }) => latest.loose?.includes(shape.name));

export const choose = (body, view) => publish("chosen", body ? { name: body.shape.name, view } : null);

export async function pickUp(name) {
  letGo();
  if (await ask("pick_up", { name })) choose(null);
}

export function pickBar(view) {
  const element = h("div.draft.pick.command", { role: "group", "aria-label": "Chosen object" });
  on("chosen", (chosen) => {
    element.hidden = chosen?.view !== view;
    if (element.hidden) return;
    const title = "The pilot drives there, grasps it and stows it";
    setChildren(
      element,
      h("span", {}, chosen.name),
      h("button.primary", { title, onclick: () => pickUp(chosen.name) }, "Pick up"),
      iconButton("close", "Leave it (Esc)", () => choose(null)),
    );
  });
  return element;
}

publish("chosen", null);
