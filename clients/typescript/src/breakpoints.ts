/** Which models take cache breakpoints. The service says which messages get one. */

/** A request may have four, and one is left for the caller's tools or for OpenAI's own. */
export const MOST_BREAKPOINTS = 3;

/** GPT-5.6 and later read their cache only at breakpoints. Earlier models refuse them. */
export function openaiTakes(model: string): boolean {
  // Azure spells GPT-3.5 as gpt-35.
  const [, major = 0, minor = 0] = /\bgpt-(?!35)(\d+)(?:\.(\d+))?/i.exec(model) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 6);
}

/** Bedrock refuses a cache point for a model that has no cache. */
export function bedrockTakes(model: string): boolean {
  return /amazon\.nova|anthropic\.claude-(?!v\d|instant|3-(haiku|sonnet|opus|5-sonnet))/.test(
    model,
  );
}

/** Each breakpoint goes on the last message, up to its position, that `mark` can mark. */
export function placed<Message>(
  messages: Message[],
  positions: number[],
  mark: (message: Message) => Message | undefined,
): Message[] {
  const marked = [...messages];
  for (const position of positions) {
    for (let at = Math.min(position, messages.length - 1); at >= 0; at--) {
      const message = mark(messages[at] as Message);
      if (!message) continue;
      marked[at] = message;
      break;
    }
  }
  return marked;
}
