// The pilot's own 3D map, which can be shown in place of the true ground.

import { h } from "/dom.js";
import { latest, on } from "/feed.js";
import { THREE } from "/libraries/three.js";
import { setGeometry, unpackGeometry } from "/scene/meshes.js";

export class Chart extends THREE.Mesh {
  #wanted = latest.setup.kind === "watched";

  constructor(onChange) {
    super(undefined, new THREE.MeshLambertMaterial({ vertexColors: true, flatShading: true, fog: false }));
    const onclick = () => {
      this.#wanted = !this.#wanted;
      this.#show();
    };
    this.onChange = onChange;
    this.receiveShadow = true;
    this.button = h("button", { onclick, title: "Show only the ground that the pilot has mapped" }, "Pilot's map");
    this.#show();
    on("chart", (chart) => {
      if (chart) {
        setGeometry(this, unpackGeometry(chart.mesh));
        this.position.fromArray(chart.origin);
      }
      this.#show();
    });
  }

  #show() {
    this.button.hidden = !latest.chart;
    this.visible = this.#wanted && Boolean(latest.chart);
    this.button.setAttribute("aria-pressed", String(this.visible));
    this.onChange();
  }
}
