// The state, in the address after the #. A browser sends that part to no server.

export const readLink = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(state) {
  const filled = Object.entries(state).filter(([, value]) => value !== undefined);
  return new URL(`#${new URLSearchParams(filled)}`, location.href).href;
}

export function writeLink(state) {
  try {
    history.replaceState(null, "", linkTo(state));
  } catch {
    // A browser refuses when a held key asks too often.
  }
}
