// What has been forgotten: when, and how much. The words themselves are gone.

import { answered, counted, html, minute, tag } from "./pieces.js";
import { useAnswer } from "./service.js";

const HOLDERS = {
  messages: "message",
  threads: "thread",
  extractions: "extraction",
  working_memory: "working-memory document",
  documents: "document",
  checkpoints: "checkpoint",
};

export function Forgettings({ resource }) {
  return answered(useAnswer("forget", { resource }), ({ items }) => {
    if (!items.length) return null;
    return html`<details class="forgettings">
      <summary>Asked to forget ${counted(items.length, "time")}</summary>
      ${items.map(card)}
    </details>`;
  });
}

/** A message's passages that no model is shown, each with the request that caused it. */
export function Withheld({ resource, passages }) {
  const asked = useAnswer("forget", { resource }, { when: passages.length }).data?.items ?? [];
  return passages.map(({ text, forgetting, release }) => {
    const cause = asked.find(({ id }) => id === forgetting);
    const why = cause ? `what was forgotten on ${minute(cause.at)}` : "something forgotten";
    return html`<p class="withheld" key=${text}>
      <q dir="auto">${text}</q> is withheld from every model, since it repeats ${why}.
      To release it: <code>${release}</code>
    </p>`;
  });
}

function card({ id, at, of, memories, found, done }) {
  const named = of === "text" ? "a phrase" : memories.map(({ kind }) => kind).join(", ");
  const what = of === "undoing" ? "Released again" : `Forgotten: ${named || "memories"}`;
  const holders = Object.entries(HOLDERS).filter(([kind]) => found[kind] > 0);
  return html`<article class="card" key=${id}>
    <div class="about"><b>${what}</b>${minute(at)}</div>
    <div class="tags">
      ${!done && tag("still under way", "strong")}
      ${found.memories > 0 && tag(`${found.memories} ${found.memories > 1 ? "memories" : "memory"}`)}
      ${holders.map(([kind, noun]) => tag(counted(found[kind], noun)))}
      ${of !== "undoing" && found.withheld_messages > 0 && tag(`${found.withheld_messages} only withheld`)}
    </div>
  </article>`;
}
