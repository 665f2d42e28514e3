// A line to drag through lesson 1's points, with each residual drawn as a square.

import { Chart, clamp, formatNumber, formatEquation, createSvgElement } from "./chart.js";
import { NOTICE, Panel, renderButton, renderFigure, fetchInitialScene } from "./panel.js";

const [WIDTH, HEIGHT] = [6, 5];
const HEIGHT_STEP = 0.05;

const HTML = `<div class="charts">
  ${renderFigure("squares", "Drag the line, or either end", "Five points, a line and the square of each residual", "group")}
  ${NOTICE}</div><div class="statuses"><p role="status"><samp></samp> <span></span></p></div>
  <div class="controls">${renderButton("best", "Show the best line")} ${renderButton("again", "Start again")}</div>`;

export async function mountSquares(root) {
  const initialScene = await fetchInitialScene("squares");
  const {
    settings: { x, y },
    scene: { best },
  } = initialScene;
  const panel = new Panel(root, "playground", HTML);
  const chart = new Chart(panel.findElement("svg"), "x", "y");

  // The state is the line's height at each end.
  const start = { ends: [1, 4] };
  const getHeightAt = (x, [left, right] = panel.state.ends) => left + ((right - left) * x) / WIDTH;
  function moveEnds(deltaY, sides) {
    // One offset for both ends, so that the slope survives a drag to the edge.
    const heights = sides.map((side) => panel.state.ends[side]);
    const offset = clamp(
      Math.round(deltaY / HEIGHT_STEP) * HEIGHT_STEP,
      -Math.min(...heights),
      HEIGHT - Math.max(...heights),
    );
    panel.set({
      ends: panel.state.ends.map((height, side) =>
        sides.includes(side) ? height + offset : height,
      ),
    });
  }
  function addHandle(node, sides) {
    const getCurrentHeight = (x) =>
      sides.length === 2 ? getHeightAt(x) : panel.state.ends[sides[0]];
    return chart.addHandle(
      node,
      ([x, y]) => moveEnds(y - getCurrentHeight(x), sides),
      ([, up]) => moveEnds(up * HEIGHT_STEP, sides),
    );
  }
  const grip = addHandle(
    createSvgElement("polyline", { class: "grip", "aria-label": "The line. Up and Down move it." }),
    [0, 1],
  );
  const knobs = [0, 1].map((side) =>
    addHandle(createSvgElement("circle", { class: "point knob", r: 7 }), [side]),
  );

  panel.draw = () => {
    const ends = panel.state.ends.map((height, side) => [side * WIDTH, height]);
    const residuals = x.map((_, i) => y[i] - getHeightAt(x[i]));
    const cost = residuals.reduce((sum, r) => sum + r * r, 0) / x.length;
    chart.drawAxes([-0.3, WIDTH + 0.3], [0, HEIGHT], true);
    chart.setShapes(
      ...residuals.map((r, i) =>
        chart.createBox([x[i], y[i]], [x[i] + Math.abs(r), y[i] - r], "square"),
      ),
      chart.createLine(ends, "series-0"),
      ...x.map((_, i) => chart.createDot([x[i], y[i]], "datum")),
    );
    grip.setAttribute("points", ends.map((end) => chart.toPixels(end)).join(" "));
    for (const [side, [at, height]] of ends.entries()) {
      chart.moveHandle(
        knobs[side],
        [at, height],
        `The line's height at x = ${at} is ${formatNumber(height)}. Up and Down move it.`,
      );
    }
    const theta = [getHeightAt(0), getHeightAt(1) - getHeightAt(0)];
    panel.findElement("samp").textContent =
      `ŷ = ${formatEquation(theta)}, cost ${formatNumber(cost, 4)}`;
    const remark = cost < best.cost + 1e-9 ? "No line does better." : "Can you make it smaller?";
    panel.findElement(".statuses span").textContent =
      `The cost is the mean area of the squares. ${remark}`;
  };
  panel.controls.best.onclick = () =>
    panel.set({ ends: [best.theta[0], best.theta[0] + WIDTH * best.theta[1]] });
  panel.controls.again.onclick = () => panel.set(start);
  panel.open(initialScene, start);
}
