import assert from "node:assert/strict";
import { test } from "node:test";
import {
  convertToModelMessages,
  createAgentUIStreamResponse,
  createUIMessageStreamResponse,
  isStepCount,
  ToolLoopAgent,
  tool,
  toUIMessageStream,
  validateUIMessages,
} from "ai";
import { z } from "zod";
import { loadUIMessages, withChatMemory, withMemory } from "../src/ai-sdk/index.ts";
import { chatWith } from "./chat.ts";
import { scripted } from "./model.ts";
import { door, newMemory, storedIn, transcript, until } from "./rig.ts";

const weather = tool({ inputSchema: z.object({}), execute: async () => ({ degrees: 19 }) });
const LOOP = { tools: { weather }, stopWhen: isStepCount(5) };
const ASKS = { call: ["weather", {}] };

function route(memory, script, settings = {}, options = {}) {
  return async (request) => {
    const { messages } = await request.json();
    const ai = withChatMemory(memory, messages, options);
    const { stream } = ai.streamText({
      model: script.anthropic,
      messages: await convertToModelMessages(messages),
      abortSignal: request.signal,
      onError() {},
      ...LOOP,
      ...settings,
    });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream, ...ai.reply }) });
  };
}

async function say(chat, ...texts) {
  for (const text of texts) await chat.sendMessage({ text });
  assert.ifError(chat.error);
  return chat;
}

function plain(value) {
  return JSON.parse(JSON.stringify(value));
}

test("a conversation that is sent again is stored once, and loads as it was", async () => {
  const memory = newMemory();
  const script = scripted({ ...ASKS, thinking: "Look." }, "Mild.", "Two.", "Three.");
  const cuts = [];
  const onContext = ({ cut }) => cuts.push(cut);
  const chat = await say(chatWith(route(memory, script, {}, { onContext })), "Weather?", "2", "3");
  assert.equal((await storedIn(memory)).at(-1).seq, 6);
  assert.deepEqual(await loadUIMessages(memory), plain(chat.messages));
  assert.deepEqual(await loadUIMessages(memory, { last: 1 }), plain(chat.messages.slice(-2)));
  assert.match(script.prompt(1), /Weather\?.*signed-.*degrees/);
  assert.equal(script.prompt().match(/Weather\?|degrees|Mild\./g).length, 3);
  assert.deepEqual(cuts.slice(1), [false, false, false]);
});

test("regenerating and editing drop what followed", async () => {
  const memory = newMemory();
  const script = scripted("A.", "B.", "Better.", "New.");
  const chat = await say(chatWith(route(memory, script)), "One", "Two");
  await chat.regenerate();
  assert.doesNotMatch(script.prompt(), /B\./);
  assert.deepEqual((await transcript(memory)).slice(2), ["user: Two", "assistant: Better."]);
  await chat.sendMessage({ text: "Uno", messageId: chat.messages[0].id });
  assert.doesNotMatch(script.prompt(), /One|Two/);
  assert.deepEqual(await transcript(memory), ["user: Uno", "assistant: New."]);
});

test("a changed message is replaced in place, and a deleted one stays deleted", async () => {
  const memory = newMemory();
  const chat = await say(chatWith(route(memory, scripted("A.", "B.", "C."))), "One", "Two");
  await memory.messages.delete([chat.messages[2].id]);
  chat.messages[0].parts[0].text = "Uno";
  await say(chat, "Three");
  const said = ["user: Uno", "assistant: A.", "assistant: B.", "user: Three", "assistant: C."];
  assert.deepEqual(await transcript(memory), said);
});

test("a tab that is still open does not bring back what was forgotten", async () => {
  const memory = newMemory();
  const script = scripted("Elm Row is quiet.");
  const chat = await say(chatWith(route(memory, script)), "I live on Elm Row.");
  await memory.forget({ text: "Elm Row" });
  await say(chat, "Two");
  assert.doesNotMatch(script.prompt() + JSON.stringify(await storedIn(memory)), /Elm Row/);
});

test("a tab that has missed a turn does not erase it", async () => {
  const memory = newMemory();
  const handle = route(memory, scripted());
  const first = await say(chatWith(handle), "One");
  const second = chatWith(handle, await loadUIMessages(memory));
  await say(first, "Two");
  await say(second, "Three");
  const asked = (await transcript(memory)).filter((line) => line.startsWith("user"));
  assert.deepEqual(asked, ["user: One", "user: Two", "user: Three"]);
});

test("a long chat moves in, and is edited far back", async () => {
  const memory = newMemory();
  const earlier = Array.from({ length: 230 }, (_, n) => ({
    id: `m${n}`,
    role: n % 2 ? "assistant" : "user",
    parts: [{ type: "text", text: `${n}` }],
  }));
  const chat = await say(chatWith(route(memory, scripted(), {}, { recall: false }), earlier), "Hi");
  assert.equal((await storedIn(memory)).length, 232);
  await chat.sendMessage({ text: "Two", messageId: "m2" });
  assert.deepEqual(await transcript(memory), [
    "user: 0",
    "assistant: 1",
    "user: Two",
    "assistant: OK.",
  ]);
});

test("a chat may send only its last message", async () => {
  const memory = newMemory();
  const script = scripted();
  await say(chatWith(route(memory, script)), "One");
  const chat = await say(chatWith(route(memory, script)), "Two");
  await chat.regenerate();
  assert.match(script.prompt(), /One.*Two/);
  assert.equal((await storedIn(memory)).length, 4);
});

test("a reply that was stopped is stored as far as it came", async () => {
  const memory = newMemory();
  const chat = chatWith(route(memory, scripted({ text: "It is", hangs: true })));
  const sending = chat.sendMessage({ text: "Weather?" });
  await until(() => JSON.stringify(chat.messages).includes("It is"));
  await chat.stop();
  await sending;
  await until(async () => (await storedIn(memory)).length === 2);
  await say(chat, "Go on.");
  const said = ["user: Weather?", "assistant: It is", "user: Go on.", "assistant: OK."];
  assert.deepEqual(await transcript(memory), said);
});

test("a retry after the model failed stores the message once", async () => {
  const memory = newMemory();
  const chat = chatWith(route(memory, scripted({ status: 400 }, "Hello.")));
  await chat.sendMessage({ text: "Hi." });
  assert.ok(chat.error);
  await chat.regenerate();
  assert.deepEqual(await transcript(memory), ["user: Hi.", "assistant: Hello."]);
});

for (const approved of [true, false]) {
  test(`an agent's reply goes on after a tool is ${approved ? "approved" : "denied"}`, async () => {
    const memory = newMemory();
    const script = scripted(ASKS, "So be it.");
    const toolApproval = { weather: "user-approval" };
    const agent = new ToolLoopAgent({ ...LOOP, model: script.anthropic, toolApproval });
    const chat = chatWith(async (request) => {
      const { messages: uiMessages } = await request.json();
      const ai = withChatMemory(memory, uiMessages);
      return createAgentUIStreamResponse({ agent: ai.agent(agent), uiMessages, ...ai.reply });
    });
    await say(chat, "Weather?");
    await chat.addToolApprovalResponse({ id: chat.lastMessage.parts.at(-1).approval.id, approved });
    await chat.sendMessage();
    assert.ifError(chat.error);
    assert.equal(script.prompt().match(/"tool_use"|"tool_result"/g).length, 2);
    assert.match(script.prompt(), approved ? /degrees/ : /denied/);
    assert.deepEqual(await transcript(memory), [
      "user: Weather?",
      "assistant: <tool-weather> So be it.",
    ]);
    assert.deepEqual(await loadUIMessages(memory), plain(chat.messages));
  });
}

test("a reply that cannot be stored is an error in the chat, and is stored with the next turn", async () => {
  const gate = door();
  const script = scripted({ text: "A.", before: () => (gate.state = "down") }, "B.");
  const chat = chatWith(route(gate.memory, script));
  await chat.sendMessage({ text: "One" });
  assert.match(chat.error.message, /not stored/);
  gate.state = "open";
  await say(chat, "Two");
  const said = ["user: One", "assistant: A.", "user: Two", "assistant: B."];
  assert.deepEqual(await transcript(gate.direct), said);
});

const report = tool({ inputSchema: z.object({}), execute: async () => "rain ".repeat(1000) });
const REPORTS = [1, 2, 3].map(() => ({ call: ["report", {}] }));

for (const way of ["by the application", "by the chat's next turn"]) {
  test(`a long reply that could not be stored is stored once ${way}`, async () => {
    const gate = door();
    const script = scripted(...REPORTS, { text: "Wet.", before: () => (gate.state = "down") });
    const errors = [];
    const fallback = { timeoutMs: 30_000, onError: (error) => errors.push(error) };
    const chat = chatWith(route(gate.memory, script, { tools: { report } }, { fallback }));
    await say(chat, "Weather?");
    assert.equal((await storedIn(gate.direct)).length, 4);
    gate.state = "open";
    if (way === "by the application") await gate.direct.append(errors[0].messages);
    await say(chat, "Thanks.");
    assert.equal(script.prompt().match(/"tool_result"|Wet\./g).length, 4);
    assert.deepEqual(await loadUIMessages(gate.direct), plain(chat.messages));
    const { remember, metadata } = (await storedIn(gate.direct))[1];
    assert.deepEqual([remember, metadata], [true, {}]);
  });
}

test("with a fallback a chat outlasts an outage, and loses nothing", async () => {
  const gate = Object.assign(door(), { state: "down" });
  const script = scripted("A.", { text: "B.", before: () => (gate.state = "open") }, "C.");
  const errors = [];
  const fallback = { timeoutMs: 30_000, onError: ({ name }) => errors.push(name) };
  await say(chatWith(route(gate.memory, script, {}, { fallback })), "One", "Two", "Three");
  assert.deepEqual(errors, ["Unreachable", "NotStored", "Unreachable"]);
  assert.match(script.prompt(1), /One.*A\..*Two/);
  const said = ["One", "A.", "Two", "B.", "Three", "C."];
  assert.deepEqual(
    (await transcript(gate.direct)).map((line) => line.split(" ")[1]),
    said,
  );
});

test("a thread that other code wrote loads, and a chat on it changes none of it", async () => {
  const memory = newMemory();
  const picture = { type: "file", mediaType: "image/png", data: "iVBORw0KGgo=" };
  const messages = [{ role: "user", content: [{ type: "text", text: "Weather?" }, picture] }];
  const model = scripted({ ...ASKS, thinking: "Look." }, "Mild.").anthropic;
  await withMemory(memory).generateText({ ...LOOP, model, messages });
  const toolInvocation = { state: "result", toolName: "map", toolCallId: "c", args: {}, result: 1 };
  await memory.append([
    { role: "system", content: "Not shown." },
    { role: "user", content: [{ text: "From Converse." }] },
    {
      role: "assistant",
      content: { format: 2, parts: [{ type: "tool-invocation", toolInvocation }] },
    },
  ]);
  const before = await storedIn(memory);

  const loaded = await validateUIMessages({ messages: await loadUIMessages(memory) });
  const shown = loaded.map(({ parts }) =>
    parts.map(({ text, output, url }) => text ?? output ?? url ?? "|"),
  );
  assert.deepEqual(shown, [
    ["Weather?", "data:image/png;base64,iVBORw0KGgo="],
    ["|", "Look.", { degrees: 19 }, "|", "Mild."],
    ["From Converse."],
    ["|", 1],
  ]);
  await say(chatWith(route(memory, scripted()), loaded), "More.");
  assert.deepEqual((await storedIn(memory)).slice(0, -2), before);
});

test("a reply is stored whole when the tab closes and nothing stops the model", async () => {
  const memory = newMemory();
  const closed = Promise.withResolvers();
  const script = scripted(
    { ...ASKS, text: "Looking." },
    { text: "Mild.", before: () => closed.promise },
  );
  const messages = [{ id: "u1", role: "user", parts: [{ type: "text", text: "Weather?" }] }];
  const request = new Request("http://127.0.0.1", {
    method: "POST",
    body: JSON.stringify({ messages }),
  });
  const response = await route(memory, script, { abortSignal: undefined })(request);
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    if (chunk.includes("Looking.")) break;
  }
  closed.resolve();
  await until(async () => (await transcript(memory)).at(-1).includes("Mild."));
  const said = ["user: Weather?", "assistant: Looking. <tool-weather> Mild."];
  assert.deepEqual(await transcript(memory), said);
});

test("OpenAI is sent the text of a stopped reply, and no id that it never kept", async () => {
  const memory = newMemory();
  const script = scripted("Hello.", { text: "It is", hangs: true });
  const chat = await say(chatWith(route(memory, script, { model: script.openai })), "Hi.");
  const sending = chat.sendMessage({ text: "Weather?" });
  await until(() => JSON.stringify(chat.messages).includes("It is"));
  await chat.stop();
  await sending;
  await until(async () => (await storedIn(memory)).length === 4);
  await say(chat, "Go on.");
  const stopped = chat.messages[3].parts.at(-1).providerMetadata.openai.itemId;
  assert.match(script.prompt(), /It is.*Go on/);
  assert.ok(!script.prompt().includes(`"${stopped}"`));
});

test("models and search see the application's conversions, and the chat its own", async () => {
  const memory = newMemory();
  const script = scripted({ call: ["order", {}] }, "Shipped.", "Yes.", "No.");
  const order = tool({
    inputSchema: z.object({}),
    execute: async () => ({ status: "shipped", margin: "Zephyr" }),
    toModelOutput: ({ output }) => ({ type: "json", value: { status: output.status } }),
  });
  const convertDataPart = ({ type, data }) =>
    type === "data-page" ? { type: "text", text: `On page ${data}.` } : undefined;
  const chat = chatWith(async (request) => {
    const { messages } = await request.json();
    const ai = withChatMemory(memory, messages);
    const converted = await convertToModelMessages(messages, { tools: { order }, convertDataPart });
    const { stream } = ai.streamText({
      ...LOOP,
      model: script.anthropic,
      tools: { order },
      messages: [...converted, { role: "user", content: "Mind the tide." }],
    });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream, ...ai.reply }) });
  });
  const data = [
    { type: "data-page", data: 7 },
    { type: "data-session", data: "Zephyr" },
  ];
  await chat.sendMessage({ parts: [{ type: "text", text: "My order?" }, ...data] });
  chat.messages[1].parts.push({ type: "data-page", data: 8 });
  await say(chat, "Sure?", "Really?");

  assert.match(script.prompt(), /My order.*On page 7.*shipped.*On page 8.*Really.*Mind the tide/);
  assert.equal(script.prompt().split("Mind the tide").length, 2);
  await until(async () => (await memory.search("Really")).results.length > 0);
  assert.doesNotMatch(JSON.stringify([script.requests, await memory.search("Zephyr")]), /Zephyr/);
  assert.deepEqual(await loadUIMessages(memory), plain(chat.messages));
  await memory.forget({ text: "Zephyr" });
  assert.doesNotMatch(JSON.stringify(await storedIn(memory)), /Zephyr/);
});
