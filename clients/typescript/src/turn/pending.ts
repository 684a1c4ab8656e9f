/** A reply's text that the application may yet mask or stop, and that a draft must not hold. */

import type { Json } from "./messages.ts";

const KIND = "longthread.pending";
// Few texts have more tokens than this allows for.
const BYTES_PER_TOKEN = 3;

/** Keeps such text in this process. The thread gets a stand-in, and the prompt gets the text back. */
export class PendingText {
  readonly #texts = new Map<string, Json>();

  /** The stand-in is padded, so that the service leaves room for the text within the budget. */
  standIn(key: string, { text, providerMetadata }: Json): Json {
    this.#texts.set(key, { type: "text", text, providerOptions: providerMetadata });
    const tokens = Math.ceil(new TextEncoder().encode(text).length / BYTES_PER_TOKEN);
    const longthread = { key, padding: " x".repeat(tokens) };
    return { type: "custom", kind: KIND, providerMetadata: { longthread } };
  }

  /** A prompt's message with its text. The stand-ins of a run that never ended are left out. */
  restored(message: Json): Json {
    if (!Array.isArray(message.content)) return message;
    const content = message.content.flatMap((part: Json) =>
      part.kind === KIND ? (this.#texts.get(part.providerOptions.longthread.key) ?? []) : part,
    );
    return { ...message, content };
  }
}
