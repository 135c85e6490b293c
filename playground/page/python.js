// Asking the worker questions.

export class Python {
  #worker = null;
  #waiting = new Map(); // for each open question, the function that takes its answer
  #count = 0;

  constructor(onOutput = () => {}) {
    this.onOutput = onOutput;
  }

  start() {
    if (this.#worker) return;
    // A worker that is made from a blob must obey this page's policy, which forbids other hosts.
    const script = `import ${JSON.stringify(new URL("worker.js", import.meta.url).href)};`;
    this.#worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
    this.#worker.onerror = () => this.stop({ error: "Python could not start. Check the connection, and reload the page." });
    this.#worker.onmessage = ({ data: { id, answer, output, crash } }) => {
      if (crash) return this.stop({ error: `Python stopped: ${crash}` });
      if (output) return this.onOutput(output);
      this.#waiting.get(id)?.(answer);
      this.#waiting.delete(id);
    };
  }

  ask(name, request) {
    this.start();
    const id = (this.#count += 1);
    this.#worker.postMessage({ id, name, request });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  // End the thread, whatever it is doing. The next question starts a new one.
  stop(answer) {
    if (this.#worker) this.#worker.onmessage = null;
    this.#worker?.terminate();
    this.#worker = null;
    for (const resolve of this.#waiting.values()) resolve(answer);
    this.#waiting.clear();
  }
}

// Wraps a task so that calls do not pile up: those made while it runs lead to just one more run.
export function oneAtATime(task) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
