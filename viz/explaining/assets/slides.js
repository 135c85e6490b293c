// Printing: a 16:9 page for each step. The pages exist only while the browser prints.

function makeSlides() {
  removeSlides();
  const slides = document.body.appendChild(Object.assign(document.createElement("div"), { id: "slides" }));
  for (const [i, step] of plan.steps.entries()) {
    const slide = slides.appendChild(byId("slide").content.firstElementChild.cloneNode(true));
    const [pane, words] = slide.children;
    words.querySelector(".place").textContent = `${step.section} · ${countOf(i)}`;
    const section = words.appendChild(sections[i].cloneNode(true));
    section.hidden = false;
    fitWords(words, section, 4);

    const svg = pane.appendChild(graph.svg.cloneNode(true));
    svg.querySelector("style")?.remove(); // the page has the font already
    const copy = new Graph(pane, plan);
    showOnGraph(copy, i);
    // Paper cannot scroll. So a network is always whole, however small, as is a graph on the first and the last page.
    const isWhole = i === 0 || i === last || svg.matches(".network");
    const { clientWidth, clientHeight } = pane;
    copy.resize(copy.scaleFor(clientWidth, clientHeight, isWhole ? 0 : 12));
    const [width, height] = [clientWidth / copy.scale, clientHeight / copy.scale];
    const { x, y } = copy.centreFor(step, width, height);
    const start = (centre, view, whole) => (view >= whole ? (whole - view) / 2 : Math.max(0, Math.min(centre - view / 2, whole - view)));
    svg.setAttribute("viewBox", `${start(x, width, copy.width)} ${start(y, height, copy.height)} ${width} ${height}`);
    svg.style.cssText = `width: ${clientWidth}px; height: ${clientHeight}px`;
    if (isAsking(i)) break; // the later steps would give the answer away
  }
}

function removeSlides() {
  byId("slides")?.remove();
}

addEventListener("beforeprint", makeSlides);
addEventListener("afterprint", removeSlides);
