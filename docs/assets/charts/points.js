// The playground's points: chosen, moved, added and removed by pointer or keyboard.

import { clamp, createSvgElement } from "./chart.js";

export const [MIN_POINT_COUNT, MAX_POINT_COUNT] = [2, 60];
export const [WIDTH, HEIGHT] = [4, 8];

const clampCoordinate = (value, limit) => Number(clamp(value, 0, limit).toFixed(2));

/** Attach the points' event handlers, and return the function that draws them. */
export function makePointsEditable(panel, chart) {
  const handles = chart.handles.children;
  const showMessage = (text) => (panel.findElement(".chosen").textContent = text);

  function setPoint(index, [x, y]) {
    const [xs, ys] = [[...panel.state.x], [...panel.state.y]];
    [xs[index], ys[index]] = [clampCoordinate(x, WIDTH), clampCoordinate(y, HEIGHT)];
    panel.set({ x: xs, y: ys, chosen: index });
  }

  function addPoint(position) {
    if (handles.length === MAX_POINT_COUNT)
      return showMessage(`${MAX_POINT_COUNT} points is the most. Remove one to add another.`);
    setPoint(handles.length, position);
    chart.handles.lastChild.focus({ preventScroll: true });
  }

  function removePoint() {
    const { x, y, chosen, batch } = panel.state;
    if (x.length === MIN_POINT_COUNT)
      return showMessage(`A line needs ${MIN_POINT_COUNT} points, so these stay.`);
    if (chosen === undefined)
      return showMessage("Choose a point first: click it, tap it or Tab to it.");
    const [hadFocus, remainingCount] = [handles[chosen] === document.activeElement, x.length - 1];
    const next = Math.min(chosen, remainingCount - 1);
    panel.set({
      x: x.toSpliced(chosen, 1),
      y: y.toSpliced(chosen, 1),
      chosen: next,
      batch: Math.min(batch, remainingCount),
    });
    if (hadFocus) handles[next].focus();
  }

  function addHandle(index) {
    const nudge = ([deltaX, deltaY]) =>
      setPoint(index, [panel.state.x[index] + deltaX / 10, panel.state.y[index] + deltaY / 10]);
    const handle = chart.addHandle(
      createSvgElement("circle", { class: "point", r: 5 }),
      (position) => setPoint(index, position),
      nudge,
    );
    handle.addEventListener("focus", () => panel.set({ chosen: index }));
  }

  chart.svg.addEventListener("click", (event) => {
    const [x, y] = chart.fromPointer(event);
    if (!event.target.closest(".point") && x >= 0 && y >= 0) addPoint([x, y]);
  });
  chart.svg.addEventListener("keydown", (event) => {
    if (event.key === "Delete" || event.key === "Backspace") removePoint();
    const indexOffset = { PageDown: 1, PageUp: -1 }[event.key];
    if (!indexOffset) return;
    event.preventDefault();
    handles[(panel.state.chosen + indexOffset + handles.length) % handles.length].focus();
  });
  panel.controls.add.onclick = () => addPoint([WIDTH * Math.random(), HEIGHT * Math.random()]);
  panel.controls.drop.onclick = removePoint;

  let shownText;
  return function drawPoints() {
    const { x, y, chosen } = panel.state;
    while (handles.length > x.length) chart.handles.lastChild.remove();
    while (handles.length < x.length) addHandle(handles.length);
    for (const [i, handle] of [...handles].entries()) {
      chart.moveHandle(handle, [x[i], y[i]], `Point at x = ${x[i]}, y = ${y[i]}`);
      handle.classList.toggle("is-chosen", i === chosen);
      // A roving tabindex: Tab leaves the chart without selecting each later point on the way.
      handle.setAttribute("tabindex", i === (chosen ?? 0) ? 0 : -1);
    }
    const text =
      chosen === undefined
        ? "Drag a point, or click an empty place to add one."
        : `Chosen: x = ${x[chosen]}, y = ${y[chosen]}. Arrow keys move it, Delete removes it, and Page Down chooses the next.`;
    if (text !== shownText) showMessage(text); // a limit's message stays until the points change
    shownText = text;
  };
}
