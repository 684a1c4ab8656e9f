"""A chat product whose only storage is Longthread: a sidebar, versions, temporary chats, memory.

With `longthread serve` running, `pip install flask openai`, and OPENAI_API_KEY set:

    flask --app examples/chat_app/app.py run
"""

import uuid

from flask import Flask, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from openai import OpenAI

from longthread import Longthread, NotFound
from longthread.client.replies import Thread

MODEL = "gpt-6.1-terra"
INSTRUCTIONS = "You are a helpful assistant."
TEMPORARY_SECONDS = 60 * 60
CHATS_LISTED = 50

app = Flask(__name__)
openai = OpenAI()
# A real product would take the resource from whoever has signed in.
memory = Longthread().resource("alice")


@app.before_request
def refuse_other_sites() -> None:
    if request.method == "POST" and request.headers.get("Sec-Fetch-Site") != "same-origin":
        abort(403)


@app.context_processor
def sidebar() -> dict[str, object]:
    """`remember=True` leaves out temporary chats, and the versions that are not in view."""
    query = request.args.get("query", "").strip()
    chats = memory.threads.list(query=query or None, remember=True, limit=CHATS_LISTED)
    return {"query": query, "chats": list(chats)}


@app.errorhandler(NotFound)
def not_found(_: NotFound) -> ResponseReturnValue:
    return "That is not here. It may have been deleted.", 404


@app.get("/")
def new_chat() -> str:
    return render_template("chat.html", chat=None, messages=[], versions=[])


@app.get("/chats/<thread>")
def show_chat(thread: str) -> str:
    chat, messages = memory.threads.get(thread), memory.messages.list(thread=thread)
    return render_template("chat.html", chat=chat, messages=messages, versions=versions_of(chat))


@app.post("/chats")
def start_chat() -> ResponseReturnValue:
    thread = uuid.uuid4().hex
    if "temporary" in request.form:
        memory.threads.create(thread, remember=False, ttl_seconds=TEMPORARY_SECONDS)
    return say(thread)


@app.post("/chats/<thread>")
def say(thread: str) -> ResponseReturnValue:
    memory.append(request.form["text"], thread=thread)
    return answer(thread)


@app.post("/chats/<thread>/edit")
def edit(thread: str) -> ResponseReturnValue:
    """The old version is kept, but is not remembered while it is out of view."""
    return say(memory.threads.fork(thread, at=request.form["message"]).id)


@app.post("/chats/<thread>/regenerate")
def regenerate(thread: str) -> ResponseReturnValue:
    return answer(memory.threads.fork(thread, at=request.form["message"]).id)


@app.post("/chats/<thread>/view")
def view_version(thread: str) -> ResponseReturnValue:
    memory.threads.switch(thread)
    return redirect(url_for("show_chat", thread=thread))


@app.post("/chats/<thread>/delete")
def delete_chat(thread: str) -> ResponseReturnValue:
    for version in versions_of(memory.threads.get(thread)):
        memory.threads.delete(version.id)
    return redirect(url_for("new_chat"))


@app.get("/memory")
def show_memory() -> str:
    profile = memory.profile().items
    others = memory.memories.list(kinds=["fact", "observation", "reflection"], limit=200)
    return render_template("memory.html", profile=profile, others=list(others))


@app.post("/memory")
def change_memory() -> ResponseReturnValue:
    if "id" not in request.form:
        memory.memories.add(request.form["text"])
    elif "forget" in request.form:
        memory.memories.forget(request.form["id"])
    else:
        memory.memories.update(request.form["id"], text=request.form["text"])
    return redirect(url_for("show_memory"))


def answer(thread: str) -> ResponseReturnValue:
    """Have the model reply to the thread's last message."""
    prompt = memory.context(thread=thread, format="chat")
    arguments = prompt.arguments(INSTRUCTIONS, model=MODEL)
    memory.append(openai.chat.completions.create(model=MODEL, **arguments), thread=thread)
    return redirect(url_for("show_chat", thread=thread))


def versions_of(chat: Thread) -> list[Thread]:
    """Oldest first. A chat that was never edited is its own only version."""
    if not chat.branch:
        return [chat]
    versions = memory.threads.list(branches_of=chat.branch.root)
    return sorted(versions, key=lambda version: version.created_at)
