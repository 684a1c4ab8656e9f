/** The `memory` of a Mastra agent. */

import { MastraMemory } from "@mastra/core/memory";
import type { ErrorProcessor, InputProcessor, OutputProcessor } from "@mastra/core/processors";
import type { RequestContext } from "@mastra/core/request-context";
import { invalid } from "../errors.ts";

/** `own` are the application's processors for one call: those passed to it, or else the agent's. */
export interface Processors {
  /** Runs before the application's own input processors. */
  first(own: object[]): InputProcessor;
  /** Runs after them, and sees what the model is really sent. */
  last: ErrorProcessor;
  /** Runs after the application's own output processors. */
  output(own: object[]): OutputProcessor;
}

/**
 * Mastra puts a memory's processors around the application's own, and tells only a memory's
 * processors of `readOnly`. Those processors do all the storing, so Mastra's own saves do nothing.
 */
export class LongthreadMemory extends MastraMemory {
  readonly #processors: Processors;

  constructor(processors: Processors) {
    super({ name: "longthread" });
    this.#processors = processors;
  }

  override async getInputProcessors(own: object[] = [], context?: RequestContext) {
    return isInherited(context) ? [] : [this.#processors.first(own)];
  }

  override async getErrorProcessors(_?: unknown, context?: RequestContext) {
    return isInherited(context) ? [] : [this.#processors.last];
  }

  override async getOutputProcessors(own: object[] = [], context?: RequestContext) {
    return isInherited(context) ? [] : [this.#processors.output(own)];
  }

  // A thread comes into being with its first message.
  getThreadById: MastraMemory["getThreadById"] = async () => null;
  saveThread: MastraMemory["saveThread"] = async ({ thread }) => thread;
  saveMessages: MastraMemory["saveMessages"] = async ({ messages }) => ({ messages });
  getWorkingMemory = async () => null;
  getWorkingMemoryTemplate = async () => null;

  recall = useInstead("messages.list()");
  listThreads = useInstead("threads.list()");
  updateThread = useInstead("threads.update()");
  deleteThread = useInstead("threads.delete()");
  cloneThread = useInstead("threads.clone()");
  deleteMessages = useInstead("messages.delete()");
  updateWorkingMemory = useInstead("workingMemory.patch()");
  __experimental_updateWorkingMemoryVNext = useInstead("workingMemory.patch()");
}

/** Mastra lends a supervisor's memory to its subagents, under resources that nobody would erase. */
function isInherited(context?: RequestContext): boolean {
  return context?.getRaw("mastra__inheritedMemory") !== undefined;
}

function useInstead(call: string) {
  return (): Promise<never> =>
    Promise.reject(invalid(`Longthread keeps this. Use longthread.resource(id).${call}.`));
}
