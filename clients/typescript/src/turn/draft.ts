/** A reply that grows under one id, stored piece by piece so that no step uploads all of it. */

import { randomId, toJson } from "../encoding.ts";
import type { Json } from "./messages.ts";

/** A piece grows until it is this long. So a short turn is one message all along. */
const PIECE_CHARACTERS = 4_000;
const SETTLED = [undefined, "done", "result", "output-available", "output-error", "output-denied"];

export interface Piece {
  id: string;
  parts: Json[];
}

/** The first piece has the reply's id. The whole reply replaces it, and supersedes the others. */
export class Draft {
  readonly laterIds: string[] = [];
  readonly #id: string;
  #openId: string | undefined;
  #closedParts = 0;
  #latest = "[]";

  constructor(id: string) {
    this.#id = id;
    this.#openId = id;
  }

  /** The open piece of a reply that has these parts by now. Undefined if nothing is new. */
  grow(all: Json[], mayClose: (parts: Json[]) => boolean = () => true): Piece | undefined {
    const parts = all.slice(this.#closedParts);
    const text = toJson(parts);
    if (text === this.#latest) return undefined;
    // At random, since the id of a deleted message cannot be used again.
    const id = this.#openId ?? `${this.#id}~${randomId()}`;
    if (!this.#openId) this.laterIds.push(id);
    const isClosed = text.length > PIECE_CHARACTERS && parts.every(isSettled) && mayClose(parts);
    if (isClosed) this.#closedParts = all.length;
    this.#openId = isClosed ? undefined : id;
    this.#latest = isClosed ? "[]" : text;
    return { id, parts };
  }
}

export function isPieceOf(replyId: string, id: string): boolean {
  return id.startsWith(`${replyId}~`);
}

/** A call that waits for its result will change. */
function isSettled(part: Json): boolean {
  return SETTLED.includes((part.toolInvocation ?? part).state);
}
