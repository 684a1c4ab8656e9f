/** One call of a Mastra agent, or the resumption of one. */

import type { MastraDBMessage, MessageList } from "@mastra/core/agent";
import type { ProcessLLMRequestArgs } from "@mastra/core/processors";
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

  /** Mastra's prompt, with memory in place of its conversation. */
  async prompt(args: ProcessLLMRequestArgs): Promise<typeof args.prompt> {
    const { prompt, model, abortSignal, agent, requestContext } = args;
    const own = prompt as ModelMessage[];
    const inputs = await agent?.listConfiguredInputProcessors(requestContext);
    const outputs = await agent?.listConfiguredOutputProcessors(requestContext);
    const followsStep = this.#draft(hasOther(outputs, "processOutputResult"));
    this.#hasMiddleware = hasMiddleware(agent?.model);
    const later = {
      hasHooks: this.hasMemory && hasOther(inputs, "processLLMRequest"),
      hasMiddleware: this.#hasMiddleware,
    };
    const running = [...this.#running.values()];
    const context = await this.turn.context({ ...later, followsStep, running }, abortSignal);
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

  /** The run waits for an approval or for a tool, and may be resumed in another process. */
  async suspend(): Promise<void> {
    this.#addWhole(this.#reply(this.#list).map(withoutText));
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

  /**
   * Have what is new in the reply stored, and say whether there is a reply.
   *
   * Output processors see the text only at the end, and may yet mask it. So an open piece is stored
   * without its text, and if the agent has such processors, a piece with text stays open.
   */
  #draft(isGuarded: boolean): boolean {
    const reply = this.#reply(this.#list);
    for (const { id, message, metadata } of reply) {
      const draft = this.#drafts.get(id) ?? new Draft(id);
      this.#drafts.set(id, draft);
      const { parts } = message.content as MastraDBMessage["content"];
      const piece = draft.grow(parts, (open) => !(isGuarded && open.some(isText)));
      if (!piece) continue;
      const content = { format: 2, parts: piece.parts };
      const whole = { ...envelope(piece.id, { role: message.role, content }), metadata };
      this.turn.add([piece.isClosed ? { ...whole, remember: false } : withoutText(whole)]);
      if (piece.isClosed || !piece.parts.some(isText)) this.#running.delete(piece.id);
      else this.#running.set(piece.id, whole);
    }
    return reply.length > 0;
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

/** A workflow of processors may have any hook. */
function hasOther(processors: object[] | undefined, hook: string): boolean {
  const others = (processors as Json[] | undefined)?.filter(({ id }) => id !== "longthread");
  return !!others?.some((processor) => processor[hook] || processor.createRun);
}

function withoutText({ message: { role, content }, ...fields }: Envelope): Envelope {
  const { parts } = content as MastraDBMessage["content"];
  const kept = role === "assistant" ? parts.filter((part) => !isText(part)) : parts;
  return { ...fields, message: { role, content: { format: 2, parts: kept } }, remember: false };
}

function isText({ type }: Json): boolean {
  return type === "text";
}

/** In the shape that `longthread import` gives Mastra's messages. */
function envelopes(messages: MastraDBMessage[]): Envelope[] {
  return messages.flatMap(({ id, role, content }) => {
    const parts = content.parts.filter(({ type }) => (type as string) !== "error");
    if (role === "system" || parts.every(({ type }) => type === "step-start")) return [];
    return envelope(id, { role, content: { ...content, parts } });
  });
}
