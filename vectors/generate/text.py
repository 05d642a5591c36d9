"""The token estimate and `printable`."""

from .suite import Raw, Suite

suite = Suite()

for name, given, count in [
    ("nothing", "", 0),
    ("a run of letters is one", "Antidisestablishmentarianism", 1),
    ("three digits are one", "123", 1),
    ("four digits are two", "1234", 2),
    ("seven digits are three", "1234567", 3),
    ("letters and digits part", "ab12cd", 3),
    ("each mark is one", "a_b--c", 6),
    ("ASCII white space is free", " \t\n\r\f\v", 0),
    ("a line indented by one", "a\n b", 2),
    ("a line indented by two", "a\n  b", 3),
    ("any deeper indent is still one", "a\n       b", 3),
    ("two indents", "\n  \r\n   ", 2),
    ("a tab is no indent", "\n\t\t", 0),
    ("spaces within a line are free", "  a    b", 2),
    ("letters beyond ASCII count singly", "naïve 東京", 5),
    ("code points, not UTF-16 units", "🌲🌲", 2),
    ("other white space and controls count", "\u00a0\u2028\x00\x1c\x85", 5),
]:
    suite.ok(f"estimate: {name}", "estimate", given, count)

for name, given, shown in [
    ("nothing", "", ""),
    ("line breaks", "a\r\nb", r"a\u{d}\u{a}b"),
    ("a terminal escape", "\x1b[2J", r"\u{1b}[2J"),
    ("Cc", "\x00\x08\x1f\x7f\x80\x9f", r"\u{0}\u{8}\u{1f}\u{7f}\u{80}\u{9f}"),
    ("Zl and Zp", "\u2028\u2029", r"\u{2028}\u{2029}"),
    ("bidi controls", "\u061c\u200e\u202a\u202e\u2066\u2069", r"\u{61c}\u{200e}\u{202a}\u{202e}\u{2066}\u{2069}"),
    ("Cf", "\xad\u0600\u0890\u200b\ufeff\ufffb", r"\u{ad}\u{600}\u{890}\u{200b}\u{feff}\u{fffb}"),
    ("astral Cf", "\U000110bd\U0001343f\U0001d173\U000e0041", r"\u{110bd}\u{1343f}\u{1d173}\u{e0041}"),
    ("ignorable letters", "\u115f\u1160\u3164\uffa0", r"\u{115f}\u{1160}\u{3164}\u{ffa0}"),
    ("ignorable marks", "\u034f\u17b4\u180f\U000e0100", r"\u{34f}\u{17b4}\u{180f}\u{e0100}"),
    ("ignorable but unassigned", "\u2065\ufff0\U000e0000\U000e0fff", r"\u{2065}\u{fff0}\u{e0000}\u{e0fff}"),
    ("a joiner between emoji", "👩\u200d💻", r"👩\u{200d}💻"),
]:
    suite.ok(f"printable: {name}", "printable", given, shown)

for name, given in [
    ("ordinary text", 'café "東京" \\ 🌲 e\u0301'),
    ("tab", "a\tb"),
    ("variation selectors 1 to 16", "\ufe00❤\ufe0f"),
    ("neighbours of escaped ranges", " ~\xa0\xac\xae\u0606\u200a\u2010\u2027\u202f\u2070\ufffc\U00013440\U000e1000"),
    ("private use and noncharacters", "\ue000\uffff\U0010ffff"),
]:
    suite.ok(f"printable: keeps {name}", "printable", given, given)

for op in ["estimate", "printable"]:
    suite.bad(f"{op}: not a string", op, ["a"])
    suite.bad(f"{op}: a lone surrogate", op, Raw(r'"\ud83c"'))
