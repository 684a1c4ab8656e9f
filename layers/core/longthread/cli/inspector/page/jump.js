// Going to a message of a long thread by its number or its day.

import { useEffect, useState } from "preact/hooks";
import { html } from "./pieces.js";
import { go, IN_THREAD, link } from "./place.js";
import { useAnswer } from "./service.js";

export function Jump({ address }) {
  const [day, setDay] = useState(null);
  const found = useAnswer("messages/first", day && { ...address, day }, { when: "once" });
  useEffect(() => {
    if (!found.data) return;
    setDay(null);
    go({ ...IN_THREAD, seq: found.data.seq });
  }, [found.data]);
  const submit = (event) => {
    event.preventDefault();
    const wanted = event.target.elements.wanted.value.trim().replace("#", "");
    if (wanted.includes("-")) setDay(wanted);
    else go({ ...IN_THREAD, seq: Math.max(Number(wanted), 1) });
  };
  return html`<form class="jump" onSubmit=${submit}>
    <label>
      Go to
      <input name="wanted" required placeholder="12, or 2026-03-01" title="A number, or a date"
        pattern=${String.raw` *(#?\d+|\d{4}-\d\d-\d\d) *`} />
    </label>
    <a href=${link({ ...IN_THREAD, seq: 1 })}>Go to the oldest</a>
    ${found.error && html`<span class="problem" role="alert">${found.error.message}</span>`}
  </form>`;
}
