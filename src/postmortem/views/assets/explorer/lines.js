// A page of events, or of a file's own lines. Each opens to show all of it, and what can be done with it.
function lines(ask) {
  const rows = list("lines", "Lines");
  const marked = (pieces) => pieces.map((piece, place) => place % 2 ? make("mark", {}, piece) : piece);
  let drawn, awaiting = [];

  function actions(line, search) {
    const place = [line.file, line.line], said = make("span", { className: "said", role: "status" });
    const note = make("input", { placeholder: "Why it matters", ariaLabel: "Note" });
    note.addEventListener("keydown", ({ key }) => key === "Enter" && pin());
    function pin() {
      awaiting.push(said);
      ask({ pin: place, note: note.value });
    }
    const ways = !search ? [] : [
      button("Show its neighbours", () => ask({ go_to: place })),
      button("Show the file", () => ask({ open: place })),
      ...line.ids.map((id) => button(`Follow ${id}`, () => follow(id, search))),
    ];
    return make("div", { className: "actions" }, note, button("Pin this line", pin), ...ways, said);
  }

  const follow = (request, { run }) => ask({ search: { ...NO_FILTER, run, request } });

  function row(line, before, search) {
    const [id] = line.ids ?? [];
    const summary = stop(make("summary", {},
      span("at", line.time?.slice(11) ?? `${line.line}`),
      line.who && make("span", { className: "who", title: line.place }, line.who),
      span("text", ...marked(line.brief)),
      line.more && span("more", `+${counted(line.more, "line")}`),
      id && id !== search.request && stop(button("Follow", () => follow(id, search), { className: "small", title: `Every line that states ${id}` }))));
    summary.onclick = (event) => getSelection().isCollapsed || !summary.contains(getSelection().anchorNode) || event.preventDefault();  // text is being selected
    const element = make("details", { className: `row ${line.level ?? ""}` }, summary);
    element.classList.toggle("sought", line.is_sought);
    element.classList.toggle("near", line.is_hit === false);
    element.classList.toggle("apart", Boolean(before) && before.group !== line.group);
    if (line.time && before && before.time.slice(0, 10) !== line.time.slice(0, 10)) element.dataset.day = line.time.slice(0, 10);
    element.addEventListener("toggle", () => element.append(make("div", { className: "whole" },
      make("code", {}, line.place), line.time && ` at ${line.time} UTC`,
      actions(line, search),
      line.whole.join("") !== line.brief.join("") && make("div", { className: "text" }, ...marked(line.whole)))), { once: true });
    return element;
  }

  function draw({ page, form: search }) {
    if (drawn === (drawn = JSON.stringify([page, search]))) return;  // so that open lines stay open
    const made = page.rows.map((line, place) => row(line, page.rows[place - 1], search));
    const sought = made.find((each) => each.matches(".sought"));
    rows.element.classList.toggle("of-file", !search);
    rows.element.style.setProperty("--who", `${Math.min(Math.max(0, ...page.rows.map((line) => line.who?.length ?? 0)), 22)}ch`);
    rows.fill(made, sought);
    centre(sought);
  }

  function centre(row) {
    rows.element.scrollTop = row ? row.offsetTop - rows.element.clientHeight / 3 : 0;
  }

  function reveal() {
    const row = rows.element.querySelector(".sought");
    centre(row);
    rows.focus(row ?? rows.element.firstChild, { preventScroll: true });
  }

  const pinned = (words) => awaiting.shift()?.replaceChildren(words);
  return { element: rows.element, draw, reveal, pinned };
}

// Where the page is among all of them, and buttons to turn it. They keep the focus at either end.
function pager(ask) {
  const where = span("where");
  let starts = [];
  const turns = [["First", "«"], ["Previous", "‹"], ["Next", "›"], ["Last", "»"]].map(([name, sign], place) =>
    button(sign, () => starts[place] === null || ask({ turn_to: starts[place] }), { ariaLabel: `${name} page`, title: `${name} page` }));
  const element = span("pager", where, ...turns);

  function draw({ page: { start, end, size, count, has_more } }) {
    starts = [...(start ? [0, start - size] : [null, null]), has_more ? end : null, has_more && count ? count - size : null];
    turns.forEach((turn, place) => { turn.ariaDisabled = starts[place] === null; });
    where.textContent = `${count ? "" : "lines "}${number(start + 1)} to ${number(end)}`;
    element.hidden = !start && !has_more;
  }
  return { element, draw };
}
