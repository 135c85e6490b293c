// Showing one step at a time. All that is on the screen follows from `current` and the questions.

const byId = (id) => document.getElementById(id);
const words = byId("steps");
const quiz = byId("quiz");
const hasAddress = location.protocol !== "about:"; // a frame in a notebook has none
let plan, sections, graph, last, questions;
let current = 0;
let zoom = null; // the scale that the reader chose for the graph

const isAsking = (i) => Boolean(quiz.checked && questions[i] && !questions[i].done);
const countOf = (i) => `Step ${i + 1} of ${last + 1}`;

// The playground puts other steps into the page, and then calls this again.
function readPage() {
  plan = JSON.parse(byId("plan").textContent);
  sections = [...document.querySelectorAll(".step")];
  graph = new Graph(byId("graph-pane"), plan);
  last = byId("slider").max = sections.length - 1;
  questions = plan.steps.map((step, i) => step.question && new Question(sections[i], step.question, show));
  quiz.disabled = !questions.some(Boolean);
  document.body.classList.toggle("overview", plan.overview);
  document.body.classList.toggle("low", plan.low);
}

// Move, but in a quiz never past a question that is still open.
function go(wanted) {
  const target = Math.max(0, Math.min(wanted, last));
  while (current < target && !isAsking(current)) current += 1;
  current = Math.min(current, target);
  words.scrollTop = 0;
  show();
}

// A clicker has no wheel. So where a step is too long for the screen, Next first shows the rest.
function advance() {
  if (words.scrollTop + words.clientHeight < words.scrollHeight - 2) words.scrollTop += 0.8 * words.clientHeight;
  else if (current < last) go(current + 1);
}

function show() {
  const asking = isAsking(current);
  const focusWasInStep = words.contains(document.activeElement);
  document.body.classList.toggle("quiz", quiz.checked);
  sections.forEach((section, i) => {
    section.hidden = i !== current;
    section.classList.toggle("asking", isAsking(i));
  });
  showPlace(asking);
  showOnGraph(graph, current);
  fit();
  remember();
  dispatchEvent(new CustomEvent("step", { detail: { step: current + 1, quiz: quiz.checked } }));
  if (asking && document.activeElement !== byId("slider")) questions[current].boxes[0].focus();
  else if (focusWasInStep) byId("next").focus();
}

function showPlace(asking) {
  const answered = questions.filter((question) => question?.done);
  const right = answered.filter((question) => question.firstTime).length;
  byId("section").textContent = plan.steps[current].section;
  byId("count").textContent = countOf(current);
  byId("score").textContent = quiz.checked && answered.length ? `Right first time: ${right} of ${answered.length}` : "";
  byId("slider").value = current;
  byId("slider").setAttribute("aria-valuetext", countOf(current));
  // A disabled button would lose the focus, and the keyboard its place.
  byId("back").setAttribute("aria-disabled", current === 0);
  byId("next").setAttribute("aria-disabled", current === last || asking);
}

// A quiz has no running totals at a fork: the last of them is the answer to the next question.
function showOnGraph(picture, i) {
  const step = plan.steps[i];
  picture.showNumbers(isAsking(i) ? step.number - 1 : step.number, !quiz.checked);
  picture.lightUp(step);
}

// The smallest print that a room can read is about a 90th of the screen's width.
function fit() {
  const least = Math.max(11, innerWidth / 90);
  const leastInGraph = plan.overview ? 0.8 * least : least;
  document.body.style.setProperty("--graph-width", `${(graph.width * least) / graph.smallPrint + 22}px`);
  graph.resize(zoom ?? graph.scaleFor(graph.pane.offsetWidth - 20, graph.pane.offsetHeight - 4, leastInGraph));
  graph.scrollTo(plan.steps[current]);
  // Fitting takes several layouts, so a step is fitted again only if something has changed.
  const section = sections[current];
  const state = [words.offsetWidth, words.offsetHeight, section.className, section.textContent.length].join();
  if (section.dataset.fitted !== state) fitWords(words, section, Math.max(14, least));
  section.dataset.fitted = state;
}

function zoomTo(scale) {
  zoom = scale && Math.max(0.05, Math.min(scale, 6));
  fit();
}

// The address names the step, and the history keeps the quiz, so a reload loses nothing.
function remember() {
  if (!hasAddress) return;
  byId("count").href = `#step=${current + 1}`;
  const answers = questions.map((question) => question && { done: question.done, firstTime: question.firstTime, tries: question.tries });
  try {
    history.replaceState({ page: plan.fingerprint, quiz: quiz.checked, answers }, "", byId("count").href);
  } catch {
    // A browser refuses when a held key asks too often.
  }
}

function followAddress() {
  const step = new URLSearchParams(location.hash.slice(1)).get("step");
  go(step === "end" ? last : (parseInt(step) || 1) - 1);
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // In an answer's box the keys type, and they move the caret once something has been typed.
  const typing = event.target.matches(".boxes input") && (event.target.value || /^[-+=0 ]$/.test(event.key));
  if (typing && !event.key.startsWith("Page")) return;
  if (event.key === " " && event.target.matches("button")) return;
  const back = () => go(current - 1);
  const actions = {
    ArrowRight: advance,
    PageDown: advance,
    " ": event.shiftKey ? back : advance,
    ArrowLeft: back,
    PageUp: back,
    Home: () => go(0),
    End: () => go(last),
    q: () => quiz.click(),
    Q: () => quiz.click(),
    "+": () => byId("zoom-in").click(),
    "=": () => byId("zoom-in").click(),
    "-": () => byId("zoom-out").click(),
    0: () => zoomTo(null),
  };
  if (!(event.key in actions) || (event.key === " " && event.target === quiz)) return;
  event.preventDefault();
  actions[event.key]();
}

byId("back").onclick = () => go(current - 1);
byId("next").onclick = advance;
byId("zoom-in").onclick = () => zoomTo(graph.scale * 1.25);
byId("zoom-out").onclick = () => zoomTo(graph.scale / 1.25);
byId("slider").oninput = (event) => go(Number(event.target.value));
quiz.onchange = show;
readPage();
quiz.checked = plan.quiz;
if (history.state?.page === plan.fingerprint) {
  quiz.checked = history.state.quiz;
  questions.forEach((question, i) => question && Object.assign(question, history.state.answers[i]));
}
document.addEventListener("keydown", onKey);
addEventListener("hashchange", followAddress);
addEventListener("resize", fit);
// The first and the last step hold the most, and would be slow to turn to. Fit them beforehand.
for (current of [last, 0]) {
  sections.forEach((section, i) => (section.hidden = i !== current));
  fit();
}
followAddress();
