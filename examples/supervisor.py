"""A supervisor and two parallel subagents, which write their findings to one document.

Each delegation has a fresh thread. A subagent's working memory lasts from one to the next.
"""

import asyncio

from openai import AsyncOpenAI

from longthread import AsyncLongthread

MODEL = "gpt-6.1-terra"
openai = AsyncOpenAI()
supervisor = AsyncLongthread().resource("alice", thread="trip", agent="supervisor")


async def ask(memory, instructions, text):
    prompt = await memory.context(text, format="chat")
    reply = await openai.chat.completions.create(
        model=MODEL, **prompt.arguments(instructions, model=MODEL)
    )
    await memory.append([text, reply])
    return reply.choices[0].message.content


async def research(topic, city):
    subagent = supervisor.delegate(topic)
    finding = await ask(subagent, f"You research {topic}. Be brief.", f"What is best in {city}?")
    await subagent.working_memory.patch(append={"/cities_covered": [city]})
    # The service applies each append to the latest document, so neither subagent's is lost.
    entry = {"topic": topic, "city": city, "finding": finding}
    await subagent.store.patch("trip", "research", append={"/findings": [entry]})


async def main():
    for city in "Lisbon", "Porto":
        await asyncio.gather(research("food", city), research("hotels", city))
    document = await supervisor.store.get("trip", "research")
    print(await ask(supervisor, "You plan trips.", f"Plan one from this: {document.value}"))


asyncio.run(main())
