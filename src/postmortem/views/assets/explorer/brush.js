// A bar chart of events in time. Dragging across it chooses a window; a click clears it.
function brush(ask) {
  const chart = make("div", { className: "brush", role: "img", ariaLabel: "Events in time" });
  const [first, hint, last] = [span(""), span(""), span("")];
  let bars, from = null;
  const length = () => bars.step * bars.count;
  const timeAt = (share) => bars.start + share * length();
  const shareOf = (time, open) => time ? clamp((Date.parse(`${time.replace(" ", "T")}Z`) - bars.start) / length()) : open;
  const clamp = (share) => Math.min(Math.max(share, 0), 1);
  const spell = (ms) => new Date(ms).toISOString().slice(0, -1).replace("T", " ").replace(".000", "");
  const box = (className, left, width, height) => make("div", { className, style: `left: ${100 * left}%; width: ${100 * width}%; height: ${height}%` });
  const shade = box("window", 0, 0, 100);

  function show({ since, until }) {
    const left = shareOf(since, 0), right = shareOf(until, 1);
    Object.assign(shade.style, { left: `${100 * left}%`, width: `${100 * (right - left)}%` });
    shade.hidden = !since && !until;
  }

  // In whole seconds, which are easier to edit, unless the logs are too short for that.
  function windowTo(event) {
    const to = clamp(event.offsetX / chart.clientWidth), unit = bars.step < 250 ? 1 : 1000;
    const edge = (round, share) => spell(round(timeAt(share) / unit) * unit);
    if (Math.abs(to - from) < 0.004) return { since: "", until: "" };
    return { since: edge(Math.floor, Math.min(from, to)), until: edge(Math.ceil, Math.max(from, to)) };
  }
  chart.onpointerdown = (event) => {
    if (event.button) return;
    from = clamp(event.offsetX / chart.clientWidth);
    chart.setPointerCapture(event.pointerId);
  };
  chart.onpointermove = (event) => from === null || show(windowTo(event));
  chart.onpointerup = (event) => {
    if (from !== null) ask({ search: windowTo(event) });
    from = null;
  };

  const element = make("div", {}, chart, make("div", { className: "axis" }, first, hint, last));
  function draw(shown) {
    element.hidden = !(bars = shown.bars);
    if (!bars) return;
    const tallest = Math.max(0, ...bars.filled.map(([, events]) => events));
    const bar = (className, place, events) => events ? [box(className, place / bars.count, 0.85 / bars.count, Math.max(100 * events / tallest, 2))] : [];
    chart.replaceChildren(...bars.filled.flatMap(([place, events, failures]) => [...bar("all", place, events), ...bar("failures", place, failures)]), shade);
    show(shown.form);
    first.textContent = spell(timeAt(0)).slice(0, 19);
    last.textContent = spell(timeAt(1)).slice(0, 19);
    hint.textContent = `Tallest bar: ${counted(tallest, "event")}. Orange: warnings and errors.${shade.hidden ? "" : " Click to clear the window."}`;
  }
  return { element, draw };
}
