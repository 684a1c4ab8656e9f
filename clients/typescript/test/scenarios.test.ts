/** An integration changes nothing but memory. The Python adapters run the same table. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPS } from "./apps.ts";
import { scripted } from "./model.ts";
import { newMemory, ROOT, storedIn, until } from "./rig.ts";

const SCENARIOS = JSON.parse(readFileSync(join(ROOT, "tests/adapters/scenarios.json"), "utf8"));

/** A conversation in Anthropic's shape, without its note. */
function lines(messages) {
  return messages.flatMap(({ role, content }) =>
    (typeof content === "string" ? [{ type: "text", text: content }] : content).flatMap((block) => {
      if (block.type === "tool_use") return `call: ${block.name}`;
      if (block.type === "tool_result") {
        const text = block.content[0]?.text ?? block.content;
        return `result: ${text.includes("Cabin") ? text : "other"}`;
      }
      const text = block.text?.replace(/<memory_note.*<\/memory_note>/s, "").trim();
      return text ? `${role}: ${text}` : [];
    }),
  );
}

async function thread(memory) {
  const options = { format: "anthropic", recall: false, preview: true };
  return lines((await memory.context(options)).messages);
}

/** Answers the conversation of each request to the model. */
async function play(scenario, makeApp, isOursFirst, memory) {
  const script = scripted();
  const { rule, resends } = scenario;
  const settings = { model: script.anthropic, memory, rule, resends, isOursFirst };
  const app = makeApp(settings);
  const seen = [];
  for (const call of scenario.calls) {
    const replies = (call.replies ?? []).map((reply) => (reply.length ? { text: reply } : reply));
    script.replies.push(
      ...replies.map(({ text, call, fails, stopped, stored }) => ({
        text,
        call: call && [call, {}],
        status: fails && 400,
        hangs: stopped,
        before: async () => memory && stored && seen.push([await thread(memory), stored]),
      })),
    );
    settings.memory = call.elsewhere ? undefined : memory;
    if (call.delete) {
      const stored = memory ? await storedIn(memory) : [];
      const named = stored.filter((item) => JSON.stringify(item).includes(call.delete));
      await memory?.messages.delete(named.map(({ id }) => id));
    } else if (call.forget) {
      await memory?.forget({ text: call.forget });
    } else if ("approve" in call) {
      await app.approve(call.approve);
    } else {
      const { stopped, fails } = replies.at(-1);
      const act = stopped ? app.stop : (call.retry && app.retry) || app.say;
      const acting = act(call.say ?? call.retry);
      await (fails ? assert.rejects(acting, /Busy/) : acting);
    }
    assert.equal(script.replies.length, 0);
    if (memory && call.holds) await until(async () => (await thread(memory)).includes(call.holds));
  }
  for (const [found, expected] of seen) assert.deepEqual(found, expected);
  return script.requests.map(({ messages }) => lines(messages));
}

for (const [name, makeApp] of Object.entries(APPS)) {
  for (const scenario of SCENARIOS.filter(({ except }) => !except?.[name])) {
    for (const order of scenario.orders && name === "mastra" ? ["first", "last"] : ["first"]) {
      test(`${name} ${order}: ${scenario.name}`, async () => {
        const memory = newMemory();
        const sent = await play(scenario, makeApp, order === "first", memory);
        if (scenario.sent) assert.deepEqual(sent.at(-1), scenario.sent);
        else assert.deepEqual(sent, await play(scenario, makeApp, order === "first"));

        if (scenario.stored) assert.deepEqual(await thread(memory), scenario.stored);
        if (!scenario.hidden) return;
        await until(async () => (await memory.search("Thanks")).results.length > 0);
        const input = `What about the ${scenario.hidden} and the cabin?`;
        const { note } = await memory.at({ thread: "other" }).context({ input });
        const shown = [await thread(memory), note, await memory.search(scenario.hidden)];
        assert.doesNotMatch(JSON.stringify(shown), new RegExp(scenario.hidden));
      });
    }
  }
}
