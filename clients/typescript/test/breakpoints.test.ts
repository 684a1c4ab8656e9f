import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent } from "@mastra/core/agent";
import { withMemory } from "../src/ai-sdk/index.ts";
import { promptArguments } from "../src/index.ts";
import { longthreadMemory } from "../src/mastra/index.ts";
import { scripted } from "./model.ts";
import { client, newMemory, ROOT, run } from "./rig.ts";

const TURN = [
  { role: "user", content: "Hi." },
  { role: "assistant", content: "Hello." },
];
const TWELVE_STEPS = Array.from({ length: 12 }, (_, n) => [
  { role: "assistant", content: [{ type: "tool_use", id: `c${n}`, name: "look", input: {} }] },
  { role: "user", content: [{ type: "tool_result", tool_use_id: `c${n}`, content: "Seen." }] },
]).flat();

async function afterTwelveSteps() {
  const memory = newMemory();
  await memory.memories.add("Alice is vegan.");
  await memory.append([...TURN, { role: "user", content: "Look." }, ...TWELVE_STEPS, TURN[1]]);
  return memory;
}

function marked(messages, mark) {
  return messages.flatMap((message, at) => (JSON.stringify(message).includes(mark) ? [at] : []));
}

const WAYS = {
  "the AI SDK": (memory, model) => withMemory(memory).generateText({ model, prompt: "And?" }),
  Mastra(memory, model) {
    const settings = { id: "guide", name: "Guide", instructions: "Be brief.", model };
    const agent = new Agent({ ...settings, ...longthreadMemory(client) });
    return agent.generate("And?", {
      memory: { resource: memory.address.resource, thread: "main" },
    });
  },
};

for (const [name, ask] of Object.entries(WAYS)) {
  test(`${name} marks where the turn before twelve tool steps wrote the cache`, async () => {
    const script = scripted();
    await ask(await afterTwelveSteps(), script.anthropic);
    assert.deepEqual(marked(script.requests[0].messages, "cache_control"), [1, 27]);
    assert.ok(script.requests[0].system.at(-1).cache_control);
  });

  test(`${name} marks input for GPT-5.6 and later, and nothing for earlier models`, async () => {
    const script = scripted();
    await ask(await afterTwelveSteps(), script.gpt("gpt-6.1-terra"));
    await ask(await afterTwelveSteps(), script.gpt("gpt-5.5"));
    const { input } = script.requests[0];
    const holders = marked(input, "prompt_cache_breakpoint").map((at) => input[at]);
    const kinds = holders.map(({ role, type }) => role ?? type);
    assert.deepEqual(kinds, ["developer", "user", "function_call_output"]);
    assert.doesNotMatch(script.prompt(), /breakpoint/);
  });
}

test("a model that the caller's own hook chooses is sent no mark that it refuses", async () => {
  const script = scripted();
  await withMemory(await afterTwelveSteps()).generateText({
    model: script.gpt("gpt-6.1-terra"),
    prompt: "And?",
    prepareStep: () => ({ model: script.gpt("gpt-4.1") }),
  });
  assert.doesNotMatch(script.prompt(), /breakpoint/);
});

test("a provider's arguments are the same as the Python client's", async () => {
  const memory = await afterTwelveSteps();
  const cases = [];
  for (const format of ["chat", "responses", "anthropic", "converse"]) {
    const context = await memory.context({ input: "And?", format });
    const models = ["gpt-5.6-sol", "openai/gpt-6", "gpt-5.5", "gpt-35-turbo", "us.amazon.nova-pro"];
    models.push("anthropic.claude-3-haiku", "global.anthropic.claude-sonnet-4-6", undefined);
    for (const model of models) cases.push({ context, format, model });
  }
  const script = `import json, sys; from longthread import Context
print(json.dumps([
    Context(**case["context"], format=case["format"]).arguments("Be brief.", model=case.get("model"))
    for case in json.load(sys.stdin)]))`;
  const python = run(`${ROOT}/.venv/bin/python`, ["-c", script]);
  python.child.stdin.end(JSON.stringify(cases));
  const ours = cases.map(({ context, ...rest }) =>
    promptArguments(context, { ...rest, instructions: "Be brief." }),
  );
  assert.deepEqual(ours, JSON.parse((await python).stdout));
});
