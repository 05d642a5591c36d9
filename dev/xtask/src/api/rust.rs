//! The declarations in the documentation of `parley-protocol`.
//!
//! Only rustdoc's HTML follows the re-exports from other crates, of which that crate mostly consists.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value;
use xshell::cmd;

use crate::context::{Context, WORKSPACE};

/// Those that `sdk/Cargo.toml` depends on.
const OUTSIDE_CRATES: [&str; 2] = ["futures_util", "serde"];

pub(super) fn describe(cx: &Context) -> Result<String> {
    let folder = cx.sh.create_temp_dir()?;
    document(cx, folder.path())?;
    let pages = folder.path().join("parley_protocol");
    let index = cx.sh.read_file(pages.join("all.html"))?;
    let link = Regex::new(r#"<li><a href="([^"\#]+\.html)">([^<]+)</a>"#)?;
    let mut lines = BTreeSet::new();
    for (_, [page, name]) in link.captures_iter(&index).map(|found| found.extract()) {
        lines.extend(declarations(cx, &pages.join(page))?.iter().map(|text| format!("{name}: {text}\n")));
    }
    ensure!(!lines.is_empty(), "rustdoc's pages have changed their form");
    Ok(lines.into_iter().collect())
}

/// Runs rustdoc against the workspace's build. `cargo doc` would first check every dependency again.
fn document(cx: &Context, out: &Path) -> Result<()> {
    let messages = cmd!(cx.sh, "cargo build --quiet {WORKSPACE...} --message-format=json-render-diagnostics").read()?;
    let mut flags = Vec::new();
    for line in messages.lines() {
        let message: Value = line.parse()?;
        let texts = |field: &str| message[field].as_array().into_iter().flatten().filter_map(Value::as_str);
        let name = message["target"]["name"].as_str().unwrap_or_default();
        let Some(library) = texts("filenames").find(|file| file.ends_with(".rlib")) else { continue };
        if name == "parley_protocol" {
            flags.extend(texts("features").map(|feature| format!("--cfg=feature=\"{feature}\"")));
        } else if name.starts_with("parley_protocol_") || OUTSIDE_CRATES.contains(&name) {
            flags.push(format!("--extern={name}={library}"));
        }
    }
    let built = cx.target.join("debug/deps");
    let rustdoc =
        cmd!(cx.sh, "rustdoc sdk/src/lib.rs --crate-name parley_protocol --edition 2024 -L dependency={built}");
    Ok(rustdoc.args(flags).arg("--out-dir").arg(out).quiet().run()?)
}

/// An item, its methods and its traits, without the methods that those traits dictate.
///
/// rustdoc drops the `Item` of some iterators; sdk/tests/item_types.rs holds those.
fn declarations(cx: &Context, page: &Path) -> Result<Vec<String>> {
    let html = cx.sh.read_file(page)?;
    let own = html.split(r#"id="blanket-implementations""#).next().unwrap_or_default();
    let (inherent, traits) = own.split_once(r#"-implementations" class="section-header""#).unwrap_or((own, ""));
    let inherent = inherent.split(r#"id="deref-methods"#).next().unwrap_or_default();
    let items = Regex::new(r#"(?s)(?:<pre class="rust item-decl">|<h4 class="code-header">)(.*?)</(?:pre|h4)>"#)?;
    let impls = Regex::new(r#"(?s)(?:<h3 class="code-header">|<h4 class="code-header">type )(.*?)</h[34]>"#)?;
    let markup = Regex::new(r"(?s)<summary.*?</summary>|<[^>]*>|ⓘ")?;
    // These come and go with the compiler's version.
    let unstable = Regex::new(r"\b(Freeze|UnsafeUnpin|StructuralPartialEq|TrivialClone|(Ref)?UnwindSafe) for ")?;
    let text = |found: regex::Captures<'_>| {
        let plain = markup.replace_all(&found[1].replace("<div", " <div"), "").into_owned();
        html_escape::decode_html_entities(&plain).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let all = items.captures_iter(inherent).chain(impls.captures_iter(traits)).map(text);
    Ok(all.filter(|line| !unstable.is_match(line)).collect())
}
