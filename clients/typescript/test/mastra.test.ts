import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent } from "@mastra/core/agent";
import { noopLogger } from "@mastra/core/logger";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";
import { withMemory } from "../src/ai-sdk/index.ts";
import { NotStored } from "../src/index.ts";
import { longthreadMemory } from "../src/mastra/index.ts";
import { scripted } from "./model.ts";
import { client, door, newMemory, storedIn, transcript, until } from "./rig.ts";

const weather = createTool({
  id: "weather",
  description: "The weather",
  inputSchema: z.object({}),
  execute: async () => ({ degrees: 19 }),
});
const ASKS = { call: ["weather", {}], thinking: "Look." };

function agentOn(model, from = client, options = {}) {
  const settings = { id: "guide", name: "Guide", instructions: "Be brief.", tools: { weather } };
  const agent = new Agent({ ...settings, model, ...longthreadMemory(from, options) });
  agent.__setLogger(noopLogger);
  return agent;
}

function at({ address }) {
  return { memory: { resource: address.resource, thread: "main" } };
}

async function words(memory) {
  return (await transcript(memory)).join(" ").replace(/\s+/g, " ");
}

for (const provider of ["openai", "anthropic"]) {
  test(`a Mastra agent on ${provider} remembers, and stores its tool loop once`, async () => {
    const memory = newMemory();
    await memory.memories.add("Alice is vegan.");
    const script = scripted("Hello.", ASKS, "Mild.", "Porto.");
    const agent = agentOn(script[provider]);
    await agent.generate("Hi.", at(memory));
    await memory.workingMemory.patch({ patch: { city: "Coimbra" } });
    assert.equal(await (await agent.stream("Weather?", at(memory))).text, "Mild.");
    const context = [{ role: "user", content: "On page 7." }];
    await agent.generate("Where?", { ...at(memory), context });

    assert.match(script.prompt(2), /Be brief.*vegan.*Hi\..*Coimbra.*Weather\?.*degrees/);
    if (provider === "anthropic") assert.match(script.prompt(2), /signed-.*cache_control/);
    assert.equal(script.prompt().match(/Hi\.|Weather\?|degrees|Where\?|page 7/g).length, 5);
    const said =
      /^user: Hi\. assistant: Hello\. user: Weather\? [^.]*<tool-invocation>[^.]*Mild\. user: Where\? assistant: Porto\.$/;
    assert.match(await words(memory), said);
    assert.doesNotMatch(JSON.stringify(await storedIn(memory)), /Coimbra|memory_note|page 7/);
  });
}

test("Mastra stores an aborted stream, and nothing of a call that failed", async () => {
  const memory = newMemory();
  const agent = agentOn(scripted({ status: 400 }, { text: "It is", hangs: true }).anthropic);
  await assert.rejects(agent.generate("Weather?", at(memory)), /Busy/);
  const stop = new AbortController();
  const { textStream } = await agent.stream("Weather?", {
    ...at(memory),
    abortSignal: stop.signal,
  });
  for await (const _ of textStream) stop.abort();
  await until(async () => (await storedIn(memory)).length > 0);
  assert.deepEqual(await transcript(memory), ["user: Weather?", "assistant: It is"]);
});

test("a chat's messages reach Mastra again and again, and are stored once", async () => {
  const memory = newMemory();
  const script = scripted("A.", "B.", "Better.");
  const agent = agentOn(script.anthropic);
  const ui = (id, role, text) => ({ id, role, parts: [{ type: "text", text }] });
  const url = "data:image/png;base64,iVBORw0KGgo=";
  const messages = [ui("u1", "user", "One")];
  messages[0].parts.push({ type: "file", mediaType: "image/png", url });
  await agent.generate(messages, at(memory));
  messages.push(ui((await storedIn(memory))[1].id, "assistant", "A."), ui("u2", "user", "Two"));
  await agent.generate(messages, at(memory));
  await agent.generate(messages, at(memory));
  assert.equal(await words(memory), "user: One <file> assistant: A. user: Two assistant: Better.");
  assert.equal(script.prompt().split('"data":"iVBORw0KGgo="').length, 2);
});

test("a Mastra agent uses the memory tools", async () => {
  const memory = newMemory();
  const script = scripted({ call: ["store_fact", { text: "Alice rows." }] });
  await agentOn(script.openai, client, { tools: true }).generate("I row.", at(memory));
  const [{ text }] = await Array.fromAsync(memory.memories.list());
  assert.equal(text, "Alice rows.");
  assert.match(script.prompt(0), /"name":"weather"/);
});

test("Mastra fails in an outage, or with a fallback goes on", async (t) => {
  t.mock.method(console, "error", () => {});
  const gate = door();
  const script = scripted({ text: "A.", before: () => (gate.state = "down") }, ASKS, "Mild.");
  const strict = agentOn(script.anthropic, gate.client);
  await assert.rejects(
    strict.generate("One", at(gate.memory)),
    (error) => error.cause instanceof NotStored,
  );
  await assert.rejects(strict.generate("Two", at(gate.memory)), /No Longthread answered/);
  await assert.rejects(strict.generate("Three"), /memory: \{ resource, thread \}/);

  const errors = [];
  const fallback = { timeoutMs: 30_000, onError: (error) => errors.push(error) };
  const lenient = agentOn(script.anthropic, gate.client, { fallback, tools: true });
  assert.equal((await lenient.generate("Weather?", at(gate.memory))).text, "Mild.");
  await gate.direct.append(errors.at(-1).messages);
  assert.match(await words(gate.direct), /^user: Weather\? .*Mild\.$/);
});

test("a read-only call gets memory, stores nothing and is lent no tool that writes", async () => {
  const memory = newMemory();
  await memory.append("I planted leeks.");
  const script = scripted(ASKS, "Leeks.");
  const readOnly = { memory: { ...at(memory).memory, options: { readOnly: true } } };
  await agentOn(script.anthropic, client, { tools: true }).generate("What grows?", readOnly);
  assert.match(script.prompt(), /planted leeks.*What grows.*degrees.*search_memory/);
  assert.doesNotMatch(script.prompt(), /"name":"store_fact"/);
  assert.deepEqual(await transcript(memory), ["user: I planted leeks."]);
});

test("an agent with only the processors stores what a later processor leaves", async () => {
  const memory = newMemory();
  const { inputProcessors, outputProcessors } = longthreadMemory(client);
  const mask = {
    id: "mask",
    processOutputResult: ({ messages }) =>
      messages.map((message) => ({
        ...message,
        content: JSON.parse(JSON.stringify(message.content).replaceAll("Kestrel", "****")),
      })),
  };
  const agent = new Agent({
    id: "guide",
    name: "Guide",
    instructions: "Be brief.",
    model: scripted(ASKS, "It is Kestrel.").anthropic,
    tools: { weather },
    inputProcessors,
    outputProcessors: [...outputProcessors, mask],
  });
  agent.__setLogger(noopLogger);
  assert.equal((await agent.generate("My code?", at(memory))).text, "It is ****.");
  assert.match(await words(memory), /^user: My code\? assistant: .*It is \*{4}\.$/);
  assert.doesNotMatch(JSON.stringify(await storedIn(memory)), /Kestrel/);
});

test("a reply that an output guardrail stops is not stored", async () => {
  const memory = newMemory();
  const ours = longthreadMemory(client);
  const guard = { id: "guard", processOutputResult: ({ abort }) => abort("Not allowed.") };
  const model = scripted({ ...ASKS, text: "Code Kestrel." }, "It is Kestrel.").anthropic;
  const settings = { id: "guide", name: "Guide", instructions: "Be brief.", tools: { weather } };
  const outputProcessors = [...ours.outputProcessors, guard];
  const agent = new Agent({ ...settings, model, ...ours, outputProcessors });
  agent.__setLogger(noopLogger);
  assert.ok((await agent.generate("My code?", at(memory))).tripwire);
  assert.doesNotMatch(JSON.stringify(await storedIn(memory)), /Kestrel/);
});

test("text that waits for an output processor is sent to the model, and is gone once it is stopped", async () => {
  const memory = newMemory();
  const steps = Array.from({ length: 8 }, (_, n) => ({
    ...ASKS,
    text: `Try ${n}. ${"Cold rain. ".repeat(100)}`,
  }));
  const script = scripted(...steps, "Wet.", "Yes.");
  const agent = agentOn(script.anthropic);
  const outputProcessors = [{ id: "guard", processOutputResult: ({ abort }) => abort("No.") }];
  await agent.generate("Weather?", { ...at(memory), maxSteps: 20, outputProcessors });
  const first = script.requests[1].messages.at(-2).content;
  assert.deepEqual(
    first.map(({ type }) => type),
    ["thinking", "text", "tool_use"],
  );
  assert.equal(script.requests.at(-1).messages.at(-2).content.at(-2).text, steps[7].text);
  assert.equal(script.prompt().match(/Try \d/g).length, 8);

  await withMemory(memory).generateText({ model: script.anthropic, prompt: "Is it?" });
  assert.match(script.prompt(), /Weather\?.*degrees.*Is it\?/);
  assert.doesNotMatch(script.prompt(), /Cold/);
});

test("a turn that a processor answers from its cache is stored like any other", async () => {
  const memory = newMemory();
  const ours = longthreadMemory(client);
  let response: object | undefined;
  const cache = {
    id: "cache",
    processLLMRequest: () => response && { response },
    processLLMResponse({ chunks }) {
      response = { chunks };
    },
  };
  const script = scripted("Nine.");
  const settings = { id: "guide", name: "Guide", instructions: "Be brief.", ...ours };
  const inputProcessors = [...ours.inputProcessors, cache];
  const agent = new Agent({ ...settings, model: script.anthropic, inputProcessors });
  for (const text of ["When?", "When, again?"]) await agent.generate(text, at(memory));
  assert.equal(script.requests.length, 1);
  const said = "user: When? assistant: Nine. user: When, again? assistant: Nine.";
  assert.equal(await words(memory), said);
  assert.ok((await storedIn(memory)).every(({ remember }) => remember));
});

test("a subagent leaves nothing under a resource of its own", async () => {
  const gate = door();
  const named = (id, model) => ({ id, name: id, description: id, instructions: "Help.", model });
  const scout = new Agent(named("scout", scripted("Tram 28.").anthropic));
  const script = scripted({ call: ["agent-scout", { prompt: "Look." }] }, "Take the tram.");
  const settings = { ...named("guide", script.anthropic), agents: { scout } };
  const agent = new Agent({ ...settings, ...longthreadMemory(gate.client) });
  await agent.generate("How do I get there?", at(gate.memory));
  assert.match(script.prompt(), /Tram 28/);
  const { resource } = gate.memory.address;
  const resources = await Array.fromAsync(client.list("GET /v1/resources"));
  assert.equal(resources.filter(({ id }) => id.startsWith(resource)).length, 1);
});
