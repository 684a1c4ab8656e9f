/** What an application hides from its model is hidden from memory too. */

import { toJson } from "../encoding.ts";
import { blocksOf, isUIMessage, type Json, partsOf } from "./messages.ts";

/** The outputs that a model is shown, by the id of their call. */
export type Outputs = Map<string, Json>;

const NOTE = /^<memory_note\b.*?<\/memory_note>\s*/s;

export function outputsIn(messages: Json[]): Outputs {
  const results = messages.flatMap(blocksOf).filter(({ type }) => type === "tool-result");
  return new Map(results.map(({ toolCallId, output }) => [toolCallId, output]));
}

/** Those of the outputs in `sent` that differ from the ones in `handed`. */
export function changedOutputs(handed: Json[], sent: Json[]): Outputs {
  const before = outputsIn(handed);
  const isChanged = ([id, output]: [string, Json]) =>
    before.has(id) && before.get(id) !== output && !isSame(before.get(id)?.value, output?.value);
  return new Map([...outputsIn(sent)].filter(isChanged));
}

/** The message with these outputs in place of its own. The same object, if none is in it. */
export function withOutputs(message: Json, outputs: Outputs): Json {
  const own: Json[] = message.parts ?? blocksOf(message);
  const parts = own.map((part) => {
    const output = outputs.get((part.toolInvocation ?? part).toolCallId);
    return output && "value" in output ? withOutput(part, output) : part;
  });
  if (parts.every((part, at) => part === own[at])) return message;
  if (isUIMessage(message)) return withParts(message, parts);
  return { ...message, content: message.content.parts ? { format: 2, parts } : parts };
}

/** A user's message as the model was sent it. */
export function withContent(message: Json, sent: Json): Json {
  const content = contentOf(JSON.parse(toJson(sent))).map(
    ({ providerOptions: _, ...block }) => block,
  );
  if (isUIMessage(message)) return withParts(message, content.flatMap(partsOf));
  return { role: message.role, content };
}

/** `parts` is what models, search and the observer see. The chat gets its own back on loading. */
export function withParts(message: Json, parts: Json[]): Json {
  return { ...message, parts, chatParts: message.chatParts ?? message.parts };
}

/** The message among `sent` that a hook made of this one. Rebuilding loses its identity. */
export function counterpart(message: Json, sent: Json[]): Json | undefined {
  if (sent.length < 2) return sent[0];
  if (sent.includes(message)) return message;
  const words = new Set(textsOf(message).join(" ").split(/\s+/));
  const likeness = (other: Json) => {
    const theirs = new Set(textsOf(other).join(" ").split(/\s+/));
    const shared = [...theirs].filter((word) => words.has(word)).length;
    return shared / (words.size + theirs.size - shared);
  };
  const scores = sent.map(likeness);
  return sent[scores.lastIndexOf(Math.max(...scores))];
}

/** The same for the request at this place among those `shown`. Hooks may add some, or prune. */
export function counterpartAt(shown: Json[], sent: Json[], at: number): Json | undefined {
  const [message, added] = [shown[at] as Json, sent.length - shown.length];
  if (added >= 0) return counterpart(message, sent.slice(at, at + added + 1));
  return at === shown.length - 1 ? counterpart(message, sent) : message;
}

export function isUser({ role }: Json): boolean {
  return role === "user";
}

/** Whether a hook took words or files out. One that only adds hides nothing. */
export function isMasked(message: Json, sent: Json): boolean {
  const text = textsOf(sent).join("\n");
  const files = (holder: Json) => contentOf(holder).filter(({ type }) => /file|image/.test(type));
  return (
    textsOf(message).some((own) => !text.includes(own)) ||
    files(sent).length < files(message).length
  );
}

export function textsOf(message: Json): string[] {
  return contentOf(message).flatMap(({ type, text }) => (type === "text" ? [text] : []));
}

/** Without our note. */
function contentOf(message: Json): Json[] {
  const [first, ...rest] = message.parts ?? blocksOf(message);
  if (first?.type !== "text") return first ? [first, ...rest] : [];
  const text = first.text.replace(NOTE, "");
  return text ? [{ ...first, text }, ...rest] : rest;
}

function withOutput(part: Json, output: Json): Json {
  if (part.type === "tool-result") return { ...part, output };
  if (part.toolInvocation?.state === "result") {
    const mastra = { ...part.providerMetadata?.mastra, modelOutput: output };
    return { ...part, providerMetadata: { ...part.providerMetadata, mastra } };
  }
  const isShownOtherwise = part.state === "output-available" && !isSame(part.output, output.value);
  return isShownOtherwise ? { ...part, output: output.value } : part;
}

function isSame(one: unknown, other: unknown): boolean {
  return toJson(one ?? null) === toJson(other ?? null);
}
