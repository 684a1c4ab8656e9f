/** Which of a call's messages are stored, and when. */

import type { ModelMessage, PrepareStepFunction, TextStreamPart, ToolSet } from "ai";
import { randomId } from "../encoding.ts";
import type { ResourceClient } from "../resource.ts";
import type { Schemas } from "../routes.ts";
import { envelope } from "../turn/outbox.ts";
import { type LaterHooks, type MemoryOptions, type Outcome, Turn } from "../turn/turn.ts";

export type Step = Parameters<PrepareStepFunction<ToolSet>>[0];
type Context = Schemas["Context"];

export interface CallSettings extends LaterHooks {
  abortSignal?: AbortSignal;
  tools?: ToolSet;
}

export interface Stream {
  stream: ReadableStream<TextStreamPart<ToolSet>>;
  consumeStream(): PromiseLike<void>;
}

/** What the hooks of one call report to. */
export interface Recorder {
  turn: Turn;
  context(step: Step, settings: CallSettings): Promise<Context | undefined>;
  /** The prompt, with any messages that the caller added for this call alone. */
  withExtras(prompt: ModelMessage[]): ModelMessage[];
  /** The application's `prepareStep` has passed the prompt, and the model is next. */
  beforeModel?(): Promise<void>;
  watch(stream: Stream): void;
  /** Present when the recorder stores the call's own messages. */
  ending?: Ending;
}

export interface Ending {
  beforeTool(name: string): Promise<void>;
  addReply(messages: ModelMessage[]): void;
  finish(outcome: Outcome): Promise<void>;
  abort(unfinished: ModelMessage[]): Promise<void>;
}

/** The tools that `withMemory` has lent. */
export const lentTools = new WeakSet<object>();

/** Stores model messages step by step. A call that fails before any reply stores nothing. */
export class CallRecorder implements Recorder, Ending {
  readonly ending = this;
  readonly turn: Turn;
  // The SDK shows the same message objects again at each step.
  readonly #seen = new Set<ModelMessage>();
  #tools: ToolSet = {};
  #saving: Promise<void> | undefined;
  #hasBegun = false;
  #hasReply = false;

  constructor(memory: ResourceClient, options: MemoryOptions) {
    this.turn = new Turn(memory, options);
  }

  context(step: Step, settings: CallSettings): Promise<Context | undefined> {
    this.#tools = settings.tools ?? {};
    if (!this.#hasBegun) {
      this.turn.begin(step.initialMessages.filter(({ role }) => role !== "system").map(withNewId));
      this.#hasBegun = true;
    }
    this.#add([...step.responseMessages, ...(step.experimental_steeringMessages ?? [])]);
    // An approved tool has run before the first step, and that must not be lost.
    this.#hasReply ||= step.responseMessages.length > 0;
    return this.turn.context({ ...settings, followsStep: this.#hasReply }, settings.abortSignal);
  }

  withExtras(prompt: ModelMessage[]): ModelMessage[] {
    return prompt;
  }

  /** A stream whose reader has left would otherwise stall, with its turn never stored. */
  watch(stream: Stream): void {
    void stream.consumeStream();
  }

  /** A memory tool looks in the thread for the user's words, to know whose word a fact is. */
  async beforeTool(name: string): Promise<void> {
    if (lentTools.has(this.#tools[name] ?? {})) this.#saving ??= this.turn.save();
    await this.#saving;
  }

  addReply(messages: ModelMessage[]): void {
    this.#hasReply = true;
    this.#add(messages);
  }

  async finish(outcome: Outcome): Promise<void> {
    if (this.#hasReply) await this.turn.finish(outcome);
  }

  abort(unfinished: ModelMessage[]): Promise<void> {
    this.#add(unfinished);
    return this.turn.finish("aborted");
  }

  #add(messages: ModelMessage[]): void {
    const unseen = messages.filter((message) => !this.#seen.has(message));
    for (const message of unseen) this.#seen.add(message);
    this.turn.add(unseen.map(withNewId));
  }
}

function withNewId(message: ModelMessage) {
  return envelope(`msg_${randomId()}`, message);
}
