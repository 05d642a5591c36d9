//! The arguments that are little languages, and the parts of them that can neither open a file nor run a program.

/// The words in a task's name that say that it does more than build.
const SHIPPING: &str = "install deploy publish release push upload";
/// The endings of source files, and the names of their types.
const SOURCES: &str = "c cc cpp cs css go h hpp html java js json jsx kt md mjs php proto py python rb rs ruby rust scss \
                       sql svelte swift toml ts tsx txt vue xml yaml yml";

pub(super) fn is_name(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "_-:.,+@/".contains(c))
        && !text.starts_with(['/', '.', '@', '+'])
        && !["..", ":/", ":."].iter().any(|path| text.contains(path))
}

/// `npm run env` prints the environment, or runs a command in it.
pub(super) fn is_task(text: &str) -> bool {
    is_name(text) && text != "env"
}

pub(super) fn ships(task: &str) -> bool {
    SHIPPING.split(' ').any(|word| task.to_lowercase().contains(word))
}

/// Whether a search's filter lets only source files in.
pub(super) fn is_of_sources(filter: &str) -> bool {
    let endings = filter.rsplit_once('.').map_or(filter, |(_, endings)| endings);
    let endings = endings.strip_prefix('{').and_then(|list| list.strip_suffix('}')).unwrap_or(endings);
    endings.split(',').all(|ending| SOURCES.split(' ').any(|known| known == ending))
}

/// With anything else, `date` sets the clock, and a shell's `printf` can set a variable.
pub(super) fn is_format(program: &str, format: &str) -> bool {
    if program == "printf" {
        !format.replace("%%", "").replace("%s", "").contains('%')
    } else {
        format.starts_with('+')
    }
}

pub(super) fn is_plain_jq(filter: &str) -> bool {
    let reaches_out = |word| matches!(word, "env" | "ENV" | "import" | "include" | "modulemeta");
    !filter.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(reaches_out)
}

/// Whether it is only `p`, `d`, `q` and `s` commands, each with any addresses.
pub(super) fn is_plain_sed(script: &str) -> bool {
    let mut rest = Some(script).filter(|script| !script.contains('\n'));
    while let Some(text) = rest.filter(|text| !text.is_empty()) {
        rest = after_sed_command(text);
    }
    rest.is_some()
}

fn after_sed_command(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim_start_matches(|c: char| c.is_ascii_digit() || " ,$+!".contains(c));
        let Some(pattern) = text.strip_prefix('/') else { break };
        text = after_delimiter(pattern, '/')?;
    }
    let rest = match text.strip_prefix('s') {
        Some(rest) => {
            let delimiter = rest.chars().next().filter(|&c| "/|#,@:".contains(c))?;
            let flags = after_delimiter(after_delimiter(&rest[1..], delimiter)?, delimiter)?;
            flags.trim_start_matches(|c: char| c.is_ascii_digit() || "gpiI".contains(c))
        }
        None => text.strip_prefix(['p', 'd', 'q'])?,
    };
    rest.trim_start_matches(' ').strip_prefix(';').or(rest.is_empty().then_some(""))
}

/// Versions of `sed` disagree on a delimiter in brackets, so there must be none.
fn after_delimiter(text: &str, delimiter: char) -> Option<&str> {
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '[' => {
                let (inside, _) = text[at + 1..].split_once(']')?;
                if matches!(inside, "" | "^") || inside.contains([delimiter, '[', '\\']) {
                    return None;
                }
            }
            _ if letter == delimiter => return Some(&text[at + 1..]),
            _ => {}
        }
    }
    None
}
