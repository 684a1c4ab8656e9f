/** A chat's messages as the application converts them: its tools' outputs, data parts and masks. */

import type { ModelMessage, ToolSet, UIMessage } from "ai";
import {
  counterpart,
  isMasked,
  type Outputs,
  outputsIn,
  textsOf,
  withContent,
  withOutputs,
  withParts,
} from "../turn/hidden.ts";
import type { Json } from "../turn/messages.ts";

export interface ModelView {
  messages: Json[];
  /** What the application added for this call: at the start, and around the last request. */
  opening: ModelMessage[];
  before: ModelMessage[];
  after: ModelMessage[];
}

/** `converted` is what the application made of `chat`, all of it or only its end. */
export async function modelView(
  chat: UIMessage[],
  converted: ModelMessage[],
  tools: ToolSet,
): Promise<ModelView> {
  const sent = converted.filter(({ role }) => role !== "system");
  const outputs = outputsIn(sent);
  const messages = await Promise.all(chat.map((own) => withModelOutputs(own, tools, outputs)));
  const view: ModelView = { messages, opening: [], before: [], after: [] };
  const [asked, shown] = [requestsIn(chat), requestsIn(sent)];
  const latest = asked.at(-1);
  // From the end, since an application may send only the latest turns.
  let end = sent.length;
  let ownEnd = chat.length;
  while (asked.length > 0 && shown.length > 0) {
    const at = asked.pop() as number;
    const own = messages[at] as Json;
    const spare = Math.max(shown.length - asked.length, 1);
    const candidates = shown.slice(-spare).map((position) => sent[position] as Json);
    const start = sent.lastIndexOf(counterpart(own, candidates) as ModelMessage, end - 1);
    const added = shown.splice(shown.lastIndexOf(start)).slice(1);
    const extras = added.map((position) => sent[position] as ModelMessage);
    if (end === sent.length) view.after = extras;
    else if (ownEnd === latest) view.before = extras;

    const request = sent[start] as Json;
    if (isMasked(own, request) || isMasked(request, own)) messages[at] = withContent(own, request);
    if (ownEnd === at + 2)
      messages[at + 1] = withData(messages[at + 1] as Json, sent.slice(start, end));
    [end, ownEnd] = [start, at];
  }
  if (ownEnd === 0) view.opening = sent.slice(0, end);
  return view;
}

/** The message with each output as its tool's `toModelOutput`, or else `converted`, has it. */
export async function withModelOutputs(
  message: Json,
  tools: ToolSet,
  converted: Outputs = new Map(),
): Promise<Json> {
  const outputs: Outputs = new Map();
  for (const { type, toolName, state, toolCallId, input, output } of message.parts) {
    if (state !== "output-available") continue;
    const tool = tools[toolName ?? type.slice("tool-".length)];
    const shown = await tool?.toModelOutput?.({ toolCallId, input, output });
    if (shown ?? converted.has(toolCallId)) {
      outputs.set(toolCallId, (shown ?? converted.get(toolCallId)) as Json);
    }
  }
  return withOutputs(message, outputs);
}

/** A reply, with the texts that `convertDataPart` made in place of its data parts. */
function withData(reply: Json, turn: Json[]): Json {
  const isData = ({ type }: Json) => type.startsWith("data-");
  if (!reply.parts.some(isData)) return reply;
  const own = textsOf(reply);
  const said = turn.filter(({ role }) => role === "assistant").flatMap(textsOf);
  const made = said.filter((text) => !own.includes(text)).map((text) => ({ type: "text", text }));
  if (made.length === 0) return reply;
  const last = reply.parts.findLast(isData);
  const parts = reply.parts.flatMap((part: Json) =>
    isData(part) ? made.splice(0, part === last ? made.length : 1) : [part],
  );
  return withParts(reply, parts);
}

function requestsIn(messages: { role: string }[]): number[] {
  return messages.flatMap(({ role }, at) => (role === "user" ? [at] : []));
}
