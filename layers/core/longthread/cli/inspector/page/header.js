// The choice of resource, the search field, and the state of the background work.

import { useContext, useEffect, useState } from "preact/hooks";
import { choice, counted, exactly, html, number, second, useDraft } from "./pieces.js";
import { go, IN_RESOURCE } from "./place.js";
import { Clock, linkWithToken } from "./service.js";

export function Header({ place, resources, status, at }) {
  const { isPaused, refresh } = useContext(Clock);
  const words = useDraft(place.find);
  const ids = [...new Set([...resources, place.resource].filter(Boolean))];
  const options = ids.map((id) => [id, exactly(id)]);
  const open = (resource) => go({ ...IN_RESOURCE, resource });
  const search = (event) => {
    event.preventDefault();
    go({ view: "search", find: words.value });
    refresh();
  };
  return html`<header>
    <h1><img src="mark.svg" alt="" width="22" height="22" /> Longthread</h1>
    ${
      ids.length > 0 &&
      html`${choice("Resource", options, place.resource, open)}
      <form role="search" onSubmit=${search}>
        <input type="search" dir="auto" aria-label="Search" placeholder="Search" ...${words} />
      </form>`
    }
    <p id="status" class=${status.data?.last_error ? "problem" : "quiet"}>
      ${isPaused && at ? `Paused: this is how it was at ${second(at)}` : work(status)}
    </p>
    <button onClick=${refresh}>Refresh</button>
    <${CopyLink} />
  </header>`;
}

function CopyLink() {
  const [outcome, setOutcome] = useState();
  useEffect(() => setOutcome(), [location.hash]);
  const copy = () =>
    navigator.clipboard.writeText(linkWithToken()).then(
      () => setOutcome("Copied"),
      () => setOutcome("The browser would not copy"),
    );
  return html`<button aria-live="polite" onClick=${copy}>${outcome ?? "Copy link"}</button>`;
}

function work(status) {
  if (!status.data || status.error) return "";
  const { pending, model, last_error: error, set_aside_count: aside } = status.data;
  const today = status.data.daily_tokens;
  const jobs = Object.values(pending).reduce((sum, count) => sum + count);
  const facts = [
    error && `The ${error.job} job failed: ${error.detail}`,
    !model && "No model is set, so nothing is observed",
    status.data.index_incomplete && "The index is being rebuilt, so recall misses things",
    aside > 0 && `${counted(aside, "passage")} set aside`,
    jobs > 0 && `${counted(jobs, "job")} pending`,
  ];
  const state =
    facts.filter(Boolean).join(" · ") || (today.reached ? "Waiting" : "Background work is done");
  return model && today.used > 0 ? `${state} · ${spent(today)}` : state;
}

function spent({ used, limit, reached }) {
  const tokens = `${number(used)}${limit ? ` of ${number(limit)}` : ""} background tokens today`;
  return reached ? `${tokens}: the model's work waits until tomorrow` : tokens;
}
