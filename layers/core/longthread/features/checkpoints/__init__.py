"""The saved states of a graph, such as LangGraph's, kept with their thread."""
