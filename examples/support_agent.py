"""A support agent that knows the company's policies, and a private analyst that it never hears."""

from openai import OpenAI

from longthread import Longthread

MODEL = "gpt-6.1-terra"
openai, client = OpenAI(), Longthread()
client.agents.put("analyst", private=True)
client.resource("acme").memories.add("Refunds are given within 30 days.", priority="high")


def ask(memory, instructions, text):
    prompt = memory.context(text, format="chat", shared=["acme"])
    reply = openai.chat.completions.create(
        model=MODEL, **prompt.arguments(instructions, model=MODEL)
    )
    memory.append([text, reply])
    memory.settle()
    return reply.choices[0].message.content


support = client.resource("alice", thread="ticket-1", agent="support")
analyst = client.resource("alice", thread="review", agent="analyst")

print(ask(support, "You help Acme's customers.", "My kettle leaks. Can I get a refund?"))
# The analyst recalls the ticket. What it concludes stays out of every other agent's prompt.
print(ask(analyst, "You assess Acme's customers.", "Will the leaking kettle make Alice leave?"))
print(ask(support.at(thread="ticket-2"), "You help Acme's customers.", "Any news on my kettle?"))
