/** The service's tools, in a form that each framework wraps. */

import type { ResourceClient } from "../resource.ts";
import { inTime, unlessDown } from "./fallback.ts";
import type { MemoryOptions } from "./turn.ts";

interface Definition {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  annotations?: { readOnlyHint?: boolean };
}

export interface MemoryTool extends Definition {
  run(input: unknown, signal?: AbortSignal): Promise<string>;
}

export async function memoryTools(
  memory: ResourceClient,
  { scope, shared, fallback }: MemoryOptions,
  names?: string[],
  signal?: AbortSignal,
): Promise<MemoryTool[]> {
  // What the prompt may not show, a tool may not fetch.
  const reach = { scope, shared };
  const which = { ...reach, format: "mcp" as const, name: names };
  const list = (signal?: AbortSignal) => memory.tools.definitions(which, { signal });
  const found = (await unlessDown(fallback, list, signal)) ?? [];
  return (found as unknown as Definition[]).map((definition) => ({
    ...definition,
    async run(input, signal) {
      const call = { ...reach, name: definition.name, arguments: input as Record<string, unknown> };
      const result = await inTime(fallback, (signal) => memory.tools.run(call, { signal }), signal);
      // The framework hands an error's message to the model, marked as a failure.
      if (result.is_error) throw new Error(result.text);
      return result.text;
    },
  }));
}
