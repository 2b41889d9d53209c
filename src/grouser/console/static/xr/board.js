// The board of words and buttons that floats beside somebody in a headset.

import { chosenArm, commandArm, refusalTexts } from "/arm.js";
import { color, onlyOnChange, toasts } from "/dom.js";
import { setMode } from "/driving.js";
import { latest } from "/feed.js";
import { whenItLands } from "/flight.js";
import { metres, words } from "/format.js";
import { THREE } from "/libraries/three.js";
import { sendDraft, setDraft } from "/map/draft.js";
import { answer } from "/request.js";
import { gap, roverPlace } from "/routes.js";
import { activity } from "/scene/hud.js";
import { sourceText } from "/source.js";
import { stop } from "/stop.js";

const [WIDTH, LINE, GAP] = [0.56, 0.034, 0.008]; // m
const PIXELS = 1400; // a metre
const LETTERS = 44; // in a line

const wrapped = (text) => text.match(new RegExp(`\\S.{0,${LETTERS}}(?=\\s|$)|\\S+`, "g")) ?? [];
const text = (content, ink = "text") => [{ lines: wrapped(content), ink }];
const button = (label, press, fill = "raised") => ({ lines: [label], ink: "text", fill, press });

/** Rows of cells. `stand` moves the viewer to a place, or else beside the rover. */
function rows(stand) {
  const { now, request, draft, seat, setup } = latest;
  const moving = [button("Stand beside the rover", () => stand())];
  if (setup.kind !== "guided") return [text(sourceText(), "warn"), moving];
  const [command, goal] = [now.in_flight.at(-1), draft.at(-1)];
  const choices = request?.options.filter((choice) => !["new_goal", "restart"].includes(choice));
  const mode = (name) => button(words(name), () => setMode(name), now.rover.mode === name ? "chosen" : "raised");
  const orders = [
    request && text(request.text, "warn"),
    request && choices.map((choice) => button(words(choice), () => answer(choice))),
    goal && text(`A place ${metres(gap(goal, roverPlace()))} from the rover`),
    goal &&
      [
        setup.piloted && button("Set goal", () => sendDraft(false), "chosen"),
        button("Stand there", () => (stand(goal), setDraft([]))),
        button("Clear", () => setDraft([])),
      ].filter(Boolean),
    setup.piloted && ["manual", "supervised", "autonomous"].map(mode),
    chosenArm()?.gripper && [button("Grip", () => commandArm("grip")), button("Let go", () => commandArm("release"))],
    chosenArm() && [button("Stow the arm", () => commandArm("stow"))],
  ];
  return [
    [{ ...button("STOP", () => stop(), "stop"), isUrgent: true, tall: 3 }],
    text(`${words(activity(now))}${now.link.contact ? "" : " · no signal"} · ${sourceText()}`, "dim"),
    command && text(`${command.text}: ${whenItLands(command, now).replace(/, in.*|;.*/, "")}`, "ghost"),
    !latest.connected && text("The connection is lost.", "bad"),
    ...[...toasts(), ...refusalTexts(now)].map((notice) => text(notice, "warn")),
    ...(seat.in_control ? orders : [text(`${seat.controller ?? "Nobody"} has control.`)]),
    moving,
  ].filter(Boolean);
}

function plate({ lines, ink, fill = "panel" }, width, height) {
  const context = new OffscreenCanvas(Math.round(PIXELS * width), Math.round(PIXELS * height)).getContext("2d");
  const { canvas } = context;
  context.fillStyle = color(fill);
  context.fillRect(0, 0, canvas.width, canvas.height);
  const size = Math.round(PIXELS * LINE * (fill === "stop" ? 1.5 : 0.68));
  Object.assign(context, { fillStyle: color(ink), font: `600 ${size}px ${color("sans")}` });
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  lines.forEach((line, index) =>
    context.fillText(line, canvas.width / 2, ((index + 0.5) * canvas.height) / lines.length, 0.94 * canvas.width),
  );
  const map = Object.assign(new THREE.CanvasTexture(canvas), { colorSpace: THREE.SRGBColorSpace });
  const material = new THREE.MeshBasicMaterial({ map, fog: false, depthTest: false, transparent: true });
  return Object.assign(new THREE.Mesh(new THREE.PlaneGeometry(width, height), material), { renderOrder: 1e6 });
}

/** A plate's `name` is its text, and its `userData` has `press` if it is a button. STOP is always the top one. */
export class Board extends THREE.Group {
  #rebuild = onlyOnChange((table) => this.#build(table));

  constructor(stand) {
    super();
    this.stand = stand;
  }

  refresh() {
    this.#rebuild(rows(this.stand), latest.request?.id);
  }

  #build(table) {
    for (const old of /** @type {ReturnType<typeof plate>[]} */ (this.children)) {
      for (const held of [old.geometry, old.material.map, old.material]) held.dispose();
    }
    this.clear();
    let top = 0;
    for (const cells of table) {
      const height = LINE * (cells[0].tall ?? (cells[0].press ? 1.8 : cells[0].lines.length + 0.3));
      const width = (WIDTH + GAP) / cells.length;
      cells.forEach((cell, column) => {
        const mesh = Object.assign(plate(cell, width - GAP, height), { name: cell.lines.join(" "), userData: cell });
        mesh.position.set((column + 0.5) * width - (WIDTH + GAP) / 2, top - height / 2, 0);
        this.add(mesh);
      });
      top -= height + GAP;
    }
  }
}
