//! Arguments as the log keeps them: short, and without credentials.

use parley_protocol_core::json::{Object, Value};

pub(super) const REDACTED: &str = "[redacted]";
/// About how many bytes of one action's arguments are kept.
const BUDGET: usize = 2048;
const TEXT_CHARS: usize = 200;
const LIST_ITEMS: usize = 20;
const DEPTH: usize = 6;

/// The endings of names whose values are credentials, in lower case and with only their letters.
#[rustfmt::skip]
const SECRET_NAMES: [&str; 22] = [
    "password", "passwd", "pwd", "passphrase", "secret", "secrets", "token", "credential", "credentials", "authorization",
    "cookie", "apikey", "privatekey", "secretkey", "accesskey", "signingkey", "signature", "cardnumber", "cvc", "cvv",
    "mnemonic", "seedphrase",
];
/// Names that are credentials only as they stand.
const SECRET_WORDS: [&str; 6] = ["auth", "key", "otp", "pass", "pin", "sig"];
/// Tokens that only mark a place in a list.
const HARMLESS_NAMES: [&str; 4] = ["pagetoken", "nexttoken", "continuationtoken", "synctoken"];
/// How the credentials of well-known issuers start.
#[rustfmt::skip]
const SECRET_STARTS: [&str; 20] = [
    "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
    "xoxb-", "xoxp-", "xapp-", "npm_", "AKIA", "ASIA", "AIza", "eyJ",
];
const SHORTEST_SECRET: usize = 16;

/// A copy of bounded size. Each argument has its share, so that a long one does not hide the others.
pub(crate) fn arguments<'a>(given: impl ExactSizeIterator<Item = (&'a str, &'a Value)>) -> Object {
    fields(given, BUDGET, DEPTH, "")
}

/// The same on one line, such as `amount=20 invoice=i-7`, with the shortest first.
pub(crate) fn in_a_line(arguments: &Object) -> String {
    let is_word = |text: &&str| !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c == '"');
    let plain = |value: &Value| value.as_str().filter(is_word).map_or_else(|| value.to_compact(), Into::into);
    let mut pairs: Vec<_> = arguments.iter().map(|(name, value)| format!("{name}={}", plain(value))).collect();
    pairs.sort_by_key(|pair| pair.len() / 60);
    pairs.join(" ")
}

/// The first `chars` characters of `text`, without the credentials that can be told in it.
pub(crate) fn excerpt(text: &str, chars: usize) -> String {
    // A little more is read than kept, so that a cut leaves no half of a credential.
    let read = text.char_indices().nth(chars + TEXT_CHARS).map_or(text, |(end, _)| text.split_at(end).0);
    let mut kept = scrubbed(read);
    let end = kept.char_indices().nth(chars).map(|(end, _)| end);
    if let Some(end) = end.or((read.len() < text.len()).then_some(kept.len())) {
        kept.replace_range(end.., "…");
    }
    kept
}

fn fields<'a>(
    given: impl ExactSizeIterator<Item = (&'a str, &'a Value)>,
    budget: usize,
    depth: usize,
    owner: &str,
) -> Object {
    let count = given.len();
    let shown = given.len().min(budget / 32).max(1);
    let field = |(name, value): (&str, &Value)| {
        let is_secret = !matches!(value, Value::Null | Value::Bool(_))
            && (is_secret_name(name) || is_secret_name(&[owner, name].concat()));
        (excerpt(name, 60), if is_secret { REDACTED.into() } else { shortened(value, budget / shown, depth, name) })
    };
    let more = (count > shown).then(|| ("…".into(), format!("{} more", count - shown).into()));
    given.take(shown).map(field).chain(more).collect()
}

fn shortened(value: &Value, budget: usize, depth: usize, name: &str) -> Value {
    match value {
        Value::String(text) => excerpt(text, budget.clamp(24, TEXT_CHARS)).into(),
        Value::Array(_) | Value::Object(_) if depth == 0 => "…".into(),
        Value::Array(items) => {
            let shown = items.len().min(LIST_ITEMS).min(budget / 16).max(1);
            let more = (items.len() > shown).then(|| format!("… {} more", items.len() - shown).into());
            items.iter().take(shown).map(|item| shortened(item, budget / shown, depth - 1, name)).chain(more).collect()
        }
        // Headers and variables often come as a list of names and values.
        Value::Object(pair) if pair.get("name").and_then(Value::as_str).is_some_and(is_secret_name) => Object::new()
            .with("name", pair.get("name").and_then(Value::as_str).map(|name| excerpt(name, 60)))
            .with("value", REDACTED)
            .into(),
        Value::Object(object) => fields(object.iter(), budget, depth - 1, name).into(),
        scalar => scalar.clone(),
    }
}

fn is_secret_name(name: &str) -> bool {
    let letters: String = name.chars().rev().take(60).filter(char::is_ascii_alphabetic).collect();
    let letters = letters.chars().rev().collect::<String>().to_ascii_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| letters.ends_with(ending));
    // An argument called `key` is usually a record's, unlike `?key=` in a URL.
    ends_with(&SECRET_NAMES) && !ends_with(&HARMLESS_NAMES) || SECRET_WORDS.contains(&&*letters) && letters != "key"
}

fn scrubbed(text: &str) -> String {
    if let Some((before, _)) = text.split_once("-----BEGIN").filter(|(_, rest)| rest.contains("PRIVATE KEY")) {
        return scrubbed(before) + REDACTED;
    }
    let is_break = |c: char| c.is_whitespace() || "=&?\"',;:@(){}<>".contains(c);
    let mut kept = String::new();
    let mut awaits_value = false;
    let mut previous = "";
    let mut pieces = text.split_inclusive(is_break).peekable();
    while let Some(piece) = pieces.next() {
        let word = piece.trim_end_matches(is_break);
        let mark = piece.split_at(word.len()).1;
        let is_scheme = ["bearer", "basic"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
        let is_long = word.len() >= SHORTEST_SECRET;
        let is_secret = awaits_value && !word.is_empty() && !is_scheme
            || is_long
                && (previous.eq_ignore_ascii_case("bearer ")
                    || SECRET_STARTS.iter().any(|start| word.starts_with(start)))
            || mark == "@" && previous.starts_with("//") && previous.ends_with(':');
        kept.extend([if is_secret { REDACTED } else { word }, mark]);
        let names_a_value = match mark {
            "=" => is_secret_name(word) || word == "key" && previous.ends_with(['?', '&']),
            ":" => is_secret_name(word) && !word.starts_with("//"),
            "\"" | "'" => is_secret_name(word) && pieces.peek() == Some(&":"),
            _ => word.starts_with("--") && is_secret_name(word),
        };
        awaits_value = names_a_value || awaits_value && (word.is_empty() && mark != "&" || is_scheme);
        previous = piece;
    }
    kept
}

#[cfg(test)]
mod tests {
    use parley_protocol_core::json::parse;

    use super::*;

    fn kept(json: &str) -> String {
        Value::from(arguments(parse(json).unwrap().as_object().unwrap().iter())).to_compact()
    }

    #[test]
    fn credentials_go_wherever_they_stand() {
        for json in [
            r#"{"password": "hunter2"}"#,
            r#"{"X-Api-Key": "hunter2"}"#,
            r#"{"login": {"clientSecret": ["hunter2"]}}"#,
            r#"{"card": {"number": "hunter2"}}"#,
            r#"{"headers": [{"name": "Authorization", "value": "hunter2"}]}"#,
            r#"{"url": "https://ana:hunter2@example.com/"}"#,
            r#"{"url": "https://example.com/?q=tea&access_token=hunter2"}"#,
            r#"{"url": "https://example.com/?key=hunter2"}"#,
            r#"{"command": "curl -H 'Authorization: Bearer hunter2' example.com"}"#,
            r#"{"command": "login --password hunter2"}"#,
            r#"{"content": "DB_PASSWORD=\"hunter2\""}"#,
            r#"{"body": "{\"token\": \"hunter2\"}"}"#,
            r#"{"note": "use sk_live_hunter2hunter2 for it"}"#,
            r#"{"pem": "-----BEGIN RSA PRIVATE KEY-----\nhunter2"}"#,
        ] {
            assert!(!kept(json).contains("hunter2") && kept(json).contains(REDACTED), "{}", kept(json));
        }
    }

    #[test]
    fn ordinary_arguments_stay() {
        let json = r#"{"key":"i-7","max_tokens":9,"page_token":"p2","to":"ana@example.com","url":"https://example.com:8/?q=a"}"#;
        assert_eq!(kept(json), json);
    }

    #[test]
    fn what_is_kept_is_bounded_and_has_each_argument() {
        let mut rng = fastrand::Rng::with_seed(1);
        fn grown(rng: &mut fastrand::Rng, depth: u32) -> Value {
            match (depth, rng.u8(..3)) {
                (0, _) | (_, 0) => "x".repeat(rng.usize(..900)).into(),
                (_, 1) => (0..rng.usize(..30)).map(|_| grown(rng, depth - 1)).collect(),
                _ => (0..rng.usize(..30)).map(|n| (format!("f{n}"), grown(rng, depth - 1))).collect::<Object>().into(),
            }
        }
        for _ in 0..100 {
            let given = Object::new().with("body", grown(&mut rng, 3)).with("invoice", "i-7");
            let kept = Value::from(arguments(given.iter())).to_compact();
            assert!(kept.len() < 2 * BUDGET && kept.ends_with(r#""invoice":"i-7"}"#), "{kept}");
        }
    }
}
