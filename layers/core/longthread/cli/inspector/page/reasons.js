// Why each item is in the note, and why the nearest others are not.

import { origin, replacements } from "./origin.js";
import { day, html, name, quiet, score, Text, tag } from "./pieces.js";
import { link } from "./place.js";

const SILENCES = {
  off: "Recall is switched off.",
  pinned: "This turn's note was pinned by an earlier call, so nothing was searched.",
  no_room: "The budget left no room for recall.",
  not_needed: "Nothing was searched: there is no message yet, or it is small talk.",
  no_match: "Recall stayed silent: nothing that was found matched well enough.",
  unavailable: "The index or the embedder failed, so nothing was recalled.",
};
const SIGNALS = {
  meaning: "similar meaning",
  keywords: "shared words",
  exact: "exact identifier",
  neighbours: "next to a match",
  sources: "its memory matches",
  thread: "its thread matches",
  dates: "near the date asked about",
  speaker: "said by the person named",
  constraint: "a constraint, which every turn gets",
};
const OUTCOMES = {
  recent: "said lately in another thread",
  in_prompt: "in the prompt already",
  restated: "the prompt says the same in other words",
  replaced: "replaced",
  no_room: "no room in the note",
  outranked: "outranked",
  weak_match: "a tool's output or a skill needs a closer match",
  not_needed: "the turn seems to need little or no memory",
};
const SMALLEST_SHARE = 0.05;

export function Reasons({ context, address }) {
  const { search, need = null, candidates, repairs = [] } = context.explanation;
  const held = candidates.filter((item) => ["recalled", "recent"].includes(item.outcome));
  const others = candidates.filter((item) => !held.includes(item));
  const silence = search === "done" ? whySilent(candidates) : (SILENCES[search] ?? search);
  const cards = (items) => items.map((item) => card(item, address));
  return html`<section class="reasons" aria-label="Reasons">
    <h2>Why it was recalled</h2>
    ${silence && quiet(silence)}
    ${need !== null && quiet(`The chance that this turn needs memory: ${Math.round(need * 100)}%.`)}
    ${candidates.some((item) => item.score) && quiet("Each score is relative to the best that was found.")}
    ${cards(held)}
    ${others.length > 0 && html`<h2>Found, but not added</h2>`} ${cards(others)}
    ${repairs.length > 0 && html`<h2>Repaired for the provider</h2>`} ${repaired(repairs)}
  </section>`;
}

/** After a search that added nothing, what held back the best that it found. */
function whySilent(candidates) {
  if (candidates.some(({ outcome }) => outcome === "recalled")) return null;
  const best = candidates.find(({ outcome }) => outcome !== "recent");
  return best ? `Recall stayed silent: ${OUTCOMES[best.outcome]}.` : SILENCES.no_match;
}

/** One card for each kind of repair, with the messages that needed it. */
function repaired(repairs) {
  return [...Map.groupBy(repairs, ({ detail }) => detail)].map(([detail, alike]) => {
    const places = alike.map(({ message: id }) =>
      id ? html`<a href=${link({ view: "messages", message: id })}>${name(id)}</a>` : "the input",
    );
    return html`<article class="card repair" key=${detail}>
      <p>${detail}</p>
      <div class="about">${places}</div>
    </article>`;
  });
}

function card(item, address) {
  const signals = Object.entries(item.signals)
    .filter(([, share]) => share >= SMALLEST_SHARE)
    .sort((a, b) => b[1] - a[1])
    .map(([signal, share]) => {
      const words = signal === "keywords" && item.words.length ? item.words.join(", ") : "";
      const label = `${SIGNALS[signal] ?? signal}${words && ": "}`;
      return tag(html`<b>${Math.round(share * 100)}% </b>${label}<bdi>${words}</bdi>`);
    });
  return html`<article class="card" key=${JSON.stringify([item.resource, item.thread, item.id, item.text])}>
    <div class="about">
      ${origin(item, item.speaker, address.resource)} ${day(item.at)}
      ${item.score !== null && score(item.score)}
    </div>
    <${Text} text=${item.text} />
    ${replacements(item.replaced_by)}
    <div class="tags">
      ${item.outcome !== "recalled" && tag(OUTCOMES[item.outcome] ?? item.outcome, "strong")} ${signals}
    </div>
  </article>`;
}
