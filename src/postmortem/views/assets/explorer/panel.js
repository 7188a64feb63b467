// The explorer. The kernel holds its state: this draws what it is sent, and asks for changes.
async function render({ model, el }) {
  const root = make("div", { className: "pm-explorer mathjax_ignore" });
  root.dataset.lmSuppressShortcuts = "";  // or Lab takes the arrow keys and Enter for its cells
  let awaited = null;
  function ask(request) {
    root.ariaBusy = true;
    model.send({ ...request, token: awaited = `${Math.random()}` });
  }

  const filters = form(ask), chart = brush(ask), kinds = patterns(ask), page = lines(ask), pages = pager(ask);
  const searching = make("div", {}, chart.element, kinds.element);
  const problem = make("p", { className: "problem", role: "alert" });
  const title = make("b", { role: "status" }), chips = span("chips");
  const load = button("", () => ask({ load: true }));
  const back = button("← Back", () => ask({ back: true }), { title: "To what was shown before" });
  const clear = button("Clear filters", () => ask({ search: { ...NO_FILTER, run: "" }, around: 0 }));
  let citation;
  const toCitation = button("Return to the citation", () => scrollTo(citation, "center").then(() => citation.focus()), { hidden: true });
  const bar = make("div", { className: "bar" }, back, toCitation, load, title, chips, clear, pages.element);
  const results = make("div", {}, bar, page.element);
  root.append(filters.element, problem, searching, results);
  el.append(root);

  // The filters that have no field of their own.
  function chipsOf({ request, pattern, hidden }) {
    const chip = (words, search) => button(`✕ ${words}`, () => ask({ search }), { className: "chip", title: `Remove this filter: ${words}` });
    return [
      request && chip(`id ${request}`, { request: "" }),
      pattern && chip(`only ${pattern}`, { pattern: "" }),
      ...hidden.map((each) => chip(`not ${each}`, { hidden: hidden.filter((other) => other !== each) })),
    ].filter(Boolean);
  }

  function draw(shown) {
    const search = shown.form;
    problem.textContent = shown.problem ?? "";
    filters.element.hidden = searching.hidden = !search;
    page.element.hidden = pages.element.hidden = !shown.page;
    back.hidden = !shown.has_back;
    load.hidden = !shown.unloaded;
    load.textContent = `Load ${counted(shown.unloaded ?? 0, "event")}`;
    clear.hidden = !search || !Object.keys(NO_FILTER).some((name) => search[name] === true || search[name].length);
    title.textContent = shown.page?.title ?? "";
    chips.replaceChildren(...(search ? chipsOf(search) : []));
    for (const part of [...(search ? [filters, chart, kinds] : []), ...(shown.page ? [page, pages] : [])]) part.draw(shown);
  }

  const kernel = await listen(model, (shown) => {
    const { answers, pinned, reveal } = shown, isOurs = !answers || answers === awaited;
    if (pinned) page.pinned(pinned);
    if (awaited && !isOurs) return;  // it would undo what was typed since
    root.ariaBusy = awaited = null;
    draw(shown);
    if (reveal && isOurs && problem.textContent) scrollTo(problem, "center");
    else if (reveal && isOurs) scrollTo(results, "nearest").then(page.reveal);
  });
  draw(kernel.told());

  const unlink = linkCitations(root, (clicked) => {
    citation = clicked;
    toCitation.hidden = false;
    ask({ go_to: [clicked.dataset.file, Number(clicked.dataset.line) || 0] });
    results.scrollIntoView({ block: "nearest" });  // at once, as the kernel may be busy
  });
  model.on("comm_live_update", unlink);  // the kernel is gone
  return () => { unlink(); kernel.stop(); };
}

export default { render };
