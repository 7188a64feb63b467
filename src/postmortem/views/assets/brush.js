// A bar chart of events in time. Dragging across it chooses a window; a click clears it.
function render({ model, el }) {
  el.innerHTML = '<div class="pm-brush"></div><div class="pm-brush-axis"><span></span><span></span><span></span></div>';
  const chart = el.firstChild, [first, hint, last] = el.lastChild.children;
  const length = () => model.get("step") * model.get("bars").count;
  const timeAt = (share) => model.get("start") + share * length();
  const spell = (ms) => `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const box = (left, width, style) => {
    const div = chart.appendChild(document.createElement("div"));
    Object.assign(div.style, { left: `${100 * left}%`, width: `${100 * width}%` }, style);
    return div;
  };

  function draw(window = model.get("window")) {
    const { count, filled } = model.get("bars"), tallest = Math.max(1, ...filled.map((bar) => bar[1]));
    chart.replaceChildren();
    for (const [place, events, failures] of filled) {
      for (const [height, background] of [[events, "#9aa3ad"], [failures, "#d55e00"]]) {
        if (height) box(place / count, 0.9 / count, { height: `${Math.max(100 * height / tallest, 2)}%`, background });
      }
    }
    if (window.length) box((window[0] - timeAt(0)) / length(), (window[1] - window[0]) / length()).className = "window";
    first.textContent = spell(timeAt(0));
    last.textContent = spell(timeAt(1));
    hint.textContent = window.length ? `${spell(window[0])} to ${spell(window[1])}; click to clear`
      : `Drag to choose a window. The tallest bar is ${tallest.toLocaleString("en")} events; orange is warnings and errors.`;
  }

  let from = null;
  const shareAt = (event) => Math.min(Math.max(event.offsetX / chart.clientWidth, 0), 1);
  const windowTo = (to) => Math.abs(to - from) < 0.004 ? [] : [timeAt(Math.min(from, to)), timeAt(Math.max(from, to))];
  chart.onpointerdown = (event) => { from = shareAt(event); chart.setPointerCapture(event.pointerId); };
  chart.onpointermove = (event) => from === null || draw(windowTo(shareAt(event)));
  chart.onpointerup = (event) => {
    model.set("window", windowTo(shareAt(event)));
    model.save_changes();
    from = null;
    draw();
  };
  model.on("change:bars", () => draw());
  draw();
}

export default { render };
