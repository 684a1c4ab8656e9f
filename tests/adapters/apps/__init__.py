"""One small application in each framework, with Longthread or with the framework's own history.

Each call builds its agent anew, as another process would. `rule` names what the application does
beyond talking, and `ours_first` where Longthread stands among its hooks.
"""

from tests.adapters.apps.on_langchain import LangChain, LangGraph
from tests.adapters.apps.on_openai_agents import OpenAIAgents
from tests.adapters.apps.on_pydantic_ai import PydanticAI
from tests.adapters.apps.on_strands import Strands

APPS = {
    "openai-agents": OpenAIAgents,
    "langchain": LangChain,
    "langgraph": LangGraph,
    "pydantic-ai": PydanticAI,
    "strands": Strands,
}
