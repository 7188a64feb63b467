// The patterns of the selected events, beside their counts in the baseline.
function patterns(ask) {
  const rows = list("patterns", "Patterns"), summary = make("summary");
  const head = make("div", { className: "head" }, span("count", "Events"), span("usual", "Baseline"), span("level"), span("text", "Pattern"));
  const element = make("details", { open: true }, summary, head, rows.element);

  function draw({ patterns: found, form: search, has_baseline }) {
    const row = ({ pattern, text, count, usual, level }) => {
      const isChosen = pattern === search.pattern && pattern !== "";
      const choose = button("", () => ask({ search: { pattern: isChosen ? "" : pattern } }), { className: "choose", title: text, ariaPressed: isChosen });
      choose.append(span("count", number(count)), span("usual", usual ? number(usual) : span("is-new", "new")), span(`level ${level}`, level), span("text", text));
      const hide = () => ask({ search: { hidden: [...search.hidden, pattern], pattern: isChosen ? "" : search.pattern } });
      return make("div", { className: "row" }, stop(choose), stop(button("Hide", hide, { className: "small" })));
    };
    rows.fill(found.rows.map(row));
    element.classList.toggle("no-baseline", !has_baseline);
    summary.textContent = counted(found.count, "pattern")
      + (has_baseline ? `, ${number(found.new)} not in the baseline` : "")
      + (found.count > found.rows.length ? `; the commonest ${found.rows.length} are listed` : "");
  }
  return { element, draw };
}
