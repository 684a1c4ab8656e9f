/** The CPU that the client adds to a call, and an integration to a step. Run with `node --test`. */

import { test } from "node:test";
import { APPS } from "./apps.ts";
import { scripted } from "./model.ts";
import { client, newMemory, service } from "./rig.ts";

async function cpuMs(work, count) {
  const started = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(started);
  return (user + system) / 1000 / count;
}

function msAStep(makeApp, memory, steps) {
  const calls = Array.from({ length: steps }, () => ({ call: ["book", {}] }));
  const app = makeApp({ model: scripted(...calls, "Booked.").anthropic, client, memory });
  return cpuMs(() => app.say("Book."), steps);
}

test("the client", async () => {
  for (const count of [50, 500]) {
    const memory = newMemory();
    await memory.append(
      Array.from({ length: count }, (_, n) => ({ role: "user", content: `Line ${n}.` })),
    );
    const body = JSON.stringify({ resource: memory.address.resource, recall: false });
    const init = { method: "POST", body, headers: { authorization: `Bearer ${service.key}` } };
    const often = (call) => async () => {
      for (let n = 0; n < 30; n++) await call();
    };
    const fetching = often(async () => (await fetch(`${service.url}/v1/context`, init)).json());
    await fetching();
    const ours = await cpuMs(
      often(() => memory.context({ recall: false })),
      30,
    );
    const bare = await cpuMs(fetching, 30);
    console.log(
      `context of ${count} messages: fetch ${bare.toFixed(1)} ms, client ${ours.toFixed(1)} ms`,
    );
  }
});

for (const [name, makeApp] of Object.entries(APPS)) {
  test(name, async () => {
    await msAStep(makeApp, newMemory(), 10);
    for (const steps of [10, 100]) {
      const bare = await msAStep(makeApp, undefined, steps);
      const added = (await msAStep(makeApp, newMemory(), steps)) - bare;
      console.log(
        `${name}, ${steps} steps: bare ${bare.toFixed(1)} ms, with us ${added.toFixed(1)} more`,
      );
    }
  });
}
