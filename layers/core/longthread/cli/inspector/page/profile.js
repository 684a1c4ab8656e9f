// The profile that opens each new thread's prompt, and where each of its lines came from.

import { card, Lineage } from "./memories.js";
import { answered, counted, html, name, quiet } from "./pieces.js";
import { useAnswer } from "./service.js";

const NOT_YET = "There is none yet. The background model writes it when the resource is idle.";
const NO_MODEL = "There is none, since no background model is set.";

export function Profile({ address: { resource, agent }, place, status }) {
  const profile = useAnswer("profile", { resource, agent });
  const sections = ({ items, tokens }) => html`
    <div class="heading"><h2>Profile, ${counted(tokens, "token")}</h2></div>
    ${!items.length && quiet(status.model ? NOT_YET : NO_MODEL)}
    ${[...Map.groupBy(items, (line) => line.section)].map(
      ([section, lines]) => html`<section key=${section} aria-label=${section}>
        <h2>${name(section)}</h2>
        ${lines.map((line) => card(line, place.memory))}
      </section>`,
    )}
  `;
  return html`<div class="columns even">
    <section aria-label="Profile">${answered(profile, sections)}</section>
    <${Lineage} resource=${resource} id=${place.memory} isListed=${Boolean(profile.data)} />
  </div>`;
}
