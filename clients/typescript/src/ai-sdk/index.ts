import { jsonSchema, type ToolSet, tool, type UIMessage } from "ai";
import type { ResourceClient } from "../resource.ts";
import { memoryTools } from "../turn/tools.ts";
import type { MemoryOptions } from "../turn/turn.ts";
import { type Calls, callsWith } from "./calls.ts";
import { ChatRecorder, type ReplyEnd } from "./chat-recorder.ts";
import { CallRecorder, lentTools } from "./recorder.ts";

export { loadUIMessages } from "./ui-messages.ts";
export type { MemoryOptions };

export interface WithMemory extends Calls {
  /** Tools with which the model searches and changes its memory: all, or those named. */
  tools(names?: string[]): Promise<ToolSet>;
}

export interface WithChatMemory<Message extends UIMessage> extends WithMemory {
  /** Options for `toUIMessageStream` or `createAgentUIStream`, which store the reply. */
  reply: {
    originalMessages: Message[];
    generateMessageId: () => string;
    onEnd(end: ReplyEnd<Message>): Promise<void>;
  };
}

/** The AI SDK's calls, with memory. Give each call only the new turn. */
export function withMemory(memory: ResourceClient, options: MemoryOptions = {}): WithMemory {
  return {
    ...callsWith(() => new CallRecorder(memory, options)),
    tools: (names) => toolSet(memory, options, names),
  };
}

/** The same for one request from `useChat`, whose messages are stored under their own ids. */
export function withChatMemory<Message extends UIMessage>(
  memory: ResourceClient,
  messages: Message[],
  options: MemoryOptions = {},
): WithChatMemory<Message> {
  const recorder = new ChatRecorder(memory, messages, options);
  return {
    ...callsWith(() => recorder),
    tools: (names) => toolSet(memory, options, names),
    reply: {
      originalMessages: messages,
      generateMessageId: () => recorder.newReplyId(),
      onEnd: (end) => recorder.end(end),
    },
  };
}

async function toolSet(memory: ResourceClient, options: MemoryOptions, names?: string[]) {
  const tools = await memoryTools(memory, options, names);
  const lent: ToolSet = Object.fromEntries(
    tools.map(({ name, description, inputSchema, run }) => [
      name,
      tool({
        description,
        inputSchema: jsonSchema(inputSchema),
        execute: (input, { abortSignal }) => run(input, abortSignal),
      }),
    ]),
  );
  for (const each of Object.values(lent)) lentTools.add(each);
  return lent;
}
