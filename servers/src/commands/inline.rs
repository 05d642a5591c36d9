//! The arguments that are little languages, and the parts of them that can neither open a file nor run a program.

/// The words in a task's name that say that it does more than build.
const SHIPPING: &str = "install deploy publish release push upload";
/// The words in the name of a task or a script that say that it is one of the project's builds and tests.
const CHORES: &str = "analyze bench benchmark benchmarks bootstrap build bundle check checks checkstyle ci clean clippy codegen \
                      compile configure autogen buildconf cov cover coverage dev doc docs doctest e2e eslint fix fmt format \
                      gen generate jacoco javadoc jest lint linter mypy package prettier pytest rspec rubocop runtests \
                      smoke spec specs spotbugs spotless style test testing tests tidy tsc typecheck types typing unit \
                      unittest unittests validate verify vet vitest";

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

fn names_a_chore(text: &str) -> bool {
    let text = text.to_lowercase();
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| CHORES.split(' ').any(|known| known == word))
}

/// With a dot or a slash, it could be a file or a plugin to fetch.
pub(super) fn is_chore(task: &str) -> bool {
    names_a_chore(task) && !task.contains(['.', '/', '@'])
}

/// Whether its own name says that it builds or tests, or it lies among the tests.
pub(super) fn is_script(path: &str) -> bool {
    let path = path.trim_start_matches("./");
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_among_tests = matches!(folder.split('/').next(), Some("test" | "tests" | "spec"));
    let is_fetched = folder.split('/').any(|name| name == "node_modules");
    (names_a_chore(name) || is_among_tests && !path.contains("..")) && !is_fetched && !path.starts_with('-')
}

/// Whether the rest of a flag, such as `FAST=ON` of `-DFAST=ON`, can name no file and no program.
pub(super) fn is_switch(text: &str) -> bool {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    let truths = ["on", "off", "true", "false", "yes", "no", "enabled", "disabled"];
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:+".contains(&byte))
        && !name.is_empty()
        && !name.contains("..")
        && (value.parse::<u32>().is_ok() || truths.contains(&&*value.to_lowercase()))
}

/// Whether it can only print what it is given. After a `print`, a `>` may name a file.
pub(super) fn is_plain_awk(program: &str) -> bool {
    let reaches_out = ["system", "getline", "ENVIRON", "ARG", "SYMTAB", "extension", "@", "\\\n", "\r"];
    !reaches_out.iter().any(|word| program.contains(word))
        && !program.split_once("print").is_some_and(|(_, rest)| rest.replace("||", "").contains(['>', '|']))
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
