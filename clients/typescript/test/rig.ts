/** One `longthread serve` for all tests, and a door in front of it that can fail. */

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Longthread } from "../src/index.ts";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "longthread-"));
const COMMAND = join(ROOT, ".venv/bin/longthread");

const inherited = Object.entries(process.env).filter(
  ([name]) =>
    !/^(LONGTHREAD|UPSTASH|OPENAI|ANTHROPIC|AWS|NODE_TEST)_/.test(name) ||
    name === "LONGTHREAD_EMBEDDER_DIR",
);
/** It leads to the server below, and to nothing else. */
export const environment = {
  ...Object.fromEntries(inherited),
  XDG_DATA_HOME: scratch,
  AWS_EC2_METADATA_DISABLED: "true",
  HF_HUB_DISABLE_TELEMETRY: "1",
  MASTRA_TELEMETRY_DISABLED: "1",
};
process.env.MASTRA_TELEMETRY_DISABLED = "1";

const server = spawn(COMMAND, ["serve", "--port", "0", "--workers", "1"], {
  env: { ...environment, LONGTHREAD_CORS_ORIGINS: "*" },
  stdio: ["ignore", "pipe", "inherit"],
});
await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
after(async () => {
  if (server.kill()) await once(server, "exit");
  rmSync(scratch, { recursive: true });
});
process.once("exit", () => server.kill());

export const service = JSON.parse(readFileSync(join(scratch, "longthread/server.json"), "utf8"));
export const client = new Longthread(service);

export function run(command, args, options = {}) {
  return promisify(execFile)(command, args, { env: environment, ...options });
}

export function cli(...args) {
  return run(COMMAND, args);
}

export function newMemory(from = client) {
  return from.resource(crypto.randomUUID());
}

/** A client whose requests are logged, and fail as `state` says. */
export function door(options = {}) {
  const gate = { state: "open", requests: [], written: [], uploaded: 0 };
  const failures = {
    down: () => Promise.reject(new TypeError("fetch failed")),
    silent: (_, { signal }) =>
      new Promise((_, reject) => {
        const alive = setInterval(() => {}, 1000);
        signal.addEventListener("abort", () => {
          clearInterval(alive);
          reject(signal.reason);
        });
      }),
    losesDeletes: (url, init) => (init.method === "DELETE" ? failures.down() : fetch(url, init)),
    async losesOneWrite(url, init) {
      const response = await fetch(url, init);
      if (init.method !== "POST" || !url.endsWith("/messages")) return response;
      gate.state = "open";
      throw new TypeError("fetch failed");
    },
  };
  const through = (url, init) => {
    gate.requests.push(`${init.method} ${new URL(url).pathname}`);
    gate.uploaded += init.body?.length ?? 0;
    gate.written.push(...(JSON.parse(init.body ?? "{}").messages ?? []));
    return (failures[gate.state] ?? fetch)(url, init);
  };
  const behind = new Longthread({ ...service, retries: 0, ...options, fetch: through });
  const memory = newMemory(behind);
  return Object.assign(gate, {
    client: behind,
    memory,
    direct: client.resource(memory.address.resource),
  });
}

export async function storedIn(memory) {
  return (await Array.fromAsync(memory.messages.list())).reverse();
}

/** Each stored message as its role and words, with the type of any other part. */
export async function transcript(memory) {
  return (await storedIn(memory)).map(({ message: { role, content, parts } }) => {
    const blocks = parts ?? content.parts ?? content;
    const words =
      typeof blocks === "string"
        ? [blocks]
        : blocks
            .filter(({ type }) => !["step-start", "custom"].includes(type))
            .map(({ text, type }) => text ?? `<${type}>`);
    return `${role}: ${words.join(" ")}`;
  });
}

export async function until(isDone) {
  for (let attempt = 0; !(await isDone()); attempt++) {
    if (attempt > 600) throw new Error(`Gave up waiting for ${isDone}`);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}
