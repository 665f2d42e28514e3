// A polynomial with a degree and a penalty, evaluated on held-out points. The numbers come from browser/curves.py.

import { Chart, formatNumber } from "./chart.js";
import {
  NOTICE,
  Panel,
  renderButton,
  renderFigure,
  fetchInitialScene,
  renderSlider,
} from "./panel.js";

export const LAST_SAMPLE = 999;
const TICKS = { degree: [1, 3, 6, 9, 12], penalty: [0, 0.0001, 0.1, 10] };

const renderRadio = (kind) =>
  `<label><input type="radio" name="kind" value="${kind}"> ${kind}</label>`;

function renderPanel(against) {
  const includeIfPenalized = (part) => (against === "penalty" ? part : "");
  return `<div class="charts">
    ${renderFigure("curve", "The curve", "The training points, the held-out points, the true curve and the fitted one")}
    ${renderFigure("error", "The errors", `The training and held-out errors against the ${against}`)}
    ${includeIfPenalized(renderFigure("bars", "Coefficients", "The standardized coefficient of each power of x"))}
    ${NOTICE}</div>
    <div class="pair">${renderSlider("degree", "Degree")} ${includeIfPenalized(renderSlider("penalty", "Penalty"))}</div>
    <div class="controls">${renderButton("resample", "New sample")} ${includeIfPenalized(renderRadio("ridge") + renderRadio("lasso"))}
      <small>● training &ensp; ○ held out &ensp; ┄ the true curve</small></div>
    <div class="statuses"><p role="status">
      <samp class="key series-0"></samp> <samp class="key series-1"></samp> <span></span></p></div>`;
}

/** The panel, not yet opened. Its errors are drawn `against` the degree or the penalty. */
export function createCurvePanel(root, { settings: { against }, scene: { scales } }) {
  const panel = new Panel(root, "curves", renderPanel(against));
  panel.scales = scales;
  panel.controls.resample.onclick = () =>
    panel.set({ sample: (panel.state.sample % LAST_SAMPLE) + 1 });

  const stops = scales[against];
  const xTicks = TICKS[against].map((label) => [stops.indexOf(label), label]);
  const curveChart = new Chart(panel.findElement(".curve-chart"), "x", "y");
  const errorChart = new Chart(panel.findElement(".error-chart"), against, "MSE", {
    logY: true,
    xTicks,
  });
  const barChart =
    against === "penalty" && new Chart(panel.findElement(".bars-chart"), "power of x", "θ");

  panel.draw = () => {
    const { scene } = panel;
    if (!scene) return;
    curveChart.drawAxes([-1.05, 1.05], [-2.2, 2.2]);
    curveChart.setShapes(
      curveChart.createLine(scene.truth, "best"),
      ...scene.held_out.map((point) => curveChart.createDot(point, "hollow", 3)),
      curveChart.createLine(scene.curve, "series-2 solid"),
      ...scene.training.map((point) => curveChart.createDot(point, "series-0", 4)),
    );
    errorChart.drawAxes([-0.5, stops.length - 0.5], scene.error_range);
    errorChart.setShapes();
    for (const [i, name] of ["training", "held-out"].entries()) {
      const errors = scene.errors[i].map((error, stop) => [stop, error]);
      errorChart.area.append(
        errorChart.createLine(errors, `series-${i}`),
        errorChart.createDot(errors[scene.stop], `series-${i}`),
      );
      panel.findElement(`samp.series-${i}`).textContent =
        `${name} MSE ${formatNumber(errors[scene.stop][1])}`;
    }
    panel.findElement(".statuses span").textContent = scene.status;
    if (!barChart) return;
    const reach = 1.1 * Math.max(1, ...scene.theta.map(Math.abs));
    barChart.drawAxes([0.3, 12.7], [-reach, reach]);
    barChart.setShapes(
      barChart.createLine(
        [
          [0, 0],
          [13, 0],
        ],
        "contour",
      ),
      ...scene.theta.map((value, i) =>
        value ? barChart.createBox([i + 0.65, 0], [i + 1.35, value], "bar") : "",
      ),
    );
  };
  return panel;
}

export async function mountCurves(root) {
  const first = await fetchInitialScene(root.dataset.chart);
  createCurvePanel(root, first).open(first);
}
