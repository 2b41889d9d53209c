// A rover's lamps and the points of its lidars, in the 3D view.

import { h } from "/dom.js";
import { latest, lookAt, on } from "/feed.js";
import { THREE } from "/libraries/three.js";
import { setGeometry } from "/scene/meshes.js";

const LAMP_BRIGHTNESS = 3; // times the exposure, a metre away
const [LOW, HIGH] = [new THREE.Color("#35e0ff"), new THREE.Color("#ff5ad1")];

/** It is a child of the rover's model. The beams show where the light falls, and are no photometry. */
export class Lamps extends THREE.Group {
  #beams = new Map();

  /** @param {Record<string, Lamp>} lamps */
  show(lamps, exposure) {
    for (const [name, { level, position, direction, half_angle }] of Object.entries(lamps)) {
      if (!this.#beams.has(name)) {
        const beam = new THREE.SpotLight("#fff4dc", 0, 0, half_angle, 0.4, 1);
        this.#beams.set(name, beam);
        this.add(beam, beam.target);
      }
      const beam = this.#beams.get(name);
      beam.intensity = LAMP_BRIGHTNESS * exposure * level;
      beam.position.fromArray(position);
      beam.target.position.fromArray(direction).add(beam.position);
    }
  }
}

/** The points are coloured by their height over the rover. */
export class LidarPoints extends THREE.Group {
  constructor(onChange) {
    super();
    const { lidars = [], rover } = latest.setup;
    const material = new THREE.PointsMaterial({ size: 3, sizeAttenuation: false, vertexColors: true, fog: false });
    const show = (visible) => {
      this.visible = visible;
      this.button.setAttribute("aria-pressed", String(visible));
      lookAt("lidars", visible ? lidars : []);
      onChange();
    };
    this.button = h("button", { onclick: () => show(!this.visible), hidden: !lidars.length }, "Lidar");
    show(true);
    for (const name of lidars) {
      const cloud = new THREE.Points(undefined, material);
      this.add(cloud);
      on(`scan/${name}`, (buffer) => {
        const origin = latest.now.rover.position;
        const points = Float32Array.from(new Float64Array(buffer), (value, index) => value - origin[index % 3]);
        const heights = points.filter((_, index) => index % 3 === 2);
        const shade = (z) => LOW.clone().lerp(HIGH, THREE.MathUtils.clamp(z / rover.radius + 0.4, 0, 1));
        const colors = Array.from(heights, (z) => shade(z).toArray()).flat();
        const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.BufferAttribute(points, 3));
        setGeometry(cloud, geometry.setAttribute("color", new THREE.Float32BufferAttribute(colors, 3)));
        cloud.position.set(origin[0], origin[1], origin[2] + 0.02 * rover.radius);
        onChange();
      });
    }
  }
}
