/** A context as the arguments of a provider's own SDK. */

import { bedrockTakes, MOST_BREAKPOINTS, openaiTakes, placed } from "./breakpoints.ts";
import { invalid } from "./errors.ts";
import type { Schemas } from "./routes.ts";

// biome-ignore lint/suspicious/noExplicitAny: so that each provider's SDK takes it
type Json = any;
type Format = "chat" | "responses" | "anthropic" | "converse";

export interface ArgumentOptions<F extends Format> {
  /** The format that the context was asked for in. */
  format: F;
  /** Yours, which go before the context's `system`. */
  instructions?: string;
  /** The prompt gets the cache breakpoints that this model needs, and none that it refuses. */
  model?: string;
  cache?: boolean;
}

type Arguments<F extends Format> = F extends "responses"
  ? { input: Json[]; instructions?: string }
  : F extends "chat"
    ? { messages: Json[] }
    : { messages: Json[]; system?: Json[] };

const OPENAI_BLOCKS = /^(text|image_url|file|input_(text|image|file|audio))$/;
const MARKERS: Record<Format, (message: Json) => Json> = {
  chat: (message) => forOpenai(message, "content", "text"),
  responses(item) {
    const isResult = ["function_call_output", "custom_tool_call_output"].includes(item.type);
    if (!isResult && !item.role) return undefined;
    return forOpenai(item, isResult ? "output" : "content", "input_text");
  },
  anthropic(message) {
    const blocks = blocksOf(message.content, "text");
    const at = blocks.findLastIndex(({ type }) => !type.endsWith("thinking"));
    if (at < 0) return undefined;
    const block = { ...blocks[at], cache_control: { type: "ephemeral" } };
    return { ...message, content: blocks.with(at, block) };
  },
  // Bedrock refuses one after reasoning or a document that is no PDF, and Nova after a result.
  converse(message) {
    const at = message.content.findLastIndex(
      ({ document, toolResult, reasoningContent }: Json) =>
        !(toolResult || reasoningContent || (document && document.format !== "pdf")),
    );
    const content = message.content.toSpliced(at + 1, 0, { cachePoint: { type: "default" } });
    return at < 0 ? undefined : { ...message, content };
  },
};

/** Spread the result into the SDK's call. With no `model`, OpenAI's formats get no breakpoints. */
export function promptArguments<F extends Format>(
  context: Schemas["Context"],
  { format, instructions = "", model, cache = true }: ArgumentOptions<F>,
): Arguments<F> {
  if (!(format in MARKERS))
    throw invalid(`format: give one of ${Object.keys(MARKERS).join(", ")}.`);
  const mark = cache && takesBreakpoints(format, model) ? MARKERS[format] : undefined;
  let messages: Json[] = format === "converse" ? withBytes(context.messages) : context.messages;
  if (cache) messages = messages.map(withoutBreakpoints);
  if (mark) messages = placed(messages, context.breakpoints, mark);

  const texts = [instructions, context.system].filter((text) => text.trim());
  if (texts.length === 0)
    return (format === "responses" ? { input: messages } : { messages }) as Json;
  let system: Json = { role: "system", content: systemContent(format, texts) };
  if (mark && context.breakpoints.length < MOST_BREAKPOINTS) system = mark(system);
  if (format === "chat") return { messages: [system, ...messages] } as Json;
  if (format !== "responses") return { messages, system: system.content } as Json;
  // `instructions` cannot take a breakpoint.
  if (mark) return { input: [{ ...system, role: "developer" }, ...messages] } as Json;
  return { input: messages, instructions: system.content } as Json;
}

function takesBreakpoints(format: Format, model: string | undefined): boolean {
  if (format === "converse") return model === undefined || bedrockTakes(model);
  return format === "anthropic" || openaiTakes(model ?? "");
}

function systemContent(format: Format, texts: string[]): Json {
  if (format === "anthropic") return texts.map((text) => ({ type: "text", text }));
  return format === "converse" ? texts.map((text) => ({ text })) : texts.join("\n\n");
}

function forOpenai(message: Json, field: string, textType: string): Json {
  const blocks = blocksOf(message[field] || [], textType);
  const last = blocks.at(-1);
  if (message.role === "assistant" || !OPENAI_BLOCKS.test(last?.type)) return undefined;
  const block = { ...last, prompt_cache_breakpoint: { mode: "explicit" } };
  return { ...message, [field]: blocks.with(-1, block) };
}

function blocksOf(content: Json, textType: string): Json[] {
  return typeof content === "string" ? [{ type: textType, text: content }] : content;
}

/** Breakpoints that were stored with earlier turns would add up to more than a request takes. */
function withoutBreakpoints(message: Json): Json {
  const field = "output" in message ? "output" : "content";
  if (!Array.isArray(message[field])) return message;
  const blocks = message[field].flatMap((block: Json) => {
    if (typeof block !== "object") return [block];
    const { cachePoint, cache_control: _, prompt_cache_breakpoint: __, ...bare } = block;
    return cachePoint ? [] : [bare.type === "tool_result" ? withoutBreakpoints(bare) : bare];
  });
  return { ...message, [field]: blocks };
}

/** The AWS SDK takes bytes where JSON has base64. `input` and `json` hold the caller's own JSON. */
function withBytes(value: Json, name = ""): Json {
  if (typeof value === "string" && ["bytes", "redactedContent"].includes(name)) {
    return Uint8Array.from(atob(value), (character) => character.charCodeAt(0));
  }
  if (Array.isArray(value)) return value.map((item) => withBytes(item));
  if (!value || typeof value !== "object" || ["input", "json"].includes(name)) return value;
  const fields = Object.entries(value).map(([field, item]) => [field, withBytes(item, field)]);
  return Object.fromEntries(fields);
}
