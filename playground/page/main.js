// The page: its three tabs, its link and its theme. Each tab has `state` and `open(link)`.

import { CodeTab } from "./code.js";
import { byId, say } from "./elements.js";
import { FormulaTab } from "./formula.js";
import { linkTo, readLink, writeLink } from "./link.js";
import { NetworkTab } from "./network.js";
import { Python } from "./python.js";

const python = new Python();
python.start();
await window.loaded; // the stepper's frame and the editor's scripts

const { formulas, programs, settings, formula, network } = JSON.parse(byId("opening").textContent);
const tabs = {
  formula: new FormulaTab(python, Object.fromEntries(formulas), formula, changed),
  network: new NetworkTab(python, settings, network, changed),
  code: new CodeTab(Object.fromEntries(programs), changed),
};
const names = Object.keys(tabs);
const opened = new Set();
let current, timer, look;

const state = () => ({ tab: current === "formula" ? undefined : current, ...tabs[current].state, ...look });

// Old code leaves the link at once, or a reload would bring it back over the newer text.
function changed({ outdated } = {}) {
  if (outdated && "code" in readLink()) writeLink({ tab: "code", ...look });
  clearTimeout(timer);
  timer = setTimeout(() => writeLink(state()), 150);
}

function select(name, link) {
  tabs[current]?.leave?.();
  current = name;
  for (const other of names) {
    Object.assign(byId(`${other}-tab`), { ariaSelected: other === name, tabIndex: other === name ? 0 : -1 });
    byId(`${other}-panel`).hidden = other !== name;
  }
  if (link || !opened.has(name)) tabs[name].open(link ?? {});
  opened.add(name);
  tabs[name].enter?.();
  changed();
}

function followLink() {
  const link = readLink();
  look = { theme: link.theme, embed: link.embed };
  document.body.classList.toggle("embedded", Boolean(link.embed));
  showTheme();
  select(names.includes(link.tab) ? link.tab : "code" in link ? "code" : "formula", link);
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (look.theme ? look.theme === "dark" : systemIsDark.matches);

function showTheme() {
  document.documentElement.classList.toggle("dark", isDark());
  byId("theme").ariaPressed = isDark();
}

function share() {
  byId("share-link").value = linkTo({ ...state(), embed: undefined });
  byId("share-frame").value = `<iframe src="${linkTo({ ...state(), embed: 1 }).replaceAll("&", "&amp;")}" title="chalkgrad" width="100%" height="640"></iframe>`;
  say(byId("copied"), "");
  byId("sharing").showModal();
}

for (const [i, name] of names.entries()) {
  byId(`${name}-tab`).onclick = () => select(name);
  byId(`${name}-tab`).onkeydown = ({ key }) => {
    const next = { ArrowRight: i + 1, ArrowLeft: i - 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    select(names.at(next % names.length));
    byId(`${current}-tab`).focus();
  };
}
for (const button of document.querySelectorAll("[data-copies]")) {
  button.onclick = async () => {
    const box = byId(button.dataset.copies);
    box.select();
    const copied = await navigator.clipboard?.writeText(box.value).then(() => true, () => false);
    say(byId("copied"), copied ? "Copied." : "It is selected: copy it with Ctrl+C.");
  };
}
byId("theme").onclick = () => {
  look.theme = isDark() ? "light" : "dark";
  showTheme();
  changed();
};
byId("share").onclick = share;
byId("whole").onclick = () => (byId("whole").href = linkTo({ ...state(), embed: undefined }));
systemIsDark.onchange = showTheme;
addEventListener("hashchange", followLink);
followLink();
