// Painting one frame of training. Python has worked out every number.

import { byId, make } from "./elements.js";

const COLOURS = [[235, 140, 30], [30, 130, 210]]; // of the classes 0 and 1
const DECADES = 8; // a gradient's bar is empty at 10^-8, and full at 1

export function paintBoundary(percents) {
  const canvas = byId("boundary");
  const side = (canvas.width = canvas.height = Math.sqrt(percents.length));
  const image = new ImageData(side, side);
  percents.forEach((percent, i) => image.data.set([...COLOURS[Number(percent > 50)], 2.3 * Math.abs(percent - 50)], 4 * i));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// The classes differ in shape as well as in colour.
export function paintPoints({ points, labels }, chosen) {
  const dots = points.map(([x, y], i) => {
    const dot = make("i", { className: `class${labels[i]}${i + 1 === chosen ? " chosen" : ""}` });
    dot.style.cssText = `left: ${50 + 50 * x}%; top: ${50 - 50 * y}%`;
    return dot;
  });
  byId("points").replaceChildren(...dots);
}

export function paintLoss({ curve, steps }) {
  const top = Math.max(...curve) || 1;
  const corners = curve.map((loss, i) => `${steps ? (100 * i) / (curve.length - 1) : 0},${100 - 100 * (loss / top)}`);
  byId("curve").setAttribute("points", corners.join(" "));
  byId("untrained").hidden = steps > 0;
  byId("curve-top").textContent = top.toPrecision(2);
  byId("curve-end").textContent = `step ${steps}`;
}

export function paintGradients({ gradients }) {
  const rows = gradients.map(([size, text], i) => {
    const bar = make("i");
    bar.style.width = `${100 * Math.max(0, Math.min(1, 1 + Math.log10(size) / DECADES))}%`;
    const name = i === gradients.length - 1 ? "Output" : `Layer ${i + 1}`;
    return make("li", {}, make("span", {}, name), make("span", { className: "bar" }, bar), make("span", {}, text));
  });
  byId("gradients").replaceChildren(...rows);
}
