//! The usual slips in TOML that was typed or pasted.

/// What to do about a syntax error, to follow its message. It is empty if the slip is not a known one.
pub fn toml_fix(text: &str, error: &toml::de::Error) -> String {
    let at = error.span().map_or(0, |span| span.start);
    let start = text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    match line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        _ if error.message().contains("duplicate") && line.starts_with("[permission") => {
            "; write [[permission]]".into()
        }
        Some((key, _)) if error.message().contains("duplicate") && key.ends_with("budget") => {
            "; remove one, or write several budgets as a list".into()
        }
        _ if error.message().contains("duplicate") => "; remove one".into(),
        _ if line.contains(['“', '”', '‘', '’', '„']) => {
            "; replace the curly quotes with straight ones".into()
        }
        _ if line.starts_with("```") => "; remove the ``` lines around it".into(),
        _ if line.contains('\u{a0}') => "; replace the no-break space with a plain one".into(),
        Some((key, value)) if !value.is_empty() && !value.contains(['"', '\'', '[', '{', '#']) => {
            format!("; put the value in quotes: {key} = \"{value}\"")
        }
        None if line.contains(':') => "; write key = \"value\"".into(),
        _ => String::new(),
    }
}
