"""Looking at and managing everything from the command line."""

import pytest

from longthread.cli.service import Service
from longthread.local.web import Response
from tests.rig.client import Client
from tests.rig.talk import SHAPES, assistant, calls, result, user, wrapped


def test_resources_are_listed_and_erased_only_once_confirmed(sh, bob, monkeypatch):
    key = bob.post("keys", vault=bob.resource, access="admin")["key"]
    monkeypatch.setenv("LONGTHREAD_API_KEY", key)
    for name in ("zoe", "amy"):
        sh(f"messages add -r {name} hello")
    assert [row[0] for row in sh("resources").rows] == ["amy", "zoe"]
    assert "--yes" in sh("resources erase amy", code=2, piped=b"y\n").err
    for answer in ("n\n", "\n", ""):
        assert "Nothing was changed" in sh("resources erase amy", code=1, typed=answer).err
    assert len(sh("resources --json").json) == 2
    assert "'amy'" in sh("resources erase amy", typed="y\n").err
    sh("resources erase zoe --yes")
    assert sh("resources --json").json == []
    sh("resources erase zoe --yes", code=3)


def test_a_thread_is_created_described_and_deleted(sh, bob):
    sh("threads create trip @ --title Lisbon --metadata stars=4 --metadata city=Lisboa")
    sh("threads update trip @ --metadata stars=null")
    shown = sh("threads show trip @ --json").json
    assert (shown["title"], shown["metadata"]) == ("Lisbon", {"city": "Lisboa"})
    assert sh("threads @").rows == [["trip", "default", shown["updated_at"], "Lisbon"]]
    sh("threads create trip @", code=6)
    sh("memories add @ -t trip 'Likes trams'")
    sh("threads @ delete trip --keep-memories -y")
    assert sh("threads @").err == "No threads.\n"
    assert [it["text"] for it in bob.memories()] == ["Likes trams"]


def test_the_profile_is_shown_and_a_line_edited(sh, bob):
    sh("profile @", code=3)
    sh("memories add @ --id job --kind profile --section identity 'A vet'")
    sh("memories edit @ job 'A nurse' --priority high")
    assert sh("profile @").out == "# identity\n- A nurse\n"
    sh("memories edit @ job --section work")
    assert sh("profile @ --json").json["items"][0]["section"] == "work"


def test_the_end_of_a_thread_is_cloned(sh, bob):
    bob.append(user("first"), user("second"))
    assert "'copy'" in sh("threads clone main @ --to copy --last 1").out
    assert [row[3] for row in sh("messages @ -t copy").rows] == ["user: second"]
    assert [row[0] for row in sh("threads @ --cloned-from main").rows] == ["copy"]


def test_messages_are_the_newest_oldest_first_across_pages(sh, bob, monkeypatch):
    monkeypatch.setattr("longthread.values.limits.PAGE_ITEMS", 3)
    bob.append(*(wrapped(user(f"line {n}"), id=f"m{n}") for n in range(8)))
    latest = sh("messages @ -n 4")
    assert [row[3] for row in latest.rows] == [f"user: line {n}" for n in range(4, 8)]
    assert "--all" in latest.err
    sh("messages delete m0 m1 @ -y")
    assert [it["id"] for it in sh("messages @ --all --json").json] == [f"m{n}" for n in range(2, 8)]
    assert sh("messages show m2 @").out.endswith("\n\nline 2\n")


@pytest.mark.parametrize("shape", SHAPES)
def test_messages_of_any_shape_are_readable(sh, bob, shape):
    bob.append(user("Weather?", shape), *calls("c", shape=shape), result("c", "19 C", shape))
    said = [row[3] for row in sh("messages @").rows]
    assert said == ["user: Weather?", "assistant: look({})", "tool: 19 C"]


def test_context_shows_the_prompt_and_pins_nothing(sh, rig, bob):
    bob.append(user("My bicycle is green"), assistant("Noted"), thread="old")
    rig.drain(bob.resource)
    shown = sh("context @ -t new What colour is my bicycle?")
    assert "bicycle is green" in shown.out and "--- user ---" in shown.out
    assert "this thread" in shown.err
    assert "green" not in sh("context @ -t new --scope thread bicycle").out
    bob.patch(patch={"late": 1})
    assert "late" in bob.context(thread="new", input="Hello")["system"]


def test_search_filters_by_kind_and_age(sh, rig, bob):
    bob.append(wrapped(user("The bicycle is red"), at="2020-01-01"), user("The bicycle is sold"))
    sh("memories add @ 'Rides a bicycle' --priority high")
    rig.drain(bob.resource)
    assert [row[4] for row in sh("search @ bicycle --kind fact").rows] == ["fact: Rides a bicycle"]
    recent = sh("search my bicycle @ --since 3d --kind message --json").json
    assert [it["text"] for it in recent] == ["The bicycle is sold"]


def test_working_memory_is_changed_and_its_history_shows_differences(sh):
    sh("""working-memory set @ '{"diet": "vegan", "home": {"city": "Oslo"}}'""")
    change = """'{"home": {"city": "Porto"}}' --remove /diet --append /tags=a --increment /n=2"""
    sh(f"working-memory patch @ {change}")
    assert sh("working-memory @").json == {"home": {"city": "Porto"}, "tags": ["a"], "n": 2}
    assert sh("working-memory history @ -n 1").out.splitlines()[1:] == [
        *('- /diet: "vegan"', '- /home/city: "Oslo"'),
        *('+ /home/city: "Porto"', "+ /n: 2", '+ /tags[]: "a"'),
    ]
    sh("working-memory set @ {} --if-revision 1", code=6)
    sh("working-memory set @ -t trip 'Goes by train'")
    assert sh("working-memory patch @ -t trip --edit train boat").out == "Goes by boat\n"
    sh("working-memory clear @ -y")
    assert sh("working-memory @ --json").json["value"] is None
    assert sh("working-memory @ -t trip").out == "Goes by boat\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_is_read_as_any_editor_saved_it(sh, encoding):
    saved = '{\r\n"name": "Inês"}\r\n'.encode(encoding)
    assert sh("working-memory set @ -", piped=saved).json == {"name": "Inês"}


def test_lineage_leads_from_a_reflection_down_to_the_messages(sh, rig, bob):
    bob.append(user("remember tea"), user("remember jam"))
    for job in ("observe", "reflect"):
        sh(f"{job} @ -t main")
        rig.drain(bob.resource)
    [digest] = sh("memories @ --json").json
    lines = sh(f"memories lineage {digest['id']} @").out.splitlines()
    drawn = [(len(it) - len(it.lstrip()), it.rpartition(": ")[2]) for it in lines]
    assert drawn == [
        (0, "Digest of 2."),
        *((2, "(superseded) tea"), (4, "remember tea")),
        *((2, "(superseded) jam"), (4, "remember jam")),
    ]
    assert "It went into" in sh(f"memories lineage {digest['parents'][0]} @").out
    assert "Digest of 2." in sh(f"memories forget {digest['id']} @", typed="yes\n").err
    assert sh("memories @ --json").json == []


def test_a_fact_is_stored_with_its_entities(sh):
    sh("memories add @ --id home --entity Porto --entity Ana 'Ana lives in Porto'")
    assert sh("memories show home @").out.endswith("\n\nAna lives in Porto\n")
    assert sorted(row[0] for row in sh("memories entities @").rows) == ["Ana", "Porto"]
    assert sh("memories extractions @ --json").json == []


def test_a_key_alone_is_printed_and_works_until_revoked(sh, bob):
    key = sh("keys create @ --access write").out.strip()
    Client(bob.url, key).append(user("mine"))
    [id] = [row[0] for row in sh("keys --all").rows if row[3] == bob.resource]
    sh(f"keys revoke {id} -y")
    assert id not in sh("keys --all").out


def test_a_key_takes_a_name_and_a_time_to_live(sh, bob):
    made = sh("keys create @ --name kiosk --ttl-seconds 600 --json").json
    assert made["created_at"] < made["expires_at"]
    assert [row[-1] for row in sh("keys --all").rows if row[0] == made["id"]] == ["kiosk"]


def test_one_setting_of_an_agent_is_changed_and_the_rest_kept(sh, bob, agent):
    sh(f"""agents set {agent} '{{"recall": {{"max_tokens": 99}}}}'""")
    sh(f"agents update {agent} context.max_tokens=900 'observation.instructions=Be brief'")
    settings = sh(f"agents show {agent}").json
    assert (settings["context"]["max_tokens"], settings["recall"]["max_tokens"]) == (900, 99)
    sh(f"agents update {agent} context.max_tokens=null")
    assert bob.get("agents", agent=agent)["context"]["max_tokens"] == 16_000
    assert "context.max" in sh(f"agents update {agent} context.max=1", code=2).err
    assert [agent, "16000", "99"] in [row[:3] for row in sh("agents --all").rows]


def test_an_update_keeps_a_setting_that_was_changed_meanwhile(sh, bob, agent, monkeypatch):
    meanwhile, send = [{"retention_days": 9}], Service.send

    def send_after_someone_else(service, method, *rest, **fields):
        if method == "PUT" and meanwhile:
            bob.put("agents", agent=agent, **meanwhile.pop())
        return send(service, method, *rest, **fields)

    monkeypatch.setattr(Service, "send", send_after_someone_else)
    settings = sh(f"agents update {agent} context.max_tokens=900 --json").json
    assert (settings["context"]["max_tokens"], settings["retention_days"]) == (900, 9)


def test_a_memory_is_corrected_and_made_standing(sh, bob):
    sh("memories add @ 'Use miles' --id units")
    sh("memories add @ 'Use metric' --supersedes units --standing")
    [memory] = sh("memories list @ --since 1d --json").json
    assert (memory["text"], memory["standing"]) == ("Use metric", True)


def test_status_shows_pending_work_and_waiting_fails_if_it_is_held_up(sh, rig, bob, model):
    bob.append(user("hello"))
    assert "1 index" in sh("status @").out
    rig.drain(bob.resource)
    assert "nothing" in sh("status @ --wait").out
    model.script = lambda _: Response.of(500, {})
    sh("observe @")
    rig.deliver(*rig.due(bob.resource))
    assert "answered 500" in sh("status @").out
    assert "held up" in sh("status @ --wait", code=1).err


def test_a_key_fixed_to_a_resource_needs_no_option(sh, bob, monkeypatch):
    bob.append(user("hello"))
    monkeypatch.setenv("LONGTHREAD_API_KEY", bob.post("keys", resource=bob.resource)["key"])
    assert sh("messages").rows[0][3] == "user: hello"
    sh("messages add more", code=4)


def test_context_explains_what_was_recalled(sh, rig, bob):
    bob.append(wrapped(user("My bicycle is green"), at="2024-03-01"), thread="old")
    rig.drain(bob.resource)
    outcome, score, signals, *rest = sh("context @ --explain my bicycle").rows[-1]
    assert (outcome, score, rest) == ("recalled", "1.00", ["old", "My bicycle is green"])
    assert set(signals.split(", ")) == {"keywords", "meaning"}


def test_documents_are_written_found_and_deleted(sh, rig, bob):
    sh("""store set notes 'a/b c' tea '{"text": "Green tea", "stars": 4}' @""")
    sh("""store set notes bike '{"text": "A red bicycle"}' @ --ttl-seconds 600""")
    assert sh("""store patch notes 'a/b c' tea '{"stars": null}' @""").json == {"text": "Green tea"}
    assert sh("store namespaces @").rows == [["notes"], ["notes 'a/b c'"]]
    rig.drain(bob.resource)
    assert [row[1] for row in sh("store list notes @ -q drink").rows] == ["tea", "bike"]
    assert len(sh("""store @ --filter '{"text": "Green tea"}'""").rows) == 1
    sh("store delete notes bike @ -y")
    sh("store show notes bike @", code=3)


def test_options_may_stand_between_the_other_arguments(sh, bob):
    sh("""store set notes --no-index trips --ttl-seconds=60 lisbon @ '{"a": 1}'""")
    assert bob.get("store", namespace=["notes", "trips"], key="lisbon")["value"] == {"a": 1}
    sh("messages add @ -- --json")
    assert bob.messages()[0]["message"]["content"] == "--json"
