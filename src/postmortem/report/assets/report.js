
const dataOf = (element) => JSON.parse(element.firstElementChild.textContent);
const charts = document.querySelectorAll(".chart");

for (const element of document.querySelectorAll(".flame")) drawFlame(element, dataOf(element));
for (const element of charts) {
  const { data, layout, config } = dataOf(element);
  element.style.height = `${layout.height ?? 400}px`;
  Plotly.newPlot(element, data, layout, { ...config, responsive: true, showSendToCloud: false });
}

document.querySelector("nav details").open = innerWidth >= 1100;

// Paper cannot be clicked, and is narrower than the screen.
const PAPER_WIDTH = 680;
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("h2 ~ * details:not([open])")];
  for (const details of folded) details.open = true;
  for (const element of charts) Plotly.relayout(element, { width: PAPER_WIDTH });
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  for (const element of charts) Plotly.relayout(element, { width: null, autosize: true });
});
