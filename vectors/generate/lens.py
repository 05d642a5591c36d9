"""Lens for values."""

from .suite import Raw, Suite

suite = Suite()

for given, shown in [
    ("null", "-"),
    ("true", "true"),
    ("false", "false"),
    ("-0", "0"),
    ("-0.0", "0"),
    ("1.50", "1.5"),
    ("1.0", "1"),
    ("1E3", "1000"),
    ("0.30000000000000004", "0.30000000000000004"),
    ("0.1000000000000000055511", "0.1"),
    ("1e20", "100000000000000000000"),
    ("1e21", "1e+21"),
    ("1e23", "1e+23"),
    ("-1.25e22", "-1.25e+22"),
    ("1e-6", "0.000001"),
    ("1.5e-7", "1.5e-7"),
    ("5e-324", "5e-324"),
    ("1e-999", "0"),
    ("1.7976931348623157e308", "1.7976931348623157e+308"),
    ("9007199254740993", "9007199254740993"),
    ("9007199254740993.0", "9007199254740992"),
    ("18446744073709551615", "18446744073709551615"),
    ("18446744073709551616", "18446744073709552000"),
    ("-9223372036854775808", "-9223372036854775808"),
    ("-9223372036854775809", "-9223372036854776000"),
    ("25000000000000000000000", "2.5e+22"),
]:
    suite.ok(f"scalar {given}", "lens", Raw(given), shown)

for bare in ["a  b", "AZaz09_@./+-:()'!?&%$#*=<>~^", *"-- True nulls 01 +1 1. .5 1e 0x1 NaN 1.2.3 -a".split()]:
    suite.ok(f"bare {bare}", "lens", bare, bare)
for quoted in ["", " ", " a", "a ", *"- true false null 0 -0 12 7.50 1e5 1E+5 -1.5e-3 1e999".split(), *",;[]{}|`é\x7f"]:
    suite.ok(f"quoted <{quoted}>", "lens", quoted, f'"{quoted}"')
suite.ok("quoted with escapes", "lens", 'a"b\\c\n\t\x01', r'"a\"b\\c\n\t\u0001"')

for name, given, shown in [
    ("an empty object at the top", "{}", "{}"),
    ("an empty array at the top", "[]", "items: []"),
    ("empty containers", '{"o":{},"a":[]}', "o: {}\na: []"),
    ("nested objects", '{"b":{"c":{"d":1},"e":2},"a":3}', "b:\n  c:\n    d: 1\n  e: 2\na: 3"),
    ("keys are quoted like strings", '{"a b":1,"a,b":2,"null":3,"":4}', 'a b: 1\n"a,b": 2\n"null": 3\n"": 4'),
    ("__proto__ is a key like any other", '{"__proto__":{"a":1}}', "__proto__:\n  a: 1"),
    ("integer keys come first, ascending", '{"b":0,"10":1,"a":2,"9":3,"0":4}', '"0": 4\n"9": 3\n"10": 1\nb: 0\na: 2'),
    ("the last integer key", '{"a":0,"4294967295":1,"4294967294":2}', '"4294967294": 2\na: 0\n"4294967295": 1'),
    ("signed and padded keys keep their place", '{"a":0,"-1":1,"01":2,"1.0":3}', 'a: 0\n"-1": 1\n01: 2\n"1.0": 3'),
    ("a repeated key: last value, first place", '{"a":1,"b":2,"a":{"c":3}}', "a:\n  c: 3\nb: 2"),
    ("a repeated key in another spelling", r'{"a":1,"\u0061":2}', "a: 2"),
    ("an array of scalars", '{"k":[1,"a","a,b",null,true,""]}', 'k: [1, a, "a,b", -, true, ""]'),
    ("a table", '{"k":[{"a":1,"b":null},{"a":"x,y","b":"z"}]}', 'k[2]{a,b}:\n  1,-\n  "x,y",z'),
    ("a table of one row, indented", '{"o":{"k":[{"a":1}]}}', "o:\n  k[1]{a}:\n    1"),
    ("a table with quoted names", '{"k,":[{"a,b":1,"":2}]}', '"k,"[1]{"a,b",""}:\n  1,2'),
    ("a table in display order", '[{"a":1,"7":2},{"7":3,"a":4}]', 'items[2]{"7",a}:\n  2,1\n  3,4'),
    ("a table once repeats are merged", '[{"a":[],"a":1},{"a":2}]', "items[2]{a}:\n  1\n  2"),
    (
        "strings that look like other scalars",
        '[{"v":"7.50"},{"v":7.5},{"v":"false"},{"v":false}]',
        'items[4]{v}:\n  "7.50"\n  7.5\n  "false"\n  false',
    ),
    ("no table: empty objects", '{"slots":[{},{}]}', "slots[2]:\n  - {}\n  - {}"),
    ("no table: key order", '[{"a":1,"b":2},{"b":3,"a":4}]', "items[2]:\n  - a: 1\n    b: 2\n  - b: 3\n    a: 4"),
    ("no table: a further key", '[{"a":1},{"a":2,"b":3}]', "items[2]:\n  - a: 1\n  - a: 2\n    b: 3"),
    ("no table: a missing key", '[{"a":1,"b":2},{"a":3}]', "items[2]:\n  - a: 1\n    b: 2\n  - a: 3"),
    ("no table: a container in a cell", '[{"a":1},{"a":[]}]', "items[2]:\n  - a: 1\n  - a: []"),
    ("no table: a scalar among the rows", '[{"a":1},null]', "items[2]:\n  - a: 1\n  - -"),
    ("dash: arrays of scalars", '[[],[1,"a"]]', "items[2]:\n  - []\n  - [1, a]"),
    ("dash: other arrays are compact", '[["a",[1.50,null]]]', 'items[1]:\n  - ["a",[1.5,null]]'),
    ("dash: compact is in display order", '[[{"b":1,"2":0,"a":1,"b":3}]]', 'items[1]:\n  - [{"2":0,"b":3,"a":1}]'),
    ("dash: compact numbers", "[[[9007199254740993,1e21,-0]]]", "items[1]:\n  - [[9007199254740993,1e+21,0]]"),
    ("dash: an object first", '[{"a":{"b":1},"c":2}]', "items[1]:\n  - a:\n      b: 1\n    c: 2"),
    ("dash: a table first", '[{"t":[{"a":1}],"c":2}]', "items[1]:\n  - t[1]{a}:\n      1\n    c: 2"),
    ("dash: a list first", '[{"l":[1,{"a":2}]}]', "items[1]:\n  - l[2]:\n      - 1\n      - a: 2"),
    ("128 arrays", "[" * 128 + "]" * 128, "items[1]:\n  - " + "[" * 127 + "]" * 127),
]:
    suite.ok(name, "lens", Raw(given), shown)
