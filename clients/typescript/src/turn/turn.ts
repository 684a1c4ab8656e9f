/** What the integrations share: get each step's prompt, store the turn once, outlast an outage. */

import { NotStored } from "../errors.ts";
import type { ResourceClient } from "../resource.ts";
import type { Schemas } from "../routes.ts";
import { type Draft, isPieceOf } from "./draft.ts";
import { type Fallback, inTime, isOutage, unlessDown } from "./fallback.ts";
import {
  changedOutputs,
  counterpartAt,
  isMasked,
  isUser,
  type Outputs,
  outputsIn,
  withContent,
  withOutputs,
} from "./hidden.ts";
import type { Json } from "./messages.ts";
import { batches, blank, type Envelope, Outbox } from "./outbox.ts";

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

/** How a turn ended. After a failure or an abort, the same request again carries the turn on. */
export type Outcome = "answered" | "failed" | "aborted";

// Asks for nothing but which of the input's messages the thread holds.
const COMPARING = { history: false, recall: false, preview: true };
// They go in the URL.
const IDS_PER_DELETE = 40;
// A write takes 1,000 messages, and a batch has up to 100 of them.
const BLANKS_PER_WRITE = 900;
const WITHHELD = { type: "error-text", value: "The result was kept from the model." };

/** What the application has between our prompt and the model. */
export interface LaterHooks {
  hasHooks: boolean;
  hasMiddleware: boolean;
}

/**
 * One call of an agent on one thread.
 *
 * A step begins with `context`. Then comes `follow`, for whatever may have changed the prompt,
 * and `pass` or `refuse` as the application's hooks have decided.
 */
export class Turn {
  /** A read-only turn gets its prompts, and stores nothing. */
  isReadOnly = false;
  readonly #memory: ResourceClient;
  readonly #options: MemoryOptions;
  /** The caller's messages, until the service has said which of them are new. */
  #given: Envelope[] = [];
  readonly #outbox = new Outbox();
  /** The caller's conversation ends on this stored message, so what follows it is dropped. */
  #after: string | undefined;
  #mayRewind = false;
  /** The outputs that hooks have changed. */
  readonly #outputs: Outputs = new Map();
  /** The ids of the requests and tool calls that earlier steps have sent, and that this one does. */
  readonly #sent = new Set<string>();
  #sending: string[] = [];
  /** The prompt, while the application's hooks have it. */
  #withHooks: Json[] | undefined;
  /** Whether a step has ended, and waits for those hooks before it is stored. */
  #isStepWaiting = false;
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
      this.#outbox.put({ ...envelope, message: withOutputs(envelope.message, this.#outputs) });
    }
  }

  /** A whole reply, in place of its draft. */
  addWhole(reply: Envelope, draft: Draft | undefined): void {
    for (const id of draft?.laterIds ?? []) this.#outbox.withdraw(id);
    this.add([reply]);
  }

  /**
   * A step's context. Undefined means that the turn goes on without memory.
   *
   * `running` is shown in place of the stored messages of the same ids. Before the first step has
   * ended nothing is stored as a rule, since the model may yet fail.
   */
  async context(
    step: LaterHooks & { followsStep: boolean; running?: Envelope[] },
    signal: AbortSignal | undefined,
  ): Promise<Context | undefined> {
    const { hasHooks, hasMiddleware, followsStep, running = [] } = step;
    for (const id of this.#sending.splice(0)) this.#sent.add(id);
    this.#outbox.isProvisional = hasHooks || hasMiddleware;
    this.#isStepWaiting = followsStep && hasHooks;
    const { fallback, onContext = logWarnings } = this.#options;
    const ask = (signal?: AbortSignal) => this.#ask(followsStep && !hasHooks, running, signal);
    // Once is enough to wait, and a prompt that came and went would break signed reasoning.
    const context = this.#isWithoutMemory ? undefined : await unlessDown(fallback, ask, signal);
    this.#isWithoutMemory = !context;
    if (context) await onContext(context);
    this.#withHooks = hasHooks ? (context?.messages ?? []) : undefined;
    return context;
  }

  /** A hook was `handed` the prompt, and `sent` is what it made of that. */
  follow(handed: Json[], sent: Json[]): void {
    // Only what is sent for the first time counts. To prune it in a later step hides nothing.
    const changed = [...changedOutputs(handed, sent)].filter(([id]) => !this.#sent.has(id));
    this.#replaceOutputs(new Map(changed));
    const requests = this.#newRequests();
    this.#sending = [...outputsIn(handed).keys(), ...requests.map(({ id }) => id)];
    const [shown, seen] = [handed.filter(isUser), sent.filter(isUser)];
    for (const [back, request] of requests.toReversed().entries()) {
      const at = shown.length - 1 - back;
      // An earlier request may be an edit, or past the budget, and so not be at this place.
      if (!shown[at] || (back > 0 && isMasked(request.message, shown[at]))) continue;
      const made = counterpartAt(shown, seen, at);
      if (!made) this.add([{ ...request, remember: false }]);
      else if (isMasked(shown[at], made)) {
        this.add([{ ...request, message: withContent(request.message, made) }]);
      }
    }
  }

  /** The hooks have let the prompt through. If middleware is still to come, so is another call. */
  async pass({ hasMiddleware = false } = {}): Promise<void> {
    this.#withHooks = undefined;
    if (hasMiddleware) this.#outbox.isProvisional = true;
    else this.#outbox.confirm();
    if (this.#isStepWaiting || this.#outbox.hasChanges) await this.save();
  }

  /** If hooks have the prompt, one has refused it. What was new in it is not to be stored. */
  refuse(): void {
    const prompt = this.#withHooks;
    if (!prompt) return;
    this.#withHooks = undefined;
    const results = prompt.slice(prompt.findLastIndex(({ role }) => role !== "tool") + 1);
    this.#replaceOutputs(new Map([...outputsIn(results).keys()].map((id) => [id, WITHHELD])));
    for (const { id } of this.#newRequests()) this.#outbox.withdraw(id);
  }

  /** Store what is unsaved. An outage is left for the next step, or the end, to report. */
  async save(): Promise<void> {
    if (this.#isWithoutMemory) return;
    await inTime(this.#options.fallback, (signal) => this.#save(signal)).catch((error) => {
      if (!isOutage(error)) throw error;
    });
  }

  /** Store the rest. It takes no signal, since an aborted turn is stored too. */
  async finish(outcome: Outcome): Promise<void> {
    const { fallback } = this.#options;
    const fields = { ends_turn: outcome === "answered" };
    if (outcome !== "answered") this.refuse();
    // A hook has answered in the model's place, as a cache does.
    else if (this.#withHooks) this.#outbox.confirm();
    try {
      await inTime(fallback, (signal) => this.#save(signal, fields));
    } catch (cause) {
      // Of messages that were never compared, those after the caller's last reply are surely new.
      const given = this.#given;
      const start = given.slice(0, -1).findLastIndex(({ message }) => message.role === "assistant");
      const { waiting, superseded } = this.#outbox;
      const blanks = superseded.map(blank);
      const error = new NotStored([...given.slice(start + 1), ...waiting, ...blanks], cause);
      if (fallback && isOutage(cause)) await fallback.onError(error);
      // The reader of an aborted stream is no longer there, and a failed call has its own error.
      else if (outcome !== "answered") console.error(error);
      else throw error;
    }
  }

  #replaceOutputs(outputs: Outputs): void {
    if (outputs.size === 0) return;
    for (const [id, output] of outputs) this.#outputs.set(id, output);
    this.add(this.#outbox.all.filter(({ message }) => withOutputs(message, outputs) !== message));
  }

  #newRequests(): Envelope[] {
    return this.#outbox.all.filter(({ id, message }) => isUser(message) && !this.#sent.has(id));
  }

  async #ask(saves: boolean, running: Envelope[], signal?: AbortSignal): Promise<Context> {
    const options = this.#contextOptions();
    if (!saves && this.#given.length > 0) {
      const context = await this.#compare(options, signal);
      if (context) return context;
    }
    // A context takes only so much input, and cannot leave out what a regeneration drops.
    const { waiting, superseded } = this.#outbox;
    if (saves || this.#after || superseded.length > 0 || batches(waiting).length > 1) {
      const context = await this.#save(signal, { context: { ...options, input: running } });
      if (context) return context;
    }
    const unsaved = [...this.#outbox.waiting, ...running];
    const input = [...new Map(unsaved.map((sent) => [sent.id, sent])).values()];
    return this.#memory.context({ ...options, input }, { signal });
  }

  async #save(
    signal?: AbortSignal,
    last: { context?: Schemas["ContextOptions"]; ends_turn?: boolean } = {},
  ): Promise<Context | undefined> {
    if (this.#given.length > 0) await this.#compare(COMPARING, signal);
    if (this.isReadOnly) return undefined;
    const writes = batches(this.#outbox.waiting);
    if (writes.length === 0 && this.#after) writes.push([]);
    let context: Context | undefined;
    for (const write of writes) {
      const fields = { after: this.#after, ...(write === writes.at(-1) ? last : {}) };
      const messages = [...this.#blanksFor(write), ...write];
      context = (await this.#memory.append(messages, fields, { signal })).context ?? undefined;
      this.#outbox.saved(write);
      this.#after = undefined;
    }
    this.#isStepWaiting = false;
    const { superseded } = this.#outbox;
    while (superseded.length > 0) {
      await this.#memory.messages.delete(superseded.slice(0, IDS_PER_DELETE), { signal });
      superseded.splice(0, IDS_PER_DELETE);
      context = undefined;
    }
    return context;
  }

  /** A reply's pieces are emptied by the write that stores it whole, so no crash leaves both. */
  #blanksFor(write: Envelope[]): Envelope[] {
    const pieces = this.#outbox.superseded.filter((piece) =>
      write.some(({ id }) => isPieceOf(id, piece)),
    );
    return pieces.slice(0, BLANKS_PER_WRITE).map(blank);
  }

  /** Learn which of the given messages are new. Answers the context, if it has all of them. */
  async #compare(options: object, signal?: AbortSignal): Promise<Context | undefined> {
    const earlier = batches(this.#given.toReversed()).map((batch) => batch.toReversed());
    const contexts: Context[] = [];
    const fresh: Envelope[] = [];
    const unfinished: string[] = [];
    for (const input of earlier) {
      const asked = contexts.length === 0 ? options : COMPARING;
      const context = await this.#memory.context({ ...asked, input, resent: true }, { signal });
      const { held, changed } = context.news as Schemas["News"];
      const edits = input.flatMap((sent) => {
        const kept = changed.find(({ id }) => id === sent.id);
        if (!kept?.metadata.draft) return kept ? [{ ...sent, ...kept }] : [];
        unfinished.push(sent.id);
        // The hooks' masks were in the draft, and are not in the chat's version.
        return [{ ...sent, remember: !this.#outbox.isProvisional }];
      });
      fresh.unshift(...edits, ...input.slice(held));
      contexts.push(context);
      if (held > 0) break;
    }
    // The caller's messages go before those that the run has added.
    const own = this.#outbox.all;
    for (const { id } of own) this.#outbox.withdraw(id);
    this.#given = [];
    this.add([...fresh, ...own]);
    if (this.#mayRewind) this.#after = contexts[0]?.news?.after ?? undefined;
    // A rewind drops them by itself.
    for (const id of this.#after ? [] : unfinished) await this.#findPieces(id, signal);
    const isWhole = contexts.length === 1 && !this.#after && own.length === 0;
    return isWhole && this.#outbox.superseded.length === 0 ? contexts[0] : undefined;
  }

  /** A call left its draft behind, and the chat now sends the reply as far as it came. */
  async #findPieces(replyId: string, signal?: AbortSignal): Promise<void> {
    for await (const { id } of this.#memory.messages.list({}, { signal })) {
      if (id === replyId) return;
      if (isPieceOf(replyId, id)) this.#outbox.superseded.push(id);
    }
  }

  #contextOptions(): Schemas["ContextOptions"] {
    const { fallback: _, onContext: __, ...options } = this.#options;
    return { ...options, format: "ai-sdk" };
  }
}

function logWarnings({ warnings }: Context): void {
  for (const { code, detail } of warnings) console.warn(`Longthread: ${code}: ${detail}`);
}
