import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import * as longthread from "../src/index.ts";
import { client, door, newMemory, service, storedIn, transcript } from "./rig.ts";

const { Longthread } = longthread;

test("a turn that was appended is in the next context, and only in its thread", async () => {
  const memory = newMemory().at({ thread: "trip & more" });
  await memory.append("Book Lisbon.");
  await memory.append([{ role: "assistant", content: "Done." }]);
  const context = await memory.context({ input: "Which city?", recall: false });
  const said = context.messages.map(({ content }) => content);
  assert.deepEqual(said, ["Book Lisbon.", "Done.", "Which city?"]);
  assert.equal((await storedIn(memory)).length, 2);
  assert.equal((await storedIn(memory.at({ thread: "main" }))).length, 0);
});

test("lists go through every page", async () => {
  const memory = newMemory();
  const numbers = ["1", "2", "3", "4", "5"];
  await memory.append(numbers.map((content) => ({ role: "user", content })));
  const newest = await Array.fromAsync(memory.messages.list({ limit: 2 }));
  assert.deepEqual(newest.map(({ message }) => message.content).reverse(), numbers);
  const { resource } = memory.address;
  for (const thread of numbers) await client.request("POST /v1/threads", { resource, thread });
  assert.equal((await Array.fromAsync(memory.threads.list({ limit: 2 }))).length, 6);
  const listed = client.list("GET /v1/threads", { resource, limit: 4 });
  assert.equal((await Array.fromAsync(listed)).length, 6);
});

test("working memory, memories and threads are changed and deleted", async () => {
  const memory = newMemory().at({ agent: "concierge" });
  await memory.workingMemory.put({ value: { visits: 1 } });
  await memory.workingMemory.patch({ patch: { diet: "vegan" }, increment: { "/visits": 1 } });
  assert.deepEqual((await memory.workingMemory.get()).value, { visits: 2, diet: "vegan" });
  assert.equal((await memory.at({ agent: "other" }).workingMemory.get()).value, null);
  assert.equal((await memory.workingMemory.clear()).value, null);

  const fact = await memory.memories.add("Alice rows.", { priority: "high" });
  const kinds = ["fact", "skill"];
  assert.deepEqual(await Array.fromAsync(memory.memories.list({ kinds })), [fact]);
  assert.deepEqual((await memory.search(null, { kinds })).results[0].id, fact.id);
  await memory.memories.forget([fact.id]);
  assert.deepEqual(await Array.fromAsync(memory.memories.list()), []);

  const { items } = await memory.append("Hello.");
  await memory.messages.delete([items[0].id]);
  assert.deepEqual(await storedIn(memory), []);
  await memory.threads.delete("main");
  assert.deepEqual(await Array.fromAsync(memory.threads.list()), []);
});

test("a phrase is forgotten, unless it is a dry run", async () => {
  const memory = newMemory();
  await memory.append("I live on Elm Row.");
  assert.equal((await memory.forget({ text: "Elm Row", dry_run: true })).found.messages, 1);
  assert.match((await transcript(memory))[0], /Elm Row/);
  await memory.forget({ text: "Elm Row" });
  assert.deepEqual(await transcript(memory), ["user: I live on [forgotten]."]);
});

test("a memory is corrected, and the profile shows its lines", async () => {
  const memory = newMemory();
  assert.deepEqual((await memory.profile()).items, []);
  const details = { kind: "profile", section: "identity", expires_at: "2099-01-01T00:00:00Z" };
  const { id } = await memory.memories.add("Lives in Oslo.", details);
  const moved = await memory.memories.update(id, { text: "Lives in Bergen." });
  assert.deepEqual([moved.section, moved.expires_at.slice(0, 4)], ["identity", "2099"]);
  assert.equal((await memory.memories.update(moved.id, { expires_at: null })).expires_at, null);
  const { text, items } = await memory.profile();
  assert.match(text, /Bergen/);
  assert.deepEqual(
    items.map((line) => line.text),
    ["Lives in Bergen."],
  );
});

test("what a forgetting withheld is shown again once that is undone", async () => {
  const memory = newMemory();
  await memory.append("As a tuba player in Oslo I need a big case.");
  const fact = await memory.memories.add("Is a tuba player in Oslo.");
  const { id } = await memory.forget({ memories: [fact.id] });
  const prompt = async () => JSON.stringify((await memory.context({ input: "Hi." })).messages);
  assert.doesNotMatch(await prompt(), /tuba/);
  await memory.undoWithholding({ id });
  assert.match(await prompt(), /tuba player/);
});

test("an agent's retention ends only with a null", async () => {
  const agent = crypto.randomUUID();
  const put = async (settings) =>
    (await client.request("PUT /v1/agents", { agent, ...settings })).retention_days;
  assert.equal(await put({ retention_days: 30 }), 30);
  assert.equal(await put({ retention_days: undefined }), 30);
  assert.equal((await put({ retention_days: null })) ?? null, null);
});

test("bytes are stored as base64", async () => {
  const memory = newMemory();
  const bytes = Buffer.alloc(20_000, "é");
  const forms = [bytes, new Uint8Array(bytes), new Uint8Array(bytes).buffer];
  const content = forms.map((data) => ({ type: "file", mediaType: "application/pdf", data }));
  await memory.append([{ role: "user", content }]);
  const [{ message }] = await storedIn(memory);
  const stored = new Set(message.content.map(({ data }) => data));
  assert.deepEqual(stored, new Set([bytes.toString("base64")]));
});

test("a write whose reply was lost is retried, and stored once", async () => {
  const gate = door({ retries: 1 });
  gate.state = "losesOneWrite";
  await gate.memory.append("Once.");
  assert.equal(gate.requests.length, 2);
  assert.deepEqual(await transcript(gate.direct), ["user: Once."]);
});

test("a gateway's failure is retried, and another server is named as such", async () => {
  const answers = [502, 429, 200].map((status) => new Response("<html>", { status }));
  const behind = new Longthread({ ...service, fetch: async () => answers.shift() });
  await assert.rejects(behind.request("GET /v1/health"), {
    name: "Unreachable",
    message: /is not/,
  });
  assert.equal(answers.length, 0);
});

test("a refusal is typed, carries its facts, and is not retried", async () => {
  const gate = door({ retries: 3 });
  const error = await gate.memory.append("Hello.", { if_seq: 7 }).catch((error) => error);
  assert.ok(error instanceof longthread.Conflict && error instanceof longthread.LongthreadError);
  assert.deepEqual(
    [error.code, error.facts, gate.requests.length],
    ["stale_seq", { last_seq: 0 }, 1],
  );
  assert.ok(error.requestId);
  const stranger = new Longthread({ ...service, key: "lt_wrong" });
  await assert.rejects(newMemory(stranger).context(), longthread.Unauthorized);
  await assert.rejects(gate.memory.context({ max_token: 1 }), /Invalid: .*max_token/);
});

test("a signal ends a request and the wait for its retry; silence is a timeout", async () => {
  const gate = door({ retries: 100 });
  for (gate.state of ["silent", "down"]) {
    const signal = AbortSignal.timeout(20);
    await assert.rejects(gate.memory.context({}, { signal }), (error) => error === signal.reason);
  }
  assert.equal(gate.requests.length, 2);
  const impatient = Object.assign(door({ timeoutMs: 20 }), { state: "silent" });
  await assert.rejects(impatient.memory.context(), longthread.TimedOut);
});

test("a key fixed to a resource need not name it", async () => {
  const { resource } = newMemory().address;
  const { key } = await client.request("POST /v1/keys", { resource, access: "write" });
  const phone = new Longthread({ url: `${service.url}/v1/`, key });
  await phone.resource(null).append("From the phone.");
  assert.deepEqual(await transcript(client.resource(resource)), ["user: From the phone."]);
  await assert.rejects(phone.resource("someone else").context(), longthread.Forbidden);
  assert.throws(() => phone.resource(undefined), longthread.Invalid);
  assert.ok(!inspect([phone, phone.resource(null)], { depth: 9 }).includes(key));
});

test("a wrong setting is named, and no secret is repeated", () => {
  for (const [options, message] of [
    [{ url: "memory.example.com" }, /is not a URL/],
    [{ url: "https://me:secret@example.com" }, /^(?!.*secret).*no user name/],
    [{ key: "two words" }, /has a space/],
    [{ timeoutMs: 0 }, /timeoutMs/],
  ]) {
    assert.throws(() => new Longthread({ ...service, ...options }), {
      name: "NotConfigured",
      message,
    });
  }
});

test("a thread is cloned, and read by its id", async () => {
  const memory = newMemory();
  await memory.append("Hi.");
  await memory.threads.clone("main", { new_thread: "copy", title: "A copy" });
  assert.equal((await memory.threads.get("copy")).title, "A copy");
});
