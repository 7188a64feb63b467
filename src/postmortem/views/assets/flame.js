// A flame graph on a canvas, root at the top. `data` holds column arrays in which a parent comes
// before its children, and the `state` to open on. `changed` is told of each new state.
// Nothing here recurses, because stacks can be very deep. Returns a function that ends it.
function drawFlame(element, data, changed = () => {}) {
  const ROW = 19, VIEWPORT = 440;
  // Where the graph cannot scroll by itself it is drawn whole, with lower rows if need be.
  const PAPER = { width: 680, tallest: 720, ratio: 3 }, TOUCH = { tallest: 3000 };
  const OURS = (shade) => `hsl(36 88% ${62 + shade}%)`, THEIRS = (shade) => `hsl(203 48% ${74 + shade}%)`;
  const HIT = "#e58fc0", HOLDS_HIT = "#cdb8f0", MISS = "#dfe3e8", INK = "#14181d";

  element.classList.add("pm-flame");
  element.innerHTML = `<div class="title"></div><div class="controls">
      <input type="search" placeholder="Search frames" aria-label="Search frames">
      <select aria-label="View"><option value="down">Top down</option><option value="up">Inverted</option>
        <option value="callers">Callers of the selected frame</option>
        <option value="callees">Callees of the selected frame</option></select>
      <label><input type="checkbox" name="fold"> Fold library frames</label>
      <label><input type="checkbox" name="diff"> Against the baseline</label>
      <button>Reset</button><span class="matched" aria-live="polite"></span></div>
    <div class="viewport" tabindex="0" role="application"><div><canvas></canvas></div></div>
    <div class="status" aria-live="polite"></div><div class="colours"></div><div class="key"></div>
    <div class="keys">Arrows move, Enter or a click zooms, Escape resets, / searches.</div>`;
  const [title, search, view, fold, diff, reset, matched, viewport, canvas, status, colours, key] =
    [".title", "[type=search]", "select", "[name=fold]", "[name=diff]", "button", ".matched", ".viewport", "canvas", ".status", ".colours", ".key"]
      .map((selector) => element.querySelector(selector));
  // Or JupyterLab would move between cells on an arrow, and delete this one on "dd".
  for (const control of [search, view, fold, diff, reset, viewport]) control.dataset.lmSuppressShortcuts = "true";

  const whole = measured({ ...data, before: data.before ?? data.own.map(() => 0), hidden: [] });
  let tree = whole, focus = 0, cursor = 0, selected = null, hits = null, boxes = [], row = ROW, isPrinting = false;

  // The trees

  // Add each node's total, its depth and its children.
  function measured(nodes) {
    const total = Float64Array.from(nodes.own), totalBefore = Float64Array.from(nodes.before);
    const children = [], depth = new Int32Array(total.length);
    for (let node = total.length - 1; node > 0; node--) {
      total[nodes.parent[node]] += total[node];
      totalBefore[nodes.parent[node]] += totalBefore[node];
      (children[nodes.parent[node]] ??= []).push(node);
    }
    for (let node = 1; node < total.length; node++) depth[node] = depth[nodes.parent[node]] + 1;
    return { ...nodes, total, totalBefore, children, depth };
  }

  // The frames from the root, which is left out, down to a node.
  function stackOf(nodes, leaf) {
    const stack = [];
    for (let node = leaf; node; node = nodes.parent[node]) stack.push(nodes.frame[node]);
    return stack.reverse();
  }

  // Every view is the same stacks, each rewritten as steps and merged again.
  // A step is a frame, and then those that are folded into it.
  function rewritten(rewrite) {
    const nodes = { frame: [whole.frame[0]], parent: [0], own: [0], before: [0], hidden: [] }, known = new Map();
    for (let leaf = 0; leaf < whole.frame.length; leaf++) {
      const steps = (whole.own[leaf] || whole.before[leaf]) && rewrite(stackOf(whole, leaf));
      if (!steps) continue;
      let at = 0;
      for (const step of steps) {
        const edge = at * data.names.length + step[0];
        if (!known.has(edge)) {
          known.set(edge, nodes.frame.length);
          nodes.frame.push(step[0]); nodes.parent.push(at); nodes.own.push(0); nodes.before.push(0);
        }
        at = known.get(edge);
        for (let i = 1; whole.own[leaf] && i < step.length; i++) (nodes.hidden[at] ??= new Set()).add(step[i]);
      }
      nodes.own[at] += whole.own[leaf];
      nodes.before[at] += whole.before[leaf];
    }
    return measured(nodes);
  }

  const unfolded = (stack) => stack.map((frame) => [frame]);

  // Our frames, and each call that leaves them. A stack with none of ours keeps its leaf.
  function folded(stack) {
    const steps = [], outer = [];
    stack.forEach((frame, i) => {
      const isLastChance = !steps.length && i === stack.length - 1;
      if (data.ours[frame] || data.ours[stack[i - 1]] || frame === selected || isLastChance) steps.push([frame].concat(outer.splice(0)));
      else (steps.at(-1) ?? outer).push(frame);
    });
    return steps;
  }

  const isSelected = (step) => step[0] === selected;
  const VIEWS = {
    down: { order: (steps) => steps, key: () => "Callers are above their callees." },
    up: { order: (steps) => steps.reverse(), key: () => "Inverted: the innermost frames are at the top, and their callers below them." },
    callers: {
      order: (steps) => steps.some(isSelected) && steps.slice(0, steps.findLastIndex(isSelected) + 1).reverse(),
      key: () => `The callers of ${data.labels[selected]} are below it.`,
    },
    callees: {
      order: (steps) => steps.some(isSelected) && steps.slice(steps.findIndex(isSelected)),
      key: () => `The callees of ${data.labels[selected]} are below it.`,
    },
  };

  function rebuild() {
    const stepsOf = fold.checked ? folded : unfolded;
    tree = view.value === "down" && !fold.checked ? whole : rewritten((stack) => VIEWS[view.value].order(stepsOf(stack)));
    focus = cursor = 0;
  }

  // Searching

  // The JVM spells one name with dots in some places and with slashes in others.
  const plain = (text) => text.toLowerCase().replaceAll("/", ".");
  const percent = (weight) => `${(100 * weight / whole.total[0]).toFixed(1)}%`;
  const isHit = (node) => hits[tree.frame[node]];
  const holdsHit = (node) => [...tree.hidden[node] ?? []].some((frame) => hits[frame]);

  function find() {
    const text = plain(search.value);
    hits = text ? data.names.map((name, i) => plain(`${name} ${data.labels[i]}`).includes(text)) : null;
    const under = new Uint8Array(whole.frame.length);
    let weight = 0;
    for (let node = 1; hits && node < under.length; node++) {
      under[node] = under[whole.parent[node]] || hits[whole.frame[node]];
      if (under[node]) weight += whole.own[node];
    }
    matched.textContent = hits ? `Matched ${percent(weight)}` : "";
  }

  // Drawing

  const medium = () => ({
    width: viewport.clientWidth, ratio: devicePixelRatio,
    ...(isPrinting ? PAPER : matchMedia("(pointer: coarse)").matches && TOUCH),
  });

  function boxesAcross(width) {
    const found = [], scale = width / tree.total[focus], pending = [[focus, 0, width]];
    for (let node = focus; node; node = tree.parent[node]) found.push([tree.parent[node], 0, width]);
    while (pending.length) {
      const box = pending.pop();
      found.push(box);
      let left = box[1];
      for (const child of (tree.children[box[0]] ?? []).sort((a, b) => tree.total[b] - tree.total[a])) {
        const size = tree.total[child] * scale;
        if (!(size >= 0.5)) break;
        pending.push([child, left, size]);
        left += size;
      }
    }
    return found;
  }

  function draw() {
    const { width, tallest } = medium();
    boxes = boxesAcross(width);
    const rows = 1 + boxes.reduce((deepest, [node]) => Math.max(deepest, tree.depth[node]), 0);
    row = Math.min(ROW, (tallest ?? Infinity) / rows);
    canvas.parentElement.style.height = `${rows * row}px`;
    canvas.style.height = viewport.style.height = `${Math.min(rows * row, tallest ?? VIEWPORT)}px`;
    for (const option of [...view.options].slice(2)) option.disabled = selected === null;
    explain();
    describe(cursor);
    paint();
  }

  function changeColour(now, before) {
    const change = (now - before) / Math.max(now, before);
    return `hsl(${change > 0 ? 28 : 203} ${Math.abs(change) * 88}% ${88 - Math.abs(change) * 24}%)`;
  }

  function colour(node) {
    if (hits) return isHit(node) ? HIT : holdsHit(node) ? HOLDS_HIT : MISS;
    if (diff.checked) return changeColour(tree.total[node], tree.totalBefore[node]);
    return (data.ours[tree.frame[node]] ? OURS : THEIRS)(tree.frame[node] * 7 % 10);
  }

  // What `colour` means: a heading, then words for each colour.
  function legend() {
    if (hits) return [`“${search.value}”:`, ["matches", HIT], ...fold.checked ? [["holds a folded match", HOLDS_HIT]] : []];
    if (!diff.checked) return data.ours.includes(1) ? ["", ["our code", OURS(4)], ["libraries and the runtime", THEIRS(4)]] : [""];
    const steps = [["¼", 1, 4], ["½", 1, 2], ["same", 1, 1], ["2×", 2, 1], ["4×", 4, 1], ["new", 1, 0]];
    return ["Cost against the baseline:", ...steps.map(([words, now, before]) => [words, changeColour(now, before)])];
  }

  function explain() {
    const [heading, ...entries] = legend(), scale = document.createElement("span");
    for (const [textContent, background] of entries) {
      scale.appendChild(Object.assign(document.createElement("i"), { textContent })).style.background = background;
    }
    colours.replaceChildren(heading, scale);
    key.textContent = VIEWS[view.value].key() + (fold.checked ? " Library frames are folded." : "");
  }

  function paint() {
    const { width: across, ratio } = medium(), height = parseFloat(canvas.style.height);
    const context = canvas.getContext("2d"), letter = Math.min(12, row * 0.75);
    const scrolled = isPrinting ? 0 : viewport.scrollTop, hasKeyboard = !isPrinting && viewport.matches(":focus-visible");
    canvas.width = across * ratio;
    canvas.height = height * ratio;
    context.scale(ratio, ratio);
    Object.assign(context, { font: `${letter}px system-ui, sans-serif`, textBaseline: "middle", strokeStyle: INK, lineWidth: 2 });
    for (const [node, left, width] of boxes) {
      const top = tree.depth[node] * row - scrolled, tall = row * (1 - 1 / ROW);
      if (top < -row || top > height) continue;
      context.fillStyle = colour(node);
      context.fillRect(left, top, Math.max(width - 1, 0.5), tall);
      if (hasKeyboard && node === cursor) context.strokeRect(left + 1, top + 1, Math.max(width - 3, 1), tall - 2);
      if (width < 3 * letter || letter < 4) continue;
      const text = data.labels[tree.frame[node]], room = Math.floor((width - 8) / (0.55 * letter));
      context.fillStyle = INK;
      context.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text, left + 4, top + row / 2, width - 8);
    }
  }

  function describe(node) {
    const amount = (weight) => weight.toLocaleString("en", { maximumSignificantDigits: weight < 1000 ? 4 : String(Math.round(weight)).length });
    const change = tree.total[node] - tree.totalBefore[node];
    const words = `${data.names[tree.frame[node]]}: ${amount(tree.total[node])} ${data.unit}, ${percent(tree.total[node])}`
      + (diff.checked ? `, ${change < 0 ? "−" : "+"}${amount(Math.abs(change))} against the baseline` : "")
      + (hits && !isHit(node) && holdsHit(node) ? ", holds a folded match" : "");
    if (status.textContent !== words) status.textContent = words; // or it is read aloud again
  }

  // The state, in words that outlast this drawing

  // The widest node whose stack ends in these names.
  function nodeEndingIn(names) {
    let widest;
    for (let leaf = 1; leaf < tree.frame.length; leaf++) {
      let node = leaf, left = names.length;
      while (left && node && data.names[tree.frame[node]] === names[left - 1]) { node = tree.parent[node]; left--; }
      if (!left && tree.total[leaf] > (tree.total[widest] ?? 0)) widest = leaf;
    }
    return widest;
  }

  // Only as much of its stack as tells the node from others.
  function endingOf(node) {
    const names = stackOf(tree, node).map((frame) => data.names[frame]);
    let length = 1;
    while (length < names.length && nodeEndingIn(names.slice(-length)) !== node) length *= 2;
    return names.slice(-length);
  }

  // A framework's frames would push ours out of sight.
  const isDeep = whole.frame.length < 50000 && whole.depth.some((depth) => depth * ROW > VIEWPORT);
  const DEFAULTS = { view: "down", fold: data.ours.includes(1) && isDeep, diff: Boolean(data.before), search: "", selected: "", zoom: [] };

  // What differs from the defaults. A report has fewer nodes and may not fold alike, so that is told too.
  function state() {
    const now = {
      view: view.value, fold: fold.checked, diff: diff.checked, search: search.value,
      selected: view.value.startsWith("call") ? data.names[selected] : "", zoom: endingOf(focus),
    };
    const moved = Object.entries(now).filter(([name, value]) => String(value) !== String(DEFAULTS[name]));
    return moved.length ? { ...Object.fromEntries(moved), fold: now.fold } : {};
  }

  function restore(kept) {
    const wanted = { ...DEFAULTS, ...kept }, frame = data.names.indexOf(wanted.selected);
    selected = frame > 0 ? frame : null;
    view.value = wanted.view.startsWith("call") && selected === null ? "down" : wanted.view;
    fold.checked = wanted.fold && data.ours.includes(1);
    diff.checked = wanted.diff && Boolean(data.before);
    search.value = wanted.search;
    rebuild();
    find();
    if (wanted.zoom.length) zoomTo(nodeEndingIn(wanted.zoom) ?? 0);
    const lost = (frame < 0 && wanted.selected) || (!focus && wanted.zoom.at(-1));
    if (lost) matched.textContent = `The kept frame ${lost} is not in this graph.`;
  }

  // What the reader does

  const acting = (action) => (event) => { action(event); draw(); changed(state()); };

  function zoomTo(node) {
    focus = cursor = node;
    // The callers and the callees stay those of the frame that they were opened on.
    if (node && !view.value.startsWith("call")) selected = tree.frame[node];
  }

  function moveTo(node = cursor) {
    cursor = node;
    const top = tree.depth[node] * row;
    viewport.scrollTop = Math.max(Math.min(viewport.scrollTop, top), top + row - viewport.clientHeight);
    describe(node);
    paint();
  }

  const inRow = (depth) => boxes.filter(([node]) => tree.depth[node] === depth).sort((a, b) => a[1] - b[1]);

  function beside(step) {
    const nodes = inRow(tree.depth[cursor]).map(([node]) => node);
    return nodes[nodes.indexOf(cursor) + step];
  }

  function nodeAt({ offsetX, offsetY }) {
    return inRow(Math.floor((offsetY + viewport.scrollTop) / row)).find(([, left, width]) => left <= offsetX && offsetX < left + width)?.[0];
  }

  function goToMatch() {
    const found = boxes.map(([node]) => node).filter((node) => hits && (isHit(node) || holdsHit(node)));
    viewport.focus();
    moveTo(found.sort((a, b) => tree.total[b] - tree.total[a])[0]);
  }

  const onKeys = (actions) => (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key]();
  };

  reset.onclick = acting(() => restore({ fold: fold.checked, diff: diff.checked }));
  viewport.onkeydown = onKeys({
    ArrowUp: () => moveTo(tree.parent[cursor]),
    ArrowDown: () => moveTo(inRow(tree.depth[cursor] + 1).find(([node]) => tree.parent[node] === cursor)?.[0]),
    ArrowLeft: () => moveTo(beside(-1)),
    ArrowRight: () => moveTo(beside(+1)),
    Enter: acting(() => zoomTo(cursor)),
    Escape: reset.onclick,
    "/": () => { search.focus(); search.select(); },
  });
  search.onkeydown = onKeys({ Enter: goToMatch, Escape: () => viewport.focus() });
  search.oninput = acting(find);
  view.onchange = fold.onchange = acting(rebuild);
  diff.onchange = acting(() => {});
  canvas.onclick = acting((event) => zoomTo(nodeAt(event) ?? focus));
  canvas.onmousemove = (event) => describe(nodeAt(event) ?? cursor);
  canvas.onmouseleave = () => describe(cursor);
  viewport.onscroll = viewport.onfocus = viewport.onblur = paint;

  title.textContent = data.title;
  viewport.ariaLabel = `Flame graph. ${data.title}`;
  diff.parentElement.hidden = !data.before;
  fold.parentElement.hidden = !data.ours.includes(1);
  restore(data.state);
  draw();
  moveTo(focus);

  const ending = new AbortController(), resizing = new ResizeObserver(() => requestAnimationFrame(draw));
  for (const type of ["beforeprint", "afterprint"]) {
    addEventListener(type, () => { isPrinting = type === "beforeprint"; draw(); }, { signal: ending.signal });
  }
  resizing.observe(viewport);
  return () => { ending.abort(); resizing.disconnect(); };
}
