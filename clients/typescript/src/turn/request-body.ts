/**
 * What a model's middleware made of a prompt.
 *
 * A wrapped model does not show what it wraps, so this is read from the request that the provider
 * reports. Providers differ in its shape, but not in the few fields that are read here.
 */

import { toJson } from "../encoding.ts";
import { counterpartAt, isUser, textsOf, withOutputs } from "./hidden.ts";
import { blocksOf, type Json } from "./messages.ts";

const RESULT_IDS = ["tool_call_id", "call_id", "tool_use_id", "toolUseId", "toolCallId", "id"];

/** A provider's model is of a class, and `wrapLanguageModel` answers a plain object. */
export function hasMiddleware(model: unknown): boolean {
  return !!(model as Json)?.doStream && Object.getPrototypeOf(model) === Object.prototype;
}

/** The messages, with the words that the body has for them. What it does not show is left. */
export function asInBody(handed: Json[], body: unknown): Json[] {
  const [said, outputs] = [[] as Json[], new Map<string, string>()];
  for (const found of objectsIn(parsed(body))) {
    const texts = isUser(found) ? textsIn(found.content ?? found.parts) : [];
    if (texts.length > 0) said.push({ role: "user", content: texts.map(asBlock) });
    const id = RESULT_IDS.map((name) => found[name]).find((id) => typeof id === "string");
    const output = found.output ?? found.content ?? found.response;
    if (id && output !== undefined) outputs.set(id, textOf(output));
  }
  const requests = handed.filter(isUser);
  let position = 0;
  return handed.map((message) =>
    isUser(message)
      ? withWords(message, counterpartAt(requests, said, position++))
      : withMaskedOutputs(message, outputs),
  );
}

function withWords(request: Json, sent: Json | undefined): Json {
  const [own, texts] = [textsOf(request), sent ? textsOf(sent) : []];
  if (!sent || own.every((text) => texts.join("\n").includes(text.trim()))) return request;
  const files = blocksOf(request).filter(({ type }) => type !== "text");
  return { ...request, content: [...texts.map(asBlock), ...files] };
}

function withMaskedOutputs(message: Json, sent: Map<string, string>): Json {
  const masked = blocksOf(message).flatMap(({ type, toolCallId, output }): [string, Json][] => {
    const value = type === "tool-result" ? sent.get(toolCallId) : undefined;
    if (value === undefined) return [];
    const own = output.type === "content" ? textsIn(output.value) : leavesOf(output.value);
    const words = [value, ...leavesOf(parsed(value))].join("\n");
    const isKept = own.every((text) => words.includes(text.trim()));
    return isKept ? [] : [[toolCallId, { type: "text", value }]];
  });
  return masked.length > 0 ? withOutputs(message, new Map(masked)) : message;
}

function textOf(output: unknown): string {
  if (typeof output === "string") return output;
  const inner = (output as Json)?.value ?? (output as Json)?.content;
  if (inner !== undefined) return typeof inner === "string" ? inner : toJson(inner);
  return textsIn(output).join("\n") || toJson(output);
}

function textsIn(content: unknown): string[] {
  if (!Array.isArray(content)) return typeof content === "string" ? [content] : [];
  return content.map((block) => block?.text).filter((text) => typeof text === "string");
}

function leavesOf(value: unknown): string[] {
  if (value === null || value === undefined) return [];
  return typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

function objectsIn(value: unknown, found: Json[] = []): Json[] {
  if (!value || typeof value !== "object") return found;
  if (!Array.isArray(value)) found.push(value);
  for (const inner of Object.values(value)) objectsIn(inner, found);
  return found;
}

function parsed(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

function asBlock(text: string): Json {
  return { type: "text", text };
}
