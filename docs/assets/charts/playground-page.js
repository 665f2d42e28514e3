// The playground's page: every control at once, with the whole state kept in the URL.

import { python } from "../python.js";
import {
  parseChoice,
  parseInteger,
  parseList,
  parseNumber,
  parseQuery,
  writeQuery,
} from "./query.js";
import { formatNumber } from "./chart.js";
import { LAST_SAMPLE, createCurvePanel } from "./curves.js";
import { STATUSES, CHARTS, Descent, PLAYER, RATE, SOLVERS } from "./descent.js";
import { renderButton, renderCheckbox, fetchInitialScene, renderSlider } from "./panel.js";
import { MIN_POINT_COUNT, HEIGHT, MAX_POINT_COUNT, WIDTH, makePointsEditable } from "./points.js";

const SAVE_DELAY_MS = 150; // browsers refuse to update the URL at the rate of a drag's events
const RATES = Array.from({ length: 331 }, (_, i) => Number((10 ** (i / 100 - 3)).toPrecision(3)));

const renderSolverCheckbox = (name, i) =>
  `<label><input type="checkbox" name="solvers" value="${name}"> <code class="key series-${i}">${name}</code></label>`;

const HTML = `${CHARTS}<div class="pair">${RATE}${PLAYER}${STATUSES}</div>
  <div class="settings pair">
    <div class="controls">${renderButton("add", "Add a point")} ${renderButton("drop", "Remove the point")}
      <p class="chosen" role="status"></p></div>
    <div>${renderSlider("batch", "Mini-batch size")}</div>
    <div>${renderCheckbox("standardize", "Standardize x")} <small class="condition"></small></div>
    ${renderCheckbox("decay", "Let mini-batch's rate decay")}
    <div class="solvers" role="group" aria-label="Solvers">${SOLVERS.map(renderSolverCheckbox).join("")}</div>
  </div>`;

const parseCoordinates = (limit) =>
  parseList(
    (text) => (/^\d+(\.\d\d?)?$/.test(text) ? parseNumber(0, limit)(text) : undefined),
    MIN_POINT_COUNT,
    MAX_POINT_COUNT,
  );
const LINE_PARSERS = {
  x: parseCoordinates(WIDTH),
  y: parseCoordinates(HEIGHT),
  solvers: parseList(parseChoice(SOLVERS), 0, SOLVERS.length),
  rate: parseNumber(RATES[0], RATES.at(-1)),
  batch: parseInteger(1, MAX_POINT_COUNT),
  decay: parseChoice([true, false]),
  standardize: parseChoice([true, false]),
  step: parseInteger(0, 200),
  chosen: parseInteger(0, MAX_POINT_COUNT - 1),
};

/** Parse the line panel's parameters, dropping any that are inconsistent with its points. */
function parseLineQuery(query, settings, invalidNames) {
  const changes = parseQuery(query, LINE_PARSERS, invalidNames);
  const countValues = (name) => (changes[name] ?? settings[name]).length;
  function reject(name) {
    if (name in changes) invalidNames.add(name);
    delete changes[name];
  }
  if (countValues("x") !== countValues("y") || invalidNames.has("x") || invalidNames.has("y"))
    ["x", "y"].forEach(reject);
  if (changes.chosen >= countValues("x")) reject("chosen");
  return { ...changes, batch: Math.min(changes.batch ?? settings.batch, countValues("x")) };
}

function createLinePanel(root) {
  const panel = new Descent(root, HTML, HEIGHT);
  const drawPoints = makePointsEditable(panel, panel.lineChart);
  panel.drawPoints = () => {
    drawPoints();
    panel.scales.batch = panel.state.x.map((_, i) => i + 1);
    const condition = panel.scene?.condition_number;
    panel.findElement(".condition").textContent = condition
      ? `condition number ${formatNumber(condition)}`
      : "";
  };
  panel.scales.rate = RATES;
  panel.showsOptimum = true;
  return panel;
}

export async function mountPlayground(root) {
  const links = [...document.querySelectorAll(".presets a")];
  const names = links.map((link) => new URLSearchParams(link.search).get("preset"));
  const [firstCurve, ...presets] = await Promise.all(["penalty", ...names].map(fetchInitialScene));
  const line = createLinePanel(root);
  const curve = createCurvePanel(document.querySelector("#curve-panel"), firstCurve);
  const curveParsers = {
    degree: parseChoice(curve.scales.degree),
    penalty: parseChoice(curve.scales.penalty),
    kind: parseChoice(["ridge", "lasso"]),
    sample: parseInteger(1, LAST_SAMPLE),
  };
  let preset, shownQuery, timer;

  function loadFromUrl() {
    clearTimeout(timer);
    shownQuery = location.search;
    const query = new URLSearchParams(shownQuery);
    const invalidNames = new Set();
    preset = names.indexOf(
      parseQuery(query, { preset: parseChoice(names) }, invalidNames).preset ?? names[0],
    );
    line.pause();
    line.open(presets[preset], parseLineQuery(query, presets[preset].settings, invalidNames));
    curve.open(firstCurve, parseQuery(query, curveParsers, invalidNames));
    const warning = `The URL has an invalid parameter (${[...invalidNames].join(", ")}), which was ignored.`;
    document.querySelector("#url-warning").textContent = invalidNames.size ? warning : "";
    const isUntouched = !Object.keys(LINE_PARSERS).some((name) => query.has(name));
    if (isUntouched && !matchMedia("(prefers-reduced-motion)").matches) line.play();
    markPreset();
  }

  function markPreset() {
    const isPreset = line.request === JSON.stringify(presets[preset].settings);
    for (const [i, link] of links.entries()) link.ariaCurrent = isPreset && i === preset;
  }

  function buildQuery(name, lineState) {
    const query = new URLSearchParams({ preset: name });
    if (lineState) writeQuery(query, LINE_PARSERS, lineState, presets[preset].settings);
    writeQuery(query, curveParsers, curve.state, firstCurve.settings);
    return `?${query}`;
  }

  function saveToUrl() {
    shownQuery = buildQuery(names[preset], line.state);
    history.replaceState(history.state, "", shownQuery + location.hash);
    markPreset();
  }

  line.onchange = curve.onchange = () => {
    clearTimeout(timer);
    timer = setTimeout(saveToUrl, SAVE_DELAY_MS);
  };
  for (const [i, link] of links.entries()) {
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault(); // following the link would load Python again
      saveToUrl();
      history.pushState(null, "", buildQuery(names[i]));
      loadFromUrl();
    };
  }
  addEventListener("popstate", () => location.search !== shownQuery && loadFromUrl());
  loadFromUrl();
  // Whoever opens the playground is about to need Python. A failure is reported when they do.
  python.call("playground", presets[0].settings).catch(() => {});
}
