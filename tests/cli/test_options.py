"""A command sends its options as the request's fields, so the service must know each of them."""

from tests.rig.talk import user, wrapped

LATER = "2999-01-01"
LINES = f"""
threads create t @ -a default --title T --metadata a=1 --remember --ttl-seconds 900
threads update t @ --title U --metadata a=2 --no-remember --ttl-seconds 900
threads clone main @ --to copy --title C --last 1 --since 1w --until {LATER}
threads list @ --query tea --metadata a=2 -n 5
threads list @ --cloned-from main
threads list @ --branches-of main
threads fork main m2 @ --to fork
threads switch main @
threads show t @
threads delete copy @ --keep-memories -y
messages add Hi @ -t main -a default --role assistant --id m3
messages show m3 @ -t main
messages delete m3 @ -t main -y
memories add Tea @ -t main --id a --kind fact --priority high --entity Tea --metadata a=1
memories add Jam @ --id b --standing --supersedes a --expires-at {LATER}
memories add Vet @ --id c --kind profile --section identity
memories edit c Nurse @ --priority low --no-standing --metadata a=2 --section open
memories list @ -t main --kind fact --status all --entity Tea --as-of {LATER} --since 1d --all
memories extractions @ -t main
memories forget c @ -y
profile @ -a default
search tea @ -t main -a default --shared x --kind fact --priority high --entity Tea --metadata a=1
search tea @ --min-score 0.1 --since 1d --until {LATER} --as-of {LATER} -n 3
context tea @ -t main -a default --shared x --max-tokens 900 --last-messages 2 --format chat
context tea @ --scope thread --no-recall --metadata a=1 --explain
store set n k {{}} @ -a default --ttl-seconds 900 --if-revision 0 --no-index
store patch n k {{}} @ -a default --ttl-seconds 900 --if-revision 1 --no-index
store list n @ -q tea --filter {{}}
store namespaces n @ --max-depth 1
store delete n k @ -y
working-memory set text @ -t main -a default --scope thread --if-revision 0
working-memory patch @ -t main --edit text words --if-revision 1
working-memory patch {{}} @ --append /a=1 --increment /b=1 --remove /c
working-memory history @ -t main -a default -n 1
working-memory clear @ -t main -a default -y
observe @ -t main --again
reflect @ -t main
forget @ --memory b --dry-run
keys create @ --access read --shared x --private --name N --ttl-seconds 900
"""


def test_the_service_takes_every_option(sh, bob):
    bob.append(wrapped(user("I like tea."), "m1"), wrapped(user("And jam."), "m2"))
    for line in LINES.strip().splitlines():
        sh(line)
