// chalkgrad's own stepper (viz/explaining/assets), in a frame that can be given new steps.

const REPLACED = ["#graph-pane", "#steps [aria-live]", "#plan"];
const ROOM = { letters: 7, ems: 3.9 }; // for a number in the graph: see tabs/steady.py

export class Stepping {
  place = { step: "1", quiz: undefined }; // as the link writes them

  constructor(frame, moved) {
    Object.assign(this, { frame, moved });
  }

  get page() {
    return this.frame.contentDocument;
  }

  get sections() {
    return [...this.page.querySelectorAll(".step")];
  }

  // The number of the step in sight.
  get step() {
    return this.sections.findIndex((section) => !section.hidden) + 1;
  }

  // Show a stepper's page, at `this.place`. Only its parts are swapped, so that nothing flickers.
  async show(html) {
    if (!this.frame.srcdoc) {
      await new Promise((onload) => Object.assign(this.frame, { onload, srcdoc: html }));
    } else if (html) {
      const fresh = new DOMParser().parseFromString(html, "text/html");
      for (const part of REPLACED) this.page.querySelector(part).replaceChildren(...fresh.querySelector(part).childNodes);
      this.frame.contentWindow.readPage();
    }
    this.goToPlace();
  }

  goToPlace() {
    const [stepper, focused, { step, quiz }] = [this.frame.contentWindow, document.activeElement, this.place];
    const box = this.page.getElementById("quiz");
    stepper.removeEventListener("step", this.follow);
    box.checked = false; // or the quiz would stop at its first question
    stepper.go(step === "end" ? Infinity : (parseInt(step) || 1) - 1);
    box.checked = Boolean(quiz) && !box.disabled;
    if (box.checked) stepper.show();
    if (focused !== document.activeElement) focused.focus(); // a question has taken it
    stepper.addEventListener("step", this.follow);
    this.frame.ariaBusy = false;
  }

  follow = ({ detail }) => {
    this.place = { step: String(detail.step), quiz: detail.quiz ? "1" : undefined };
    this.moved();
  };

  // Write new numbers into the graph and into one step. A local gradient's number ends its last line.
  setNumbers(numbers, step, html) {
    this.setWords(step, html);
    for (const subtotal of this.page.querySelectorAll(".subtotal")) subtotal.remove();
    for (const [id, entries] of Object.entries(numbers)) {
      const texts = [...this.page.getElementById(id).querySelectorAll("text")].slice(-entries.length);
      if (texts.length !== entries.length || texts[0].textContent.startsWith("‖")) continue; // a summary
      texts.forEach((text, i) => {
        text.textContent = text.textContent.replace(/\S+$/, entries[i]);
        const isTooLong = text.textContent === entries[i] && entries[i].length > ROOM.letters;
        if (isTooLong) text.setAttribute("textLength", ROOM.ems * text.getAttribute("font-size"));
        else text.removeAttribute("textLength");
      });
    }
  }

  // The other steps, and the question of a quiz, are pale while they are about older values.
  setWords(step, html) {
    const section = this.sections[step - 1];
    const isAsking = section.matches(".asking");
    for (const other of this.sections) other.style.opacity = other === section && !isAsking ? "" : 0.45;
    this.frame.ariaBusy = true;
    if (isAsking) return;
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector(".step");
    section.querySelector(".equations").replaceWith(fresh.querySelector(".equations"));
    for (const note of section.querySelectorAll(":scope > .note")) note.remove();
    section.append(...fresh.querySelectorAll(".note"));
    this.frame.contentWindow.fitFormulas(section);
  }
}
