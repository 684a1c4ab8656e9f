// The agent's documents, and what each revision changed.

import { answered, html, minute, quiet } from "./pieces.js";
import { useAnswer } from "./service.js";

export function WorkingMemory({ address }) {
  return html`<div class="columns even">
    <${Document} address=${address} scope="resource" title="Shared by all threads" />
    <${Document} address=${address} scope="thread" title="Of this thread" />
  </div>`;
}

function Document({ address, scope, title }) {
  const history = useAnswer("working-memory/history", { ...address, scope });
  return html`<section aria-label=${title}>
    <h2>${title}</h2>
    ${answered(history, revisions)}
  </section>`;
}

function revisions({ text, revision, revisions }) {
  if (text === null && !revision) return quiet("This agent has written nothing here.");
  if (text === null) return quiet(`It was cleared in revision ${revision}, with its history.`);
  return html`
    <pre class="card">${text}</pre>
    ${revisions.map(({ revision, created_at: at, lines }, n) => {
      const isWhole = n === revisions.length - 1 && revision > 1;
      return html`<article class="card" key=${revision}>
        <div class="about">
          <b>Revision ${revision}</b>${minute(at)}${isWhole && " · the oldest kept"}
        </div>
        ${lines.length ? lines.map(line) : quiet("No change.")}
      </article>`;
    })}
  `;
}

function line(text) {
  if (text[0] === " ") return html`<pre class="around">${text}</pre>`;
  return text[0] === "+" ? html`<ins>${text}</ins>` : html`<del>${text}</del>`;
}
