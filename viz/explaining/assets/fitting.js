// Making a step's words fit their pane.

// Shrink the words until all of them are in sight, but to no less than `least` pixels.
function fitWords(pane, section, least) {
  const tooTall = () => pane.scrollHeight > pane.clientHeight + 1;
  const resize = (size) => {
    section.style.fontSize = `${size}px`;
    fitFormulas(section);
  };
  let size = parseFloat(getComputedStyle(pane).fontSize);
  resize(size);
  while (tooTall() && size > least) {
    // Smaller words are lower, and more of them fit a line.
    size = Math.max(least, size * Math.min(0.93, Math.sqrt(pane.clientHeight / pane.scrollHeight)));
    resize(size);
  }
}

// A formula cannot wrap inside a matrix. One that is too wide goes below its left side, and shrinks.
function fitFormulas(section) {
  for (const block of section.querySelectorAll("h2, .equations, .ask, .note")) {
    const tooWide = () => block.scrollWidth > block.clientWidth + 1;
    block.style.fontSize = "";
    block.classList.remove("stacked");
    if (!tooWide()) continue;
    block.classList.add("stacked");
    for (let tries = 0; tries < 4 && tooWide(); tries += 1) {
      const size = parseFloat(getComputedStyle(block).fontSize);
      block.style.fontSize = `${(0.98 * size * block.clientWidth) / block.scrollWidth}px`;
    }
  }
}
