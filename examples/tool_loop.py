"""A model that keeps its own memory with the tools. Each step is one request to Longthread."""

from openai import OpenAI

from longthread import Longthread

MODEL = "gpt-6.1-terra"
openai, memory = OpenAI(), Longthread().resource("alice", thread="dinner")
tools = memory.tools.definitions("chat", names=["search_memory", "store_fact"])

new = ["Remember that I want to eat at Taberna Azul."]
while True:
    prompt = memory.append(new, context={"format": "chat"}).context
    arguments = prompt.arguments("Be brief.", model=MODEL)
    # Over Chat Completions, this model takes tools only with its reasoning off.
    completion = openai.chat.completions.create(
        model=MODEL, reasoning_effort="none", tools=tools, **arguments
    )
    new = [reply := completion.choices[0].message]
    if not reply.tool_calls:
        break
    for call in reply.tool_calls:
        result = memory.tools.run(call.function.name, call.function.arguments)
        new.append({"role": "tool", "tool_call_id": call.id, "content": result.text})

memory.append(reply)
print(reply.content)
