/** A context as the AI SDK's model messages, with cache breakpoints. */

import { bedrockTakes, MOST_BREAKPOINTS, openaiTakes, placed } from "../breakpoints.ts";
import type { Schemas } from "../routes.ts";
import { blocksOf, type Json } from "./messages.ts";

export interface Prompt<Message> {
  /** None or one, to follow the caller's own instructions. */
  system: Message[];
  messages: Message[];
}

const STORED_BREAKPOINTS = ["cacheControl", "cache_control", "cachePoint", "promptCacheBreakpoint"];

/** Flags where breakpoints belong. A later hook may yet change the model, or the messages. */
export function promptOf<Message>(context: Schemas["Context"]): Prompt<Message> {
  const flagged = (message: Json) => withOptions(message, "longthread", { breakpoint: true });
  const messages = placed(context.messages.map(sendable), context.breakpoints, flagged);
  const system = context.system ? [{ role: "system", content: context.system }] : [];
  const hasRoom = context.breakpoints.length < MOST_BREAKPOINTS;
  return { system: hasRoom ? system.map(flagged) : system, messages } as Prompt<Message>;
}

/** The flags as the breakpoints of this model. Each provider reads only its own options. */
export function withBreakpoints<Message>(given: Message[], modelId: string): Message[] {
  const positions: number[] = [];
  const messages = (given as Json[]).map((message, at) => {
    const { longthread, ...providerOptions } = message.providerOptions ?? {};
    if (!longthread) return message;
    positions.push(at);
    const cacheControl = { type: "ephemeral" };
    const marked = withOptions({ ...message, providerOptions }, "anthropic", { cacheControl });
    const cachePoint = { type: "default" };
    return bedrockTakes(modelId) ? withOptions(marked, "bedrock", { cachePoint }) : marked;
  });
  return (openaiTakes(modelId) ? placed(messages, positions, forOpenai) : messages) as Message[];
}

/** OpenAI takes a breakpoint on a block of the input, and not on one of the assistant's. */
function forOpenai(message: Json): Json | undefined {
  const breakpoint = { promptCacheBreakpoint: { mode: "explicit" } };
  const marked = (holder: Json) =>
    withOptions(withOptions(holder, "openai", breakpoint), "azure", breakpoint);
  if (message.role === "system") return marked(message);
  const blocks = blocksOf(message);
  const last = blocks.at(-1);
  if (message.role === "assistant" || !last || last.type.includes("approval")) return undefined;
  return { ...message, content: blocks.with(-1, marked(last)) };
}

function sendable(message: Json): Json {
  const { content } = message;
  if (typeof content === "string") return without(message, STORED_BREAKPOINTS);
  // For an item's id OpenAI reads its own copy, in which nothing has been forgotten.
  const isAltered = content.some(({ text }: Json) => text?.includes("[forgotten]"));
  const names = isAltered ? [...STORED_BREAKPOINTS, "itemId"] : STORED_BREAKPOINTS;
  return without({ ...message, content: content.map((part: Json) => without(part, names)) }, names);
}

function withOptions(holder: Json, provider: string, options: Json): Json {
  const own = holder.providerOptions;
  return { ...holder, providerOptions: { ...own, [provider]: { ...own?.[provider], ...options } } };
}

/** Breakpoints that were stored with earlier turns would add up to more than a request takes. */
function without(holder: Json, names: string[]): Json {
  if (!holder.providerOptions) return holder;
  const providers = Object.entries<Json>(holder.providerOptions).map(([provider, options]) => {
    const kept = Object.entries(options ?? {}).filter(([name]) => !names.includes(name));
    return [provider, Object.fromEntries(kept)];
  });
  return { ...holder, providerOptions: Object.fromEntries(providers) };
}
