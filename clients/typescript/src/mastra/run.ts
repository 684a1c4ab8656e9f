/** One call of a Mastra agent, or the resumption of one. */

import type { MastraDBMessage, MessageList } from "@mastra/core/agent";
import type { ProcessLLMRequestArgs, ProcessOutputStepArgs } from "@mastra/core/processors";
import { invalid } from "../errors.ts";
import type { ResourceClient } from "../resource.ts";
import { Draft } from "../turn/draft.ts";
import type { Json } from "../turn/messages.ts";
import { type Envelope, envelope } from "../turn/outbox.ts";
import { promptOf } from "../turn/prompt.ts";
import { asInBody, hasMiddleware } from "../turn/request-body.ts";
import { type MemoryOptions, type Outcome, Turn } from "../turn/turn.ts";
import { forProvider, type ModelMessage } from "./provider-prompt.ts";

/** Mastra's reply grows from step to step under one id, and is stored again as it does. */
export class Run {
  readonly turn: Turn;
  readonly memory: ResourceClient;
  /** Whether the agent has our `memory`, whose processors then do the work. */
  hasMemory = false;
  /** Whether an output processor may yet mask or stop the reply. So it may, until we know. */
  isGuarded = true;
  tools: Record<string, unknown> | undefined;
  /** The prompt that the application's own processors were handed. */
  #handed: ModelMessage[] = [];
  #hasMiddleware = false;
  readonly #drafts = new Map<string, Draft>();
  /** The open pieces that are stored without their text, whole. */
  readonly #running = new Map<string, Envelope>();
  readonly #list: MessageList;
  /** The ids of the caller's messages. */
  readonly #given = new Set<string>();
  /** The last prompt that had memory, and how many of Mastra's own messages it covered. */
  #latest = { messages: [] as ModelMessage[], covered: 0 };
  #hasBegun = false;

  constructor(
    list: MessageList,
    memoryAt: (resource: string, thread: string) => ResourceClient,
    options: MemoryOptions,
  ) {
    const { resourceId, threadId } = list.serialize().memoryInfo ?? {};
    if (!resourceId || !threadId) {
      throw invalid("Call the agent with { memory: { resource, thread } }.");
    }
    this.memory = memoryAt(resourceId, threadId);
    this.turn = new Turn(this.memory, options);
    this.#list = list;
  }

  /** Mastra's prompt, with memory in place of its conversation. Later hooks may yet change it. */
  async prompt(args: ProcessLLMRequestArgs, hasHooks: boolean): Promise<typeof args.prompt> {
    const { prompt, model, abortSignal, agent } = args;
    const own = prompt as ModelMessage[];
    const followsStep = this.#draft();
    this.#hasMiddleware = hasMiddleware(agent?.model);
    const running = [...this.#running.values()];
    const step = { hasHooks, hasMiddleware: this.#hasMiddleware, followsStep, running };
    const context = await this.turn.context(step, abortSignal);
    if (context) {
      const { system, messages } = promptOf<ModelMessage>(context);
      const instructions = own.filter(({ role }) => role === "system");
      // The messages of a call's `context` option come first, and are not stored.
      const count = this.#list.get.all.db().length - this.#conversation().length;
      const extra = own.filter(({ role }) => role !== "system").slice(0, count);
      const remembered = forProvider(messages, model.specificationVersion);
      this.#latest = {
        messages: [...instructions, ...system, ...extra, ...remembered],
        covered: own.length,
      };
    }
    this.#handed = [...this.#latest.messages, ...own.slice(this.#latest.covered)];
    return this.#handed as typeof prompt;
  }

  /** The application's own processors have made `sent` of the prompt. */
  async follow(sent: Json[]): Promise<void> {
    this.turn.follow(this.#handed, sent);
    await this.turn.pass({ hasMiddleware: this.#hasMiddleware });
  }

  /** The provider was sent this body, after any middleware of the model's. */
  async followBody(body: unknown): Promise<void> {
    this.turn.follow(this.#handed, asInBody(this.#handed, body));
    await this.turn.pass();
  }

  /** A tool may take long, or look the request up in the thread. */
  async beforeTools({ toolCalls }: ProcessOutputStepArgs): Promise<void> {
    if (toolCalls?.length) await this.turn.save();
  }

  /** The run waits for an approval or for a tool, and may be resumed in another process. */
  async suspend(): Promise<void> {
    const reply = this.#reply(this.#list);
    this.#addWhole(
      reply.map((sent) =>
        asDraft(
          sent,
          partsOf(sent).filter((part) => !this.#waits(sent, part)),
        ),
      ),
    );
    await this.turn.finish("answered");
  }

  /** `list` is the run's own, or a copy that later processors have been through. */
  async end(outcome: Outcome, list = this.#list): Promise<void> {
    const reply = this.#reply(list);
    if (reply.length === 0 && outcome !== "aborted") return;
    this.#addWhole(reply);
    await this.turn.finish(outcome);
  }

  #addWhole(reply: Envelope[]): void {
    for (const message of reply) this.turn.addWhole(message, this.#drafts.get(message.id));
    this.#drafts.clear();
    this.#running.clear();
  }

  /** Have what is new in the reply stored, and say whether there is a reply. */
  #draft(): boolean {
    const reply = this.#reply(this.#list);
    for (const sent of reply) {
      const draft = this.#drafts.get(sent.id) ?? new Draft(sent.id);
      this.#drafts.set(sent.id, draft);
      const isFinal = (part: Json) => !this.#waits(sent, part);
      const piece = draft.grow(partsOf(sent), (open) => open.every(isFinal));
      if (!piece) continue;
      const own = { ...sent, id: piece.id };
      this.turn.add([asDraft(own, piece.parts.filter(isFinal))]);
      if (piece.parts.every(isFinal)) this.#running.delete(piece.id);
      else this.#running.set(piece.id, asDraft(own, piece.parts));
    }
    return reply.length > 0;
  }

  /** Output processors see the text only when the run ends, so until then it is only shown. */
  #waits({ message }: Envelope, part: Json): boolean {
    return this.isGuarded && message.role === "assistant" && part.type === "text";
  }

  /** All that follows the caller's messages. */
  #reply(list: MessageList): Envelope[] {
    if (!this.#hasBegun) {
      const { output } = this.#list.makeMessageSourceChecker();
      const persisted = this.#list.getPersisted.response.db().map(({ id }) => id);
      const messages = this.#conversation();
      const start = messages.findIndex(({ id }) => output.has(id) || persisted.includes(id));
      const given = start < 0 ? messages : messages.slice(0, start);
      for (const { id } of given) this.#given.add(id);
      // A resumed run also ends on a stored request, but is no regeneration.
      this.turn.begin(envelopes(given), { mayRewind: start < 0 });
      this.#hasBegun = true;
    }
    const messages = this.#conversation(list);
    const start = messages.findLastIndex(({ id }) => this.#given.has(id)) + 1;
    // What turns up in the user's role once the run has begun was written by a processor.
    return envelopes(messages.slice(start)).map((sent) =>
      sent.message.role === "user" ? { ...sent, metadata: { written_by: "mastra" } } : sent,
    );
  }

  #conversation(list = this.#list): MastraDBMessage[] {
    const { context } = list.makeMessageSourceChecker();
    return list.get.all.db().filter(({ id }) => !context.has(id));
  }
}

function partsOf({ message }: Envelope): Json[] {
  return (message.content as MastraDBMessage["content"]).parts;
}

function asDraft({ message: { role }, ...fields }: Envelope, parts: Json[]): Envelope {
  return { ...fields, message: { role, content: { format: 2, parts } }, remember: false };
}

/** In the shape that `longthread import` gives Mastra's messages. */
function envelopes(messages: MastraDBMessage[]): Envelope[] {
  return messages.flatMap(({ id, role, content }) => {
    const parts = content.parts.filter(({ type }) => (type as string) !== "error");
    if (role === "system" || parts.every(({ type }) => type === "step-start")) return [];
    return envelope(id, { role, content: { ...content, parts } });
  });
}
