// One resource: its timeline, and under it one view of the chosen thread.

import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { Memories } from "./memories.js";
import { Messages } from "./messages.js";
import { answered, choice, exactly, html, name, reveal } from "./pieces.js";
import { go, link, NEW_THREAD, settle } from "./place.js";
import { Profile } from "./profile.js";
import { Prompt } from "./prompt.js";
import { Search } from "./search.js";
import { Clock, useAnswer } from "./service.js";
import { Timeline } from "./timeline.js";
import { WorkingMemory } from "./working-memory.js";

const VIEWS = {
  prompt: ["Prompt", Prompt],
  messages: ["Messages", Messages],
  "working-memory": ["Working memory", WorkingMemory],
  profile: ["Profile", Profile],
  memories: ["Memories", Memories],
  search: ["Search", Search],
};
const THREADS_PER_PAGE = 30;
// A prompt costs an embedding. So it is made again when its thread changes, and else this seldom.
const TICKS_PER_PROMPT = 5;

export function Resource({ place, status }) {
  const { resource, thread } = place;
  const [limit, setLimit] = useState(THREADS_PER_PAGE);
  const threads = useAnswer("timeline", { resource }, { window: { limit } });
  const listed = threads.data?.items.find((track) => track.id === thread);
  const isUnlisted = threads.data && thread && thread !== NEW_THREAD && !listed;
  const unlisted = useAnswer("timeline", isUnlisted ? { resource, thread } : null);
  const track = listed ?? unlisted.data?.items[0];
  const isKnown = threads.data && (!isUnlisted || unlisted.data || unlisted.error?.status === 404);
  const latest = threads.data?.items[0];
  useEffect(() => {
    if (!thread && threads.data) settle("thread", latest?.id ?? NEW_THREAD, resource);
  }, [thread, threads.data]);

  // With no agent in the address, it is the one that began the thread.
  const agent = place.agent ?? track?.agent ?? "default";
  const address = thread && isKnown ? { resource, thread, agent } : null;
  const context = usePrompt(address, place, [track, status.pending]);
  const panel = useRef();
  const view = Object.hasOwn(VIEWS, place.view) ? place.view : "prompt";
  useRevealOnChange(panel, [thread, view, place.find]);

  return answered(threads, ({ items, has_more }) => {
    const tracks = track && !listed ? [track, ...items] : items;
    const onMore = () => setLimit(limit + THREADS_PER_PAGE);
    const View = VIEWS[view][1];
    return html`
      <${Timeline} ...${{ tracks, thread, onMore }} hasMore=${has_more} context=${context.data} />
      <div class="panel" tabindex="-1" ref=${panel}>
        <div class="tabs">
          <nav aria-label="Views">${Object.keys(VIEWS).map((each) => tab(each, view))}</nav>
          <${Agents} ...${{ resource, thread, agent, tracks }} />
        </div>
        ${
          address &&
          isUnlisted &&
          !track &&
          html`<p class="warning">There is no thread “${name(thread)}”.</p>`
        }
        ${
          address
            ? html`<${View} ...${{ address, track, place, status, context }} />`
            : answered(unlisted)
        }
      </div>
    `;
  });
}

/** The prompt that the address describes. Every view's idea of what was cut comes from it. */
function usePrompt(address, place, state) {
  const { tick } = useContext(Clock);
  const numeric = (text) =>
    text === undefined ? undefined : Number(text) || (text === "0" ? 0 : text);
  const fields = address && {
    ...address,
    input: place.question,
    max_tokens: numeric(place.max_tokens),
    last_messages: numeric(place.last_messages),
    scope: place.scope,
    format: place.format,
    shared: place.shared.length ? place.shared : undefined,
  };
  return useAnswer("context", fields, { when: [state, Math.floor(tick / TICKS_PER_PROMPT)] });
}

function useRevealOnChange(element, values) {
  const before = useRef(values);
  useEffect(() => {
    // Choosing the first thread is the page's doing, and not the user's.
    if (before.current !== values && before.current[0]) reveal(element.current);
    before.current = values;
  }, values);
}

function tab(view, current) {
  const marked = view === current ? "page" : null;
  return html`<a key=${view} href=${link({ view })} aria-current=${marked}>${VIEWS[view][0]}</a>`;
}

function Agents({ resource, thread, agent, tracks }) {
  const when = Math.floor(useContext(Clock).tick / TICKS_PER_PROMPT);
  const known = useAnswer("agents/list", { resource, thread }, { when }).data?.items ?? [];
  const seen = tracks.flatMap((track) => [track.agent, ...track.cuts.map((cut) => cut.agent)]);
  const names = [...new Set(["default", agent, ...known, ...seen].filter(Boolean))].sort();
  const options = names.map((named) => [named, exactly(named)]);
  return choice("Agent", options, agent, (agent) => go({ agent }));
}
