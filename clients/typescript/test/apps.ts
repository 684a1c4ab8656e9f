/**
 * One small application on each integration, with Longthread or, as the control, without.
 * Each call builds its agent anew, as another process would.
 */

import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { noopLogger } from "@mastra/core/logger";
import { MockMemory } from "@mastra/core/memory";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import * as sdk from "ai";
import { z } from "zod";
import { withChatMemory, withMemory } from "../src/ai-sdk/index.ts";
import { longthreadMemory } from "../src/mastra/index.ts";
import { chatWith } from "./chat.ts";
import { until } from "./rig.ts";

const MOST_STEPS = 500;
const REMINDER = { role: "user", content: [{ type: "text", text: "Mind the tide." }] };

function masked(value) {
  const text = JSON.stringify(value).replaceAll(" on the Zephyr!", "");
  return JSON.parse(text.replaceAll("Zephyr", "***"));
}

function guard(value) {
  if (JSON.stringify(value).includes("Zephyr")) throw new Error("Blocked");
}

/** With `inMiddleware`, the prompt is masked inside the model, and not by a hook. */
function modelOf({ model, inMiddleware }) {
  const transformParams = async ({ params }) => ({ ...params, prompt: masked(params.prompt) });
  return inMiddleware ? sdk.wrapLanguageModel({ model, middleware: { transformParams } }) : model;
}

function booking({ rule, isLong }) {
  const hides = rule === "hide a tool's field";
  const isTelling = ["mask a tool's output", "stop a prompt"].includes(rule);
  const plain = isLong ? "Cabin 7 has a view. ".repeat(250) : "Cabin 7";
  const cabin = isTelling ? "Cabin 7 on the Zephyr!" : plain;
  return {
    description: "Book a cabin.",
    inputSchema: z.object({}),
    execute: async () => (hides ? { cabin: "Cabin 7", ship: "Zephyr" } : cabin),
    ...(hides && { toModelOutput: () => ({ type: "text", value: "Cabin 7" }) }),
  };
}

function sdkSettings(app) {
  const { rule, inMiddleware } = app;
  const maskingReplies = () =>
    new TransformStream({
      transform: (part, stream) =>
        stream.enqueue(part.type === "text-delta" ? { ...part, text: masked(part.text) } : part),
    });
  const unreminded = (messages) => messages.filter((message) => message !== REMINDER);
  const stoppingReplies = ({ stopStream }) =>
    new TransformStream({
      transform(part, stream) {
        if (part.type !== "text-delta") return stream.enqueue(part);
        stopStream();
        stream.enqueue({ type: "error", error: new Error("Blocked") });
      },
    });
  const masking = inMiddleware || {
    prepareStep: ({ messages }) => ({ messages: masked(messages) }),
  };
  const own = {
    "stop after a tool": { stopWhen: sdk.isStepCount(1) },
    "ask before a tool": { toolApproval: { book: "user-approval" } },
    "mask the request": masking,
    "mask a tool's output": masking,
    "stop a prompt": { prepareStep: ({ messages }) => guard(messages) },
    "stop a reply": { experimental_transform: stoppingReplies },
    "mask the reply": { experimental_transform: maskingReplies },
    "add a reminder": {
      prepareStep: ({ messages }) => ({ messages: [...unreminded(messages), REMINDER] }),
    },
  };
  const tools = { book: sdk.tool(booking(app)) };
  const model = modelOf(app);
  return { model, tools, stopWhen: sdk.isStepCount(MOST_STEPS), onError() {}, ...own[rule] };
}

function aiSdk(app) {
  let history = [];
  async function run(added, { withHistory = app.resends || !app.memory, stops = false } = {}) {
    const stop = new AbortController();
    const result = (app.memory ? withMemory(app.memory) : sdk).streamText({
      ...sdkSettings(app),
      messages: [...(withHistory ? structuredClone(history) : []), added],
      abortSignal: stop.signal,
    });
    let said = "";
    for await (const part of result.stream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta" && stops) {
        said = part.text;
        stop.abort();
      }
    }
    const reply = stops ? [{ role: "assistant", content: said }] : await result.responseMessages;
    history = [...history, added, ...reply];
  }
  return {
    say: (content) => run({ role: "user", content }),
    stop: (content) => run({ role: "user", content }, { stops: true }),
    approve(approved) {
      const { approvalId } = history.at(-1).content.at(-1);
      const content = [{ type: "tool-approval-response", approvalId, approved }];
      return run({ role: "tool", content }, { withHistory: true });
    },
  };
}

function useChat(app) {
  let ended = Promise.resolve();
  const chat = chatWith(async (request) => {
    const { messages } = await request.json();
    const ai = app.memory
      ? withChatMemory(app.memory, messages)
      : { ...sdk, reply: { originalMessages: messages } };
    const settings = sdkSettings(app);
    const { stream } = ai.streamText({
      ...settings,
      messages: await sdk.convertToModelMessages(messages, { tools: settings.tools }),
      abortSignal: request.signal,
    });
    const end = Promise.withResolvers();
    ended = end.promise;
    const chunks = sdk.toUIMessageStream({
      stream,
      ...ai.reply,
      onError: ({ message }) => message,
      onEnd: (event) => Promise.resolve(ai.reply.onEnd?.(event)).finally(end.resolve),
    });
    return sdk.createUIMessageStreamResponse({ stream: chunks });
  });
  async function done(sending) {
    await sending;
    await ended;
    if (chat.error) throw chat.error;
  }
  return {
    say: (text) => done(chat.sendMessage({ text })),
    retry: () => done(chat.regenerate()),
    async stop(text) {
      const sending = chat.sendMessage({ text });
      await until(
        () => chat.lastMessage?.role === "assistant" && chat.lastMessage.parts.at(-1)?.text,
      );
      await chat.stop();
      await done(sending);
    },
    async approve(approved) {
      await chat.addToolApprovalResponse({
        id: chat.lastMessage.parts.at(-1).approval.id,
        approved,
      });
      await done(chat.sendMessage());
    },
  };
}

function mastra(app) {
  const storage = new InMemoryStore();
  const own = new MockMemory({ storage });
  const where = { memory: { resource: app.memory?.address.resource ?? "bare", thread: "main" } };
  const maxSteps = app.rule === "stop after a tool" ? 1 : MOST_STEPS;
  const ownRules = app.inMiddleware ? { model: modelOf(app) } : ownProcessors();
  const options = { ...where, maxSteps, ...(app.inCall && ownRules) };
  const history = [];
  let paused: object;

  function ownProcessors() {
    const processor = (hook) => [{ id: "own", ...hook }];
    const processLLMRequest = ({ prompt }) => ({ prompt: masked(prompt) });
    const masking = app.inMiddleware ? [] : processor({ processLLMRequest });
    const input = {
      "mask the request": masking,
      "mask a tool's output": masking,
      "stop a prompt": processor({ processLLMRequest: ({ prompt }) => guard(prompt) }),
      "add a reminder": processor({
        processLLMRequest: ({ prompt }) => ({ prompt: [...prompt, REMINDER] }),
      }),
    }[app.rule];
    const maskReply = ({ messages }) =>
      messages.map((message) => ({ ...message, content: masked(message.content) }));
    const output = {
      "mask the reply": processor({ processOutputResult: maskReply }),
      "stop a reply": processor({ processOutputResult: ({ abort }) => abort("Blocked") }),
    }[app.rule];
    return { inputProcessors: input, outputProcessors: output };
  }

  function newAgent() {
    const { inputProcessors, outputProcessors } = app.inCall ? {} : ownProcessors();
    const ours = app.memory ? longthreadMemory(app.client) : { memory: own };
    const inOrder = (mine = [], theirs) =>
      app.isOursFirst ? [...mine, ...(theirs || [])] : [...(theirs || []), ...mine];
    const requireApproval = app.rule === "ask before a tool";
    const agent = new Agent({
      id: "guide",
      name: "Guide",
      instructions: "Be brief.",
      model: app.inCall ? app.model : modelOf(app),
      tools: { book: createTool({ id: "book", ...booking(app), requireApproval }) },
      memory: ours.memory,
      inputProcessors: inOrder(ours.inputProcessors, inputProcessors),
      outputProcessors: inOrder(ours.outputProcessors, outputProcessors),
    });
    return new Mastra({ agents: { agent }, storage, logger: noopLogger }).getAgent("agent");
  }

  async function read(result, onText = () => {}) {
    for await (const { type, payload } of result.fullStream) {
      if (type === "error") throw payload.error;
      if (type === "tripwire") throw new Error(payload.reason);
      if (type === "text-delta") onText();
      if (type === "tool-call-approval")
        paused = { runId: result.runId, toolCallId: payload.toolCallId };
    }
    if (result.tripwire) throw new Error(result.tripwire.reason);
  }

  return {
    async say(text) {
      const request = { id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] };
      const result = await newAgent().stream(app.resends ? [...history, request] : text, options);
      await read(result);
      history.push(request, ...result.messageList.get.all.aiV5.ui().slice(-1));
    },
    async stop(text) {
      const stop = new AbortController();
      const result = await newAgent().stream(text, { ...options, abortSignal: stop.signal });
      await read(result, () => stop.abort());
    },
    async approve(approved) {
      const answer = approved ? "approveToolCall" : "declineToolCall";
      await read(await newAgent()[answer]({ ...paused, ...where }));
    },
  };
}

export const APPS = { "ai-sdk": aiSdk, useChat, mastra };
