/** What the integrations share: get each step's prompt, store the turn once, outlast an outage. */

import { toJson } from "../encoding.ts";
import { NotStored } from "../errors.ts";
import type { ResourceClient } from "../resource.ts";
import type { Schemas } from "../routes.ts";
import { type Fallback, inTime, isOutage, unlessDown } from "./fallback.ts";
import {
  changedOutputs,
  counterpart,
  isMasked,
  type Outputs,
  outputsIn,
  withContent,
  withOutputs,
} from "./hidden.ts";
import type { Json } from "./messages.ts";

type Context = Schemas["Context"];
type ContextOptions = Omit<
  Schemas["ContextOptions"],
  "input" | "format" | "history" | "expect" | "preview"
>;

export interface MemoryOptions extends ContextOptions {
  /** Go on without memory when the service is down. Without this, the call fails. */
  fallback?: Fallback;
  /** Sees each step's context. Without this, its warnings go to the console. */
  onContext?: (context: Context) => unknown;
}

export type Envelope = Schemas["Envelope"] & { id: string };

/** How a turn ended. After a failure or an abort, the same request again carries the turn on. */
export type Outcome = "answered" | "failed" | "aborted";

// Asks for nothing but which of the input's messages the thread holds.
const COMPARING = { history: false, recall: false, preview: true };
const MESSAGES_PER_WRITE = 100;
// A request may have 5.5 MB, and a character may take three bytes.
const CHARACTERS_PER_WRITE = 1_500_000;

/** One call of an agent on one thread. */
export class Turn {
  /** A read-only turn gets its prompts, and stores nothing. */
  isReadOnly = false;
  readonly #memory: ResourceClient;
  readonly #options: MemoryOptions;
  /** The caller's messages, until the service has said which of them are new. */
  #given: Envelope[] = [];
  /** All that is new in this turn, by id, and the ids of what is yet to be stored. */
  #envelopes = new Map<string, Envelope>();
  #unsaved = new Set<string>();
  /** The caller's conversation ends on this stored message, so what follows it is dropped. */
  #after: string | undefined;
  #mayRewind = false;
  #outputs: Outputs = new Map();
  /** The ids of the requests and tool calls that a model has been sent. */
  readonly #sent = new Set<string>();
  #isWithoutMemory = false;

  constructor(memory: ResourceClient, options: MemoryOptions) {
    this.#memory = memory;
    this.#options = options;
  }

  /** The caller's messages, which may repeat the thread. */
  begin(given: Envelope[], { mayRewind = false } = {}): void {
    this.#given = given;
    this.#mayRewind = mayRewind;
  }

  /** Messages that are surely new, or new versions of this turn's. */
  add(envelopes: Envelope[]): void {
    for (const envelope of envelopes) {
      const message = withOutputs(envelope.message, this.#outputs);
      this.#envelopes.set(envelope.id, { ...envelope, message });
      this.#unsaved.add(envelope.id);
    }
  }

  /** Get a step's context with `ask`. Undefined means that the turn goes on without memory. */
  async step(
    signal: AbortSignal | undefined,
    ask: (signal?: AbortSignal) => Promise<Context>,
  ): Promise<Context | undefined> {
    // Once is enough to wait, and a prompt that came and went would break signed reasoning.
    if (this.#isWithoutMemory) return undefined;
    const { fallback, onContext = logWarnings } = this.#options;
    const context = await unlessDown(fallback, ask, signal);
    this.#isWithoutMemory = !context;
    if (context) await onContext(context);
    return context;
  }

  /** The context for what is unsaved. As a rule it stores nothing, since the model may yet fail. */
  async read(signal?: AbortSignal): Promise<Context> {
    if (this.#given.length === 0) return this.#read([], signal);
    const context = await this.#compare(this.#contextOptions(), signal);
    return context ?? this.saveAndRead([], signal);
  }

  /** Store what is unsaved, and get the context with `running` as its input, in one request. */
  async saveAndRead(running: object[], signal?: AbortSignal): Promise<Context> {
    const context = { ...this.#contextOptions(), input: running as Schemas["Envelope"][] };
    return (await this.#save(signal, { context })) ?? this.#read(running, signal);
  }

  /** Store what is unsaved. An outage is left for the next step, or the end, to report. */
  async save(): Promise<void> {
    if (this.#isWithoutMemory) return;
    await inTime(this.#options.fallback, (signal) => this.#save(signal)).catch((error) => {
      if (!isOutage(error)) throw error;
    });
  }

  /** Later hooks were `handed` the prompt, and the model is `sent` what they made of it. */
  async follow(handed: Json[], sent: Json[]): Promise<void> {
    const wasSaved = this.#unsaved.size === 0;
    // Only what is sent for the first time counts. To prune it in a later step hides nothing.
    for (const [id, output] of changedOutputs(handed, sent)) {
      if (!this.#sent.has(id)) this.#outputs.set(id, output);
    }
    for (const id of outputsIn(handed).keys()) this.#sent.add(id);
    const envelopes = [...this.#envelopes.values()];
    this.add(
      envelopes.filter(({ message }) => {
        const masked = withOutputs(message, this.#outputs);
        return masked !== message && toJson(masked) !== toJson(message);
      }),
    );
    const request = envelopes.findLast(({ message }) => isUser(message));
    const shown = handed.findLast(isUser);
    if (request && shown && !this.#sent.has(request.id)) {
      this.#sent.add(request.id);
      const seen = counterpart(shown, sent.filter(isUser));
      if (!seen) this.add([{ ...request, remember: false }]);
      else if (isMasked(shown, seen)) {
        this.add([{ ...request, message: withContent(request.message, seen) }]);
      }
    }
    if (wasSaved) await this.save();
  }

  /** Store the rest. It takes no signal, since an aborted turn is stored too. */
  async finish(outcome: Outcome): Promise<void> {
    const { fallback } = this.#options;
    const fields = { ends_turn: outcome === "answered" };
    try {
      await inTime(fallback, (signal) => this.#save(signal, fields));
    } catch (cause) {
      // Of messages that were never compared, those after the caller's last reply are surely new.
      const given = this.#given;
      const start = given.slice(0, -1).findLastIndex(({ message }) => message.role === "assistant");
      const error = new NotStored([...given.slice(start + 1), ...this.#waiting()], cause);
      if (fallback && isOutage(cause)) await fallback.onError(error);
      // The reader of an aborted stream is no longer there, and a failed call has its own error.
      else if (outcome !== "answered") console.error(error);
      else throw error;
    }
  }

  async #save(
    signal?: AbortSignal,
    last: { context?: Schemas["ContextOptions"]; ends_turn?: boolean } = {},
  ): Promise<Context | undefined> {
    if (this.#given.length > 0) await this.#compare(COMPARING, signal);
    if (this.isReadOnly) return undefined;
    const writes = batches(this.#waiting());
    if (writes.length === 0 && this.#after) writes.push([]);
    let context: Context | undefined;
    for (const write of writes) {
      const fields = { after: this.#after, ...(write === writes.at(-1) ? last : {}) };
      context = (await this.#memory.append(write, fields, { signal })).context ?? undefined;
      for (const { id } of write) this.#unsaved.delete(id);
      this.#after = undefined;
    }
    return context;
  }

  /** Learn which of the given messages are new. Answers the context, if it has all of them. */
  async #compare(options: object, signal?: AbortSignal): Promise<Context | undefined> {
    const earlier = batches(this.#given.toReversed()).map((batch) => batch.toReversed());
    const contexts: Context[] = [];
    const fresh: Envelope[] = [];
    for (const input of earlier) {
      const asked = contexts.length === 0 ? options : COMPARING;
      const context = await this.#memory.context({ ...asked, input, resent: true }, { signal });
      const { held, changed } = context.news as Schemas["News"];
      const edits = input.flatMap((sent) => {
        const kept = changed.find(({ id }) => id === sent.id);
        return kept ? [{ ...sent, ...kept }] : [];
      });
      fresh.unshift(...edits, ...input.slice(held));
      contexts.push(context);
      if (held > 0) break;
    }
    const later = this.#waiting();
    [this.#given, this.#envelopes, this.#unsaved] = [[], new Map(), new Set()];
    this.add([...fresh, ...later]);
    if (this.#mayRewind) this.#after = contexts[0]?.news?.after ?? undefined;
    return contexts.length === 1 && !this.#after && later.length === 0 ? contexts[0] : undefined;
  }

  #read(running: object[], signal?: AbortSignal): Promise<Context> {
    const ids = new Set(running.map((element) => (element as Partial<Envelope>).id));
    const input = [...this.#waiting().filter(({ id }) => !ids.has(id)), ...running];
    return this.#memory.context({ ...this.#contextOptions(), input }, { signal });
  }

  #waiting(): Envelope[] {
    return [...this.#envelopes.values()].filter(({ id }) => this.#unsaved.has(id));
  }

  #contextOptions(): Schemas["ContextOptions"] {
    const { fallback: _, onContext: __, ...options } = this.#options;
    return { ...options, format: "ai-sdk" };
  }
}

export function envelope(id: string, message: object): Envelope {
  return { id, message: message as Envelope["message"] };
}

/** In groups that fit a request, which a few pictures can fill. */
function batches(envelopes: Envelope[]): Envelope[][] {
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

function isUser({ role }: Json): boolean {
  return role === "user";
}

function logWarnings({ warnings }: Context): void {
  for (const { code, detail } of warnings) console.warn(`Longthread: ${code}: ${detail}`);
}
