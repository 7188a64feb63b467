// Puts “Pin this view” beneath each of our charts in the notebook that holds this widget.
function viewOf(plot) {
  const axes = Object.entries(plot.layout).filter(([name, axis]) => /^[xy]axis\d*$/.test(name) && axis.range && !axis.autorange && axis.visible !== false);
  return {
    chart: plot.layout.meta.chart,
    ranges: Object.fromEntries(axes.map(([name, axis]) => [name, axis.range])),
    hidden: [...new Set(plot.data.filter((trace) => trace.visible === "legendonly").map((trace) => trace.name))],
  };
}

async function render({ model, el }) {
  function addForm(plot) {
    const form = document.createElement("form");
    form.className = "pm-pin";
    form.dataset.lmSuppressShortcuts = "true";
    form.innerHTML = `<input aria-label="What this view shows" placeholder="What this view shows" hidden>
      <button>Pin this view</button><span role="status"></span>`;
    const [note, button] = form.children;
    form.onsubmit = (event) => {
      event.preventDefault();
      note.hidden = !note.hidden;
      button.textContent = note.hidden ? "Pin this view" : "Save the pin";
      if (!note.hidden) return note.focus();
      form.dataset.asked = Math.random();
      form.lastChild.textContent = "Saving…";
      model.send({ id: form.dataset.asked, pin: { ...viewOf(plot), note: note.value.trim() } });
      note.value = "";
    };
    // JupyterLab takes Enter for itself.
    note.onkeydown = (event) => { if (event.key === "Enter") { event.preventDefault(); form.requestSubmit(); } };
    plot.append(form);
    forms.push(form);
  }

  // Charts come and go as cells are run, and JupyterLab draws them only when they near the screen.
  const forms = [], watching = setInterval(() => {
    for (const plot of el.closest(".jp-Notebook")?.querySelectorAll(".js-plotly-plot:not(:has(.pm-pin))") ?? []) {
      if (plot.layout?.meta?.chart) addForm(plot);
    }
  }, 500);
  const kernel = await listen(model, ({ id, said }) => {
    for (const form of forms) if (form.dataset.asked === id) form.lastChild.textContent = said;
  });
  return () => { clearInterval(watching); kernel.stop(); for (const form of forms) form.remove(); };
}

export default { render };
