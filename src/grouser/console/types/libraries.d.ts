// What the page takes from the builds of three.js and uPlot that the server hands out.

export * as THREE from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
export { default as uPlot } from "uplot";
