// What the views are made of. A string only ever becomes a text node, so it is never markup.

import htm from "htm";
import { h } from "preact";
import { useEffect, useState } from "preact/hooks";

export const html = htm.bind(h);

const FOLDED_CHARACTERS = 600;
const FOLDED_LINES = 10;

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const day = (time) => time.slice(0, 10);
export const minute = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
export const second = (date) => `${date.toISOString().slice(11, 19)} UTC`;

/** An id as it can be told from its neighbours: quoted, if it has spaces that would not show. */
export function exactly(id) {
  if (!/^ | $| {2}|[^\S ]|\p{C}/u.test(id)) return id;
  const escaped = (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(id)
    .replace(/[^\S ]|\p{C}/gu, escaped)
    .replaceAll(" ", "␣");
}

// Isolated, so that a right-to-left mark in it cannot reorder what stands around it.
export const name = (id) => html`<bdi>${exactly(id)}</bdi>`;
export const quiet = (...contents) => html`<p class="quiet">${contents}</p>`;
export const warning = (...contents) => html`<p class="warning">${contents}</p>`;
export const current = (isCurrent) => (isCurrent ? "true" : null);
export const legend = (mark, words) => html`<span class="key"><i class=${mark} />${words}</span>`;
export const tag = (contents, tone = "") => html`<span class="tag ${tone}">${contents}</span>`;
export const score = (value) =>
  html`<span class="score"><meter aria-label="Score" value=${value} />${value.toFixed(2)}</span>`;

/** Stored text. A long one is folded, since a box that scrolls is hard to use by keyboard. */
export function Text({ text }) {
  const [isOpen, setOpen] = useState(false);
  const start = [...text.slice(0, FOLDED_CHARACTERS * 2)].slice(0, FOLDED_CHARACTERS).join("");
  const folded = start.split("\n", FOLDED_LINES).join("\n");
  const isLong = folded.length < text.length;
  return html`<div>
    <p class="text" dir="auto">${isLong && !isOpen ? `${folded}…` : text}</p>
    ${
      isLong &&
      html`<button class="plain" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
      ${isOpen ? "Show less" : "Show all"}
    </button>`
    }
  </div>`;
}

/** What `draw` makes of an answer's data, once there is any. */
export function answered({ data, error }, draw) {
  // An outage is explained at the top of the page, but a store may fail this one request alone.
  const fault = error?.cause === "stores" && warning(`This could not be read: ${error.message}`);
  if (data) return html`${fault}${draw(data)}`;
  if (error?.cause) return fault || quiet("This cannot be shown now.");
  if (error) return html`<p class="problem" role="alert">${error.message}</p>`;
  return html`<p class="quiet" aria-busy="true">Loading…</p>`;
}

/** It stays when there is no more, so that the focus does too. */
export function More({ what, hasMore, onMore }) {
  const [wasUsed, setUsed] = useState(false);
  const use = () => {
    setUsed(true);
    if (hasMore) onMore();
  };
  if (!hasMore && !wasUsed) return null;
  return html`<button class="more" aria-disabled=${!hasMore} onClick=${use}>
    ${hasMore ? what : `No ${what.toLowerCase()}`}
  </button>`;
}

/** `options` are pairs of a value and its words. */
export function choice(label, options, value, onChoose) {
  // By position, since an option's value may not hold every id.
  const chosen = options.findIndex(([option]) => option === (value ?? ""));
  const choose = (event) => onChoose(options[event.target.selectedIndex][0]);
  return html`<label>
    ${label}
    <select aria-label=${label} onChange=${choose}>
      ${options.map(
        ([option, words], at) =>
          html`<option key=${option} selected=${at === chosen}>${words}</option>`,
      )}
    </select>
  </label>`;
}

/** A field's text while it is typed. It follows the address when that changes, as with Back. */
export function useDraft(value = "") {
  const [draft, setDraft] = useState({ of: value, text: value });
  const text = draft.of === value ? draft.text : value;
  useEffect(
    () => setDraft((old) => (old.of === value ? old : { of: value, text: value })),
    [value],
  );
  return { value: text, onInput: (event) => setDraft({ of: value, text: event.target.value }) };
}

/** Scroll to an element if little of it would be seen, as happens in a narrow window. */
export function reveal(element) {
  const top = element?.getBoundingClientRect().top;
  if (top < 0 || top > innerHeight * 0.6) element.scrollIntoView();
}
