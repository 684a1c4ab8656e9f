/** The messages of one turn, and which of them the thread has yet to be sent. */

import { toJson } from "../encoding.ts";
import type { Schemas } from "../routes.ts";

export type Envelope = Schemas["Envelope"] & { id: string };

const MESSAGES_PER_WRITE = 100;
// A request may have 5.5 MB, and a character may take three bytes.
const CHARACTERS_PER_WRITE = 1_500_000;

/** Keeps each message under its id, so that a new version takes the place of the last. */
export class Outbox {
  /** While set, what the user or a tool said is stored as history only: a hook may yet mask it. */
  isProvisional = false;
  /** The ids of stored messages that are to be deleted, since another has taken their place. */
  readonly superseded: string[] = [];
  readonly #all = new Map<string, Envelope>();
  readonly #unsaved = new Set<string>();
  readonly #stored = new Set<string>();
  readonly #unconfirmed = new Set<string>();

  get all(): Envelope[] {
    return [...this.#all.values()];
  }

  /** What the next write is to hold. */
  get waiting(): Envelope[] {
    return this.all
      .filter(({ id }) => this.#unsaved.has(id))
      .map((envelope) => (this.#isHeld(envelope) ? { ...envelope, remember: false } : envelope));
  }

  /** Whether the thread holds a message otherwise than it should. */
  get hasChanges(): boolean {
    return [...this.#unsaved].some((id) => this.#stored.has(id));
  }

  put(envelope: Envelope): void {
    this.#all.set(envelope.id, envelope);
    this.#unsaved.add(envelope.id);
  }

  /** Take a message back, also from the thread if it is there. */
  withdraw(id: string): void {
    this.#all.delete(id);
    this.#unsaved.delete(id);
    if (this.#stored.delete(id)) this.superseded.push(id);
  }

  saved(write: Envelope[]): void {
    for (const { id } of write) {
      this.#unsaved.delete(id);
      this.#stored.add(id);
      if (this.#isHeld(this.#all.get(id))) this.#unconfirmed.add(id);
    }
  }

  /** What was provisional is to be stored again, for good. */
  confirm(): void {
    for (const id of this.#unconfirmed) this.#unsaved.add(id);
    this.#unconfirmed.clear();
    this.isProvisional = false;
  }

  #isHeld(envelope: Envelope | undefined): boolean {
    return (
      this.isProvisional && envelope?.remember !== false && envelope?.message.role !== "assistant"
    );
  }
}

export function envelope(id: string, message: object): Envelope {
  return { id, message: message as Envelope["message"] };
}

/** An append cannot delete, but no prompt shows a blank message. */
export function blank(id: string): Envelope {
  return { ...envelope(id, { role: "assistant", content: "" }), remember: false };
}

/** In groups that fit a request, which a few pictures can fill. */
export function batches(envelopes: Envelope[]): Envelope[][] {
  const groups: Envelope[][] = [];
  let size = Infinity;
  for (const envelope of envelopes) {
    const own = toJson(envelope).length;
    size += own;
    if (size > CHARACTERS_PER_WRITE || groups.at(-1)?.length === MESSAGES_PER_WRITE) {
      groups.push([]);
      size = own;
    }
    groups.at(-1)?.push(envelope);
  }
  return groups;
}
