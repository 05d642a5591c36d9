//! The declarations in the generated Kotlin, without uniffi's own machinery.

use anyhow::{Result, ensure};
use regex::Regex;

use crate::context::Context;
use crate::release::kotlin;

pub(super) fn describe(cx: &Context) -> Result<String> {
    let folder = cx.sh.create_temp_dir()?;
    kotlin::generate(cx, folder.path())?;
    let source = cx.sh.read_file(folder.path().join(kotlin::SOURCE))?;
    let bare = Regex::new(r"(?s)/\*.*?\*/|//[^\n]*|`|kotlin\.")?.replace_all(&source, "");
    // What comes before the first interface of ours is uniffi's.
    let ours = &bare[bare.find("public interface EngineInterface").unwrap_or(0)..];
    let declarations = Regex::new(concat!(
        r"(?m)^public interface \w+Interface \{[^}]*\}",
        r"|^data class \w+ \((?s:.*?)\n\)",
        r"|^enum class \w+ \{[^;]*",
        r"|^open class \w+: .*",
        r"|class \w+\(.*\) ?: (Parley)?Exception",
        // Functions at the top and in companions. A class's own methods are those of its interface.
        r"|(?:^|\)) +fun \w+\(.*\): \w+",
    ))?;
    let words = |found: regex::Match<'_>| {
        found.as_str().trim_start_matches(')').split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let lines: Vec<_> =
        declarations.find_iter(ours).map(words).filter(|line| !line.starts_with("fun uniffi")).collect();
    ensure!(lines.iter().any(|line| line.starts_with("fun generate(")), "uniffi's Kotlin has changed its form");
    Ok(lines.join("\n"))
}
