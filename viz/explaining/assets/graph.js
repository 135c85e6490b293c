// The graph beside a step: which numbers it shows, what is lit, and which part is in view.

class Graph {
  // `pane` holds the SVG. A copy for printing has the same ids, so they are looked up inside it.
  constructor(pane, plan) {
    Object.assign(this, { pane, plan, svg: pane.querySelector("svg") });
    this.parts = new Map([...this.svg.querySelectorAll("[id]")].map((part) => [part.id, part]));
    ({ width: this.width, height: this.height } = this.svg.viewBox.baseVal);
    // The size of the smallest numbers and names, in the graph's own units.
    const texts = [...this.svg.querySelectorAll(".node:not(.op) text, .edge text")];
    this.smallPrint = texts.reduce((least, text) => Math.min(least, text.getAttribute("font-size")), 14);
  }

  // Show the numbers that the steps up to `reached` have found, and hide the rest.
  showNumbers(reached, withSubtotals) {
    const { appear, subtotals, gradientColour } = this.plan;
    for (const [name, number] of Object.entries(appear)) {
      const [, folded, id] = name.match(/^(gradients in )?(.*)$/);
      const part = this.parts.get(id);
      const elements = folded ? part.querySelectorAll(`text[fill="${gradientColour}"]`) : [part];
      for (const element of elements) element.classList.toggle("unseen", number > reached);
    }
    for (const old of this.svg.querySelectorAll(".subtotal")) old.remove();
    for (const { id, number, text, width } of withSubtotals ? subtotals : []) {
      const total = this.parts.get(id).querySelector("text");
      if (number > reached || appear[id] <= reached || !total) continue;
      this.parts.get(id).querySelector(".subtotal")?.remove();
      const subtotal = total.cloneNode();
      // The card was made for the total, so a longer number is squeezed.
      const room = Number(total.getAttribute("textLength")) + 4;
      subtotal.setAttribute("textLength", Math.min(width * total.getAttribute("font-size"), room));
      subtotal.classList.add("subtotal");
      subtotal.textContent = text;
      total.after(subtotal);
    }
  }

  lightUp(step) {
    for (const part of this.svg.querySelectorAll(".found, .path")) part.classList.remove("found", "path");
    for (const role of ["found", "path"]) for (const id of step[role]) this.parts.get(id).classList.add(role);
    this.pane.classList.toggle("forward", step.forward);
  }

  // The whole graph if its digits are then `least` pixels high; else just so large that they are.
  scaleFor(width, height, least) {
    return Math.max(Math.min(width / this.width, height / this.height, 2.2), least / this.smallPrint);
  }

  // The point to centre a view on, in the graph's units. The step's op comes first, and then as
  // many of the other lit boxes as fit, the nearest first: a shared weight is lit in many places.
  centreFor(step, width, height) {
    const nodes = [...step.found, ...step.path].map((id) => this.parts.get(id)).filter((part) => part.matches(".node"));
    if (!nodes.length) return { x: this.width / 2, y: this.height / 2 };
    let shown = this.boxOf(nodes.find((node) => node.matches(".op, .module, .repeat, .middle")) ?? nodes[0]);
    const size = (box) => box.right - box.left + box.bottom - box.top;
    const others = nodes.map((node) => ({ found: node.matches(".found"), box: joined(shown, this.boxOf(node)) }));
    others.sort((a, b) => size(a.box) - size(b.box));
    for (const { box } of [...others.filter((other) => other.found).slice(0, 1), ...others]) {
      const more = joined(shown, box);
      if (more.right - more.left <= width && more.bottom - more.top <= height) shown = more;
    }
    return { x: (shown.left + shown.right) / 2, y: (shown.top + shown.bottom) / 2 };
  }

  boxOf(node) {
    const whole = this.svg.getBoundingClientRect();
    const { left, right, top, bottom } = node.getBoundingClientRect();
    const x = (pixels) => ((pixels - whole.left) / whole.width) * this.width;
    const y = (pixels) => ((pixels - whole.top) / whole.height) * this.height;
    return { left: x(left), right: x(right), top: y(top), bottom: y(bottom) };
  }

  resize(scale) {
    this.scale = scale;
    this.svg.style.cssText = `width: ${this.width * scale}px; height: ${this.height * scale}px`;
  }

  // Scroll the pane alone: scrollIntoView would move the notebook around it too.
  scrollTo(step) {
    const { clientWidth, clientHeight } = this.pane;
    const { x, y } = this.centreFor(step, clientWidth / this.scale, clientHeight / this.scale);
    this.pane.scrollTo(x * this.scale - clientWidth / 2, y * this.scale - clientHeight / 2);
  }
}

function joined(a, b) {
  const [left, top] = [Math.min(a.left, b.left), Math.min(a.top, b.top)];
  return { left, top, right: Math.max(a.right, b.right), bottom: Math.max(a.bottom, b.bottom) };
}
