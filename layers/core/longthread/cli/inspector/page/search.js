// Resources and threads by name; messages and memories by meaning and by keyword.

import { origin, replacements } from "./origin.js";
import {
  answered,
  counted,
  day,
  html,
  name,
  number,
  quiet,
  score,
  second,
  Text,
  warning,
} from "./pieces.js";
import { IN_RESOURCE, IN_THREAD, link } from "./place.js";
import { useAnswer } from "./service.js";

const ONCE = { when: "once" };
const RESULTS = 20;
const RELATED = 0.25;

export function Search({ place: { resource, find: words }, address }) {
  const resources = useAnswer("resources/named", words ? { words } : null, ONCE);
  const within = words && address;
  const threads = useAnswer("threads/named", within ? { resource, words } : null, ONCE);
  const found = useAnswer(
    "search",
    within ? { resource, agent: address.agent, query: words, limit: RESULTS } : null,
    ONCE,
  );
  if (!words) {
    return quiet("Use the search field above to find resources, threads, messages and memories.");
  }
  const toResource = ({ id }) => link({ ...IN_RESOURCE, resource: id, view: null });
  const toAgent = link({ agent: words, view: null });
  const toThread = ({ id }) => link({ ...IN_THREAD, thread: id, view: "messages" });
  return html`<div class="columns names">
    <div>
      ${names("Resources", resources, toResource)}
      ${
        within &&
        html`${names("Threads", threads, toThread)}
        ${quiet(html`<a href=${toAgent}>See the prompt of an agent named ${name(words)}</a>`)}`
      }
    </div>
    ${
      within &&
      html`<section aria-label="Found messages and memories">
      <h2>Messages and memories, best first${found.at && `, as of ${second(found.at)}`}</h2>
      ${answered(found, (data) => results(data, resource))}
    </section>`
    }
  </div>`;
}

function names(title, answer, hrefOf) {
  return html`<section aria-label=${`Found ${title.toLowerCase()}`}>
    <h2>${title}</h2>
    ${answered(
      answer,
      ({ items, found, is_partial }) => html`
      ${items.map(
        (item) => html`<a class="card" key=${item.id} href=${hrefOf(item)}>
        ${item.title && html`<b><bdi>${item.title}</bdi></b>${" "}`}${name(item.id)}
      </a>`,
      )}
      ${!found && quiet("None has that name.")}
      ${found > items.length && quiet(`${number(found - items.length)} more match. Add a word.`)}
      ${is_partial && quiet("Too many to search them all. Put the exact id in the address.")}
    `,
    )}
  </section>`;
}

function results({ results, warnings }, resource) {
  const card = (result) => html`<article class="card">
    <div class="about">
      ${origin(result, result.role, resource)} ${day(result.occurred_at ?? result.created_at)}
      ${score(result.score)}
    </div>
    <${Text} text=${result.text} />
    ${replacements(result.replaced_by)}
  </article>`;
  // The service fills its page, also with what has nothing to do with the words.
  const { true: near = [], false: far = [] } = Object.groupBy(
    results,
    (one) => one.score >= RELATED,
  );
  return html`
    ${warnings.map(({ detail }) => warning(detail))}
    ${!near.length && quiet("Nothing matches well.")} ${near.map(card)}
    ${far.length > 0 && html`<details><summary>${counted(far.length, "weak result")}</summary>${far.map(card)}</details>`}
  `;
}
