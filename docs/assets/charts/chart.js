// A small SVG chart. It is drawn in screen pixels, so its labels keep their size on a phone.

const MARGIN = { left: 42, right: 10, top: 8, bottom: 34 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const MAX_PIXEL_DISTANCE = 1e5; // pixels; browsers drop a path that reaches much farther

export function createSvgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Format `value` to `count` significant digits. Rounding error near zero is shown as 0. */
export function formatNumber(value, count = 3) {
  const short = Number(Number(value.toFixed(12)).toPrecision(count));
  return (Math.abs(short) < 1e6 ? String(short) : short.toExponential()).replace(/^-/, "−");
}

export function formatEquation([intercept, slope], variable = "x") {
  return `${formatNumber(intercept)} + ${formatNumber(slope)}${variable}`.replace("+ −", "− ");
}

/** Return a few round numbers between `low` and `high`. */
function computeTicks([low, high], pixels, smallest = 0) {
  const minSpacing = Math.max((high - low) / clamp(pixels / 30, 3, 7), smallest);
  const spacing = [1, 2, 5, 10]
    .map((n) => n * 10 ** Math.floor(Math.log10(minSpacing)))
    .find((n) => n >= minSpacing);
  const first = Math.ceil(low / spacing);
  const length = Math.floor(high / spacing) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * spacing).toPrecision(6)));
}

export class Chart {
  /** With `logY`, the vertical range is given in powers of ten. `xTicks` gives [x, label] pairs. */
  constructor(svg, xLabel, yLabel, { logY = false, xTicks } = {}) {
    Object.assign(this, { svg, xLabel, yLabel, logY, xTicks });
    this.axes = createSvgElement("g", { class: "axes", "aria-hidden": true });
    this.area = createSvgElement("svg", { x: MARGIN.left, y: MARGIN.top }); // a nested svg clips its content
    this.handles = createSvgElement("g", { transform: `translate(${MARGIN.left} ${MARGIN.top})` });
    svg.append(this.axes, this.area, this.handles);
  }

  /** Draw the axes. With `square`, widen one range so that a circle looks round. */
  drawAxes(xRange, yRange, square = false) {
    const width = Math.max(1, this.svg.clientWidth - MARGIN.left - MARGIN.right);
    const height = Math.max(1, this.svg.clientHeight - MARGIN.top - MARGIN.bottom);
    if (square) {
      const unit = Math.max((xRange[1] - xRange[0]) / width, (yRange[1] - yRange[0]) / height);
      const widen = ([low, high], size) =>
        [-1, 1].map((side) => (low + high + side * unit * size) / 2);
      [xRange, yRange] = [widen(xRange, width), widen(yRange, height)];
    }
    Object.assign(this, { xRange, yRange, width, height });
    this.area.setAttribute("width", width);
    this.area.setAttribute("height", height);

    const { left, top } = MARGIN;
    const createLabel = (x, y, label, more) =>
      createSvgElement("text", { x: left + x, y: top + y, ...more }, label);
    const yTicks = computeTicks(yRange, height * 1.3, this.logY ? 1 : 0).map((y) =>
      this.logY ? Number(`1e${y}`) : y,
    );
    const isLong = (y) => Math.abs(y) >= 1e4 || (this.logY && y < 0.01);
    const formatTick = (y) => (isLong(y) ? y.toExponential().replace("+", "") : y);
    const xTicks = this.xTicks ?? computeTicks(xRange, width).map((x) => [x, x]);
    this.axes.replaceChildren(
      createSvgElement("rect", { x: left, y: top, width, height }),
      ...xTicks.map(([x, label]) => createLabel(this.toPixels([x, 1])[0], height + 14, label)),
      ...yTicks.map((y) =>
        createLabel(-5, this.toPixels([0, y])[1] + 4, formatTick(y), { class: "end" }),
      ),
      createLabel(width / 2, height + 29, this.xLabel),
      createLabel(0, 0, this.yLabel, {
        transform: `translate(2 ${top + left + height / 2}) rotate(-90)`,
      }),
    );
  }

  toPixels([x, y]) {
    const fraction = (value, [low, high]) => (value - low) / (high - low);
    const pixelX = fraction(x, this.xRange) * this.width;
    const pixelY = (1 - fraction(this.logY ? Math.log10(y) : y, this.yRange)) * this.height;
    const shrink = Math.min(1, MAX_PIXEL_DISTANCE / Math.hypot(pixelX, pixelY));
    return Number.isFinite(pixelY)
      ? [pixelX * shrink, pixelY * shrink]
      : [pixelX, MAX_PIXEL_DISTANCE];
  }

  /** Return the position of a pointer event in data coordinates. */
  fromPointer({ clientX, clientY }) {
    const box = this.svg.getBoundingClientRect();
    const value = (fraction, [low, high]) => low + fraction * (high - low);
    return [
      value((clientX - box.left - MARGIN.left) / this.width, this.xRange),
      value(1 - (clientY - box.top - MARGIN.top) / this.height, this.yRange),
    ];
  }

  /** Add a shape that a pointer or the arrow keys can move. `nudge` receives the arrow key's direction. */
  addHandle(node, drag, nudge) {
    node.setAttribute("tabindex", 0);
    node.setAttribute("role", "application");
    node.onpointerdown = (event) => {
      node.setPointerCapture(event.pointerId);
      node.focus({ preventScroll: true });
    };
    node.onpointermove = (event) => {
      if (node.hasPointerCapture(event.pointerId)) drag(this.fromPointer(event));
    };
    // A finger on a handle drags it; anywhere else it scrolls the page.
    node.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    node.onkeydown = (event) => {
      if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
      event.preventDefault();
      nudge(ARROWS[event.key]);
    };
    this.handles.append(node);
    return node;
  }

  moveHandle(circle, point, label) {
    const [x, y] = this.toPixels(point);
    circle.setAttribute("cx", x);
    circle.setAttribute("cy", y);
    circle.setAttribute("aria-label", label);
  }

  createBox(corner, opposite, className) {
    const [[x1, y1], [x2, y2]] = [this.toPixels(corner), this.toPixels(opposite)];
    return createSvgElement("path", { d: `M${x1},${y1} H${x2} V${y2} H${x1} Z`, class: className });
  }

  createLine(points, className) {
    return createSvgElement("polyline", {
      points: points.map((p) => this.toPixels(p)).join(" "),
      class: className,
    });
  }

  createDot(point, className, r = 4.5) {
    const [cx, cy] = this.toPixels(point);
    return createSvgElement("circle", { cx, cy, r, class: className });
  }

  createCross(point) {
    return createSvgElement("path", {
      d: `M${this.toPixels(point)} m-5,-5 l10,10 m0,-10 l-10,10`,
      class: "cross",
    });
  }

  setShapes(...shapes) {
    this.area.replaceChildren(...shapes);
  }
}
