import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { isStepCount, modelMessageSchema, ToolLoopAgent, tool, wrapLanguageModel } from "ai";
import { z } from "zod";
import { withMemory } from "../src/ai-sdk/index.ts";
import { Longthread, NotStored, TimedOut, Unauthorized, Unreachable } from "../src/index.ts";
import { scripted } from "./model.ts";
import { door, newMemory, service, storedIn, transcript, until } from "./rig.ts";

const weather = tool({
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => ({ city, degrees: 19 }),
});
const LOOP = { tools: { weather }, stopWhen: isStepCount(5) };
const ASKS = { call: ["weather", { city: "Porto" }] };
const LOOPED = ["user: Weather?", "assistant: <tool-call>", "tool: <tool-result>"];
const QUIET = { onError() {} };

/** Each way to call a model, as a function that gives the reply's text or throws. */
const WAYS = {
  generateText: async (ai, options) => (await ai.generateText(options)).text,
  streamText: (ai, options) => read(ai.streamText({ ...options, ...QUIET })),
  "agent.generate": async (ai, { prompt, ...settings }) =>
    (await ai.agent(new ToolLoopAgent(settings)).generate({ prompt })).text,
  "agent.stream": async (ai, { prompt, ...settings }) =>
    read(await ai.agent(new ToolLoopAgent({ ...settings, ...QUIET })).stream({ prompt })),
};

async function read(result) {
  for await (const part of result.stream) if (part.type === "error") throw part.error;
  return result.text;
}

function withoutBreakpoints(messages) {
  return JSON.stringify(messages, (name, value) => (name === "cache_control" ? undefined : value));
}

for (const [name, call] of Object.entries(WAYS)) {
  describe(name, () => {
    for (const provider of ["openai", "anthropic"]) {
      test(`a tool loop on ${provider} is stored once, and remembered`, async () => {
        const memory = newMemory();
        const script = scripted({ status: 500 }, ASKS, { status: 500 }, "It is mild.", "Porto.");
        const settings = { model: script[provider], instructions: "Be brief.", ...LOOP };
        const ai = withMemory(memory);
        assert.equal(await call(ai, { ...settings, prompt: "Weather?" }), "It is mild.");
        assert.deepEqual(await transcript(memory), [...LOOPED, "assistant: It is mild."]);
        await call(ai, { ...settings, prompt: "Where?" });
        assert.match(script.prompt(), /Be brief\..*Weather\?.*degrees.*Where\?/);
        assert.equal(script.prompt().match(/Weather\?|Be brief/g).length, 2);
      });
    }

    test("the results of the last step are stored", async () => {
      const memory = newMemory();
      const settings = { ...LOOP, stopWhen: isStepCount(1), model: scripted(ASKS).openai };
      await call(withMemory(memory), { ...settings, prompt: "Weather?" });
      assert.deepEqual(await transcript(memory), LOOPED);
    });

    test("a call that failed can be made again, and is stored once", async () => {
      const memory = newMemory();
      const options = { model: scripted({ status: 400 }, "Hello.").openai, prompt: "Hi." };
      await assert.rejects(call(withMemory(memory), options), /Busy/);
      await call(withMemory(memory), options);
      assert.deepEqual(await transcript(memory), ["user: Hi.", "assistant: Hello."]);
    });

    test("by default an outage fails the call, before the model or after it", async () => {
      const gate = door();
      const script = scripted({ text: "Hello.", before: () => (gate.state = "down") });
      const ask = () => call(withMemory(gate.memory), { model: script.openai, prompt: "Hi." });
      const error = await ask().catch((error) => error);
      assert.ok(error instanceof NotStored && error.cause instanceof Unreachable);
      await assert.rejects(ask(), Unreachable);
      assert.equal(script.requests.length, 1);
      await gate.direct.append(error.messages);
      await gate.direct.append(error.messages);
      assert.deepEqual(await transcript(gate.direct), ["user: Hi.", "assistant: Hello."]);
    });

    test("the caller's own hooks still run", async () => {
      const memory = newMemory();
      await memory.workingMemory.put({ value: { diet: "vegan" } });
      await memory.append("Earlier words.");
      const script = scripted(ASKS, "Mild.");
      const seen = [];
      await call(withMemory(memory), {
        ...LOOP,
        model: script.anthropic,
        prompt: "Weather?",
        onStepEnd: () => seen.push("step"),
        prepareStep({ messages, stepNumber }) {
          seen.push(messages[0].content);
          return stepNumber === 0 ? { instructions: "Rhyme." } : undefined;
        },
      });
      assert.deepEqual(seen, ["Earlier words.", "step", "Earlier words.", "step"]);
      for (const { system } of script.requests) {
        assert.match(system.map(({ text }) => text).join("|"), /^Rhyme\.\|[^|]*vegan[^|]*$/);
      }
    });
  });
}

test("the note is sent and never stored; the prefix holds, and has its breakpoints", async () => {
  const gate = door();
  await gate.direct.memories.add("Alice is vegan.");
  const script = scripted("Hello.", { ...ASKS, thinking: "Look it up." }, "Mild.");
  const notes = [];
  const ai = withMemory(gate.memory, { onContext: ({ note }) => notes.push(note) });
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const messages = [{ role: "user", content: "Hi.", providerOptions }];
  await ai.generateText({ model: script.anthropic, messages });
  await gate.direct.workingMemory.patch({ patch: { city: "Coimbra" } });
  gate.requests.length = 0;
  await ai.generateText({ model: script.anthropic, prompt: "Weather?", ...LOOP });

  assert.deepEqual(gate.requests, ["POST /v1/context", "POST /v1/messages", "POST /v1/messages"]);
  assert.match(notes[1], /Coimbra/);
  assert.match(script.prompt(), /Coimbra.*Weather\?.*"signature":"signed-/);
  assert.doesNotMatch(JSON.stringify(await storedIn(gate.direct)), /Coimbra|memory_note/);
  const [first, second, third] = script.requests;
  assert.deepEqual([second.system, third.system], [first.system, first.system]);
  assert.ok(first.system.at(-1).cache_control);
  assert.equal(withoutBreakpoints(third.messages.slice(0, 3)), withoutBreakpoints(second.messages));
  const marked = ({ content }) => content.some((block) => block.cache_control);
  assert.deepEqual(second.messages.map(marked), [false, true, false]);
  assert.deepEqual(third.messages.slice(3).map(marked), [false, true]);
  assert.ok(script.prompt().match(/cache_control/g).length <= 4);
});

test("an aborted stream stores what had been said", async () => {
  const memory = newMemory();
  const model = scripted(ASKS, { text: "It is", hangs: true }).anthropic;
  const stop = new AbortController();
  const options = { ...LOOP, model, prompt: "Weather?", abortSignal: stop.signal };
  for await (const _ of withMemory(memory).streamText(options).textStream) stop.abort();
  assert.deepEqual(await transcript(memory), [...LOOPED, "assistant: It is"]);
});

test("a stream that nobody reads is stored all the same", async () => {
  const memory = newMemory();
  withMemory(memory).streamText({ model: scripted("Hello.").openai, prompt: "Hi." });
  await until(async () => (await storedIn(memory)).length === 2);
});

test("an aborted turn that cannot be stored is logged", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  const gate = door();
  const stop = new AbortController();
  const model = scripted({ text: "It is", hangs: true }).openai;
  const options = { model, prompt: "Hi.", abortSignal: stop.signal };
  for await (const _ of withMemory(gate.memory).streamText(options).textStream) {
    gate.state = "down";
    stop.abort();
  }
  assert.equal(logged.mock.calls[0].arguments[0].messages.length, 2);
});

test("with a fallback the call goes on, and the callback gets the turn", async () => {
  const gate = Object.assign(door({ retries: 3 }), { state: "silent" });
  const errors = [];
  const fallback = { timeoutMs: 30, onError: (error) => errors.push(error) };
  const options = { ...LOOP, model: scripted(ASKS, "Mild.").openai, prompt: "Weather?" };
  assert.equal((await withMemory(gate.memory, { fallback }).generateText(options)).text, "Mild.");
  assert.deepEqual(
    errors.map((error) => error.constructor),
    [TimedOut, NotStored],
  );
  await gate.direct.append(errors[1].messages);
  assert.deepEqual(await transcript(gate.direct), [...LOOPED, "assistant: Mild."]);
});

test("an outage within a loop keeps the prompt, and the turn is stored once it ends", async () => {
  const gate = door();
  await gate.direct.append("Earlier words.");
  const script = scripted(
    { ...ASKS, before: () => (gate.state = "down") },
    { text: "Mild.", before: () => (gate.state = "open") },
  );
  const ai = withMemory(gate.memory, { fallback: { timeoutMs: 30_000, ...QUIET } });
  await ai.generateText({ ...LOOP, model: script.anthropic, prompt: "Weather?" });
  assert.match(script.prompt(), /Earlier words.*Weather\?.*degrees/);
  assert.deepEqual((await transcript(gate.direct)).slice(1), [...LOOPED, "assistant: Mild."]);
});

test("a fallback does not hide a wrong key", async () => {
  const memory = newMemory(new Longthread({ ...service, key: "lt_wrong" }));
  const ai = withMemory(memory, { fallback: { timeoutMs: 30_000, ...QUIET } });
  await assert.rejects(ai.generateText({ model: scripted().openai, prompt: "Hi." }), Unauthorized);
});

test("a caller who keeps the conversation, and approves a tool, stores nothing twice", async () => {
  const memory = newMemory();
  const script = scripted(ASKS, "Mild.");
  const settings = { ...LOOP, model: script.anthropic, toolApproval: { weather: "user-approval" } };
  const messages = [
    { role: "user", content: "Hi." },
    { role: "assistant", content: "Hello." },
    { role: "user", content: "Weather?" },
  ];
  const asking = await withMemory(memory).generateText({ ...settings, messages });
  const { approvalId } = asking.content.find(({ type }) => type === "tool-approval-request");
  const approval = { type: "tool-approval-response", approvalId, approved: true };
  messages.push(...asking.responseMessages, { role: "tool", content: [approval] });
  await withMemory(memory).generateText({ ...settings, messages });
  assert.match(script.prompt(0), /Hi\..*Hello\..*Weather\?/);
  assert.match(script.prompt(), /Hi\..*tool_use.*degrees/);
  assert.deepEqual(await transcript(memory), [
    "user: Hi.",
    "assistant: Hello.",
    "user: Weather?",
    "assistant: <tool-call> <tool-approval-request>",
    "tool: <tool-approval-response>",
    "tool: <tool-result>",
    "assistant: Mild.",
  ]);
});

test("files and other providers' messages come back as valid model messages", async () => {
  const memory = newMemory();
  const png = Buffer.from("89504e470d0a1a0a", "hex");
  const call = { id: "c1", type: "function", function: { name: "weather", arguments: "{}" } };
  await memory.append([
    { role: "user", content: "From Python." },
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: "c1", content: "19 degrees" },
  ]);
  const script = scripted();
  const url = new URL(`data:image/png;base64,${png.toString("base64")}`);
  const files = [png, url, { type: "url", url }, { type: "data", data: png }];
  const content = files.map((data) => ({ type: "file", mediaType: "image/png", data }));
  const onContext = ({ messages }) => z.array(modelMessageSchema).parse(messages);
  const ai = withMemory(memory, { onContext });
  await ai.generateText({ model: script.anthropic, messages: [{ role: "user", content }] });
  await ai.generateText({ model: script.anthropic, prompt: "Again." });
  assert.match(script.prompt(), /tool_use.*19 degrees/);
  assert.equal(script.prompt().split(`"data":"${png.toString("base64")}"`).length - 1, 4);
});

test("the model uses the memory tools, and is told of its mistakes", async () => {
  const memory = newMemory();
  const ai = withMemory(memory);
  const script = scripted(
    { call: ["store_fact", { wrong: 1 }] },
    { call: ["store_fact", { text: "Alice rows." }] },
  );
  const tools = await ai.tools();
  await ai.generateText({ ...LOOP, model: script.anthropic, prompt: "I row.", tools });
  assert.match(script.prompt(1), /"is_error":true/);
  const [{ text }] = await Array.fromAsync(memory.memories.list());
  assert.equal(text, "Alice rows.");
  assert.deepEqual(Object.keys(await ai.tools(["search_memory"])), ["search_memory"]);
  assert.deepEqual(await ai.tools([]), {});
});

test("a shared resource reaches the prompt and the tools", async () => {
  const team = newMemory();
  await team.memories.add("Refunds take nine days.");
  const ai = withMemory(newMemory(), { shared: [team.address.resource] });
  const script = scripted({ call: ["search_memory", { query: "refunds" }] });
  const tools = await ai.tools();
  await until(async () => (await team.search("refunds")).results.length > 0);
  await ai.generateText({ ...LOOP, model: script.anthropic, prompt: "Hi.", tools });
  assert.match(JSON.stringify(script.requests[0].system), /nine days/);
  assert.match(JSON.stringify(script.requests[1].messages.at(-1)), /nine days/);
});

test("one agent serves several users at once", async () => {
  const agent = new ToolLoopAgent({ model: scripted().openai });
  const users = ["Ana", "Bo", "Cy"].map((prompt) => ({ prompt, memory: newMemory() }));
  await Promise.all(
    users.map(({ prompt, memory }) => withMemory(memory).agent(agent).generate({ prompt })),
  );
  for (const { prompt, memory } of users) {
    assert.deepEqual(await transcript(memory), [`user: ${prompt}`, "assistant: OK."]);
  }
});

for (const provider of ["openai", "anthropic"]) {
  test(`what a middleware masks for ${provider} is remembered masked, and the rest as it was`, async () => {
    const memory = newMemory();
    const script = scripted(ASKS, { call: ["weather", { city: "Faro" }] }, "Mild.");
    const transformParams = async ({ params }) => {
      const text = JSON.stringify(params.prompt).replaceAll(
        /Kestrel|(?<=city":")Porto(?=","deg)/g,
        "*",
      );
      return { ...params, prompt: JSON.parse(text) };
    };
    const model = wrapLanguageModel({ model: script[provider], middleware: { transformParams } });
    const earlier = [
      { role: "user", content: "My code is Kestrel." },
      { role: "assistant", content: "Noted." },
    ];
    const messages = [...earlier, { role: "user", content: "Weather at locker Kestrel?" }];
    await withMemory(memory).generateText({ ...LOOP, model, messages });
    const stored = await storedIn(memory);
    const [first, second] = stored.flatMap(({ message }) => message.content[0]?.output ?? []);
    assert.doesNotMatch(
      JSON.stringify([stored.map(({ message }) => message.content[0].text), first]),
      /Kestrel|Porto/,
    );
    assert.match((await transcript(memory))[0], /My code is \*/);
    assert.deepEqual(second, { type: "json", value: { city: "Faro", degrees: 19 } });
    assert.ok(stored.every(({ remember }) => remember));
    await until(async () => (await memory.search("locker")).results.length > 0);
  });
}

test("what a hook prunes from later steps stays in the thread", async () => {
  const memory = newMemory();
  const pruned = (messages) =>
    JSON.parse(JSON.stringify(messages).replace('"degrees":19', '"cut":1'));
  await withMemory(memory).generateText({
    ...LOOP,
    model: scripted(ASKS, ASKS, "Mild.").anthropic,
    prompt: "Weather?",
    prepareStep: ({ messages, stepNumber }) =>
      stepNumber === 2 ? { messages: pruned(messages.slice(1)) } : undefined,
  });
  const stored = await storedIn(memory);
  assert.equal(JSON.stringify(stored).match(/"degrees":19/g).length, 2);
  assert.ok(stored.every(({ remember }) => remember));
});
