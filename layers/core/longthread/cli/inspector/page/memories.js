// A resource's memories, and the lineage of the chosen one.

import { useEffect, useRef, useState } from "preact/hooks";
import { Forgettings } from "./forgettings.js";
import { origin } from "./origin.js";
import {
  answered,
  choice,
  counted,
  current,
  day,
  html,
  More,
  minute,
  name,
  quiet,
  reveal,
  Text,
  tag,
} from "./pieces.js";
import { go, link } from "./place.js";
import { useAnswer } from "./service.js";

const KINDS = [
  ["", "All"],
  ["observation", "Observations"],
  ["reflection", "Reflections"],
  ["fact", "Facts"],
  ["skill", "Skills"],
  ["profile", "Profile lines"],
];
const STATUSES = [
  ["", "Active"],
  ["superseded", "Replaced"],
  ["archived", "Archived"],
  ["all", "All"],
];
const RETIRED = { superseded: "replaced", archived: "archived" };
const BY_WHAT = "its lineage shows by what";
const PAGE = 50;

export function Memories({ address: { resource }, place }) {
  const [limit, setLimit] = useState(PAGE);
  const which = { resource, kinds: place.kind, status: place.status };
  const page = useAnswer("memories", which, { window: { limit } });
  return html`<div class="columns even">
    <section aria-label="Memories">
      <div class="heading">
        <h2>From all threads</h2>
        ${choice("Kind", KINDS, place.kind, (kind) => go({ kind }))}
        ${choice("Status", STATUSES, place.status, (status) => go({ status }))}
      </div>
      <${Forgettings} resource=${resource} />
      ${answered(
        page,
        ({ items, has_more }) => html`
        <div>${items.map((memory) => card(memory, place.memory))}</div>
        ${!items.length && quiet("There are none.")}
        <${More} what="Older memories" hasMore=${has_more} onMore=${() => setLimit(limit + PAGE)} />
      `,
      )}
    </section>
    <${Lineage} resource=${resource} id=${place.memory} isListed=${Boolean(page.data)} />
  </div>`;
}

export function card(memory, chosen) {
  const change = memory.changes.at(-1);
  const retired = RETIRED[memory.status];
  const restsOn = memory.parents.length || memory.sources.length;
  return html`<article key=${memory.id} class="card memory ${retired ? "faded" : ""}"
    aria-current=${current(memory.id === chosen)}>
    <div class="about">
      <a class="whole" href=${link({ memory: memory.id })}>
        ${memory.kind}${memory.thread && [" in ", name(memory.thread)]}, ${day(memory.occurred_at)}
      </a>
    </div>
    <${Text} text=${memory.text} />
    <div class="tags">
      ${memory.standing && !retired && !memory.withheld_by?.length && tag("standing: holds on every turn", "strong")}
      ${retired && tag([retired, change && ` on ${day(change.at)}`], "strong")}
      ${retired && change && tag(html`<bdi>${change.reason.replace(/^replaced by \S+$/, BY_WHAT)}</bdi>`)}
      ${memory.withheld_by?.length > 0 && tag("withheld: it repeats something forgotten", "strong")}
      ${!retired && memory.expires_at && tag(`expires on ${day(memory.expires_at)}`)}
      ${memory.kind === "profile" && tag(`rests on ${counted(restsOn, "source")}`)}
      ${memory.supersedes?.length > 0 && tag(`replaces ${memory.supersedes.length}`)}
      ${memory.vouched_by && memory.vouched_by !== "user" && tag(`the ${memory.vouched_by}'s word`)}
      ${memory.agent && memory.agent !== "default" && tag(["agent ", name(memory.agent)])}
      ${tag(`${memory.priority} priority`)} ${memory.entities.map((entity) => tag(name(entity)))}
    </div>
  </article>`;
}

export function Lineage({ resource, id, isListed }) {
  const lineage = useAnswer("memories/lineage", id ? { resource, id } : null);
  const section = useRef();
  // In a narrow window it lies below the list, and so moves when the list arrives.
  useEffect(() => {
    if (id) reveal(section.current);
  }, [id, isListed, Boolean(lineage.data)]);
  return html`<section class="lineage" aria-label="Lineage" tabindex="0" ref=${section}>
    <div class="heading"><h2>Lineage</h2></div>
    ${id ? answered(lineage, tree) : quiet("Choose a memory to see where it came from.")}
  </section>`;
}

function tree({ memory, ancestors, children, messages, complete }) {
  const cites = (by, message) =>
    by.sources.some((cited) => cited.thread === message.thread && cited.id === message.id);
  const seen = new Set();

  function branch(shown) {
    // Two memories may share a parent, whose own past is then drawn once.
    if (seen.has(shown.id)) return card(shown);
    seen.add(shown.id);
    const parents = ancestors.filter(
      ({ id }) => shown.parents.includes(id) || shown.supersedes?.includes(id),
    );
    const own = messages.filter(
      (said) => cites(shown, said) && !parents.some((by) => cites(by, said)),
    );
    return html`<div key=${shown.id}>
      ${card(shown)}
      <div class="branch">${parents.map(branch)}${own.map(source)}</div>
    </div>`;
  }

  const isDirect = !memory.parents.length && !memory.sources.length;
  return html`
    ${branch(memory)} ${isDirect && quiet("It was stored directly, with no sources.")}
    ${!complete && quiet("There is more: choose one of these to follow it further.")}
    ${children.length > 0 && html`<h2>It went into, or was replaced by</h2>`}
    <div>${children.map((child) => card(child))}</div>
  `;
}

function source({ id, said, thread, created_at: at }) {
  return html`<article class="card source" key=${JSON.stringify([thread, id])}>
    <div class="about">${origin({ kind: "message", id, thread }, said.speaker)} ${minute(at)}</div>
    <${Text} text=${said.text} />
  </article>`;
}
