//! Checks that each relative link in the Markdown files leads to a file, and to a heading if it names one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::context::Context;

pub(crate) fn run(cx: &Context) -> Result<()> {
    let mut pages = BTreeMap::new();
    for file in cx.files("*.md")? {
        pages.insert(file.canonicalize()?, Page::read(&cx.sh.read_file(&file)?));
    }
    let broken = broken(&pages);
    ensure!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
    Ok(())
}

fn broken(pages: &BTreeMap<PathBuf, Page>) -> Vec<String> {
    let holds = |from: &Path, link: &str| {
        let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
        let file = if path.is_empty() { from.to_owned() } else { from.with_file_name(path) };
        let has_anchor = |page: &Page| anchor.is_empty() || page.anchors.iter().any(|known| known == anchor);
        file.canonicalize().is_ok_and(|file| pages.get(&file).is_none_or(has_anchor))
    };
    let links = pages.iter().flat_map(|(file, page)| page.links.iter().map(move |link| (file, link)));
    links.filter(|(file, link)| !holds(file, link)).map(|(file, link)| format!("{}: {link}", file.display())).collect()
}

#[derive(Default)]
struct Page {
    anchors: Vec<String>,
    links: Vec<String>,
}

impl Page {
    fn read(markdown: &str) -> Self {
        let mut page = Self::default();
        let mut text = String::new();
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !dest_url.contains(':') => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                _ => {}
            }
        }
        page
    }
}

/// As GitHub makes it, for the first heading with this text.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_file_or_heading_is_found() {
        let file = Context::new("dev").unwrap().root.join("README.md").canonicalize().unwrap();
        let markdown = "# `parley call`, again\n\
            [a](#parley-call-again) [b](README.md#gone) ![c](gone.png) [d](docs) [e](https://example.com) `[f](code)`";
        let found = broken(&[(file.clone(), Page::read(markdown))].into());
        assert_eq!(found, ["README.md#gone", "gone.png"].map(|link| format!("{}: {link}", file.display())));
    }
}
