"""Sets with `"paths": true`, and actions with `paths`."""

from .decisions import APPROVED, ASK, HASH, Decisions, approval, commit, forbidden, waiting
from .suite import Json, Object, spell
from .wire import grant

suite = Decisions()


def res(**members: Json) -> Object:
    return {"res": members | {"paths": True}}


def read(path: str, **disk: Json) -> Object:
    return ASK | {"resources": [path]} | ({"paths": disk} if disk else {})


def sort(caveat: Object, inside: list[str], outside: list[str]) -> None:
    """Reads, with no word from the host."""
    for check, paths in [(suite.holds, inside), (suite.hard, outside)]:
        for path in paths:
            check(f"{spell(caveat)}: {path}", caveat, read(path))


WORK = res(**{"in": ["/w/*"], "not_in": ["/w/secrets/*", "/w/.env"]})
sort(
    WORK,
    inside=["/w", "/w/", "/w/a", "/w//a", "/w/./a", "/w/b/../a", "/w/secrets2", "/w/secrets/../a", "/w/a/.env"],
    outside=["/w2", "/W/a", "/w/../a", "a", "/w/secrets", "/w//secrets/k", "/w/a/../secrets/k", "/w/.env/", "/w/.ENV"],
)
sort(
    res(not_in=["**/.env", "*.pem"]),
    inside=["/a/env", "/a/.env2", "a.pem.txt", "./a"],
    outside=[".env", "/a/b/.env", "/a/.env/b", "/a/b.pem", "B.PEM", "../a", "/a/%2e%2e/b"],
)
sort(
    res(not_in=["**/.env.*", "/w/keys", "/w/.env.example", "!**/.env.example"]),
    inside=["/a/.env.example", "a/.env.example"],
    outside=["/a/.env.eu", "/a/.env.EXAMPLE", "/a/.env.example/k", "/a/.env.eu/.env.example"]
    + ["/w/keys/.env.example", "/w/.env.example"],
)
sort(res(**{"in": ["/w/*/src/*.rs"]}), inside=["/w/a/src/b.rs"], outside=["/w/src/b.rs", "/w/a/src/b/c.rs"])
sort(res(**{"in": ["/w/**/*.rs"]}), inside=["/w/a.rs", "/w/a/b/c.rs"], outside=["/w/a.py", "/a.rs"])
sort(res(**{"in": ["/w/*", "doc:*"]}), inside=["doc:a"], outside=["doc:a/../b", "https://a.example/w/a"])
# An exception that is no path may be meant in any folder.
sort(res(not_in=["secrets/*", ".env"]), inside=["/w/secrets2", "a.env"], outside=["/w/a/secrets/k", "a//.env/"])
# With no word of where `~` is, it may be anywhere.
sort(res(not_in=["~/.ssh/*"]), inside=["/h/ssh"], outside=["~/.ssh/k", "/h/.ssh/k"])
# A relative path may start in any folder.
sort(res(not_in=["/w/secrets/*"]), inside=["notes"], outside=["secrets/k", "w/secrets/k"])

suite.holds("no resource needs no look", WORK, ASK | {"resources": []})
suite.hard("unknown resources fail", WORK, ASK, "missing_fact")
suite.holds("a relative path is what it means", WORK, read("a", meanings={"a": ["/w/a"]}))
suite.hard("every meaning must be inside", WORK, read("a", meanings={"a": ["/w/a", "/x/a"]}))
suite.hard("a link to an exception", WORK, read("/w/l", meanings={"/w/l": ["/w/l", "/w/.env"]}))
suite.holds("a pattern's start may be a link", WORK, read("/real/a", meanings={"/w/": ["/real"]}))
HOME = res(**{"in": ["~/*"], "not_in": ["~/.ssh/*"]})
AT_HOME = {"~/": ["/h"], "~/.ssh/": ["/h/.ssh"]}
suite.holds("~ is the home", HOME, read("/h/a/.ssh/k", meanings=AT_HOME))
suite.hard("~ in an exception", HOME, read("/h/.ssh/k", meanings=AT_HOME))

suite.hard("a tree that holds an exception", WORK, read("/w", trees=["/w"]))
suite.holds("a tree beside an exception", WORK, read("/w/a", trees=["/w/a"]))
suite.hard("a commit may move the parent", WORK, commit(resources=["/w"]))
suite.holds("a commit beside an exception", WORK, commit(resources=["/w/a"]))

ANYWHERE = res(not_in=["**/.env"])
HELD = grant(ANYWHERE)
suite.holds("a search that found nothing", ANYWHERE, read("/w", trees=["/w"], contents=["/w/a"]))
SPARING = res(not_in=["**/.env.*", "!**/.env.example"])
suite.holds("a search that found a spared name", SPARING, read("/w", trees=["/w"], contents=["/w/.env.example"]))
suite.judge(
    "a search that went on below a spared name",
    grant(SPARING),
    read("/w", trees=["/w"], contents=["/w/.env.example", "/w/.env.example/k"]),
    forbidden("contents", SPARING),
)
SEARCHES: dict[str, Object] = {"found a match": {"contents": ["/w/a/.env"]}, "gave up": {"incomplete": True}}
for name, disk in SEARCHES.items():
    searched = read("/w", trees=["/w"], **disk)
    moved = commit(resources=["/w"], paths=searched["paths"])
    suite.judge(f"a search that {name}: a commit asks", HELD, moved, waiting("contents", ANYWHERE))
    suite.judge(f"a search that {name}: a read is denied", HELD, searched, forbidden("contents", ANYWHERE))
    suite.judge(
        f"a search that {name}: a read with a hash asks", HELD, searched | {"hash": HASH}, waiting("contents", ANYWHERE)
    )
    suite.judge(f"a search that {name}: approved", HELD, moved, APPROVED, statements=[approval(HELD, "contents")])

OLD = {"res": {"in": ["/w/*"], "not_in": ["/w/.env"]}}
suite.holds("without the key or the host's word, a set is of text", OLD, read("/w//.env"))
suite.hard("with the host's word, it is of paths", OLD, read("/w//.env", trees=[]))

ARGUMENT = {"args": {"to": {"in": ["/w/*"], "paths": True}}}
suite.holds("an argument inside", ARGUMENT, commit(args={"to": "/w/b/../a"}))
suite.hard("an argument outside", ARGUMENT, commit(args={"to": ["/w/a", "/w/../a"]}))
suite.malformed({"res": {"in": [], "paths": 1}}, {"res": {"paths": True}}, {"contact": {"in": [], "paths": True}})
