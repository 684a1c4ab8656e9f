// Asking the inspector's own server, which holds the key, and asking again as time passes.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { here, link } from "./place.js";

const TICK_MS = 3000;
// Each refresh is billed on a deployed service, so a page that nobody uses stops asking.
const IDLE_MS = 5 * 60_000;
const PATIENCE_MS = 8000;

/** `tick` counts every refresh, and `asked` those that the user asked for. */
export const Clock = createContext();

export function useClock() {
  const [clock, setClock] = useState({ tick: 0, asked: 0, isPaused: false });
  const advance = (asked) =>
    setClock((old) => ({ tick: old.tick + 1, asked: old.asked + asked, isPaused: false }));
  useEffect(() => {
    let usedAt = Date.now();
    const use = () => {
      if (Date.now() - usedAt > IDLE_MS) advance(1);
      usedAt = Date.now();
    };
    for (const type of ["pointermove", "pointerdown", "keydown"]) addEventListener(type, use);
    document.addEventListener("visibilitychange", () => document.hidden || advance(1));
    addEventListener("hashchange", () => takeToken() && advance(1));
    setInterval(() => {
      if (Date.now() - usedAt > IDLE_MS) setClock((old) => ({ ...old, isPaused: true }));
      else if (!document.hidden) advance(0);
    }, TICK_MS);
  }, []);
  return { ...clock, refresh: () => advance(1) };
}

/**
 * The answer to one question: `{data, at, error}`, or nothing while it loads or `fields` is null.
 *
 * It is asked again at each tick or, given `when`, only when that changes or the user refreshes.
 * An answer to another question is never shown, but `window` may change under the same one.
 * During an outage the last answer stays beside the error.
 */
export function useAnswer(route, fields, { when, window } = {}) {
  const { tick, asked } = useContext(Clock);
  const [answer, setAnswer] = useState({});
  const running = useRef({});
  const question = JSON.stringify([route, fields]);
  const request = JSON.stringify([question, window, when, asked]);
  const shown = answer.question === question ? answer : {};
  const repeats = when === undefined || shown.error?.cause;

  useEffect(() => {
    const isDone = running.current.request === request && !(repeats && running.current.hasEnded);
    if (!fields || isDone) return;
    const mine = { request };
    running.current = mine;
    const show = (outcome) => {
      if (running.current !== mine) return;
      setAnswer((old) => {
        const kept = outcome.error?.cause && old.question === question ? old : {};
        return { ...kept, question, ...outcome };
      });
    };
    // A suspended process accepts the request and says nothing. Its answer may still come.
    const silence = new Error("The service does not answer.", { cause: "silence" });
    const waiting = setTimeout(() => show({ error: silence }), PATIENCE_MS);
    const end = (outcome) => {
      mine.hasEnded = true;
      clearTimeout(waiting);
      show(outcome);
    };
    ask(route, { ...fields, ...window }).then(
      (data) => end({ data, at: new Date() }),
      (error) => end({ error }),
    );
  }, [request, tick]);
  return shown;
}

/** Move the token out of the address, so that the browser's history does not keep it. */
export function takeToken(token = here().token) {
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", link({ token: null }));
  return true;
}

export function linkWithToken() {
  return new URL(link({ token: localStorage.getItem("token") }), location.href).href;
}

/** An error's `cause` says what is down: `inspector`, `service`, `stores` or `token`. */
async function ask(route, fields) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  let response, reply;
  try {
    response = await fetch(`ask/${route}`, {
      method: "POST",
      headers,
      body: JSON.stringify(fields),
    });
    reply = await response.json();
  } catch {
    throw new Error("The inspector does not answer.", { cause: "inspector" });
  }
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.detail, { cause: reply.cause }), { status: response.status });
}
