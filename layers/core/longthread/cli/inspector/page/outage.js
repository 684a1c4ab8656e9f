// What is down, and what starts it.

import { useContext } from "preact/hooks";
import { html, second } from "./pieces.js";
import { Clock, takeToken } from "./service.js";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
const RECOVERS = "This page will then go on by itself.";

export function Outage({ error, at, about }) {
  if (!error?.cause) return null;
  return html`<div class="outage">
    <p role="alert">
      ${advice(error, about)} ${at && ` What you see is how it was at ${second(at)}.`}
    </p>
    ${error.cause === "token" && html`<${NewLink} />`}
  </div>`;
}

function advice(error, about) {
  const code = (command) => html`<code>${command}</code>`;
  const program = about?.program ?? "longthread";
  if (error.cause === "token") return error.message;
  if (error.cause === "silence") {
    return `${error.message} It may be suspended or overloaded. This page keeps waiting.`;
  }
  if (error.cause === "inspector" && about?.command) {
    return ["Longthread has stopped. Start it with ", code(about.command), `. ${RECOVERS}`];
  }
  if (error.cause === "inspector") {
    const command = `${program} ui '${location.href}'`;
    return ["The inspector has stopped. Open this place again with ", code(command), "."];
  }
  if (error.cause === "service" && about && LOOPBACK.includes(new URL(about.url).hostname)) {
    const { port } = new URL(about.url);
    const command = `${program} serve${port === "8787" ? "" : ` --port ${port}`}`;
    return [`The service at ${about.url} is down. Start it with `, code(command), `. ${RECOVERS}`];
  }
  const doctor = code(`${program} doctor`);
  return [`${error.message} To see what is wrong, run `, doctor, ". This page keeps trying."];
}

/** Opening the printed link would lose the place that this page's address holds. */
function NewLink() {
  const { refresh } = useContext(Clock);
  const take = (event) => {
    if (takeToken(/token=([\w-]+)/.exec(event.target.value)?.[1])) refresh();
  };
  return html`<label>Or paste it here, to keep your place <input onInput=${take} /></label>`;
}
