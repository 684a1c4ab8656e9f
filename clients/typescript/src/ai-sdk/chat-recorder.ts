/** One request from `useChat`: its conversation comes whole, and its reply grows under one id. */

import { generateId, type ModelMessage, type ToolSet, toUIMessageStream, type UIMessage } from "ai";
import type { ResourceClient } from "../resource.ts";
import type { Schemas } from "../routes.ts";
import { Draft } from "../turn/draft.ts";
import { addStep, type Json } from "../turn/messages.ts";
import { type Envelope, envelope } from "../turn/outbox.ts";
import { type MemoryOptions, Turn } from "../turn/turn.ts";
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
  /** The reply so far, and how many of the call's model messages it holds. */
  #parts: Json[] = [];
  #taken = 0;
  #draft: Draft | undefined;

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
    const running = this.#addSteps(step.responseMessages, this.#view.messages.at(-1));
    const followsStep = step.responseMessages.length > 0;
    return turn.context({ ...settings, followsStep, running }, settings.abortSignal);
  }

  /** A chat that is reloaded while the model answers must find its message. */
  beforeModel(): Promise<void> {
    return this.turn.save();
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
    const whole = envelope(reply.id, await withModelOutputs(reply, this.#tools));
    this.turn.addWhole(whole, this.#draft);
    await this.turn.finish(isAborted || isLeft ? "aborted" : "answered");
  }

  /** Have the finished steps stored. If the reply has no id yet, answers them to be shown. */
  #addSteps(steps: ModelMessage[], last: Json | undefined): Envelope[] {
    const continued = last?.role === "assistant" ? last : undefined;
    const id = continued?.id ?? this.#replyId;
    if (steps.length === 0 || !id) return steps.map((step, at) => envelope(`step ${at}`, step));
    if (!this.#draft) this.#parts = structuredClone(continued?.parts ?? []);
    this.#draft ??= new Draft(id);
    for (const message of steps.slice(this.#taken)) addStep(this.#parts, message);
    this.#taken = steps.length;
    const piece = this.#draft.grow(this.#parts);
    if (!piece) return [];
    const message = { id: piece.id, role: "assistant", parts: piece.parts };
    // The finished reply replaces the draft, and only that is worth indexing and observing.
    this.turn.add([{ ...envelope(piece.id, message), remember: false, metadata: { draft: true } }]);
    return [];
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
