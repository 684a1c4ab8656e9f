/** Memory for a Mastra agent. */

import type { MessageList } from "@mastra/core/agent";
import type { MastraMemory } from "@mastra/core/memory";
import type {
  InputProcessor,
  OutputProcessor,
  ProcessOutputResultArgs,
  ProcessOutputStreamArgs,
  Processor,
} from "@mastra/core/processors";
import type { RequestContext } from "@mastra/core/request-context";
import { createTool } from "@mastra/core/tools";
import type { Longthread } from "../client.ts";
import type { Json } from "../turn/messages.ts";
import { withBreakpoints } from "../turn/prompt.ts";
import { type MemoryTool, memoryTools } from "../turn/tools.ts";
import type { MemoryOptions, Outcome } from "../turn/turn.ts";
import { LongthreadMemory } from "./memory.ts";
import { Run } from "./run.ts";

export interface MastraMemoryOptions extends MemoryOptions {
  /** Whose settings and working memory to use. By default `default`, as in `longthread import`. */
  agent?: string;
  /** Lend the model the memory tools: all, or those named. */
  tools?: boolean | string[];
}

export interface AgentSettings {
  memory: MastraMemory;
  inputProcessors: InputProcessor[];
  outputProcessors: OutputProcessor[];
}

interface CallArgs {
  messageList?: MessageList;
  requestContext?: RequestContext;
}

/** Settings for an `Agent`, in place of its `memory`. Each call names its resource and thread. */
export function longthreadMemory(
  client: Longthread,
  settings: MastraMemoryOptions = {},
): AgentSettings {
  const { agent, tools, ...options } = settings;
  const runs = new WeakMap<MessageList, Run>();
  const laterProcessors = new WeakMap<Run, Processor[]>();

  function runOf(args: CallArgs): Run {
    const list = args.messageList as MessageList;
    const memoryAt = (resource: string, thread: string) =>
      client.resource(resource, { thread, agent });
    const run = runs.get(list) ?? new Run(list, memoryAt, options);
    runs.set(list, run);
    const call = args.requestContext?.get("MastraMemory") as Json | undefined;
    run.turn.isReadOnly ||= !!call?.memoryConfig?.readOnly;
    return run;
  }

  /** The hooks that work the same wherever they stand in a list. */
  const anywhere = {
    async processInputStep(args) {
      if (!tools) return undefined;
      const run = runOf(args);
      if (!run.tools) {
        const names = tools === true ? undefined : tools;
        const lent = await memoryTools(run.memory, options, names, args.abortSignal);
        const allowed = lent.filter(
          (tool) => !run.turn.isReadOnly || tool.annotations?.readOnlyHint,
        );
        run.tools = Object.fromEntries(allowed.map((tool) => [tool.name, asMastraTool(tool)]));
      }
      return { tools: { ...run.tools, ...args.tools } };
    },

    async processLLMResponse({ state, request }) {
      await (state.run as Run | undefined)?.followBody((request as Json | undefined)?.body);
    },
  } satisfies Partial<Processor>;

  const first = (own: object[]) =>
    ({
      id: "longthread-first",
      ...anywhere,

      // This hook's prompt goes only to the model, so the note never enters Mastra's messages.
      async processLLMRequest(args) {
        const run = runOf(args);
        run.hasMemory = true;
        args.state.run = run;
        return { prompt: await run.prompt(args, hasOther(own, "processLLMRequest")) };
      },
    }) satisfies Processor;

  const last = {
    id: "longthread-last",

    async processAPIError(args) {
      const body = (args.error as Json | undefined)?.requestBodyValues;
      if (body) await runOf(args).followBody(body);
    },

    async processLLMRequest(args) {
      await runOf(args).follow(args.prompt);
      return { prompt: withBreakpoints(args.prompt, args.model.modelId) };
    },
  } satisfies Processor;

  const output = (own: object[]) => {
    // Only this list knows of output processors that were passed to the call.
    const informed = (args: CallArgs) =>
      Object.assign(runOf(args), { isGuarded: hasOther(own, "processOutputResult") });
    return {
      id: "longthread-output",

      async processOutputStep(args) {
        await informed(args).beforeTools(args);
        return args.messageList;
      },

      async processOutputStream(args) {
        if (isSuspension(args)) await informed(args).suspend();
        return args.part;
      },

      async processOutputResult(args) {
        await runOf(args).end(outcomeOf(args));
        return args.messageList;
      },
    } satisfies Processor;
  };

  /** Does the work of all three for an agent that has another `memory`, or none. */
  const alone = {
    id: "longthread",
    ...anywhere,

    async processOutputStep(args) {
      await runOf(args).beforeTools(args);
      return args.messageList;
    },

    async processOutputStream(args) {
      if (isSuspension(args) && !runOf(args).hasMemory) await runOf(args).suspend();
      return args.part;
    },

    async processLLMRequest(args) {
      const run = runOf(args);
      if (run.hasMemory) return undefined;
      const all = (await args.agent?.listConfiguredOutputProcessors(args.requestContext)) ?? [];
      const own = all.findIndex(({ id }) => id === "longthread");
      args.state.run = run;
      laterProcessors.set(run, all.slice(own + 1) as Processor[]);
      return { prompt: withBreakpoints(await run.prompt(args, false), args.model.modelId) };
    },

    async processOutputResult(args) {
      const run = runOf(args);
      const later = laterProcessors.get(run) ?? [];
      if (!run.hasMemory) await run.end(outcomeOf(args), await processed(args, later));
      return args.messageList;
    },
  } satisfies Processor;

  const memory = new LongthreadMemory({ first, last, output });
  return { memory, inputProcessors: [alone], outputProcessors: [alone] };
}

/** A workflow of processors may have any hook. */
function hasOther(processors: Json[], hook: string): boolean {
  const others = processors.filter(({ id }) => id !== "longthread");
  return others.some((processor) => processor[hook] || processor.createRun);
}

function isSuspension({ part, messageList }: ProcessOutputStreamArgs): boolean {
  return !!messageList && ["tool-call-approval", "tool-call-suspended"].includes(part.type);
}

function outcomeOf({ result }: ProcessOutputResultArgs): Outcome {
  if (result.finishReason === "aborted") return "aborted";
  return result.finishReason === "error" ? "failed" : "answered";
}

/** A copy of the messages, as these processors are about to leave them. */
async function processed(args: ProcessOutputResultArgs, processors: Processor[]) {
  const messageList = args.messageList.clone();
  for (const processor of processors) {
    const messages = messageList.get.response.db();
    const result = await processor.processOutputResult?.({ ...args, messages, messageList });
    if (!Array.isArray(result)) continue;
    messageList.removeByIds(messages.map(({ id }) => id));
    messageList.add(result, "response", { merge: false });
  }
  return messageList;
}

function asMastraTool({ name, description, inputSchema, run }: MemoryTool) {
  return createTool({
    id: name,
    description,
    inputSchema,
    execute: (input, context) => run(input, context?.abortSignal),
  });
}
