// Run by Node during a build. It starts Python as the page will, and asks the page's first questions.

import { readFileSync, writeFileSync } from "node:fs";
import { instance } from "@viz-js/viz";
import { loadPyodide } from "pyodide";
import { connect, PACKAGES } from "./pyodide.js";

// Node would print the line that failed, and in Pyodide that is a megabyte long.
process.on("uncaughtException", (error) => {
  console.error(error.message);
  process.exit(1);
});

const pyodide = await loadPyodide();
pyodide.mountNodeFS(PACKAGES, "packages");
pyodide.mountNodeFS("/vendor", "site/vendor");
const ask = connect(pyodide, await instance(), () => {});

const answers = {};
for (const [name, request] of Object.entries(JSON.parse(readFileSync("requests.json", "utf8")))) {
  answers[name] = ask(name, request);
  if (answers[name].error) throw new Error(answers[name].error);
}
writeFileSync("answers.json", JSON.stringify(answers));

// Python lists what is imported first, so that the packer's own imports do not count.
pyodide.runPython("import sys; imported = {getattr(x, '__file__', None) for x in sys.modules.copy().values()}");
pyodide.runPython(readFileSync("packing.py", "utf8"));
pyodide.runPython(`pack(Path("${PACKAGES}"), Path("/vendor"), imported)`);

const { info } = JSON.parse(readFileSync("node_modules/pyodide/pyodide-lock.json", "utf8"));
writeFileSync("site/vendor/lock.json", JSON.stringify({ info, packages: {} }));
