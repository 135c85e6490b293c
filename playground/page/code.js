// The My code tab. It has a Python of its own, so that to stop a program stops nothing else.

import { byId, make, say } from "./elements.js";
import { Python } from "./python.js";

const VERDICTS = { done: "Finished.", stopped: "Stopped.", failed: "The program raised an error.", right: "The backward pass is right.", wrong: "The backward pass is wrong.", undecided: "The check cannot tell." };

// Sites on one host share their storage, and a frame in another site's page may have none.
const storage = {
  key: (name) => `chalkgrad ${new URL(".", location.href).pathname} ${name}`,
  read(name) {
    try {
      return localStorage.getItem(this.key(name));
    } catch {
      return null;
    }
  },
  write(name, text) {
    try {
      localStorage.setItem(this.key(name), text);
    } catch {
      // The link still holds the text.
    }
  },
};

export class CodeTab {
  python = new Python((output) => this.add(output));

  constructor(examples, changed) {
    Object.assign(this, { examples, changed });
    byId("run").onclick = () => this.start("run");
    byId("check").onclick = () => this.start("check");
    byId("stop").onclick = () => {
      if (!this.isRunning) return;
      this.python.stop({ verdict: "stopped" });
      this.python.start();
    };
    byId("earlier").onclick = () => this.replace(storage.read("earlier"));
    for (const button of byId("programs").children) button.onclick = () => this.replace(examples[button.textContent]);
  }

  get state() {
    return { code: this.editor.getValue() };
  }

  // A link's code only goes into the editor. Nothing here runs it.
  open(link) {
    this.editor ??= this.makeEditor();
    if (link.code !== undefined) this.replace(link.code);
  }

  enter() {
    this.editor.refresh();
    this.python.start();
  }

  makeEditor() {
    const editor = CodeMirror(byId("editor"), {
      value: storage.read("text") ?? Object.values(this.examples)[0],
      mode: "python",
      lineNumbers: true,
      indentUnit: 4,
      screenReaderLabel: "Python code",
      extraKeys: {
        Tab: () => editor.execCommand(editor.somethingSelected() ? "indentMore" : "insertSoftTab"),
        "Shift-Tab": "indentLess",
        Esc: () => byId("check").focus(),
        "Ctrl-Enter": () => this.start("run"),
        "Cmd-Enter": () => this.start("run"),
      },
    });
    editor.on("change", () => {
      storage.write("text", editor.getValue());
      this.unmark?.();
      this.changed({ outdated: true });
    });
    byId("earlier").hidden = !storage.read("earlier");
    return editor;
  }

  // What the reader wrote is put aside, and a button brings it back.
  replace(text) {
    const old = this.editor.getValue();
    if (text === old) return;
    const isTheirs = old.trim() && !Object.values(this.examples).includes(old) && old !== storage.read("given");
    if (text !== storage.read("earlier")) storage.write("given", text);
    if (isTheirs) storage.write("earlier", old);
    byId("earlier").hidden = !storage.read("earlier");
    this.editor.setValue(text);
  }

  async start(question) {
    if (this.isRunning) return;
    const source = this.editor.getValue();
    this.setRunning(true);
    this.unmark?.();
    byId("output").replaceChildren();
    say(byId("verdict"), question === "run" ? "Running…" : "Checking…");
    const { error, verdict = "failed", line, text = error, remark } = await this.python.ask(question, { source });
    this.setRunning(false);
    say(byId("verdict"), VERDICTS[verdict] + (line ? ` See line ${line}.` : ""), verdict);
    if (text) byId("output").append(make("pre", { className: "report" }, text));
    if (line && source === this.editor.getValue()) this.mark(line, remark);
    else byId("verdict").scrollIntoView({ block: "nearest" });
  }

  // A disabled button would lose the focus, and the keyboard its place.
  setRunning(isRunning) {
    this.isRunning = byId("run").ariaDisabled = byId("check").ariaDisabled = isRunning;
    byId("stop").ariaDisabled = !isRunning;
  }

  mark(number, remark) {
    const index = Math.min(number, this.editor.lineCount()) - 1;
    const line = this.editor.addLineClass(index, "wrap", "wrong-line");
    const words = String(remark ?? "The mistake is on this line.").split("`").map((part, i) => (i % 2 ? make("code", {}, part) : part));
    const note = this.editor.addLineWidget(line, make("div", { className: "line-note" }, ...words));
    this.editor.scrollIntoView({ line: index, ch: 0 }, 140);
    this.unmark = () => {
      this.editor.removeLineClass(line, "wrap", "wrong-line");
      note.clear();
      this.unmark = null;
    };
  }

  // A program can send anything. So a drawing is only an image, and a page is in a sandbox.
  add({ text, svg, page }) {
    const output = byId("output");
    if (svg) output.append(make("img", { className: "paper", alt: "A drawing that the program made", src: `data:image/svg+xml,${encodeURIComponent(svg)}` }));
    else if (page) output.append(make("iframe", { className: "paper", title: "A page that the program made", sandbox: "allow-scripts", srcdoc: page }));
    else if (output.lastChild?.localName === "pre") output.lastChild.append(String(text));
    else output.append(make("pre", {}, String(text)));
  }
}
