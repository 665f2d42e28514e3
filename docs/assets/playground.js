// Starts each chart that a page embeds with <div data-chart="name"></div>.

import { mountCurves } from "./charts/curves.js";
import { mountDescent, mountRate } from "./charts/descent.js";
import { mountPlayground } from "./charts/playground-page.js";
import { mountSquares } from "./charts/squares.js";

const CHARTS = {
  squares: mountSquares,
  descent: mountDescent,
  rate: mountRate,
  degree: mountCurves,
  penalty: mountCurves,
  playground: mountPlayground,
};

for (const root of document.querySelectorAll("[data-chart]")) {
  CHARTS[root.dataset.chart](root).catch((error) => {
    root.textContent = "This chart could not be loaded. Check the connection, and reload the page.";
    console.error(error);
  });
}
