"""Each framework's model for the scripted chat, made once: an SDK's client is slow to make."""

from functools import cache

from langchain_openai import ChatOpenAI
from strands.models import BedrockModel


@cache
def langchain(model, **settings):
    return ChatOpenAI(model=model, **settings)


@cache
def strands(model="global.anthropic.claude-sonnet-4-6"):
    return BedrockModel(model_id=model)
