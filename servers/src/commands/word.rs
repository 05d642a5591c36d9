//! What a word stands for, if a shell would only take off its quotes or expand it as a glob.

use super::join;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) is_glob: bool,
}

impl Word {
    pub(super) fn read(written: &str, home: &str) -> Option<Self> {
        if let Some(text) = quoted_here_document(written) {
            return Some(Self { text: text.into(), is_glob: false });
        }
        if let Some(flag @ ("" | "-j" | "--jobs=" | "--parallel=")) =
            written.strip_suffix("$(nproc)").or(written.strip_suffix("\"$(nproc)\""))
        {
            return Some(Self { text: format!("{flag}1"), is_glob: false });
        }
        let in_home = written.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let mut text = String::from(if in_home.is_some() { home } else { "" });
        // What was not in quotes, with a letter for each part that was.
        let mut bare = String::from(if in_home.is_some() { "q" } else { "" });
        let mut rest = in_home.unwrap_or(written);
        while let Some(next) = take(&mut rest) {
            match next {
                '\'' => {
                    let (quoted, after) = rest.split_once('\'')?;
                    text.push_str(quoted);
                    rest = after;
                }
                '"' => double_quoted(&mut rest, &mut text)?,
                '\\' => text.push(take(&mut rest).filter(|&escaped| escaped != '\n')?),
                _ => text.push(next),
            }
            bare.push(if matches!(next, '\'' | '"' | '\\') { 'q' } else { next });
        }
        let is_glob = bare.contains(['*', '?']);
        let wildcards = |text: &str| text.matches(['*', '?']).count();
        // Some shells let `.*` match `..`, and `**` any number of folders.
        let is_plain_glob = || {
            wildcards(&text) == wildcards(&bare)
                && text.len() <= 256
                && !text.contains("**")
                && !text
                    .split('/')
                    .any(|name| name.starts_with(".*") || name.starts_with(".?") || name.starts_with("..*"))
        };
        (is_inert(&bare) && (!is_glob || is_plain_glob())).then_some(Self { text, is_glob })
    }

    /// The glob that it is, for a shell in `folder`.
    pub(super) fn glob_in(&self, folder: &str) -> Option<String> {
        self.is_glob.then(|| join(folder, &self.text))
    }
}

fn take(rest: &mut &str) -> Option<char> {
    let next = rest.chars().next()?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

fn double_quoted(rest: &mut &str, text: &mut String) -> Option<()> {
    loop {
        match take(rest)? {
            '"' => return Some(()),
            '$' if rest.starts_with('"') => text.push('$'),
            '$' | '`' => return None,
            '\\' if rest.starts_with('\n') => *rest = &rest[1..],
            '\\' if rest.starts_with(['$', '`', '"', '\\']) => text.extend(take(rest)),
            other => text.push(other),
        }
    }
}

/// Whether neither Bash nor Zsh makes anything of these unquoted characters, but for `*` and `?`.
fn is_inert(bare: &str) -> bool {
    let in_braces = bare.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}')).map_or("", |(inside, _)| inside);
    let is_list = bare.starts_with('{') || in_braces.contains(',') || in_braces.contains("..");
    let is_command_path = bare.strip_prefix('=').is_some_and(|name| !name.is_empty() && !name.starts_with('='));
    let is_special = bare.contains(|c: char| c.is_control() || " $`|&;<>()[".contains(c));
    let has_tilde = bare.starts_with('~') || bare.contains("=~") || bare.contains(":~");
    !(bare.is_empty() || bare.starts_with('#') || is_special || is_list || is_command_path || has_tilde)
}

/// The text of `"$(cat <<'EOF' … EOF)"`, which is how agents write a commit's message.
fn quoted_here_document(written: &str) -> Option<&str> {
    let body = written.strip_prefix("\"$(cat <<'EOF'\n")?.strip_suffix(")\"")?;
    let body = body.trim_end_matches(' ').strip_suffix("\nEOF\n")?;
    // Bash 3 looks for the closing parenthesis without regard to the document.
    let could_end_early = body.contains(')') && body.contains(['$', '`', '"']);
    (!could_end_early && !body.lines().any(|line| line.starts_with("EOF"))).then(|| body.trim_end_matches('\n'))
}
