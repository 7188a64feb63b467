
const PHONE_WIDTH = 600;
// What A4 and Letter both have room for, under a heading and its paragraph.
const PAPER = { width: 680, height: 800 };

const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);
const isObject = (value) => value?.constructor === Object;

// `changes` has only what differs, and names the items of a list by their index.
function patch(target, changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (isObject(value) && target[key]) patch(target[key], value);
    else target[key] = value;
  }
}

// The figure for a width, and no taller than `tallest`.
function fitted(figure, width, tallest) {
  if (width < PHONE_WIDTH) patch(figure, figure.narrow ?? {});
  const { data, layout = {}, config } = figure, height = layout.height ?? 400;
  // One that is too tall is half squeezed and half shrunk, so that its labels stay apart and legible.
  const shrink = Math.sqrt(Math.min(1, tallest / height));
  return {
    data,
    layout: { ...layout, width: width / shrink, height: height * shrink },
    config: { ...config, responsive: false, showSendToCloud: false },
  };
}

// What the reader has zoomed to and hidden, as changes to the figure.
function viewOf({ data = [], layout = {} }) {
  const zoomed = Object.entries(layout).filter(([, axis]) => axis?.autorange === false && !axis.fixedrange);
  return {
    data: { ...data.map(({ visible }) => ({ visible })) },
    layout: Object.fromEntries(zoomed.map(([name, { range }]) => [name, { range, autorange: false }])),
  };
}

// Drawn anew, since plotly keeps a legend's old place when a chart is only resized.
function drawChart(element, width, tallest = Infinity) {
  const figure = fitted(dataOf(element), width, tallest), { layout } = figure;
  patch(figure, viewOf(element));
  Plotly.newPlot(element, figure);
  element.style.setProperty("--shape", layout.width / layout.height);
  for (const svg of element.querySelectorAll(".main-svg")) svg.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
}

const charts = document.querySelectorAll(".chart");
let isPrinting = false, unfolded = [];

function fitToScreen(element) {
  const width = element.clientWidth;
  if (!isPrinting && width && width !== element.layout?.width) drawChart(element, width);
}

const contents = document.querySelector("nav details");
if (contents) contents.open = innerWidth >= 1100;

for (const element of document.querySelectorAll(".flame")) drawFlame(element, dataOf(element));
for (const element of charts) {
  fitToScreen(element);
  new ResizeObserver(() => requestAnimationFrame(() => fitToScreen(element))).observe(element);
  // plotly would zoom on a swipe. A tap still reaches it, as the mouse events that a browser makes of one.
  element.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
}

addEventListener("beforeprint", () => {
  isPrinting = true;
  unfolded = document.querySelectorAll("details[data-print]:not([open])");
  for (const details of unfolded) details.open = true;
  for (const element of charts) drawChart(element, PAPER.width, PAPER.height);
});
addEventListener("afterprint", () => {
  isPrinting = false;
  for (const details of unfolded) details.open = false;
  charts.forEach(fitToScreen);
});
