// Joining Pyodide to chalkgrad. The worker and the build's rehearsal both do it this way.

export const PACKAGES = "/site-packages"; // by this name the checker tells a library from the reader's code

// Gives a function that asks Python a question: see tabs/answering.py.
export function connect(pyodide, viz, emit) {
  pyodide.runPython(`import sys; sys.path.append("${PACKAGES}")`);
  const answer = pyodide.pyimport("chalkgrad.playground.tabs.answering").connect(
    (dot) => viz.renderString(dot, { format: "svg" }),
    (output) => emit(JSON.parse(output)),
  );
  return (name, request) => JSON.parse(answer(name, JSON.stringify(request)));
}
