// The exact prompt for a message that the user types, and its tokens by part.

import { useContext, useEffect, useRef } from "preact/hooks";
import { redactions } from "./messages.js";
import {
  answered,
  choice,
  counted,
  html,
  legend,
  name,
  number,
  quiet,
  reveal,
  second,
  useDraft,
  warning,
} from "./pieces.js";
import { go } from "./place.js";
import { Reasons } from "./reasons.js";
import { Clock, useAnswer } from "./service.js";
import { Shared } from "./shared.js";

const PARTS = ["system", "history", "note"];
const RECENT_MESSAGES = 3;
const SCOPES = [
  ["", "Resource"],
  ["thread", "Thread"],
];
const FORMATS = [
  ["", "As stored"],
  ["chat", "Chat"],
  ["responses", "Responses"],
  ["anthropic", "Anthropic"],
  ["converse", "Converse"],
  ["ai-sdk", "AI SDK"],
];

export function Prompt({ address, place, context }) {
  const settings = useAnswer("agents", { agent: address.agent }, { when: context.at ?? null });
  const budget = settings.data?.context.max_tokens;
  const { refresh } = useContext(Clock);
  const question = useDraft(place.question);
  const [tokens, last] = [useDraft(place.max_tokens), useDraft(place.last_messages)];
  const result = useRef();
  const isAwaited = useRef(false);
  useEffect(() => {
    if (!isAwaited.current || !(context.data || context.error)) return;
    isAwaited.current = false;
    reveal(result.current);
  }, [context.data, context.error]);

  const show = (changes) => {
    isAwaited.current = true;
    reveal(result.current);
    go({
      question: question.value,
      max_tokens: tokens.value,
      last_messages: last.value,
      ...changes,
    });
  };
  const submit = (event) => {
    event.preventDefault();
    show();
    refresh();
  };
  return html`
    <form class="options" onSubmit=${submit}>
      <input class="message" dir="auto" aria-label="The user's next message"
        placeholder="Type the user's next message. Nothing is stored." ...${question} />
      <button class="primary">Show the prompt</button>
      <label>
        Max tokens
        <input type="number" min="50" placeholder=${budget} ...${tokens} />
      </label>
      <label>Last messages <input type="number" min="0" placeholder="all" ...${last} /></label>
      ${choice("Scope", SCOPES, place.scope, (scope) => show({ scope }))}
      ${choice("Format", FORMATS, place.format, (format) => show({ format }))}
      <${Shared} resource=${address.resource} shared=${place.shared}
        onChange=${(shared) => show({ shared })} />
    </form>
    <div class="result" ref=${result}>
      ${answered(context, (data) => shown(data, context.at, address))}
    </div>
  `;
}

function shown(context, at, address) {
  const { system, messages, tokens, warnings } = context;
  return html`
    ${meter(tokens)} ${warnings.map(({ detail }) => warning(detail))}
    <div class="tags">${redactions(context.redacted)}</div>
    <div class="columns">
      <section class="prompt" aria-label="The prompt">
        <h2>What the model reads, as of ${second(at)}</h2>
        ${system && block("system", "system", system)} ${conversation(context)}
        ${!system && !messages.length && quiet("The prompt is empty.")}
        <details>
          <summary>As JSON</summary>
          <pre>${context.json}</pre>
        </details>
      </section>
      <${Reasons} context=${context} address=${address} />
    </div>
  `;
}

function meter(tokens) {
  const bar = (part) => html`<i class=${part} style=${{ flexGrow: tokens[part] }} />`;
  return html`<div class="meter">
    <b>${counted(tokens.total, "token")}</b>
    <div class="bar">${PARTS.map(bar)}</div>
    ${PARTS.map((part) => legend(part, `${part} ${number(tokens[part])}`))}
  </div>`;
}

function conversation({ said }) {
  const blocks = said.map(({ role, speaker, text }) => {
    // The service escapes these tags in what a user typed, so only its own note has them.
    const note =
      role === "user" ? (/^<memory_note>\n.*?\n<\/memory_note>\s*/s.exec(text)?.[0] ?? "") : "";
    return [
      note && block("note", `${speaker}, note`, note.trimEnd()),
      block("history", speaker, text.slice(note.length)),
    ];
  });
  const earlier = blocks.splice(0, Math.max(blocks.length - RECENT_MESSAGES, 0));
  const summary = counted(earlier.length, "earlier message");
  return html`${
    earlier.length > 0 && html`<details><summary>${summary}</summary>${earlier}</details>`
  }
  ${blocks}`;
}

function block(part, label, text) {
  return html`<div class="block ${part}"><span>${name(label)}</span><pre>${text}</pre></div>`;
}
