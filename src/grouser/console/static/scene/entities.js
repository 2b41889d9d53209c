// The other rovers and the objects, in the 3D view.

import { address, fetchJson, latest } from "/feed.js";
import { THREE } from "/libraries/three.js";
import "/objects.js";
import { unpackGeometry } from "/scene/meshes.js";
import { RoverModel } from "/scene/rover.js";

/** Moves a model a share of the way to a pose. Returns whether it has still some way to go. */
export function approach(model, { position, orientation }, share) {
  const [w, x, y, z] = orientation;
  const [place, attitude] = [new THREE.Vector3().fromArray(position), new THREE.Quaternion(x, y, z, w).normalize()];
  model.position.lerp(place, share);
  model.quaternion.slerp(attitude, share);
  return model.position.distanceTo(place) > 1e-3 || model.quaternion.angleTo(attitude) > 2e-3;
}

export class Entities extends THREE.Group {
  #rovers = new Map();
  #bodies = new Map();
  #material = new THREE.MeshLambertMaterial({ vertexColors: true, flatShading: true, side: THREE.DoubleSide });

  async loadRovers(onLoad) {
    for (const { name } of latest.setup.others) {
      this.#rovers.set(name, new RoverModel(await fetchJson(address("/rover", { name })), null));
      onLoad();
    }
  }

  /** Returns whether any model has still some way to go. */
  pose(share) {
    const shown = new Set();
    let moving = false;
    const show = (model, pose) => {
      moving = approach(model, pose, model.parent ? share : 1) || moving;
      if (!model.parent) this.add(model);
      shown.add(model);
    };
    for (const rover of latest.others ?? []) {
      const model = this.#rovers.get(rover.name);
      model?.setJoints(rover.joints);
      if (model) show(model, rover);
    }
    for (const body of latest.bodies) show(this.#model(body), body);
    for (const model of this.children.filter((one) => !shown.has(one))) this.remove(model);
    return moving;
  }

  /** A body's mesh, once it has been drawn. */
  meshOf({ number }) {
    return this.#bodies.get(number)?.children[0];
  }

  #model({ number, shape }) {
    if (!this.#bodies.has(number)) {
      const mesh = new THREE.Mesh(unpackGeometry(shape.mesh), this.#material);
      mesh.position.fromArray(shape.center);
      mesh.castShadow = true;
      this.#bodies.set(number, new THREE.Group().add(mesh));
    }
    return this.#bodies.get(number);
  }
}
