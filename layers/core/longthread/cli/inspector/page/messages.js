// A thread's messages, with the start of the prompt, earlier cuts and the observer's place.

import { useEffect, useRef, useState } from "preact/hooks";
import { described } from "./cuts.js";
import { Withheld } from "./forgettings.js";
import { Jump } from "./jump.js";
import {
  answered,
  counted,
  current,
  html,
  More,
  minute,
  name,
  quiet,
  Text,
  tag,
  warning,
} from "./pieces.js";
import { IN_THREAD, link } from "./place.js";
import { useAnswer } from "./service.js";

const PAGE = 50;
const NEIGHBOURS = 10;
const REQUEST = "only the turn's request";
const STATES = { shortened: "shortened in this prompt", omitted: "left out of this prompt" };
const SET_ASIDE = {
  bad_reply: "set aside by the observer: the model's replies could not be used",
  edited: "edited after the observer read it, and waiting to be read again",
  not_indexed: "set aside by the index: the embedder refused it",
};

export function Messages(props) {
  const { address, track, place, context } = props;
  const followed = useAnswer(
    "messages",
    track && place.message ? { ...address, id: place.message } : null,
  );
  if (!track?.messages) return quiet("This thread has no messages.");
  const isGone = followed.error?.status === 404;
  const around = (seq) => html`<${Window} key=${`${track.id} ${seq}`} target=${seq} ...${props} />`;
  return html`<section aria-label="Messages">
    ${context.error && !context.error.cause && promptFailed(context.error)}
    <${Jump} address=${address} />
    ${isGone && warning("The message that you followed is no longer in this thread.")}
    ${
      place.message && !isGone
        ? answered(followed, ({ items }) => around(items[0].seq))
        : around(Number(place.seq) || null)
    }
  </section>`;
}

function promptFailed({ message }) {
  return html`<p class="problem" role="alert">
    The prompt cannot be built, so it holds none of these messages: ${message}
  </p>`;
}

/** The newest messages, or those around `target`. */
function Window({ address, track, status, context, target }) {
  const [newer, setNewer] = useState(NEIGHBOURS);
  const [older, setOlder] = useState(target ? NEIGHBOURS : PAGE);
  // The cursor of a list of messages is the seq above its first.
  const top = target ? target + newer : Infinity;
  const window = target ? { cursor: `${top + 1}`, limit: newer + older + 1 } : { limit: older };
  const page = useAnswer("messages", address, { window });
  const newest = useAnswer("messages", target ? { ...address, limit: 1 } : null).data?.items[0];
  const marked = useRef();
  useEffect(() => {
    marked.current?.focus({ preventScroll: true });
    marked.current?.scrollIntoView({ block: "center" });
  }, [Boolean(page.data)]);

  const aside = status.set_aside.filter((range) => range.thread === track.id);
  const start = context.data && (context.data.first?.seq ?? Infinity);
  const held = context.data?.explanation.messages ?? [];
  const states = new Map(held.map(({ id, state }) => [id, state]));
  // A message that arrived after the prompt was built is not yet known to be in it or out of it.
  const stateOf = ({ id, seq }) =>
    states.get(id) ?? (seq < start || context.error ? "dropped" : null);
  const keepsRequest = held.some(({ seq }) => seq && seq < start);
  const severed = `This prompt's history holds ${keepsRequest ? REQUEST : "nothing"} below this`;
  return answered(page, ({ items, has_more }) => {
    const hasNewer = newest?.seq > top;
    const nearest = target && (items.findLast((stored) => stored.seq >= target) ?? items[0]);
    const rows = items.map((stored, at) => {
      const above = items[at - 1]?.seq ?? (target && (hasNewer || !newest) ? top + 1 : Infinity);
      const isAbove = (seq) => stored.seq < seq && seq <= above;
      const cuts = track.cuts.filter((cut) => !cut.is_gone && isAbove(cut.seq));
      return html`<div key=${stored.id}>
        ${cuts.toReversed().map((cut) => divider("earlier", described(cut)))}
        ${isAbove(start) && divider("severed", severed)}
        ${isAbove(track.observed_seq + 1) && divider("observed", observed(status, aside))}
        <article class="said ${["dropped", "omitted"].includes(stateOf(stored)) ? "faded" : ""}" tabindex="-1"
          aria-current=${current(stored === nearest)} ref=${stored === nearest ? marked : null}>
          ${message(stored, stateOf(stored), aside, address.resource)}
        </article>
      </div>`;
    });
    return html`
      <div class="heading">
        <h2>Newest first</h2>
        ${target && html`<a href=${link(IN_THREAD)}>Go to the newest</a>`}
        ${
          context.data?.leaves_some_out &&
          context.data.first &&
          html`<a href=${link({ ...IN_THREAD, seq: start })}>Go to where this prompt starts</a>`
        }
      </div>
      <${More} what="Newer messages" hasMore=${hasNewer} onMore=${() => setNewer(newer + PAGE)} />
      <div>${rows}</div>
      <${More} what="Older messages" hasMore=${has_more} onMore=${() => setOlder(older + PAGE)} />
    `;
  });
}

function divider(kind, words) {
  return html`<p class="divider ${kind}">${words}</p>`;
}

function observed(status, aside) {
  const come = "The observer has come this far";
  const unlisted = status.set_aside_count - status.set_aside.length;
  if (unlisted > 0) return `${come}. Of what it set aside, the oldest ${unlisted} cannot be marked`;
  const hasGaps = aside.some((range) => range.reason !== "not_indexed");
  return hasGaps ? `${come}, but did not read the messages marked as set aside` : come;
}

function message(stored, state, aside, resource) {
  const ranges = aside.filter(
    (range) => range.first_seq <= stored.seq && stored.seq <= range.last_seq,
  );
  const reasons = [...new Set(ranges.map(({ reason }) => SET_ASIDE[reason] ?? reason))];
  return html`
    <div class="about">
      <b>${name(stored.said.speaker)}</b>
      <span>#${stored.seq} · ${minute(stored.created_at)}</span>
      ${stored.agent && stored.agent !== "default" && html`<span>with ${name(stored.agent)}</span>`}
    </div>
    <div>
      <${Text} text=${stored.said.text} />
      ${stored.withheld && html`<${Withheld} resource=${resource} passages=${stored.withheld} />`}
      ${stored.elsewhere && masked(stored.elsewhere)}
      <div class="tags">
        ${reasons.map((reason) => tag(reason, "strong"))}
        ${stored.said.role === "system" ? tag("never in a prompt") : STATES[state] && tag(STATES[state])}
        ${!stored.remember && tag("not remembered", "strong")}
        ${stored.attachments?.map((file) => tag(["attached: ", name(file.name)]))}
        ${redactions(stored.redacted)}
      </div>
    </div>
    <div class="about">${counted(stored.tokens, "token")}</div>
  `;
}

function masked(text) {
  return html`<details class="secret">
    <summary>It holds a secret, which is masked outside this thread</summary>
    <${Text} text=${text} />
  </details>`;
}

export function redactions(counts = {}) {
  return Object.entries(counts).map(([kind, count]) =>
    tag(["redacted ", name(kind), `: ${count}`], "strong"),
  );
}
