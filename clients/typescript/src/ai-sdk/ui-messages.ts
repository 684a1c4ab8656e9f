/** A thread as `useChat` shows it, whatever shapes its messages were stored in. */

import type { UIMessage } from "ai";
import type { ResourceClient } from "../resource.ts";
import type { Schemas } from "../routes.ts";
import { addStep, blocksOf, isUIMessage, type Json, partsOf } from "../turn/messages.ts";

/** The thread's messages, oldest first: all, or the `last` so many, back to a turn's start. */
export async function loadUIMessages<Message extends UIMessage = UIMessage>(
  memory: ResourceClient,
  { last = Infinity, signal }: { last?: number; signal?: AbortSignal } = {},
): Promise<Message[]> {
  const stored: Schemas["StoredMessage"][] = [];
  for await (const item of memory.messages.list({ limit: 200 }, { signal })) {
    stored.push(item);
    if (stored.length >= last && item.message.role === "user") break;
  }
  const messages: Json[] = [];
  // The steps of a reply are stored one by one, and shown as one message.
  let reply: Json | undefined;
  for (const { id, message } of stored.reverse()) {
    const { role } = message;
    if (isUIMessage(message)) {
      const { chatParts, ...rest } = message;
      messages.push({ ...rest, id, parts: chatParts ?? rest.parts });
      reply = undefined;
    } else if (role === "user") {
      const parts = blocksOf(message).flatMap(partsOf);
      if (parts.length === 0) continue;
      messages.push({ id, role, parts });
      reply = undefined;
    } else if (role === "assistant" || role === "tool") {
      reply ??= { id, role: "assistant", parts: [] };
      addStep(reply.parts, message);
      if (reply.parts.length > 0 && messages.at(-1) !== reply) messages.push(reply);
    }
  }
  return messages as Message[];
}
