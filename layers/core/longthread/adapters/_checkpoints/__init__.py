"""LangGraph's checkpointer, which `longthread.adapters.langgraph` makes public."""
