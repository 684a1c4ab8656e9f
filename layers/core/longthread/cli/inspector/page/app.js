// The page: whose memory it is, whether that is up to date, and the resource itself.

import { render } from "preact";
import { useEffect } from "preact/hooks";
import { Header } from "./header.js";
import { Outage } from "./outage.js";
import { answered, html, name, quiet } from "./pieces.js";
import { settle, usePlace } from "./place.js";
import { Resource } from "./resource.js";
import { Search } from "./search.js";
import { Clock, takeToken, useAnswer, useClock } from "./service.js";

function App() {
  return html`<${Clock.Provider} value=${useClock()}><${Page} /><//>`;
}

function Page() {
  const place = usePlace();
  const { resource } = place;
  const about = useAnswer("about", {}, { when: "once" });
  // Until there is a resource, the list is what is watched.
  const resources = useAnswer("resources", {}, { when: resource });
  const status = useAnswer("status", resource && { resource });
  const latestFirst = resources.data?.items
    .toSorted((a, b) => b.updated_at.localeCompare(a.updated_at))
    .map((listed) => listed.id);
  const latest = latestFirst?.[0];
  useEffect(() => {
    if (!resource && latest) settle("resource", latest, resource);
  }, [resource, latest]);

  const watched = resource ? status : resources;
  return html`
    <${Header} place=${place} resources=${latestFirst ?? []} status=${status} at=${watched.at} />
    <main tabindex="-1">
      <${Outage} ...${watched} about=${about.data} />
      ${answered(watched, (data) => {
        if (!resource) return latest ? null : answered(about, firstVisit);
        if (data.resource === "known") {
          return html`<${Resource} key=${resource} place=${place} status=${data} />`;
        }
        return html`${quiet("There is no resource “", name(resource), "”.")}
        ${place.find && html`<${Search} place=${place} />`}`;
      })}
    </main>
  `;
}

function firstVisit({ program }) {
  return html`<section class="first" aria-label="First steps">
    <h2>Nothing is stored yet</h2>
    <p>Store a message from another terminal. It needs no model, and will appear here by itself.</p>
    <pre class="card">${program} messages add -r alice "My bicycle is green."</pre>
  </section>`;
}

/** When the focused element leaves the page, the focus goes to the nearest part that stays. */
function keepFocus() {
  let path = [];
  addEventListener("focusin", (event) => (path = event.composedPath()));
  new MutationObserver(() => {
    if (!path[0] || path[0].isConnected || document.activeElement !== document.body) return;
    const part = path.find((element) => element.isConnected && element.matches?.("[tabindex]"));
    (part ?? document.querySelector("main")).focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

takeToken();
keepFocus();
render(html`<${App} />`, document.body);
