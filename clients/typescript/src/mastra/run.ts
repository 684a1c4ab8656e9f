/** One call of a Mastra agent, or the resumption of one. */

import type { MastraDBMessage, MessageList } from "@mastra/core/agent";
import type { ProcessLLMRequestArgs } from "@mastra/core/processors";
import { invalid } from "../errors.ts";
import type { ResourceClient } from "../resource.ts";
import { promptOf } from "../turn/prompt.ts";
import { type Envelope, envelope, type MemoryOptions, type Outcome, Turn } from "../turn/turn.ts";
import { forProvider, type ModelMessage } from "./provider-prompt.ts";

/** Mastra's reply grows from step to step under one id, and is stored again as it does. */
export class Run {
  readonly turn: Turn;
  readonly memory: ResourceClient;
  /** Whether the agent has our `memory`, whose processors then do the work. */
  hasMemory = false;
  tools: Record<string, unknown> | undefined;
  /** The prompt that the application's own processors were handed. */
  handed: ModelMessage[] = [];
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
  async prompt({ prompt, model, abortSignal }: ProcessLLMRequestArgs): Promise<typeof prompt> {
    const own = prompt as ModelMessage[];
    const running = this.#draft();
    const context = await this.turn.step(abortSignal, (signal) =>
      running.length > 0 ? this.turn.saveAndRead(running, signal) : this.turn.read(signal),
    );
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
    this.handed = [...this.#latest.messages, ...own.slice(this.#latest.covered)];
    return this.handed as typeof prompt;
  }

  /** The run waits for an approval or for a tool, and may be resumed in another process. */
  async suspend(): Promise<void> {
    this.#draft();
    await this.turn.finish("answered");
  }

  /** `list` is the run's own, or a copy that later processors have been through. */
  async end(outcome: Outcome, list = this.#list): Promise<void> {
    const reply = this.#reply(list);
    if (reply.length === 0 && outcome !== "aborted") return;
    this.turn.add(reply);
    await this.turn.finish(outcome);
  }

  /** Have the reply so far stored. Answers it whole, to take the draft's place in the context. */
  #draft(): Envelope[] {
    const reply = this.#reply(this.#list);
    // Output processors see the text only at the end, and may yet mask it.
    const drafts = reply.map(({ id, message: { role, content } }) => {
      const { parts } = content as MastraDBMessage["content"];
      const kept = role === "assistant" ? parts.filter(({ type }) => type !== "text") : parts;
      return { ...envelope(id, { role, content: { format: 2, parts: kept } }), remember: false };
    });
    this.turn.add(drafts);
    return reply;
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

/** In the shape that `longthread import` gives Mastra's messages. */
function envelopes(messages: MastraDBMessage[]): Envelope[] {
  return messages.flatMap(({ id, role, content }) => {
    const parts = content.parts.filter(({ type }) => (type as string) !== "error");
    if (role === "system" || parts.every(({ type }) => type === "step-start")) return [];
    return envelope(id, { role, content: { ...content, parts } });
  });
}
