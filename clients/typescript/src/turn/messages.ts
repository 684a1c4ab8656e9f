/** The three shapes of message that the integrations store: model, UI and Mastra. */

// biome-ignore lint/suspicious/noExplicitAny: a stored message is any provider's JSON
export type Json = Record<string, any>;

const TEXT_TYPES = ["text", "input_text", "output_text", undefined];

export function isUIMessage(message: Json): boolean {
  return Array.isArray(message.parts);
}

/** Add a model message of the assistant or of a tool to the parts of a reply, as a chat has them. */
export function addStep(parts: Json[], message: Json): void {
  const added = message.role === "assistant" ? blocksOf(message).flatMap(replyParts) : [];
  if (added.length > 0) parts.push({ type: "step-start" }, ...added);
  for (const block of blocksOf(message)) updateCall(parts, block);
}

/** With what a provider needs back, such as the signature of its reasoning. */
function replyParts(block: Json): Json[] {
  const { type, kind, providerOptions } = block;
  const own = type === "custom" ? [{ type, kind }] : partsOf(block);
  const field = type === "tool-call" ? "callProviderMetadata" : "providerMetadata";
  return providerOptions ? own.map((part) => ({ ...part, [field]: providerOptions })) : own;
}

export function blocksOf({ content }: Json): Json[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  // Mastra wraps its parts, and its oldest messages have only text.
  const blocks = Array.isArray(content) ? content : content?.parts;
  if (blocks?.length) return blocks.filter((block: unknown) => block && typeof block === "object");
  return content?.content ? blocksOf(content) : [];
}

export function partsOf(block: Json): Json[] {
  const { type, text, toolCallId, providerExecuted } = block;
  if (TEXT_TYPES.includes(type)) return text ? [{ type: "text", text }] : [];
  switch (type) {
    case "reasoning":
      return [{ type, text: text || block.reasoning || block.details?.[0]?.text || "" }];
    case "reasoning-file":
      return fileOf(block).map((file) => ({ ...file, type }));
    case "file":
    case "image":
    case "image_url":
      return fileOf(block);
    case "tool-call": {
      const call = { toolCallId, input: block.input ?? block.args, providerExecuted };
      return [{ type: `tool-${block.toolName}`, state: "input-available", ...call }];
    }
    case "tool-invocation": {
      const { toolName, toolCallId, args, state, result, errorText } = block.toolInvocation;
      const call = { type: `tool-${toolName}`, toolCallId, input: args };
      if (errorText) return [{ ...call, state: "output-error", errorText }];
      if (state === "result") return [{ ...call, state: "output-available", output: result }];
      return [{ ...call, state: "input-available" }];
    }
    default:
      return type.startsWith?.("data-") ? [block] : [];
  }
}

function fileOf(block: Json): Json[] {
  const source = block.data ?? block.image ?? block.image_url ?? block.source ?? block.url;
  const data = source?.url ?? source?.data ?? source;
  if (typeof data !== "string") return [];
  const fallback = block.type === "file" ? "application/octet-stream" : "image/*";
  const mediaType = block.mediaType ?? block.mimeType ?? source.media_type ?? fallback;
  // Base64 has no colon.
  const url = data.includes(":") ? data : `data:${mediaType};base64,${data}`;
  return [{ type: "file", mediaType, url, filename: block.filename }];
}

/** Results and approvals are blocks of their own when stored, and states of the call when shown. */
function updateCall(parts: Json[], block: Json): void {
  if (!block.toolCallId && !block.approvalId) return;
  const call = parts.findLast((part) =>
    block.toolCallId
      ? part.toolCallId === block.toolCallId
      : part.approval?.id === block.approvalId,
  );
  if (!call) return;
  const { approvalId: id, approved, reason, signature, output, providerOptions } = block;
  if (block.type === "tool-result" && providerOptions)
    call.resultProviderMetadata = providerOptions;
  if (block.type === "tool-approval-request") {
    Object.assign(call, { state: "approval-requested", approval: { id, signature } });
  } else if (block.type === "tool-approval-response") {
    const approval = { ...call.approval, approved, reason };
    Object.assign(call, { state: "approval-responded", approval });
  } else if (block.type !== "tool-result") {
    return;
  } else if (output?.type === "execution-denied") {
    const approval = { id: block.toolCallId, ...call.approval, approved: false };
    Object.assign(call, { state: "output-denied", approval });
  } else if (output?.type?.startsWith("error-")) {
    const errorText =
      typeof output.value === "string" ? output.value : JSON.stringify(output.value);
    Object.assign(call, { state: "output-error", errorText });
  } else {
    Object.assign(call, { state: "output-available", output: output?.value ?? block.result });
  }
}
