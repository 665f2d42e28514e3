// The line, the path of θ and the cost, step by step. The numbers come from browser/playground.py.

import { Chart, clamp, formatNumber, formatEquation } from "./chart.js";
import {
  NOTICE,
  Panel,
  renderButton,
  renderFigure,
  fetchInitialScene,
  renderSlider,
} from "./panel.js";

export const SOLVERS = [
  "batch_gd",
  "minibatch_gd",
  "coordinate_descent",
  "list_least_squares",
  "normal_equation",
  "qr",
];
const TICK_MS = 120;

export const CHARTS = `<div class="charts">
  ${renderFigure("line", "The line", "The points and each solver's line", "group")}
  ${renderFigure("path", "The path of θ", "Each solver's path across the contours of the cost")}
  ${renderFigure("cost", "The cost", "Each solver's cost against the step")}
  ${NOTICE}</div>`;
export const STATUSES = `<div class="statuses"></div><p class="spoken" role="status"></p>`;
export const RATE = `<div>${renderSlider("rate", "Learning rate α")}<div class="marks"><span class="safe-mark"></span></div></div>`;
export const PLAYER = `<div class="controls player">
  ${renderButton("next", "Step")} ${renderButton("play", "Play")} ${renderButton("rewind", "Rewind")}
  <input type="range" name="step" aria-label="Step"> <span class="position"></span></div>`;

/** A panel whose state's `step` is the step to show. Without one it shows the end of the run. */
export class Descent extends Panel {
  showsOptimum = false;
  #timer;

  constructor(root, html, height) {
    super(root, "playground", html);
    this.height = height;
    this.lineChart = new Chart(this.findElement(".line-chart"), "x", "y");
    this.pathChart = new Chart(this.findElement(".path-chart"), "θ₀", "θ₁");
    this.costChart = new Chart(this.findElement(".cost-chart"), "step", "J(θ)", { logY: true });
    if (!this.controls.step) return;
    this.controls.next.onclick = () => this.seek(Math.min(this.step + 1, this.lastStep));
    this.controls.rewind.onclick = () => this.seek(0);
    this.controls.play.onclick = () => (this.#timer ? this.seek(this.step) : this.play());
    this.controls.step.oninput = (event) => {
      event.stopPropagation();
      this.seek(Number(event.target.value));
    };
  }

  get lastStep() {
    return Math.max(0, ...Object.values(this.scene?.runs ?? {}).map((run) => run.cost.length - 1));
  }

  get step() {
    return Math.min(this.state.step ?? Infinity, this.lastStep);
  }

  /** Someone who goes to the end of the run stays at its end, however long the next run is. */
  seek(step) {
    this.pause();
    this.set({ step: step < this.lastStep ? step : undefined });
  }

  pause() {
    this.#timer = clearInterval(this.#timer);
    this.controls.play.textContent = "Play";
  }

  play() {
    if (this.step === this.lastStep) this.state.step = 0;
    this.controls.play.textContent = "Pause";
    this.#timer = setInterval(() => {
      this.state.step = this.step + 1 + Math.floor(this.step / 15); // the late steps are small
      if (this.step === this.lastStep) this.seek(this.lastStep);
      else this.draw();
    }, TICK_MS);
    this.draw();
  }

  draw = () => {
    const { lineChart, pathChart, costChart, scene, state } = this;
    lineChart.drawAxes([0, state.width], [0, this.height]);
    for (const chart of [lineChart, pathChart, costChart]) chart.setShapes();
    const runs = Object.entries(scene?.runs ?? {});
    this.findElement(".charts").classList.toggle("no-fit", !scene?.runs);
    if (scene?.runs) this.#drawContours();
    for (const [name, run] of runs) this.#drawRun(name, run);
    if (scene?.runs) pathChart.area.append(pathChart.createCross(scene.best.theta));
    this.drawPoints();
    this.#drawControls();

    const statuses = runs.map(([name, run]) => this.#renderStatus(name, run)).join("");
    const fallback = scene ? (scene.problem ?? "Tick a solver to see it fit the points.") : "";
    this.findElement(".statuses").innerHTML =
      (statuses || `<p>${fallback}</p>`) + this.#renderOptimum();
    // A screen reader hears how the run ends, and not every step of it.
    const spoken = scene?.problem ?? runs.map(([, run]) => run.status).join(" ");
    if (this.findElement(".spoken").textContent !== spoken)
      this.findElement(".spoken").textContent = spoken;
  };

  drawPoints() {
    const { x, y } = this.state;
    this.lineChart.area.append(...x.map((_, i) => this.lineChart.createDot([x[i], y[i]], "datum")));
  }

  /** The intercept and slope on x, for a θ that may be on z. */
  #toOriginalUnits([theta0, theta1]) {
    const slope = theta1 / this.scene.x_std;
    return [theta0 - slope * this.scene.x_mean, slope];
  }

  #createLine(theta, className) {
    const [intercept, slope] = this.#toOriginalUnits(theta);
    return this.lineChart.createLine(
      this.lineChart.xRange.map((x) => [x, intercept + slope * x]),
      className,
    );
  }

  #drawContours() {
    const { lineChart, pathChart, costChart, scene } = this;
    const last = Math.max(this.lastStep, 5);
    const z = `z = (x − ${formatNumber(scene.x_mean)}) / ${formatNumber(scene.x_std)}`;
    pathChart.xLabel = scene.x_mean ? `θ₀, for ${z}` : "intercept θ₀";
    pathChart.yLabel = scene.x_mean ? "θ₁, the slope on z" : "slope θ₁";
    pathChart.drawAxes(...scene.theta_ranges, true);
    costChart.drawAxes([0, last], scene.cost_range);
    lineChart.setShapes(this.#createLine(scene.best.theta, "best"));
    pathChart.setShapes(...scene.contours.map((ring) => pathChart.createLine(ring, "contour")));
    costChart.setShapes(
      costChart.createLine(
        [0, last].map((x) => [x, scene.best.cost]),
        "best",
      ),
    );
  }

  #drawRun(name, run) {
    const { lineChart, pathChart, costChart } = this;
    const style = `series-${SOLVERS.indexOf(name)}`;
    const path = run.theta.slice(0, this.step + 1);
    const curve = run.cost.slice(0, this.step + 1).map((cost, i) => [i, cost]);
    lineChart.area.append(this.#createLine(path.at(-1), style));
    pathChart.area.append(
      pathChart.createLine(path, `${style} path`),
      pathChart.createDot(path.at(-1), style),
    );
    costChart.area.append(
      costChart.createLine(curve, style),
      costChart.createDot(curve.at(-1), style),
    );
  }

  #renderStatus(name, run) {
    const now = Math.min(this.step, run.cost.length - 1);
    const onZ = this.scene.x_mean ? `${formatEquation(run.theta[now], "z")} = ` : "";
    const readout = `ŷ = ${onZ}${formatEquation(this.#toOriginalUnits(run.theta[now]))}, cost ${formatNumber(run.cost[now], 4)}`;
    return `<p data-solver="${name}"><code class="key series-${SOLVERS.indexOf(name)}">${name}</code>
      <samp>${readout}</samp> <span>${run.status}</span></p>`;
  }

  #renderOptimum() {
    const optimum = this.showsOptimum && this.scene?.best;
    if (!optimum) return "";
    const line = formatEquation(this.#toOriginalUnits(optimum.theta));
    return `<p class="optimum">The best line is ŷ = ${line}, with cost ${formatNumber(optimum.cost, 4)}.</p>`;
  }

  #drawControls() {
    if (this.controls.step) {
      Object.assign(this.controls.step, { max: this.lastStep, value: this.step });
      this.findElement(".position").textContent = this.lastStep
        ? `step ${this.step} of ${this.lastStep}`
        : "no steps";
    }
    if (this.controls.rate) {
      const [rates, safe] = [this.scales.rate, this.scene?.safe_rate];
      const lastSafeStop = rates.findLastIndex((rate) => rate < safe);
      const next = rates[lastSafeStop + 1] === safe ? 1 : 0.5;
      this.form.style.setProperty(
        "--safe",
        clamp((lastSafeStop + next) / (rates.length - 1), 0, 1),
      );
      this.findElement(".safe-mark").textContent = safe ? `safe below ${safe}` : "";
    }
  }
}

export async function mountDescent(root) {
  new Descent(root, CHARTS + PLAYER + STATUSES, 5).open(await fetchInitialScene("descent"), {
    step: 0,
  });
}

export async function mountRate(root) {
  const panel = new Descent(root, CHARTS + RATE + STATUSES, 5);
  panel.scales.rate = Array.from({ length: 100 }, (_, i) => (i + 1) / 1000);
  panel.open(await fetchInitialScene("rate"));
}
