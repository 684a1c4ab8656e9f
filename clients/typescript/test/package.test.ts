/** The packed file in a project of its own, where the docs' examples are checked and run. */

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { scripted } from "./model.ts";
import { cli, client, environment, ROOT, run, scratch, transcript } from "./rig.ts";

const PACKAGE = join(ROOT, "clients/typescript");
const PAGES = ["README.md", "clients/typescript/README.md", "docs/typescript.md"];
const project = join(scratch, "project");
const script = scripted();
const env = { ...environment, OPENAI_BASE_URL: script.url, OPENAI_API_KEY: "none" };

const examples = PAGES.flatMap((page) => [
  ...readFileSync(join(ROOT, page), "utf8").matchAll(/^```ts\n(.*?)^```/gms),
]).map(([, code], n) => ({ file: `example-${n}.ts`, code }));

// What must not compile, so that the types are known to be more than `any`.
const MISTAKES = `
import { openai } from "@ai-sdk/openai";
import { Output, ToolLoopAgent } from "ai";
import { Longthread } from "longthread";
import { withMemory } from "longthread/ai-sdk";
import { z } from "zod";

const client = new Longthread();
// @ts-expect-error
client.request("GET /v1/nothing");
// @ts-expect-error
client.request("DELETE /v1/keys");
// @ts-expect-error
client.resource("a").context({ max_token: 1 });
// @ts-expect-error
(await client.request("DELETE /v1/resources", { resource: "a" })).nothing;
// @ts-expect-error
for await (const fact of client.list("GET /v1/memories")) fact.nothing;

const output = Output.object({ schema: z.object({ city: z.string() }) });
const agent = withMemory(client.resource("a")).agent(new ToolLoopAgent({ model: openai("m"), output }));
const { output: answer } = await agent.generate({ prompt: "?" });
answer.city.length;
// @ts-expect-error
answer.town;
`;

function write(file, text) {
  writeFileSync(join(project, file), text);
}

function node(code) {
  return run(process.execPath, ["--input-type=module", "--eval", code], { cwd: project, env });
}

describe("the packed package", () => {
  before(async () => {
    mkdirSync(project);
    write("package.json", '{"type": "module"}');
    await run("npm", ["pack", "--pack-destination", scratch], { cwd: PACKAGE });
    const packed = readdirSync(scratch).find((name) => name.endsWith(".tgz"));
    const flags = ["--offline", "--no-audit", "--no-fund"];
    await run("npm", ["install", ...flags, join(scratch, packed)], { cwd: project });
  });

  test("needs no other package, and none of Node's globals", async () => {
    assert.deepEqual(readdirSync(join(project, "node_modules")), [
      ".package-lock.json",
      "longthread",
    ]);
    const { stdout } = await node(`
      const { Longthread } = await import("longthread");
      const fetch = async (_, { body }) => ({ ok: true, text: async () => body });
      delete globalThis.process, delete globalThis.Buffer;
      const memory = new Longthread({ url: "http://127.0.0.1", key: "k", fetch }).resource("a");
      console.log((await memory.append([{ data: new Uint8Array(3) }])).messages[0].data);`);
    assert.equal(stdout, "AAAA\n");
  });

  describe("beside the frameworks", () => {
    before(() => {
      for (const name of ["ai", "@ai-sdk", "@mastra", "@types", "zod"]) {
        symlinkSync(join(PACKAGE, "node_modules", name), join(project, "node_modules", name));
      }
      for (const { file, code } of examples) write(file, code);
    });

    test("has types under which the examples compile, and mistakes do not", async () => {
      write("mistakes.ts", MISTAKES);
      const compilerOptions = {
        strict: true,
        module: "nodenext",
        noEmit: true,
        skipLibCheck: true,
      };
      write("tsconfig.json", JSON.stringify({ compilerOptions }));
      const tsc = join(PACKAGE, "node_modules/typescript-7/bin/tsc");
      await run(tsc, [], { cwd: project }).catch((error) => assert.fail(error.stdout || error));
    });

    test("runs the examples, Mastra's on imported data", async () => {
      const where = { threadId: "garden", resourceId: "dana", createdAt: "2026-03-01T09:00:00Z" };
      const content = { format: 2, parts: [{ type: "text", text: "I planted leeks." }] };
      const dump = {
        "mastra_threads:id:garden": { ...where, id: "garden" },
        "mastra_messages:threadId:garden:id:m1": { ...where, id: "m1", role: "user", content },
      };
      write("mastra.json", JSON.stringify(dump));
      await cli("import", join(project, "mastra.json"));

      const { stdout } = await node(`
        for (const file of ${JSON.stringify(examples.map(({ file }) => `./${file}`))}) {
          const { POST, openChat } = await import(file);
          if (!POST) continue;
          const messages = [{ id: "u1", role: "user", parts: [{ type: "text", text: "Hi." }] }];
          const body = JSON.stringify({ id: "chat", messages });
          await (await POST(new Request("http://127.0.0.1", { method: "POST", body }))).text();
          console.log("The chat has", (await openChat("chat")).length);
        }`);

      assert.match(stdout, /The chat has 2.*stale_seq 1/s);
      const prompts = script.requests.map((_, at) => script.prompt(at));
      assert.ok(prompts.some((it) => /going to Porto.*What should I see/.test(it)));
      assert.ok(prompts.some((it) => /I planted leeks.*What did I plant/.test(it)));
      const said = await transcript(client.resource("alice", { thread: "trip" }));
      assert.deepEqual(said.slice(0, 2), ["user: Where shall I eat?", "assistant: OK."]);
    });
  });
});
