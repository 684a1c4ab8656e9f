// A resource's threads along time, with the part of the chosen one that its prompt holds.

import { useState } from "preact/hooks";
import { EarlierCuts } from "./cuts.js";
import {
  counted,
  current,
  day,
  exactly,
  html,
  legend,
  More,
  minute,
  name,
  quiet,
  tag,
} from "./pieces.js";
import { IN_THREAD, link, NEW_THREAD } from "./place.js";

const TICKS = 4;
const DAY_MS = 86_400_000;
const KEYS = { kept: "in this prompt", gone: "not in this prompt", cut: "an earlier cut" };

export function Timeline({ tracks, thread, context, hasMore, onMore }) {
  const [isZoomed, setZoomed] = useState(false);
  const chosen = tracks.find((track) => track.id === thread);
  const scale = new Scale(isZoomed && chosen ? [chosen] : tracks);
  const fresh = link({ ...IN_THREAD, thread: NEW_THREAD, view: null });
  return html`<section class="timeline" aria-label="Threads">
    <div class="heading">
      <h2>Threads</h2>
      ${Object.entries(KEYS).map(([mark, words]) => legend(mark, words))}
      <label>
        <input type="checkbox" checked=${isZoomed} onChange=${() => setZoomed(!isZoomed)} />
        Zoom to the thread
      </label>
      <a href=${fresh} aria-current=${current(thread === NEW_THREAD)}>Try a new thread</a>
    </div>
    ${tracks.length ? axis(scale) : quiet("This resource has no threads.")}
    <div class="rows">
      ${tracks.map((track) => row(track, scale, track === chosen, track === chosen && context))}
      <${More} key="more" what="Older threads" hasMore=${hasMore} onMore=${onMore} />
    </div>
    ${chosen?.cuts.length > 0 && html`<${EarlierCuts} cuts=${chosen.cuts} hasOlder=${chosen.has_older_cuts} />`}
  </section>`;
}

class Scale {
  constructor(tracks) {
    const times = tracks.flatMap(extent);
    this.start = Math.min(...times);
    this.length = Math.max(Math.max(...times) - this.start, 60_000);
  }

  share(time) {
    return (new Date(time) - this.start) / this.length;
  }

  label(share) {
    const time = new Date(this.start + share * this.length).toISOString();
    return this.length > TICKS * DAY_MS ? day(time) : minute(time).slice(5);
  }
}

function extent(track) {
  const ends = [track.created_at, track.last_message_at ?? track.created_at];
  return ends.map(Date.parse).sort((a, b) => a - b);
}

function axis(scale) {
  const labels = Array.from(
    { length: TICKS },
    (_, n) => html`<span>${scale.label(n / TICKS)}</span>`,
  );
  return html`<div class="row axis" aria-hidden="true">
    <span /><div class="ticks">${labels}</div><span class="facts">UTC</span>
  </div>`;
}

function row(track, scale, isChosen, context) {
  const [start, end] = extent(track).map((time) => scale.share(time));
  const percent = (share) => `${(share * 100).toFixed(2)}%`;
  const span = (kind, from, to) =>
    html`<i class=${kind} style=${{ left: percent(from), width: percent(to - from) }} />`;
  const first = context?.first;
  const from = first ? Math.min(Math.max(scale.share(first.created_at), start), end) : end;
  const bars = context
    ? [
        context.leaves_some_out && span("gone", start, from),
        first && span("kept", context.leaves_some_out ? from : start, end),
      ]
    : span("other", start, end);
  const marks = track.cuts
    .filter((cut) => !cut.is_gone)
    .map((cut) => scale.share(cut.message_at))
    .filter((at) => start <= at && at <= end)
    .map((at) => html`<i class="cut" style=${{ left: percent(at) }} />`);
  const href = link({ ...IN_THREAD, thread: track.id });
  return html`<a key=${track.id} class="row" href=${href} aria-current=${current(isChosen)}>
    <span class="name" title=${exactly(track.id)}>
      ${whyLeftOut(track) && tag(whyLeftOut(track), "strong")}
      ${track.title && html`<b dir="auto">${track.title}</b>`}
      <span class=${track.title ? "id" : "id alone"}>${name(track.id)}</span>
    </span>
    <div class="lane"><div>${bars}${marks}</div></div>
    <span class="facts">${counted(track.messages, "message")}</span>
  </a>`;
}

/** Why nothing of a thread reaches other threads or the background model, if that is so. */
function whyLeftOut({ remember, branch }) {
  if (remember === false) return "not remembered";
  return branch?.in_view === false ? "branch out of view" : null;
}
