// A recorded cut is history: it was made for one agent and its limits, and may not hold any more.

import { counted, html, minute, name } from "./pieces.js";
import { link } from "./place.js";

export function described({ at, agent, max_tokens: tokens, last_messages: last }) {
  const limits = [counted(tokens, "token"), last !== null && counted(last, "message")];
  const whose = agent ? ["agent ", name(agent)] : "an agent whose name was not recorded";
  return [
    `Earlier cut on ${minute(at)}, for `,
    whose,
    `, to fit ${limits.filter(Boolean).join(" and ")}`,
  ];
}

export function EarlierCuts({ cuts, hasOlder }) {
  const summary = hasOlder
    ? `The last ${counted(cuts.length, "cut")}. Older ones are not kept`
    : counted(cuts.length, "earlier cut");
  return html`<details class="cuts">
    <summary>${summary}</summary>
    <ul>
      ${cuts.toReversed().map((cut) => {
        const { seq, max_tokens, last_messages } = cut;
        const settings = { max_tokens, last_messages, ...(cut.agent && { agent: cut.agent }) };
        const href = link({ view: "messages", message: null, seq });
        return html`<li key=${`${cut.at} ${seq} ${cut.agent}`}>
          ${described(cut)}.${" "}
          ${cut.is_gone ? `Message ${seq} is gone` : html`<a href=${href}>Go to message ${seq}</a>`}
          ${" · "}
          <a href=${link(settings)}>Use its agent and limits</a>
        </li>`;
      })}
    </ul>
  </details>`;
}
