/** The CPU that the client adds to a call, and an integration to a step. Run with `node --test`. */

import { test } from "node:test";
import { APPS } from "./apps.ts";
import { scripted } from "./model.ts";
import { door, newMemory, service } from "./rig.ts";

async function cpuMs(work, count) {
  const started = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(started);
  return (user + system) / 1000 / count;
}

function msAStep(makeApp, { client, memory }, steps) {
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
    await msAStep(makeApp, door(), 10);
    for (const steps of [20, 200]) {
      const bare = await msAStep(makeApp, {}, steps);
      const gate = door();
      const added = (await msAStep(makeApp, gate, steps)) - bare;
      const uploaded = Math.round(gate.uploaded / steps);
      console.log(
        `${name}, ${steps} steps: bare ${bare.toFixed(1)} ms, with us ${added.toFixed(1)} more; ${uploaded} bytes uploaded`,
      );
    }
  });
}
