// What every chart shares: a form whose controls change its state, and Python's scene for that state.

import { python } from "../python.js";

/** Fetch a chart's initial settings and scene, which the build computed. */
export async function fetchInitialScene(name) {
  const response = await fetch(new URL(`../vendor/charts/${name}.json`, import.meta.url));
  return response.json();
}

export const renderFigure = (name, title, description, role = "img") =>
  `<figure><figcaption>${title}</figcaption>
   <svg class="${name}-chart" role="${role}" aria-label="${description}"></svg></figure>`;

export const renderSlider = (name, label) =>
  `<label class="slider">${label} = <b data-shows="${name}"></b>
   <input type="range" name="${name}" aria-label="${label}"></label>`;

export const renderCheckbox = (name, label) =>
  `<label><input type="checkbox" name="${name}"> ${label}</label>`;

export const renderButton = (name, label) =>
  `<button type="button" name="${name}">${label}</button>`;

export const NOTICE = `<p class="notice" role="status"></p>`;

export class Panel {
  /** The values that each slider runs through, by its name. */
  scales = {};
  draw = () => {};
  onchange = () => {};
  #isRequesting = false;

  /** `module` names the file of docs/tooling/browser that turns settings into a scene. */
  constructor(root, module, html) {
    root.innerHTML = `<form class="panel" autocomplete="off">${html}</form>`;
    this.module = module;
    this.form = root.firstChild;
    this.controls = this.form.elements;
    this.form.onsubmit = (event) => event.preventDefault();
    this.form.oninput = ({ target }) => this.#readControl(target);
    new ResizeObserver(() => this.state && this.draw()).observe(this.findElement(".charts"));
  }

  findElement(selector) {
    return this.form.querySelector(selector);
  }

  /** Restart from an initial scene. Keys of the state that are not its settings only affect the drawing. */
  open({ settings, scene }, changes = {}) {
    this.settingNames = Object.keys(settings);
    this.state = { ...settings, ...changes };
    this.scene = this.request === JSON.stringify(settings) ? scene : undefined;
    this.sceneRequest = this.scene && this.request;
    this.#update();
  }

  set(changes) {
    Object.assign(this.state, changes);
    this.onchange();
    this.#update();
  }

  get request() {
    return JSON.stringify(this.state, this.settingNames);
  }

  #readControl({ name, type, value, checked }) {
    if (name === "solvers") this.set({ solvers: new FormData(this.form).getAll(name) });
    else if (type === "checkbox") this.set({ [name]: checked });
    else if (type === "range") this.set({ [name]: this.scales[name]?.[value] ?? Number(value) });
    else this.set({ [name]: value });
  }

  #showControls() {
    for (const input of this.form.querySelectorAll("input")) {
      const [value, scale] = [this.state[input.name], this.scales[input.name]];
      if (input.name === "solvers") input.checked = value.includes(input.value);
      else if (input.type === "checkbox") input.checked = value;
      else if (input.type === "radio") input.checked = value === input.value;
      else if (scale) {
        input.max = scale.length - 1;
        input.value = scale.findLastIndex((stop) => stop <= value);
        input.ariaValueText = this.findElement(`[data-shows=${input.name}]`).textContent = value;
      }
    }
  }

  #setStatus(status, notice = "") {
    this.form.dataset.state = status;
    this.findElement(".notice").textContent = notice;
  }

  #update() {
    this.#requestScene(); // first, so that Python works while the controls are redrawn
    this.draw();
    this.#showControls();
  }

  /** Request from Python a new scene. Changes made meanwhile are sent together, so a drag never queues up. */
  async #requestScene() {
    if (this.#isRequesting) return;
    this.#isRequesting = true;
    try {
      while (this.sceneRequest !== this.request) {
        const [request, start] = [this.request, performance.now()];
        if (python.state === "ready") this.#setStatus("updating");
        else this.#setStatus("loading", "Loading Python…");
        this.scene = await python.call(this.module, JSON.parse(request));
        this.sceneRequest = request;
        this.draw();
        performance.measure("chart update", { start });
      }
      this.#setStatus("ready");
    } catch (error) {
      this.#setStatus("failed", `${error.message} Move any control to try again.`);
    }
    this.#isRequesting = false;
  }
}
