// All that is being looked at lives in the address, so that Back, reloading and a copied link work.

import { useEffect, useState } from "preact/hooks";

/** What belongs to one resource or one thread, and so is cleared on leaving it. */
export const IN_THREAD = { message: null, seq: null };
export const IN_RESOURCE = { ...IN_THREAD, thread: null, agent: null, memory: null, shared: null };
// A name that no thread has, for the prompt with which a new one would open.
export const NEW_THREAD = "(a new thread: 5f1c0b7e)";

export function here() {
  const fields = new URLSearchParams(location.hash.slice(1));
  // The first of a repeated name counts.
  return { ...Object.fromEntries([...fields].reverse()), shared: fields.getAll("shared") };
}

export function link(changes) {
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const [name, given] of Object.entries(changes)) {
    fields.delete(name);
    for (const value of [given ?? []].flat()) if (value !== "") fields.append(name, value);
  }
  return `#${fields}`;
}

export function go(changes) {
  location.hash = link(changes);
}

/** Write a default into the address, so that it stays when newer threads arrive. */
export function settle(name, value, resource) {
  // An effect runs late, and by then the user may have chosen something or gone elsewhere.
  if (here()[name] || here().resource !== resource) return;
  history.replaceState(null, "", link({ [name]: value }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function usePlace() {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return here();
}
