// The Network tab. The run is fixed by its settings, so a link needs only them and a step's number.

import { paintBoundary, paintGradients, paintLoss, paintPoints } from "./charts.js";
import { byId, say } from "./elements.js";
import { oneAtATime } from "./python.js";
import { Stepping } from "./stepping.js";

const SETTINGS = ["data", "layers", "activation", "rate"];
const STEPS_A_SECOND = 400; // any quicker, and there would be nothing to watch
const MOST_STEPS = 100_000;
const DEEP = { data: "moons", layers: "4 4 4 4 4 4 4 4", activation: "sigmoid", rate: "0.3" };

export class NetworkTab {
  until = 0; // the step to train to
  playing = false;
  point = undefined; // the chosen one, counted from 1

  constructor(python, defaults, opening, changed) {
    Object.assign(this, { python, defaults, changed });
    this.stepping = new Stepping(byId("point-stepper"), changed);
    for (const id of SETTINGS) {
      byId(id).value = defaults[id];
      byId(id).onchange = () => this.restart();
    }
    byId("train").onclick = () => this.play(!this.playing);
    byId("once").onclick = () => this.moveTo(this.frame.steps + 1);
    byId("restart").onclick = () => this.restart();
    byId("vanish").onclick = () => this.open(DEEP);
    byId("plane").onclick = (event) => this.choose(this.nearest(event), true);
    byId("point-form").onsubmit = (event) => {
      event.preventDefault();
      this.choose(byId("point").valueAsNumber, true);
    };
    this.paint(opening);
  }

  get settings() {
    return Object.fromEntries(SETTINGS.map((id) => [id, byId(id).value]));
  }

  get state() {
    return { ...this.settings, trained: this.until, point: this.point, ...(this.point && this.stepping.place) };
  }

  open(link) {
    for (const id of SETTINGS) byId(id).value = link[id] ?? this.defaults[id];
    this.moveTo(Math.max(0, Math.min(parseInt(link.trained) || 0, MOST_STEPS)));
    this.point = parseInt(link.point) || undefined;
    this.stepping.place = { step: link.step, quiz: link.quiz };
  }

  leave() {
    if (this.playing) this.play(false);
  }

  restart() {
    this.moveTo(0, this.playing);
  }

  play(playing) {
    this.moveTo(this.playing ? this.until : this.frame.steps, playing);
  }

  moveTo(until, playing = false) {
    Object.assign(this, { until, playing, point: undefined });
    byId("train").textContent = playing ? "Pause" : "Train";
    byId("point-card").hidden = true;
    this.changed();
    this.update();
  }

  choose(point, byReader) {
    this.play(false);
    Object.assign(this, { point, byReader });
    this.stepping.place = { quiz: this.stepping.place.quiz };
  }

  nearest({ clientX, clientY }) {
    const { left, top, width, height } = byId("plane").getBoundingClientRect();
    const [x, y] = [(2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height];
    const distances = this.frame.points.map((point) => Math.hypot(point[0] - x, point[1] - y));
    return distances.indexOf(Math.min(...distances)) + 1;
  }

  // One frame. It asks for the next one for as long as there are steps to take.
  update = oneAtATime(async () => {
    const [settings, until, began] = [this.settings, this.until, performance.now()];
    const [frame] = await Promise.all([this.python.ask("network", { ...settings, until }), new Promise((done) => setTimeout(done, 30))]);
    const problem = frame.error ?? (frame.diverged ? "The loss is no longer a number. Try a smaller learning rate." : "");
    say(byId("network-message"), problem, "wrong");
    if (!frame.error) this.paint(frame);
    if (until !== this.until || JSON.stringify(settings) !== JSON.stringify(this.settings)) return;
    if (problem || frame.steps === MOST_STEPS) this.leave();
    if (problem) return;
    const due = Math.ceil(STEPS_A_SECOND * Math.min((performance.now() - began) / 1000, 0.1));
    if (this.playing) this.until = Math.min(frame.steps + due, MOST_STEPS);
    if (frame.steps < this.until) this.update();
    else if (this.point) await this.explainPoint();
  });

  async explainPoint() {
    const { point, frame } = this;
    const answer = await this.python.ask("point", { point });
    if (point !== this.point) return;
    if (answer.error) return say(byId("network-message"), answer.error, "wrong");
    byId("point").value = point;
    byId("point-title").textContent = `Point ${point}, of class ${frame.labels[point - 1]}, after ${frame.steps} steps`;
    byId("point-card").hidden = false;
    await this.stepping.show(answer.page);
    if (this.byReader) byId("point-stepper").focus({ preventScroll: true });
    byId("point-card").scrollIntoView({ block: "nearest" });
  }

  paint(frame) {
    this.frame = frame;
    const dots = JSON.stringify([frame.points, this.point]);
    if (dots !== this.dots) paintPoints(frame, this.point);
    this.dots = dots;
    paintBoundary(frame.boundary);
    paintLoss(frame);
    paintGradients(frame);
    for (const id of ["steps", "loss", "right"]) byId(id).textContent = frame[id];
    byId("point").max = frame.points.length;
  }
}
