/** One request from `useChat`: its conversation comes whole, and its reply grows under one id. */

import { generateId, type ModelMessage, type ToolSet, toUIMessageStream, type UIMessage } from "ai";
import type { ResourceClient } from "../resource.ts";
import type { Schemas } from "../routes.ts";
import { addStep, type Json } from "../turn/messages.ts";
import { type Envelope, envelope, type MemoryOptions, Turn } from "../turn/turn.ts";
import { type ModelView, modelView, withModelOutputs } from "./model-view.ts";
import type { CallSettings, Recorder, Step, Stream } from "./recorder.ts";

export interface ReplyEnd<Message extends UIMessage> {
  responseMessage: Message;
  isAborted: boolean;
  isCancelled?: true;
}

/** Stores a chat's messages as `UIMessage`s, each as the application shows it to the model. */
export class ChatRecorder implements Recorder {
  readonly turn: Turn;
  readonly #messages: UIMessage[];
  #view: ModelView | undefined;
  #tools: ToolSet = {};
  #stream: Stream | undefined;
  #replyId: string | undefined;

  constructor(memory: ResourceClient, messages: UIMessage[], options: MemoryOptions) {
    this.turn = new Turn(memory, options);
    this.#messages = messages.filter(({ role }) => role !== "system");
  }

  newReplyId(): string {
    this.#replyId = generateId();
    return this.#replyId;
  }

  async context(step: Step, settings: CallSettings): Promise<Schemas["Context"] | undefined> {
    const { turn } = this;
    this.#tools = settings.tools ?? {};
    if (!this.#view) {
      this.#view = await modelView(this.#messages, step.initialMessages, this.#tools);
      const given = this.#view.messages.map((message) => envelope(message.id, message));
      turn.begin(given, { mayRewind: true });
    }
    const running = this.#withReplySoFar(step.responseMessages, this.#view.messages.at(-1));
    return turn.step(settings.abortSignal, async (signal) => {
      if (running.length > 0) return turn.saveAndRead(running, signal);
      const context = await turn.read(signal);
      // A chat that is reloaded while the model answers must find its message.
      await turn.save();
      return context;
    });
  }

  withExtras(prompt: ModelMessage[]): ModelMessage[] {
    const { opening = [], before = [], after = [] } = this.#view ?? {};
    const at = prompt.findLastIndex(({ role }) => role === "user");
    if (at < 0) return [...opening, ...prompt];
    return [
      ...opening,
      ...prompt.toSpliced(at, 1, ...before, prompt[at] as ModelMessage, ...after),
    ];
  }

  watch(stream: Stream): void {
    this.#stream = stream;
  }

  async end(end: ReplyEnd<UIMessage>): Promise<void> {
    const isLeft = end.isCancelled && !end.isAborted && this.#stream;
    const { responseMessage: reply, isAborted } = isLeft ? await this.#readToItsEnd(end) : end;
    // A call that failed has no reply, and the chat will send its message again.
    if (reply.parts.every(({ type }) => type === "step-start" || type === "custom")) return;
    this.turn.add([envelope(reply.id, await withModelOutputs(reply, this.#tools))]);
    await this.turn.finish(isAborted || isLeft ? "aborted" : "answered");
  }

  /** Have the finished steps stored under the reply's id. Answers them as the context's input. */
  #withReplySoFar(steps: ModelMessage[], last: Json | undefined): object[] {
    const continued = last?.role === "assistant" ? last : undefined;
    const id = continued?.id ?? this.#replyId;
    if (steps.length === 0 || !id) return steps;
    const parts = structuredClone(continued?.parts ?? []);
    for (const message of steps) addStep(parts, message);
    const draft: Envelope = envelope(id, { id, role: "assistant", parts });
    // The finished reply replaces the draft, and only that is worth indexing and observing.
    this.turn.add([{ ...draft, remember: false }]);
    // The draft lacks what providers need back. So the input takes its place, by its id.
    const [first, ...rest] = continued ? [continued, ...steps] : steps;
    return [envelope(id, first as object), ...rest];
  }

  /** The tab was closed, but nothing stops the model: its stream can be read from the start. */
  async #readToItsEnd(partial: ReplyEnd<UIMessage>): Promise<ReplyEnd<UIMessage>> {
    let whole = partial;
    const { id, metadata } = partial.responseMessage;
    const chunks = toUIMessageStream({
      stream: (this.#stream as Stream).stream,
      originalMessages: this.#messages,
      generateMessageId: () => id,
      onEnd({ responseMessage, isAborted }) {
        whole = { responseMessage: { ...responseMessage, metadata }, isAborted };
      },
    });
    await chunks.pipeTo(new WritableStream());
    return whole;
  }
}
