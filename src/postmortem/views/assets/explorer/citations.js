// While an explorer is alive, the citations in its notebook are links to it. Returns how to stop.
function linkCitations(explorer, open) {
  const CITATION = "code.place[data-file]", LINK = { tabindex: "0", role: "link", "data-lm-suppress-shortcuts": "" };
  const stopped = new AbortController();
  let notebook = null;  // not known until the widget is attached, and then remembered

  // Of several explorers in a notebook, the first to come answers.
  function claim() {
    notebook = explorer.closest(".jp-Notebook") ?? notebook;
    return notebook && (notebook.pmExplorer ??= explorer) === explorer;
  }

  function link() {
    for (const citation of claim() ? notebook.querySelectorAll(`${CITATION}:not([role])`) : []) {
      for (const [name, value] of Object.entries(LINK)) citation.setAttribute(name, value);
    }
  }

  function onUse(event) {
    const citation = event.target.closest?.(CITATION);
    if (!citation || (event.type === "keydown" && event.key !== "Enter") || !claim() || !notebook.contains(citation)) return;
    event.preventDefault();
    event.stopPropagation();
    open(citation);
  }

  // Outputs come and go, and Lab draws those of far cells late.
  const changes = new MutationObserver(link);
  changes.observe(document.body, { childList: true, subtree: true });
  for (const type of ["click", "keydown"]) window.addEventListener(type, onUse, { capture: true, signal: stopped.signal });
  link();

  return () => {
    changes.disconnect();
    stopped.abort();
    if (notebook?.pmExplorer !== explorer) return;
    delete notebook.pmExplorer;
    for (const citation of notebook.querySelectorAll(CITATION)) Object.keys(LINK).forEach((name) => citation.removeAttribute(name));
  };
}

// Lab guesses the height of cells that it has not drawn, so the target moves as they go by.
async function scrollTo(element, block) {
  await approach(element);
  for (let frame = 0; frame < 15; frame++) {
    element.scrollIntoView({ block });
    await new Promise(requestAnimationFrame);
  }
}

// In its "full" windowing mode Lab hides far cells, and only a scroll towards one brings it back.
async function approach(element) {
  const scroller = element.closest(".jp-WindowedPanel-outer"), isLaidOut = (each) => each.getClientRects().length;
  for (let screen = 0, direction = 0; scroller && screen < 300 && !isLaidOut(element); screen++) {
    const near = [...scroller.querySelectorAll(".jp-Cell:not(.jp-mod-active)")].find(isLaidOut);
    const towards = near?.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_PRECEDING ? -1 : 1;
    if (towards === -direction) return;  // gone past it: it is under a collapsed heading
    scroller.scrollTop += (direction = towards) * scroller.clientHeight;
    await new Promise((resolve) => setTimeout(resolve, 30));
  }
}
