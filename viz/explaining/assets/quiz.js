// Marking a typed gradient.
"use strict";

// A number as people type it: -0.5, −0.5, -0,5, -1/2 or 5e-1. Gives NaN for anything else.
function parseNumber(typed) {
  const plain = typed.replace(/\s/g, "").replace(/[−–]/g, "-").replace(/,/g, ".");
  const sides = plain.split("/");
  const numeral = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
  if (sides.length > 2 || !sides.every((side) => numeral.test(side))) return NaN;
  return Number(sides[0]) / Number(sides[1] ?? 1);
}

// Right is within 1%, or rounded to two digits. An entry that is tiny beside the others may be 0.
function marks(typed, wanted) {
  const largest = Math.max(...wanted.map(Math.abs));
  return typed.map((x, i) => {
    const slack = Math.max(0.01 * Math.abs(wanted[i]), 0.001 * largest, 1e-7);
    return Math.abs(x - wanted[i]) <= slack || x === Number(wanted[i].toPrecision(2));
  });
}

// What to tell a student whose numbers are wrong.
function diagnosis(typed, question) {
  const equals = (wanted) => wanted && marks(typed, wanted).every(Boolean);
  if (equals(question.local)) return "That is the local gradient. Multiply it by the upstream gradient.";
  if (equals(question.upstream)) return "That is the upstream gradient. Multiply it by the local gradient.";
  if (equals(question.answer.map((x) => -x))) return "Nearly: check the sign.";
  const wrong = marks(typed, question.answer).filter((right) => !right).length;
  return typed.length > 1 ? `Not yet: check ${wrong} of the ${typed.length} entries.` : "Not yet. Try again.";
}

// The question of one step. It calls `changed` when there is more, or less, to show.
class Question {
  constructor(section, facts, changed) {
    Object.assign(this, { section, facts, changed, done: false, tries: 0, firstTime: false });
    this.boxes = [...section.querySelectorAll("input")];
    section.querySelector(".check").onclick = () => this.check();
    section.querySelector(".give-up").onclick = () => this.finish("", "");
    section.querySelector(".hint").onclick = () => {
      section.classList.add("hinted");
      this.changed();
    };
    for (const box of this.boxes) {
      box.onkeydown = (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault(); // or the key would go on to press the button that gets the focus
        const empty = this.boxes.find((other) => !other.value.trim());
        if (empty && box.value.trim()) empty.focus();
        else this.check();
      };
    }
  }

  check() {
    const typed = this.boxes.map((box) => parseNumber(box.value));
    const readable = typed.map((x) => !Number.isNaN(x));
    if (!readable.every(Boolean)) return this.complain(readable, "Type a number, such as -0.25 or -1/4.");
    this.tries += 1;
    const right = marks(typed, this.facts.answer);
    if (!right.every(Boolean)) return this.complain(right, diagnosis(typed, this.facts));
    this.firstTime = this.tries === 1;
    this.finish("✓ Right.", "right");
  }

  complain(fine, message) {
    this.boxes.forEach((box, i) => box.setAttribute("aria-invalid", !fine[i]));
    this.say(message, "wrong");
    const first = this.boxes[fine.indexOf(false)];
    first.focus();
    first.select();
  }

  finish(message, kind) {
    this.done = true;
    this.say(message, kind);
    this.changed();
  }

  say(message, kind) {
    const verdict = this.section.querySelector(".verdict");
    verdict.textContent = message;
    verdict.className = `verdict ${kind}`;
    verdict.scrollIntoView({ block: "nearest" });
  }
}
