// The pilot's own 3D map, which can be shown in place of the true ground.

import { h } from "/dom.js";
import { latest, on } from "/feed.js";
import { THREE } from "/libraries/three.js";
import { decode, setGeometry } from "/scene/meshes.js";

export class Cloud extends THREE.Points {
  constructor(radius, onChange) {
    super(undefined, new THREE.PointsMaterial({ size: 0.16 * radius, vertexColors: true, fog: false }));
    let wanted = latest.setup.kind === "watched";
    const show = () => {
      this.button.hidden = !latest.cloud;
      this.visible = wanted && Boolean(latest.cloud);
      this.button.setAttribute("aria-pressed", this.visible);
      onChange();
    };
    const onclick = () => ((wanted = !wanted), show());
    this.button = h("button", { onclick, title: "Show only what the pilot has mapped" }, "Pilot's map");
    on("cloud", (cloud) => (cloud && this.#build(cloud), show()));
    show();
  }

  #build({ origin, points, colors }) {
    const geometry = new THREE.BufferGeometry()
      .setAttribute("position", new THREE.BufferAttribute(decode(points, Float32Array), 3))
      .setAttribute("color", new THREE.BufferAttribute(decode(colors, Uint8Array), 3, true));
    setGeometry(this, geometry);
    this.position.set(...origin);
  }
}
