from openai import OpenAI

from longthread import Longthread

model = "gpt-6.1-terra"
openai, memory = OpenAI(), Longthread().resource("alice")
for thread, text in ("dinner", "I want to eat at Taberna Azul."), ("trip", "Where shall I eat?"):
    prompt = memory.context(text, thread=thread, format="responses")
    reply = openai.responses.create(model=model, **prompt.arguments("Be brief.", model=model))
    memory.append([text, reply], thread=thread)
    print(reply.output_text)
