// The Formula tab. All that is in sight follows a drag at once, and the other steps when it rests.

import { byId, make, say } from "./elements.js";
import { oneAtATime } from "./python.js";
import { Stepping } from "./stepping.js";

const BOXES = ["formula", "values", "wrt", "lr"];
const MOST_SLIDERS = 40;
const FIRST_STEP = "10"; // of the opening example: the chain rule, back through the sigmoid

export class FormulaTab {
  variables = []; // pairs of a name and a number, or nested lists of numbers
  entries = []; // one for each slider
  edits = 0;
  took = 0; // milliseconds, for the last explanation

  constructor(python, presets, opening, changed) {
    Object.assign(this, { python, presets, changed });
    this.stepping = new Stepping(byId("formula-stepper"), () => this.moved());
    this.good = this.fill(Object.values(presets)[0]); // the boxes, as of the graph that is shown
    this.setVariables(opening.variables);
    for (const id of BOXES) byId(id).oninput = () => this.explainSoon(350);
    byId("formula-form").onsubmit = (event) => {
      event.preventDefault();
      this.explainSoon(0);
    };
    for (const button of byId("presets").children) {
      button.onclick = () => this.open({ ...presets[button.textContent], quiz: this.stepping.place.quiz, step: this.stepping.place.quiz ? "1" : "end" });
    }
    // A lecturer's clicker works without a click into the stepper first.
    addEventListener("keydown", (event) => {
      const isFree = event.target.matches("body, #presets button") && !byId("formula-panel").hidden;
      if (isFree && /^(ArrowLeft|ArrowRight|PageUp|PageDown)$/.test(event.key)) byId("formula-stepper").contentWindow.onKey(event);
    });
    byId("nudged").oninput = byId("nudge").oninput = this.nudge;
  }

  get boxes() {
    return Object.fromEntries(BOXES.map((id) => [id, byId(id).value]));
  }

  get state() {
    return { ...this.boxes, wrt: byId("wrt").value || undefined, ...this.stepping.place };
  }

  fill({ formula, values = "", wrt = "", lr = "0.1" }) {
    for (const [id, text] of Object.entries({ formula, values, wrt, lr })) byId(id).value = text.replaceAll("\n", id === "formula" ? "; " : " ");
    return this.boxes;
  }

  open(link) {
    const isOpening = link.formula === undefined;
    this.fill(isOpening ? Object.values(this.presets)[0] : link);
    this.stepping.place = { step: link.step ?? (isOpening ? FIRST_STEP : "1"), quiz: link.quiz };
    const isShown = JSON.stringify(this.boxes) === JSON.stringify(this.good);
    if (isShown) this.stepping.goToPlace();
    else this.setWaiting();
    this.explainSoon(0);
    this.moved();
  }

  // The graph of another formula must not pass for the one in the box.
  setWaiting() {
    byId("formula-stepper").classList.add("other");
    if (!this.shown) say(byId("formula-message"), "Python is starting in your browser.");
  }

  moved() {
    byId("nudge-card").hidden = Boolean(this.stepping.place.quiz); // it would give an answer away
    this.changed();
  }

  // With null for a delay, this only calls off the older question.
  explainSoon(delay) {
    this.edits += 1;
    clearTimeout(this.timer);
    if (delay !== null) this.timer = setTimeout(this.explain, delay);
    for (const button of byId("presets").children) button.ariaPressed = this.presets[button.textContent].formula === byId("formula").value;
    this.changed();
  }

  explain = oneAtATime(async () => {
    const [boxes, edits, began] = [this.boxes, this.edits, performance.now()];
    const answer = await this.python.ask("formula", boxes);
    this.took = this.shown ? performance.now() - began : 0; // the first waits for Python to start
    if (edits !== this.edits) return; // a newer question is on its way
    byId("formula-stepper").classList.remove("other");
    byId("formula").ariaInvalid = Boolean(answer.error) && boxes.formula !== this.good.formula;
    say(byId("formula-message"), answer.error ?? answer.note, answer.error ? "wrong" : "");
    if (answer.error) return;
    // The same page again would only lose the answers of a quiz.
    const isNew = JSON.stringify(boxes) !== JSON.stringify(this.shown ?? this.good);
    this.good = this.shown = boxes;
    this.setVariables(answer.variables);
    await this.stepping.show(isNew ? answer.page : null);
    await this.nudge();
    document.body.dataset.live = "";
  });

  setVariables(variables) {
    const entriesOf = (name, value, index) =>
      Array.isArray(value) ? value.flatMap((part, i) => entriesOf(name, part, [...index, i])) : [{ name, index, value, label: name + (index.length ? `[${index}]` : "") }];
    const entries = variables.flatMap(([name, value]) => entriesOf(name, value, [])).slice(0, MOST_SLIDERS);
    const labels = (list) => list.map((entry) => entry.label).join();
    this.variables = variables;
    if (labels(entries) !== labels(this.entries)) {
      this.entries = entries;
      byId("sliders").replaceChildren(...entries.map((entry) => this.row(entry)));
      byId("nudged").replaceChildren(...entries.map(({ label }) => make("option", {}, label)));
    }
    this.entries.forEach(({ slider, box }, i) => {
      const { value } = entries[i];
      if (document.activeElement !== box) box.value = value;
      if (document.activeElement === slider && Number(slider.value) === value) return; // its scale stays
      const reach = Math.max(5, Math.ceil(1.5 * Math.abs(value)));
      Object.assign(slider, { min: -reach, max: reach, value });
    });
  }

  row(entry) {
    const slider = make("input", { type: "range", step: 0.05, ariaLabel: `Drag ${entry.label}` });
    const box = make("input", { type: "number", step: "any", ariaLabel: entry.label });
    Object.assign(entry, { slider, box });
    slider.oninput = () => this.set(entry, Number((box.value = slider.value)));
    box.oninput = () => Number.isFinite(box.valueAsNumber) && this.set(entry, (slider.value = box.valueAsNumber));
    return make("div", { className: "slider" }, make("var", { title: entry.label }, entry.label), slider, box);
  }

  set({ name, index }, value) {
    const path = [1, ...index];
    const variable = this.variables.find(([other]) => other === name);
    path.slice(0, -1).reduce((list, i) => list[i], variable)[path.at(-1)] = value;
    byId("values").value = this.variables.map(([key, numbers]) => `${key}=${JSON.stringify(numbers)}`).join(" ");
    this.dragged = byId("values").value;
    this.shown = {};
    this.explainSoon(null);
    this.follow();
  }

  follow = oneAtATime(async () => {
    const [boxes, step, edits] = [{ ...this.good, values: this.dragged }, this.stepping.step, this.edits];
    const [answer] = await Promise.all([this.python.ask("drag", { ...boxes, step }), this.showNudge(boxes)]);
    if (answer.numbers && this.good.formula === boxes.formula) this.stepping.setNumbers(answer.numbers, step, answer.step);
    // Python cannot follow the drag while it writes all the steps. So the slower they are, the later.
    if (edits === this.edits) this.explainSoon(Math.max(150, Math.min(this.took, 800)));
  });

  nudge = oneAtATime(() => this.showNudge(this.good));

  async showNudge({ formula, values }) {
    const entry = this.entries[byId("nudged").selectedIndex];
    const answer = entry ? await this.python.ask("nudge", { formula, values, name: entry.name, index: entry.index, by: byId("nudge").value }) : {};
    for (const id of ["predicted", "real"]) byId(id).textContent = answer[id] ?? "–";
    say(byId("working"), answer.error ?? answer.working ?? "", answer.error ? "wrong" : "");
  }
}
