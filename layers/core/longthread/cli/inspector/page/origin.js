// Whose a found item is, as a link to where it is stored.

import { html, name, tag } from "./pieces.js";
import { IN_RESOURCE, link } from "./place.js";

export function origin({ kind, id, thread, resource }, speaker, ownResource) {
  const isShared = resource && resource !== ownResource;
  const href = link({
    ...(isShared && { ...IN_RESOURCE, resource }),
    ...(kind === "message"
      ? { view: "messages", thread, message: id, seq: null }
      : { view: "memories", memory: id }),
  });
  return html`<a href=${href}>${name(speaker ?? kind)}${thread && [" in ", name(thread)]}</a>
    ${isShared && tag(["shared by ", name(resource)], "shared")}`;
}

/** What now stands in place of an item that was corrected. */
export function replacements(memories = []) {
  return memories.map(
    ({ id, text }) => html`<p class="replaced" key=${id}>
      <a href=${link({ view: "memories", memory: id })}>Replaced by</a> <q dir="auto">${text}</q>
    </p>`,
  );
}
