"""JSON input, canonical form and proposal hashes."""

from .suite import Object, Raw, Suite
from .wire import digest

suite = Suite()

for name, given, expected in [
    ("white space goes", ' {\t"b" : [ 1 , null ] , "a" : { } } ', '{"a":{},"b":[1,null]}'),
    ("keys sort at every level", '[{"z":{"b":true,"B":false},"":0}]', '[{"":0,"z":{"B":false,"b":true}}]'),
    ("integer keys sort as text", '{"2":0,"10":0,"1":0}', '{"1":0,"10":0,"2":0}'),
    ("keys sort by code point, not UTF-16", '{"🌲":1,"\uff5a":2}', '{"\uff5a":2,"🌲":1}'),
    ("keys sort before escaping", r'{"A":1,"\n":2,"\"":3}', r'{"\n":2,"\"":3,"A":1}'),
    ("__proto__ is a key like any other", '{"a":1,"__proto__":{"x":1}}', '{"__proto__":{"x":1},"a":1}'),
    ("short escapes", r'"\u0008\u000C\u000a\u000d\u0009\u0022\u005c"', r'"\b\f\n\r\t\"\\"'),
    ("other controls are lower-case hex", r'"\u0000\u000B\u001F"', r'"\u0000\u000b\u001f"'),
    ("all else is raw", r'"\/\u007f\u00e9\u2028\ufeff\ud83c\udf32"', '"/\x7fé\u2028\ufeff🌲"'),
    ("text is not normalised", r'{"\u00e9":1,"e\u0301":2}', '{"e\u0301":2,"é":1}'),
    ("numbers are judged by value", "[1.0,1e0,1E+2,1200e-2,-0,-0.0,0e9]", "[1,1,100,12,0,0,0]"),
    ("the safe range", "[9007199254740991,-9007199254740991]", "[9007199254740991,-9007199254740991]"),
    ("rounded to a double first", "[1.00000000000000000001,1e-999]", "[1,0]"),
    ("128 arrays", "[" * 128 + "]" * 128, "[" * 128 + "]" * 128),
    ("128 objects", '{"a":' * 128 + "1" + "}" * 128, '{"a":' * 128 + "1" + "}" * 128),
]:
    suite.ok(f"canonical: {name}", "canonical", Raw(given), expected)

for given in ["1.5", "[1e-1]", "9007199254740992", "-9007199254740992", "1e21", "18446744073709551616"]:
    suite.bad(f"canonical: {given} is no safe integer", "canonical", Raw(given))
for given in ['{"a":1,"a":1}', r'[{"a":1,"\u0061":2}]']:
    suite.bad(f"canonical: repeated key in {given}", "canonical", Raw(given))

NOT_JSON = r"""
    NaN Infinity undefined 01 +1 1. .5 1e - 0x10 1e999 -1e999 tru True [1,] [,1] [1 [1]] {"a":1,} {"a"} {a:1} {1:1}
    'a' "a "\x41" "\u12" "\ud800" "\udc00" "\ud800a" "\ud800\u0041" "\udc00\ud800" {"\ud800":1} {}{} 1//c
""".split()
for op in ["canonical", "lens"]:
    for given in [*NOT_JSON, '"a\tb"', '"a\0b"', "1\0", "\u00a01"]:
        suite.bad(f"{op}: refuses {given}", op, Raw(given))
    suite.bad(f"{op}: 129 arrays", op, Raw("[" * 129 + "]" * 129))
    suite.bad(f"{op}: 129 objects", op, Raw('{"a":' * 129 + "1" + "}" * 129))
suite.bad("an unknown op", "nope", {})

PROPOSAL: Object = {
    "id": "p_AbCd1234",
    "capability": "shop.order",
    "summary": "Order thé",
    "effects": [{"op": "create", "target": "order/o1"}],
    "cost": {"currency": "USD", "amount": 1250},
    "risk": "low",
    "undo": None,
    "expires": 1790000640,
}
HASHED = (
    '{"capability":"shop.order",%s"cost":{"amount":1250,"currency":"USD"},'
    '"effects":[{"op":"create","target":"order/o1"}],"expires":1790000640,"id":"p_AbCd1234",'
    '"risk":"low","summary":"Order thé","undo":null%s}'
)
HASHES: list[tuple[str, Object, str]] = [
    ("a proposal", {}, HASHED % ("", "")),
    ("hash and data are left out", {"hash": "x", "data": {"rate": 1.5}}, HASHED % ("", "")),
    ("a whole number is judged by value", {"expires": 1790000640.0}, HASHED % ("", "")),
    ("context is covered", {"context": {"country": "US"}}, HASHED % ('"context":{"country":"US"},', "")),
    ("unknown fields are covered", {"x": {"hash": 1, "data": 2}}, HASHED % ("", ',"x":{"data":2,"hash":1}')),
]
for name, changes, hashed in HASHES:
    suite.ok(f"hash: {name}", "hash", PROPOSAL | changes, digest(hashed))
suite.bad("hash: a fraction outside data", "hash", PROPOSAL | {"expires": 1.5})
suite.bad("hash: not an object", "hash", [PROPOSAL])
suite.bad("hash: a repeated key", "hash", Raw(HASHED % ("", ',"risk":"high"')))
suite.bad("hash: a repeated key in data", "hash", Raw(HASHED % ("", ',"data":{"a":1,"a":2}')))
