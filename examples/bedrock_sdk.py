import boto3

from longthread import Longthread

model = "global.anthropic.claude-sonnet-4-6"
bedrock, memory = boto3.client("bedrock-runtime"), Longthread().resource("alice")
for thread, text in ("dinner", "I want to eat at Taberna Azul."), ("trip", "Where shall I eat?"):
    prompt = memory.context(text, thread=thread, format="converse")
    reply = bedrock.converse(modelId=model, **prompt.arguments("Be brief.", model=model))
    memory.append([text, reply], thread=thread)
    print(reply["output"]["message"]["content"][-1]["text"])
