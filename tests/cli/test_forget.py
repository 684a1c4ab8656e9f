from tests.rig.talk import user, wrapped


def test_forget_shows_the_dry_run_and_asks_first(sh, bob):
    bob.append(wrapped(user("I live at 12 Elm Street."), "m1"))
    assert "message 'm1' in 'main' would be edited" in sh("forget @ '12 elm street' --dry-run").out
    assert "--yes" in sh("forget @ '12 elm street'", code=2).err
    assert "Found in 1 message." in sh("forget '12 elm street' @", code=1, typed="n\n").err
    assert "Elm" in str(bob.messages())
    assert "Forgot it in 1 message." in sh("forget @ '12 elm street'", typed="y\n").out
    assert "Elm" not in str(bob.messages())
    assert sh("forget - @", piped=b"12 Elm Street\n").out == "Found in nothing.\n"


def test_forget_takes_memories_by_id(sh, bob):
    sh("memories add @ --id home 'Lives in Porto'")
    assert sh("forget @ --memory home --yes --json").json["found"]["memories"] == 1
    sh("forget @ --memory home --yes", code=3)
    sh("forget @", code=2)


def test_forget_lists_what_it_only_withheld_and_can_release_that(sh, bob):
    bob.append(user("I live in Oslo."))
    bob.post("memories", memories=[{"id": "home", "text": "Lives in Oslo."}])
    out = sh("forget @ --memory home --yes").out
    id = bob.get("forget")["items"][0]["id"]
    assert "'I live in Oslo'" in out and f"forget --undo {id}" in out
    assert sh(f"forget @ --undo {id}").out == "Released it in 1 message.\n"
