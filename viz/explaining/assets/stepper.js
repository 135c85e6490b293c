// Showing one step at a time. All that is on the screen follows from `current` and the questions.

const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("plan").textContent);
const sections = [...document.querySelectorAll(".step")];
const pane = byId("graph-pane");
const svg = pane.querySelector("svg");
const quiz = byId("quiz");
const last = sections.length - 1;
const questions = plan.steps.map((step, i) => step.question && new Question(sections[i], step.question, show));
let current = 0;

const isAsking = (i) => Boolean(quiz.checked && questions[i] && !questions[i].done);

// Move, but in a quiz never past a question that is still open.
function go(wanted) {
  const target = Math.max(0, Math.min(wanted, last));
  while (current < target && !isAsking(current)) current += 1;
  current = Math.min(current, target);
  byId("steps").scrollTop = 0;
  show();
}

function show() {
  const step = plan.steps[current];
  const asking = isAsking(current);
  const focusWasInStep = byId("steps").contains(document.activeElement);
  document.body.classList.toggle("quiz", quiz.checked);
  sections.forEach((section, i) => {
    section.hidden = i !== current;
    section.classList.toggle("asking", isAsking(i));
  });
  showPlace(step, asking);
  showNumbers(asking ? step.number - 1 : step.number);
  lightUp(step);
  fitFormulas();
  if (asking && document.activeElement !== byId("slider")) questions[current].boxes[0].focus();
  else if (focusWasInStep) byId("next").focus();
}

function showPlace(step, asking) {
  const answered = questions.filter((question) => question?.done);
  const right = answered.filter((question) => question.firstTime).length;
  byId("section").textContent = step.section;
  byId("count").textContent = `Step ${current + 1} of ${last + 1}`;
  byId("score").textContent = quiz.checked && answered.length ? `Right first time: ${right} of ${answered.length}` : "";
  byId("slider").value = current;
  byId("slider").setAttribute("aria-valuetext", byId("count").textContent);
  // A disabled button would lose the focus, and the keyboard its place.
  byId("back").setAttribute("aria-disabled", current === 0);
  byId("next").setAttribute("aria-disabled", current === last || asking);
}

// Show the graph's numbers that the steps up to `reached` have found, and hide the rest.
function showNumbers(reached) {
  for (const [name, number] of Object.entries(plan.appear)) {
    const [, folded, id] = name.match(/^(gradients in )?(.*)$/);
    const elements = folded ? byId(id).querySelectorAll(`text[fill="${plan.gradientColour}"]`) : [byId(id)];
    for (const element of elements) element.classList.toggle("unseen", number > reached);
  }
  for (const old of svg.querySelectorAll(".subtotal")) old.remove();
  for (const { id, number, text } of plan.subtotals) {
    const total = byId(id).querySelector("text");
    if (number > reached || plan.appear[id] <= reached || !total) continue;
    byId(id).querySelector(".subtotal")?.remove();
    const subtotal = total.cloneNode();
    const box = total.getBBox();
    subtotal.removeAttribute("textLength");
    subtotal.setAttribute("x", box.x + box.width);
    subtotal.setAttribute("text-anchor", "end");
    subtotal.classList.add("subtotal");
    subtotal.textContent = text;
    total.after(subtotal);
  }
}

function lightUp(step) {
  for (const element of svg.querySelectorAll(".found, .path")) element.classList.remove("found", "path");
  for (const role of ["found", "path"]) for (const id of step[role]) byId(id).classList.add(role);
  pane.classList.toggle("forward", step.forward);
  pane.classList.toggle("overview", current === 0 || current === last);

  // Scroll the pane alone: scrollIntoView would move the notebook around it too.
  const nodes = [...step.found, ...step.path].map(byId).filter((element) => element.matches(".node"));
  const choices = [".node", ".found, .op", ".found"]
    .map((kind) => nodes.filter((node) => node.matches(kind)).map((node) => node.getBoundingClientRect()))
    .filter((boxes) => boxes.length);
  if (!choices.length) return;
  const view = pane.getBoundingClientRect();
  // Centre all that is lit or, if that does not fit, the most important of it.
  const offset = (start, end, size) => {
    const spans = choices.map((boxes) => [Math.min(...boxes.map((box) => box[start])), Math.max(...boxes.map((box) => box[end]))]);
    const [from, to] = spans.find(([from, to]) => to - from <= view[size]) ?? spans.at(-1);
    return from - view[start] - Math.max(view[size] - (to - from), 0) / 2;
  };
  const behavior = matchMedia("(prefers-reduced-motion)").matches ? "auto" : "smooth";
  pane.scrollBy({ left: offset("left", "right", "width"), top: offset("top", "bottom", "height"), behavior });
}

// The whole graph if its text can then be read; else as much as fits, around the active step.
function fitGraph() {
  const { width, height } = svg.viewBox.baseVal;
  document.body.style.setProperty("--graph-width", `${width + 20}px`);
  const across = (pane.offsetWidth - 20) / width;
  const whole = Math.min(across, (pane.offsetHeight - 4) / height, 2.2);
  const scale = whole >= 0.8 ? whole : Math.max(0.7, Math.min(across, 1.2));
  svg.style.cssText = `width: ${width * scale}px; height: ${height * scale}px`;
}

// A formula cannot wrap inside a matrix. One that is too wide goes below its left side, and shrinks.
function fitFormulas() {
  for (const block of sections[current].querySelectorAll("h2, .equations, .note")) {
    const tooWide = () => block.scrollWidth > block.clientWidth + 1;
    block.style.zoom = "";
    block.classList.remove("stacked");
    block.classList.toggle("stacked", tooWide());
    for (let percent = 95; percent >= 60 && tooWide(); percent -= 5) block.style.zoom = `${percent}%`;
  }
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // Where something has been typed, the keys move the caret.
  const inBox = event.target.matches(".boxes input");
  if (inBox && event.target.value && !event.key.startsWith("Page")) return;
  const moves = { ArrowRight: current + 1, PageDown: current + 1, ArrowLeft: current - 1, PageUp: current - 1, Home: 0, End: last };
  if (event.key in moves) go(moves[event.key]);
  else if (event.key.toLowerCase() === "q") quiz.click();
  else return;
  event.preventDefault();
}

byId("back").onclick = () => go(current - 1);
byId("next").onclick = () => go(current + 1);
byId("slider").oninput = (event) => go(Number(event.target.value));
quiz.onchange = show;
quiz.checked = plan.quiz;
document.addEventListener("keydown", onKey);
new ResizeObserver(() => {
  fitGraph();
  lightUp(plan.steps[current]);
  fitFormulas();
}).observe(document.body);
fitGraph();
show();
