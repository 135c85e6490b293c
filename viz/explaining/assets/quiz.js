// Marking a typed gradient.
"use strict";

// A number as people type it: -0.5, −0.5, -0,5, -1/2, 5e-1 or 5×10^-1. Gives NaN for anything
// else, and for what could mean two things: 3 1/8, or 4,500.
function parseNumber(typed) {
  if (/(?<![\d,])[1-9]\d{0,2},\d{3}(?!\d)/.test(typed)) return NaN;
  const plain = typed.replace(/[−–]/g, "-").replace(/,/g, ".").replace(/\s*[×x*·]\s*10\^/g, "e");
  const sides = plain.split("/").map((side) => side.trim().replace(/^([-+])\s+/, "$1"));
  const numeral = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
  if (sides.length > 2 || !sides.every((side) => numeral.test(side))) return NaN;
  const number = Number(sides[0]) / Number(sides[1] ?? 1);
  return Number.isFinite(number) ? number : NaN;
}

// Whether `x` is `wanted`, rounded to so many digits. A half may have gone either way.
function isRounded(x, wanted, digits) {
  return [1 - 1e-9, 1 + 1e-9].some((nudge) => x === Number((wanted * nudge).toPrecision(digits)));
}

// Right is within 1%, or rounded. An entry that is tiny beside the others may be 0.
function marks(typed, wanted, digits = 2) {
  const largest = Math.max(...wanted.map(Math.abs));
  return typed.map((x, i) => {
    const slack = Math.max(0.01 * Math.abs(wanted[i]), 0.001 * largest, 1e-7);
    return Math.abs(x - wanted[i]) <= slack || isRounded(x, wanted[i], digits);
  });
}

// An update may move a parameter by less than 1%, so its move must be right too: within 5%, or
// rounded to enough digits to show it.
function showsTheMove(x, wanted, before) {
  const shows = (digits) => isRounded(x, wanted, digits) && !isRounded(x, before, digits);
  const slack = Math.max(0.05 * Math.abs(wanted - before), 1e-7);
  return wanted === before || Math.abs(x - wanted) <= slack || [2, 3, 4, 5, 6, 7].some(shows);
}

// The true answer is right, and so is any that follows from the rounded numbers on the page.
function rightEntries(typed, question) {
  const all = [question.answer, ...question.byHand].map((wanted, way) => {
    const before = question.before[way];
    return marks(typed, wanted).map((right, i) => right && (!before || showsTheMove(typed[i], wanted[i], before[i])));
  });
  return typed.map((_, i) => all.some((right) => right[i]));
}

// What to tell a student whose numbers are wrong.
function diagnosis(typed, question) {
  const equals = (wanted, digits) => wanted && marks(typed, wanted, digits).every(Boolean);
  const [before] = question.before;
  if (before) {
    const reads = (wanted) => typed.every((x, i) => [4, 5, 6, 7].some((digits) => isRounded(x, wanted[i], digits)));
    if (reads(before)) return "That is the value before the update. Give enough digits to show the move.";
    if (reads(before.map((x, i) => 2 * x - question.answer[i]))) return "That goes uphill. Step against the gradient.";
    if (equals(question.answer)) return "Close, but the move is small: check it, and give more digits.";
  }
  if (equals(question.local)) return "That is the local gradient. Multiply it by the upstream gradient.";
  if (equals(question.upstream)) return "That is the upstream gradient. Multiply it by the local gradient.";
  if (equals(question.answer.map((x) => -x))) return "Nearly: check the sign.";
  if (equals(question.answer, 1)) return "Nearly: give two significant digits or more.";
  const wrong = rightEntries(typed, question).filter((right) => !right).length;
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
    if (!readable.every(Boolean)) return this.complain(readable, "Type a number, such as -0.25, -1/4 or 4500.");
    this.tries += 1;
    const right = rightEntries(typed, this.facts);
    if (!right.every(Boolean)) return this.complain(right, diagnosis(typed, this.facts));
    this.firstTime = this.tries === 1;
    this.finish("✓ Right.", "right");
  }

  complain(fine, message) {
    this.boxes.forEach((box, i) => box.setAttribute("aria-invalid", !fine[i]));
    this.say(message, "wrong");
    this.changed();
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
