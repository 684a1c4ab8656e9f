/** A scripted model on loopback, which speaks the APIs of OpenAI and Anthropic. */

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";

const scripts = new Map();
let serial = 0;

const server = createServer(async (request, response) => {
  const [, name, ...path] = request.url.split("/");
  const script = scripts.get(name);
  const body = await json(request);
  script.requests.push(body);
  const given = script.replies.shift() ?? "OK.";
  const reply = { id: ++serial, ...(typeof given === "string" ? { text: given } : given) };
  await reply.before?.();
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json", "retry-after-ms": 1 });
    return response.end('{"type": "error", "error": {"type": "api_error", "message": "Busy"}}');
  }
  const [whole, events] = (path.at(-1) === "messages" ? anthropic : responses)(reply);
  response.setHeader("content-type", body.stream ? "text/event-stream" : "application/json");
  if (!body.stream) return response.end(JSON.stringify(whole));
  for (const event of events) {
    response.write(`data: ${JSON.stringify(event)}\n\n`);
    if (reply.hangs && JSON.stringify(event.delta ?? "").includes(reply.text)) return;
  }
  response.end();
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close().closeAllConnections());

/** A reply is text, or has `text`, `thinking`, `call: [name, input]`, `status`, `hangs`, `before`. */
export function scripted(...replies) {
  const name = `script${++serial}`;
  const settings = { baseURL: `http://127.0.0.1:${server.address().port}/${name}`, apiKey: "none" };
  const script = {
    replies,
    requests: [],
    url: settings.baseURL,
    openai: createOpenAI(settings)("gpt-5"),
    gpt: (model) => createOpenAI(settings)(model),
    anthropic: createAnthropic(settings)("claude-sonnet-4-5"),
    prompt: (at = -1) => JSON.stringify(script.requests.at(at)),
  };
  scripts.set(name, script);
  return script;
}

function anthropic({ id, text, thinking, call }) {
  const content = [
    thinking && { type: "thinking", thinking, signature: `signed-${id}` },
    text && { type: "text", text },
    call && { type: "tool_use", id: `toolu_${id}`, name: call[0], input: call[1] },
  ].filter(Boolean);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const stop_reason = call ? "tool_use" : "end_turn";
  const message = { type: "message", id: `msg_${id}`, role: "assistant", model: "claude", usage };
  const blocks = content.flatMap((block, index) => {
    const [empty, ...deltas] = {
      thinking: [
        { thinking: "" },
        { type: "thinking_delta", thinking },
        { type: "signature_delta", signature: block.signature },
      ],
      text: [{ text: "" }, { type: "text_delta", text }],
      tool_use: [
        { input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
      ],
    }[block.type];
    return [
      { type: "content_block_start", index, content_block: { ...block, ...empty } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  return [
    { ...message, content, stop_reason },
    [
      { type: "message_start", message: { ...message, content: [] } },
      ...blocks,
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ],
  ];
}

function responses({ id, text, call }) {
  const output = [
    text && {
      type: "message",
      id: `msg_${id}`,
      role: "assistant",
      content: [{ type: "output_text", text, annotations: [] }],
    },
    call && {
      type: "function_call",
      id: `fc_${id}`,
      call_id: `call_${id}`,
      name: call[0],
      arguments: JSON.stringify(call[1]),
      status: "completed",
    },
  ].filter(Boolean);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const response = { id: `resp_${id}`, created_at: 1, model: "gpt-5", output, usage };
  const items = output.flatMap((item, output_index) => [
    { type: "response.output_item.added", output_index, item },
    ...(item.type === "message"
      ? [{ type: "response.output_text.delta", item_id: item.id, output_index, delta: text }]
      : []),
    { type: "response.output_item.done", output_index, item },
  ]);
  return [
    response,
    [{ type: "response.created", response }, ...items, { type: "response.completed", response }],
  ];
}
