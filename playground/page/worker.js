// The thread in which Python runs, so that the page never waits for it.

import { connect, PACKAGES } from "./pyodide.js";
import { loadPyodide } from "./vendor/pyodide.mjs";
import { instance } from "./vendor/viz.js";

const vendor = new URL("vendor/", import.meta.url).href;

async function fetchPack(name) {
  const response = await fetch(vendor + name);
  if (!response.ok) throw new Error(`the site has no vendor/${name}`);
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip")));
}

// The format is in packing.py.
function unpack(files, bytes) {
  let at = bytes.indexOf("\n".charCodeAt()) + 1;
  for (const [name, length] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)))) {
    const path = `${PACKAGES}/${name}`;
    files.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    files.writeFile(path, bytes.subarray(at, (at += length)));
  }
}

async function startPyodide() {
  const stdLibURL = URL.createObjectURL(await (await fetchPack("stdlib.bin")).blob());
  // This lock file lists no packages, which leaves Pyodide nothing to fetch from elsewhere.
  return loadPyodide({ indexURL: vendor, stdLibURL, lockFileURL: `${vendor}lock.json`, packageBaseUrl: vendor });
}

async function start() {
  const [pyodide, viz, packages] = await Promise.all([startPyodide(), instance(), fetchPack("packages.bin").then((pack) => pack.arrayBuffer())]);
  unpack(pyodide.FS, new Uint8Array(packages));
  return connect(pyodide, viz, (output) => postMessage({ output }));
}

const started = start();
onmessage = async ({ data: { id, name, request } }) => {
  try {
    postMessage({ id, answer: (await started)(name, request) });
  } catch (error) {
    postMessage({ crash: String(error) });
  }
};
