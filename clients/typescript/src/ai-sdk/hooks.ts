/**
 * A recorder, as the options of one AI SDK call.
 *
 * A model middleware would miss approvals and the last step's tool results, and the SDK ignores
 * what its `onEnd` throws. So the prompt comes from `prepareStep`, and a transform sees a
 * stream's end.
 */

import {
  type AssistantContent,
  type Instructions,
  type LanguageModel,
  type ModelMessage,
  type PrepareStepFunction,
  type StepResult,
  type StreamTextTransform,
  type SystemModelMessage,
  type TextStreamPart,
  type ToolSet,
  wrapLanguageModel,
} from "ai";
import type { Json } from "../turn/messages.ts";
import { promptOf, withBreakpoints } from "../turn/prompt.ts";
import { asInBody, hasMiddleware } from "../turn/request-body.ts";
import type { Turn } from "../turn/turn.ts";
import type { Ending, Recorder } from "./recorder.ts";

type Unfinished = Exclude<AssistantContent, string>;
type OnStepEnd = (step: StepResult<ToolSet>) => unknown;
type OnToolStart = (event: { toolCall: { toolName: string } }) => unknown;

export interface Hooks {
  abortSignal?: AbortSignal;
  tools?: ToolSet;
  onToolExecutionStart?: OnToolStart;
  experimental_onToolCallStart?: OnToolStart;
  prepareStep?: PrepareStepFunction<ToolSet>;
  onStepEnd?: OnStepEnd;
  onStepFinish?: OnStepEnd;
  experimental_transform?: StreamTextTransform<ToolSet> | StreamTextTransform<ToolSet>[];
}

/** The caller's own `prepareStep` runs second, and sees the remembered messages. */
export function promptHooks(recorder: Recorder, own: Hooks): Hooks {
  let instructions: Instructions | undefined;
  let system: SystemModelMessage[] = [];
  return {
    async prepareStep(step) {
      const later = { hasHooks: !!own.prepareStep, hasMiddleware: hasMiddleware(step.model) };
      const context = await recorder.context(step, { ...own, ...later });
      let { messages } = step;
      let remembered = messages;
      if (context) {
        const prompt = promptOf<ModelMessage>(context);
        system = prompt.system as SystemModelMessage[];
        remembered = prompt.messages;
        messages = [
          ...step.initialMessages.filter(isSystem),
          ...recorder.withExtras(prompt.messages),
        ];
      }
      instructions ??= step.initialInstructions;
      const prepare = async () => own.prepareStep?.({ ...step, instructions, messages });
      const changes = await prepare().catch(async (error) => {
        recorder.turn.refuse();
        // A stream whose hook throws has no last part by which to tell its end.
        await recorder.ending?.finish("failed");
        throw error;
      });
      instructions = changes?.instructions ?? changes?.system ?? instructions;
      const [model, sent] = [changes?.model ?? step.model, changes?.messages ?? messages];
      const isWrapped = hasMiddleware(model);
      if (own.prepareStep) recorder.turn.follow(remembered, sent);
      await recorder.turn.pass({ hasMiddleware: isWrapped });
      await recorder.beforeModel?.();
      return {
        ...changes,
        ...(isWrapped && { model: watched(model, recorder.turn, remembered) }),
        instructions: [...asMessages(instructions), ...withBreakpoints(system, idOf(model))],
        messages: withBreakpoints(sent, idOf(model)),
      };
    },
  };
}

/** The same model, which tells the turn what its middleware has let through to the provider. */
function watched(model: LanguageModel, turn: Turn, handed: ModelMessage[]): LanguageModel {
  async function pass(body: unknown) {
    turn.follow(handed, asInBody(handed, body));
    await turn.pass();
  }
  async function watch<Result extends Json>(call: PromiseLike<Result>): Promise<Result> {
    const result = await Promise.resolve(call).catch(async (error) => {
      if (error?.requestBodyValues) await pass(error.requestBodyValues);
      throw error;
    });
    await pass(result.request?.body);
    return result;
  }
  return wrapLanguageModel({
    model: model as Exclude<LanguageModel, string>,
    middleware: {
      wrapGenerate: ({ doGenerate }) => watch(doGenerate()),
      wrapStream: ({ doStream }) => watch(doStream()),
    },
  });
}

export function stepHooks({ ending }: Recorder, own: Hooks): Hooks {
  if (!ending) return {};
  return {
    async onToolExecutionStart(event) {
      await ending.beforeTool(event.toolCall.toolName);
      return (own.onToolExecutionStart ?? own.experimental_onToolCallStart)?.(event);
    },
    onStepEnd(step) {
      if (step.finishReason !== "error") ending.addReply(step.response.messages);
      return (own.onStepEnd ?? own.onStepFinish)?.(step);
    },
  };
}

export function streamHooks(recorder: Recorder, own: Hooks): Hooks {
  const { ending } = recorder;
  if (!ending) return {};
  const { onStepEnd, ...others } = stepHooks(recorder, own);
  const unfinished: Unfinished = [];
  return {
    ...others,
    onStepEnd(step) {
      unfinished.length = 0;
      return onStepEnd?.(step);
    },
    experimental_transform: [
      own.experimental_transform ?? [],
      () => storing(ending, unfinished),
    ].flat(),
  };
}

/** Notes what the running step has said, and holds back the last part until the turn is stored. */
function storing(ending: Ending, unfinished: Unfinished) {
  // The SDK makes a new transform when it retries a step, and drops what the step had said.
  unfinished.length = 0;
  let hasFailed = false;
  return new TransformStream<TextStreamPart<ToolSet>, TextStreamPart<ToolSet>>({
    async transform(part, stream) {
      const latest = unfinished.at(-1);
      if (part.type === "text-delta" && latest?.type === "text") {
        latest.text += part.text;
      } else if (part.type === "text-delta") {
        unfinished.push({ type: "text", text: part.text });
      } else if (part.type === "tool-call" && !part.providerExecuted && !part.invalid) {
        const { type, toolCallId, toolName, input } = part;
        unfinished.push({ type, toolCallId, toolName, input });
      } else if (part.type === "abort") {
        await ending.abort(
          unfinished.length ? [{ role: "assistant", content: [...unfinished] }] : [],
        );
      } else if (part.type === "error") {
        hasFailed = true;
      } else if (part.type === "finish") {
        const outcome = hasFailed ? "failed" : "answered";
        await ending.finish(outcome).catch((error) => stream.enqueue({ type: "error", error }));
      }
      stream.enqueue(part);
    },
  });
}

function asMessages(instructions: Instructions | undefined): SystemModelMessage[] {
  if (!instructions) return [];
  return typeof instructions === "string"
    ? [{ role: "system", content: instructions }]
    : [instructions].flat();
}

function isSystem({ role }: ModelMessage): boolean {
  return role === "system";
}

function idOf(model: LanguageModel): string {
  return typeof model === "string" ? model : model.modelId;
}
