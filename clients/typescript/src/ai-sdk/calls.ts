/** The AI SDK's three ways to call a model, with a recorder for each call. */

import { type Agent, generateText, streamText, ToolLoopAgent, type ToolSet } from "ai";
import { type Hooks, promptHooks, stepHooks, streamHooks } from "./hooks.ts";
import type { Recorder, Stream } from "./recorder.ts";

type Output = NonNullable<Parameters<typeof generateText>[0]["output"]>;

export interface Calls {
  generateText: typeof generateText;
  streamText: typeof streamText;
  /** The same agent, with this memory. The one given is not changed, so users can share it. */
  agent<
    Options,
    Tools extends ToolSet,
    Context extends Record<string, unknown>,
    Out extends Output,
  >(agent: ToolLoopAgent<Options, Tools, Context, Out>): Agent<Options, Tools, Context, Out>;
}

// The hooks read nothing that depends on a call's type parameters, so in here those are cast away.
export function callsWith(newRecorder: () => Recorder): Calls {
  const calls = {
    generateText(own: Hooks) {
      const recorder = newRecorder();
      const options = { ...own, ...promptHooks(recorder, own), ...stepHooks(recorder, own) };
      return stored(recorder, generateText(options as never));
    },
    streamText(own: Hooks) {
      const recorder = newRecorder();
      const options = { ...own, ...promptHooks(recorder, own), ...streamHooks(recorder, own) };
      return watched(recorder, streamText(options as never));
    },
    agent: (agent: ToolLoopAgent) => ({
      version: agent.version,
      id: agent.id,
      tools: agent.tools,
      generate(own: Hooks) {
        const recorder = newRecorder();
        const options = { ...own, ...stepHooks(recorder, own) };
        return stored(recorder, withPrompt(agent, recorder, own).generate(options as never));
      },
      async stream(own: Hooks) {
        const recorder = newRecorder();
        const options = { ...own, ...streamHooks(recorder, own) };
        const stream = await withPrompt(agent, recorder, own).stream(options as never);
        return watched(recorder, stream);
      },
    }),
  };
  return calls as unknown as Calls;
}

/** An agent takes `prepareStep` only in its settings, where `prepareCall` may replace it. */
function withPrompt({ settings }: ToolLoopAgent, recorder: Recorder, { abortSignal }: Hooks) {
  return new ToolLoopAgent<never>({
    ...settings,
    async prepareCall(call) {
      const own = (await settings.prepareCall?.(call)) ?? call;
      return { ...own, ...promptHooks(recorder, { ...(own as Hooks), abortSignal }) } as never;
    },
  });
}

async function stored<Result>(recorder: Recorder, call: Promise<Result>): Promise<Result> {
  const result = await call.catch(async (error) => {
    await recorder.ending?.finish("failed");
    throw error;
  });
  await recorder.ending?.finish("answered");
  return result;
}

function watched<Result extends Stream>(recorder: Recorder, stream: Result): Result {
  recorder.watch(stream);
  return stream;
}
