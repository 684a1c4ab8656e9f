// The other resources that a prompt draws on.

import { useRef, useState } from "preact/hooks";
import { exactly, html, name } from "./pieces.js";
import { useAnswer } from "./service.js";

export function Shared({ resource, shared, onChange }) {
  const known = useAnswer("resources", {}, { when: "once" }).data?.items ?? [];
  const others = known.map(({ id }) => id).filter((id) => ![resource, ...shared].includes(id));
  const without = (id) => () => onChange(shared.filter((other) => other !== id));
  const add = (id) => onChange([...shared, id]);
  return html`
    ${others.length > 0 && html`<${Chooser} ids=${others.sort()} onChoose=${add} />`}
    ${shared.map(
      (id) => html`<button type="button" class="tag shared" key=${id} onClick=${without(id)}
        aria-label="Stop sharing ${id}">${name(id)} ×</button>`,
    )}
  `;
}

/** Typing and the arrow keys pass other names on the way, so they choose only with Enter. */
function Chooser({ ids, onChoose }) {
  const [reached, setReached] = useState(null);
  const isKeyDown = useRef(false);
  const choose = (id) => {
    setReached(null);
    if (id) onChoose(id);
  };
  const press = (event) => {
    isKeyDown.current = true;
    setTimeout(() => (isKeyDown.current = false));
    if (event.key !== "Enter" || !reached) return;
    event.preventDefault();
    choose(reached);
  };
  const change = ({ target }) =>
    (isKeyDown.current ? setReached : choose)(ids[target.selectedIndex - 1]);
  return html`<label>
    Shared
    <select aria-label="Shared" onKeyDown=${press} onKeyPress=${press} onChange=${change}>
      <option selected=${!reached}>Add…</option>
      ${ids.map((id) => html`<option key=${id} selected=${id === reached}>${exactly(id)}</option>`)}
    </select>
    ${reached && html`<button type="button" onClick=${() => choose(reached)}>Add</button>`}
  </label>`;
}
