/** An integration changes nothing but memory. The Python adapters run the same table. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPS } from "./apps.ts";
import { scripted } from "./model.ts";
import { door, ROOT, storedIn, until } from "./rig.ts";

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
async function play(scenario, makeApp, way, { client, memory } = {}) {
  const script = scripted();
  const { rule, resends, long: isLong } = scenario;
  const where = {
    isOursFirst: way !== "last",
    inMiddleware: way.includes("middleware"),
    inCall: way.includes("the call"),
  };
  const settings = { model: script.anthropic, client, memory, rule, resends, isLong, ...where };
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
      const { stopped, fails } = replies.at(-1) ?? {};
      const act = stopped ? app.stop : (call.retry && app.retry) || app.say;
      const acting = act(call.say ?? call.retry);
      const error = call.blocked ? /Blocked/ : fails && /Busy/;
      await (error ? assert.rejects(acting, error) : acting);
    }
    assert.equal(script.replies.length, 0);
    if (memory && call.holds) await until(async () => (await thread(memory)).includes(call.holds));
  }
  for (const [found, expected] of seen) assert.deepEqual(found, expected);
  return script.requests.map(({ messages }) => lines(messages));
}

/** Where the application's rule stands: before ours, after it, in one call, or in middleware. */
function waysOf({ orders, rule }, name) {
  const masksPrompt = ["mask the request", "mask a tool's output"].includes(rule);
  const others = orders && name === "mastra" ? ["last", "in the call"] : [];
  const wrapped = ["in middleware", name === "mastra" && "in the call's middleware"];
  return ["first", ...others, ...(masksPrompt ? wrapped : [])];
}

for (const [name, makeApp] of Object.entries(APPS)) {
  for (const rule of [undefined, "mask the reply"]) {
    const title = rule ? "a long turn with a mask" : "a step uploads only itself, and the turn";
    test(`${name}: ${title} ends as it would have`, async () => {
      const gate = door();
      const uploads = [];
      const before = () => uploads.push(gate.uploaded);
      const steps = [1, 2, 3, 4, 5].map((n) => ({ text: `Try ${n}.`, call: ["book", {}], before }));
      const script = scripted(...steps, { text: "Booked.", before });
      const { client, memory } = gate;
      const app = makeApp({ model: script.anthropic, client, memory, rule, isLong: true });
      await app.say("Book.");
      // Text that a mask has yet to see cannot be stored, so it is sent for each prompt.
      if (!rule) assert.ok(uploads[5] - uploads[4] < 7_000, `${uploads}`);
      const sent = lines(script.requests.at(-1).messages);
      assert.equal(sent.length, 16);
      const drafts = (await storedIn(memory)).filter(({ remember }) => !remember);
      assert.deepEqual(drafts, []);
      await app.say("Thanks.");
      const shown = script.prompt().match(/Try \d|Booked\.|"tool_result"/g);
      assert.equal(shown.length, 11);
    });
  }

  test(`${name}: a long reply is there once if nothing follows its write`, async (t) => {
    t.mock.method(console, "error", () => {});
    const gate = Object.assign(door(), { state: "losesDeletes" });
    const steps = [1, 2, 3].map((n) => ({ text: `Try ${n}.`, call: ["book", {}] }));
    const { client, memory } = gate;
    const model = scripted(...steps, "Booked.").anthropic;
    await Promise.allSettled([makeApp({ model, client, memory, isLong: true }).say("Book.")]);
    const said = (await thread(memory)).map((line) => line.slice(0, 18));
    const step = ({ text }) => [`assistant: ${text}`, "call: book", "result: Cabin 7 ha"];
    assert.deepEqual(said, ["user: Book.", ...steps.flatMap(step), "assistant: Booked."]);
  });

  const isFor = ({ except, only }) => !except?.[name] && (only?.includes(name) ?? true);
  for (const scenario of SCENARIOS.filter(isFor)) {
    for (const way of waysOf(scenario, name).filter(Boolean)) {
      test(`${name} ${way}: ${scenario.name}`, async () => {
        const gate = door();
        const { memory } = gate;
        const sent = await play(scenario, makeApp, way, gate);
        if (scenario.sent) assert.deepEqual(sent.at(-1), scenario.sent);
        else assert.deepEqual(sent, await play(scenario, makeApp, way));

        if (scenario.stored) assert.deepEqual(await thread(memory), scenario.stored);
        if (!scenario.hidden) return;
        if (scenario.never_written)
          assert.ok(!JSON.stringify(gate.written).includes(scenario.hidden));
        if (scenario.rule) {
          // Indexing and observing may run at any moment, so a mask must never come late.
          const remembered = gate.written.filter(({ remember }) => remember !== false);
          const seen = remembered.map(({ message: { parts, content } }) => parts ?? content);
          // Mastra keeps a tool's own result beside the one that models are shown.
          const hides = (name, value) => (name === "toolInvocation" ? undefined : value);
          assert.doesNotMatch(JSON.stringify(seen, hides), new RegExp(scenario.hidden));
        }
        await memory.append("The last word.", { thread: "third" });
        await until(async () => (await memory.search("last word")).results.length > 0);
        const input = `What about the ${scenario.hidden} and the cabin?`;
        const { note } = await memory.at({ thread: "other" }).context({ input });
        const shown = [await thread(memory), note, await memory.search(scenario.hidden)];
        assert.doesNotMatch(JSON.stringify(shown), new RegExp(scenario.hidden));
      });
    }
  }
}
