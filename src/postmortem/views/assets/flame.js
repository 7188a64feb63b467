// A flame graph on a canvas, root at the top. `data` holds column arrays in which a parent comes
// before its children. Nothing here recurses, because stacks can be very deep.
function drawFlame(element, data) {
  const ROW = 19, VIEWPORT = 440;
  element.classList.add("pm-flame");
  element.innerHTML = `<div class="controls">
      <input type="search" placeholder="Search frames" aria-label="Search frames">
      <select aria-label="View"><option value="down">Top down</option><option value="up">Inverted</option>
        <option value="callers">Callers of the selected frame</option>
        <option value="callees">Callees of the selected frame</option></select>
      <label><input type="checkbox" name="fold"> Fold library frames</label>
      <label><input type="checkbox" name="diff"> Against the baseline</label>
      <button>Reset</button><span class="matched"></span></div>
    <div class="viewport"><div><canvas role="img" aria-label="Flame graph"></canvas></div></div>
    <div class="status"></div><div class="key"></div>`;
  const [search, view, fold, diff, reset, matched, viewport, canvas, status, key] =
    ["[type=search]", "select", "[name=fold]", "[name=diff]", "button", ".matched", ".viewport", "canvas", ".status", ".key"]
      .map((selector) => element.querySelector(selector));

  const whole = measured({ ...data, before: data.before ?? data.own.map(() => 0) });
  let tree = whole, focus = 0, selected = null, hits = null, boxes = [];

  // Add each node's total, and its children from widest to narrowest.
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

  // Every view is the same stacks, each rewritten and merged again.
  function rewritten(rewrite) {
    const nodes = { frame: [whole.frame[0]], parent: [0], own: [0], before: [0] }, known = new Map();
    for (let leaf = 0; leaf < whole.frame.length; leaf++) {
      if (!whole.own[leaf] && !whole.before[leaf]) continue;
      const stack = [];
      for (let node = leaf; node; node = whole.parent[node]) stack.push(whole.frame[node]);
      const frames = rewrite(stack.reverse());
      if (!frames) continue;
      let at = 0;
      for (const frame of frames) {
        const edge = at * data.names.length + frame;
        if (!known.has(edge)) {
          known.set(edge, nodes.frame.length);
          nodes.frame.push(frame); nodes.parent.push(at); nodes.own.push(0); nodes.before.push(0);
        }
        at = known.get(edge);
      }
      nodes.own[at] += whole.own[leaf];
      nodes.before[at] += whole.before[leaf];
    }
    return measured(nodes);
  }

  // Our frames, and each call that leaves them. A stack with none of ours keeps its leaf.
  function folded(stack) {
    const kept = stack.filter((frame, i) => data.ours[frame] || data.ours[stack[i - 1]] || frame === selected);
    return kept.length ? kept : stack.slice(-1);
  }

  const VIEWS = {
    down: (stack) => stack,
    up: (stack) => stack.reverse(),
    callers: (stack) => stack.includes(selected) && stack.slice(0, stack.lastIndexOf(selected) + 1).reverse(),
    callees: (stack) => stack.includes(selected) && stack.slice(stack.indexOf(selected)),
  };

  function rebuild() {
    const plain = view.value === "down" && !fold.checked;
    tree = plain ? whole : rewritten((stack) => VIEWS[view.value](fold.checked ? folded(stack) : stack));
    focus = 0;
    layOut();
  }

  const percent = (weight) => `${(100 * weight / whole.total[0]).toFixed(1)}%`;

  function find() {
    const text = search.value.toLowerCase();
    hits = text ? data.names.map((name, i) => `${name} ${data.labels[i]}`.toLowerCase().includes(text)) : null;
    const under = new Uint8Array(whole.frame.length);
    let weight = 0;
    for (let node = 1; hits && node < under.length; node++) {
      under[node] = under[whole.parent[node]] || hits[whole.frame[node]];
      if (under[node]) weight += whole.own[node];
    }
    matched.textContent = hits ? `Matched ${percent(weight)}` : "";
    paint();
  }

  function layOut() {
    const width = viewport.clientWidth;
    boxes = [];
    for (let node = focus; node; node = tree.parent[node]) boxes.push([tree.parent[node], 0, width]);
    const scale = width / tree.total[focus], pending = [[focus, 0, width]];
    let deepest = 0;
    while (pending.length) {
      const box = pending.pop();
      boxes.push(box);
      deepest = Math.max(deepest, tree.depth[box[0]]);
      let left = box[1];
      for (const child of (tree.children[box[0]] ?? []).sort((a, b) => tree.total[b] - tree.total[a])) {
        const size = tree.total[child] * scale;
        if (!(size >= 0.5)) break;
        pending.push([child, left, size]);
        left += size;
      }
    }
    canvas.parentElement.style.height = `${(deepest + 1) * ROW}px`;
    canvas.style.height = `${Math.min((deepest + 1) * ROW, VIEWPORT)}px`;
    for (const option of [...view.options].slice(2)) option.disabled = selected === null;
    key.textContent = (diff.checked ? "Orange costs more than in the baseline, blue less." : "Orange is our code, blue is libraries and the runtime.")
      + " Callers are above their callees. Click a frame to zoom.";
    describe(focus);
    paint();
  }

  function colour(node) {
    const frame = tree.frame[node];
    if (hits) return hits[frame] ? "#e58fc0" : "#dfe3e8";
    if (!diff.checked) return data.ours[frame] ? `hsl(36 88% ${62 + frame * 7 % 10}%)` : `hsl(203 48% ${74 + frame * 7 % 10}%)`;
    const change = (tree.total[node] - tree.totalBefore[node]) / Math.max(tree.total[node], tree.totalBefore[node]);
    return `hsl(${change > 0 ? 28 : 203} ${Math.abs(change) * 88}% ${88 - Math.abs(change) * 24}%)`;
  }

  function paint() {
    const ratio = window.devicePixelRatio || 1, context = canvas.getContext("2d"), height = canvas.clientHeight;
    canvas.width = viewport.clientWidth * ratio;
    canvas.height = height * ratio;
    context.scale(ratio, ratio);
    context.font = "12px system-ui, sans-serif";
    const scrolled = viewport.scrollTop;
    for (const [node, left, width] of boxes) {
      const top = tree.depth[node] * ROW - scrolled;
      if (top < -ROW || top > height) continue;
      context.fillStyle = colour(node);
      context.fillRect(left, top, Math.max(width - 1, 0.5), ROW - 1);
      if (width < 34) continue;
      const text = data.labels[tree.frame[node]], room = Math.floor((width - 8) / 6.6);
      context.fillStyle = "#14181d";
      context.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text, left + 4, top + 13, width - 8);
    }
  }

  function describe(node) {
    const amount = (weight) => weight.toLocaleString("en", { maximumSignificantDigits: 4 });
    const change = tree.total[node] - tree.totalBefore[node];
    status.textContent = `${data.names[tree.frame[node]]}: ${amount(tree.total[node])} ${data.unit}, ${percent(tree.total[node])}`
      + (diff.checked ? `, ${change < 0 ? "−" : "+"}${amount(Math.abs(change))} against the baseline` : "");
  }

  function nodeAt(event) {
    const depth = Math.floor((event.offsetY + viewport.scrollTop) / ROW);
    return boxes.find(([node, left, width]) => tree.depth[node] === depth && left <= event.offsetX && event.offsetX < left + width)?.[0];
  }

  canvas.onmousemove = (event) => describe(nodeAt(event) ?? focus);
  canvas.onmouseleave = () => describe(focus);
  canvas.onclick = (event) => {
    focus = nodeAt(event) ?? focus;
    if (focus) selected = tree.frame[focus];
    layOut();
  };
  reset.onclick = () => { view.value = "down"; search.value = ""; selected = null; rebuild(); find(); };
  view.onchange = fold.onchange = rebuild;
  diff.onchange = layOut;
  search.oninput = find;
  viewport.onscroll = paint;
  diff.checked = Boolean(data.before);
  diff.parentElement.hidden = !data.before;
  fold.parentElement.hidden = !data.ours.includes(1);
  // A framework's frames would push ours out of sight.
  fold.checked = data.ours.includes(1) && whole.frame.length < 50000 && whole.depth.some((depth) => depth * ROW > VIEWPORT);
  rebuild();
  new ResizeObserver(() => requestAnimationFrame(layOut)).observe(element);
}
