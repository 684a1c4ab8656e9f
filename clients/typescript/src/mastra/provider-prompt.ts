/** Model messages as Mastra hands them to a provider, which takes fewer forms than the AI SDK. */

interface Part {
  type: string;
  [field: string]: unknown;
}

export interface ModelMessage {
  role: string;
  content: string | Part[];
}

export function forProvider(messages: ModelMessage[], version: string): ModelMessage[] {
  const converted = messages.map(({ content, ...message }) => {
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const sent = parts.filter(isForProvider).map((part) => convert(part, version));
    return { ...message, content: sent };
  });
  return converted.filter(({ content }) => content.length > 0);
}

function isForProvider({ type, providerExecuted }: Part): boolean {
  return type === "tool-approval-response" ? !!providerExecuted : type !== "tool-approval-request";
}

function convert(part: Part, version: string): Part {
  const { image, ...rest } = part;
  if (part.type === "image") {
    return convert({ mediaType: "image/*", ...rest, type: "file", data: image }, version);
  }
  if (part.type === "file") return { ...part, ...fileData(part.data) };
  const output = part.output as { type: string; value: Part[] } | undefined;
  // Only the third version of the provider interface names these as the service does.
  if (output?.type !== "content" || version === "v3") return part;
  const value = output.value.map((item) =>
    item.type === "image-data" || item.type === "file-data" ? { ...item, type: "media" } : item,
  );
  return { ...part, output: { ...output, value } };
}

function fileData(given: unknown): { data: unknown; mediaType?: string } {
  const data = (given as { data?: unknown }).data ?? given;
  if (typeof data !== "string") return { data };
  const [head, mediaType] = /^data:([^;,]+)[^,]*;base64,/.exec(data) ?? [];
  if (head) return { data: data.slice(head.length), mediaType };
  return { data: URL.canParse(data) ? new URL(data) : data };
}
