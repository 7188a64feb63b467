// The filters that are typed or chosen. All are sent at once, so a mistake in one is not forgotten.
const NO_FILTER = { text: "", exclude: "", regex: false, service: "", origin: "", level: "", since: "", until: "", request: "", new: false, pattern: "", hidden: [] };

function form(ask) {
  const fields = {}, unsent = new Set();
  const isBox = (field) => field.type === "checkbox";
  function field(name, label, tag, properties = {}) {
    const input = fields[name] = make(tag, { name, ariaLabel: label, spellcheck: false, autocomplete: "off", ...properties });
    return make("label", { className: name }, ...(isBox(input) ? [input, label] : [label, input]));
  }
  const time = { placeholder: "09:15", title: "09:15, 09:15:30 or 2026-03-04T09:15:00Z" };
  const element = make("div", { className: "form" },
    make("div", {},
      field("text", "Find", "input", { placeholder: "anywhere on the line, then Enter" }),
      field("exclude", "Leave out", "input"),
      field("around", "Lines around", "input", { type: "number", min: 0, max: 20 }),
      field("regex", "Regular expressions", "input", { type: "checkbox" }),
      field("new", "Not in the baseline", "input", { type: "checkbox" })),
    make("div", {},
      field("run", "Run", "select"),
      field("service", "Service", "select"),
      field("origin", "Source", "select"),
      field("level", "At least", "select"),
      field("since", "From (UTC)", "input", time),
      field("until", "To (UTC)", "input", time)));

  function send({ target }) {
    if (!unsent.size) return;
    if (target === fields.run) fields.since.value = fields.until.value = "";  // another run, another time
    const { around, ...search } = Object.fromEntries(
      Object.entries(fields).map(([name, each]) => [name, isBox(each) ? each.checked : each.value]));
    unsent.clear();
    ask({ search, around: Math.trunc(Number(around)) });
  }
  element.addEventListener("input", ({ target }) => unsent.add(target));
  element.addEventListener("change", send);
  // Inside a cell, Lab cancels the change that Enter would bring about.
  element.addEventListener("keydown", (event) => event.key === "Enter" && send(event));

  function draw({ form: values, choices, has_baseline, problem }) {
    if (problem && fields.run.length) return;  // what was typed stays, to be put right
    for (const [name, each] of Object.entries(fields)) {
      if (choices[name]) each.replaceChildren(...choices[name].map(([value, label]) => new Option(label, value)));
      if (!unsent.has(each)) each[isBox(each) ? "checked" : "value"] = values[name];
    }
    fields.run.parentNode.hidden = choices.run.length < 2;
    fields.new.parentNode.hidden = !has_baseline && !values.new;
  }
  return { element, draw };
}
