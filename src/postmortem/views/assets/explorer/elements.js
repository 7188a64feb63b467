// Children that are strings become text nodes, so evidence is never read as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const span = (className, ...children) => make("span", { className }, ...children);
const button = (label, onclick, properties = {}) => make("button", { type: "button", onclick, ...properties }, label);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

// A scrolling list that is one stop for Tab. The arrow keys, Home and End move within it.
function list(className, ariaLabel) {
  const element = make("div", { className: `list ${className}`, role: "group", ariaLabel });
  const stops = (row) => [...row.querySelectorAll("[data-stop]")];
  const rowOf = (inner) => [...element.children].find((row) => row.contains(inner));
  const enter = (row) => {
    for (const stop of stops(element)) stop.tabIndex = row.contains(stop) ? 0 : -1;
  };
  const focus = (row, options) => row && stops(row)[0].focus(options);
  element.addEventListener("focusin", ({ target }) => rowOf(target) && enter(rowOf(target)));
  element.onkeydown = (event) => {
    const row = rowOf(event.target);
    if (!row || event.target.matches("input")) return;
    const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling, Home: element.firstChild, End: element.lastChild };
    if (!(event.key in next)) return;
    event.preventDefault();
    focus(next[event.key]);
  };
  function fill(rows, current = rows[0]) {
    const focused = [...element.children].indexOf(rowOf(document.activeElement));
    element.replaceChildren(...rows);
    if (current) enter(current);
    if (focused >= 0) focus(rows[Math.min(focused, rows.length - 1)], { preventScroll: true });
  }
  return { element, fill, focus };
}

function stop(element) {
  element.dataset.stop = "";
  return element;
}
