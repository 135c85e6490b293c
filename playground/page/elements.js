// Finding and making elements. Words are always set as text, so none can become markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function say(element, words, kind = "") {
  element.textContent = words;
  element.dataset.kind = kind;
}
