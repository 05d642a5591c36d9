//! The HTML that documents put in their descriptions, as text. A whole parser is too large for the npm package.

/// Tags that part words.
#[rustfmt::skip]
const BLOCKS: [&str; 27] = [
    "blockquote", "body", "br", "center", "dd", "div", "dl", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "head", "hr", "html",
    "li", "ol", "p", "pre", "table", "td", "th", "title", "tr", "ul",
];
#[rustfmt::skip]
const INLINE: [&str; 22] = [
    "a", "b", "code", "em", "font", "i", "img", "kbd", "link", "meta", "script", "small", "span", "strong", "style", "sub",
    "sup", "tbody", "thead", "tt", "u", "var",
];
#[rustfmt::skip]
const ENTITIES: [(&str, char); 16] = [
    ("amp", '&'), ("apos", '\''), ("copy", '©'), ("gt", '>'), ("hellip", '…'), ("ldquo", '“'), ("lsquo", '‘'), ("lt", '<'),
    ("mdash", '—'), ("nbsp", ' '), ("ndash", '–'), ("quot", '"'), ("rdquo", '”'), ("reg", '®'), ("rsquo", '’'), ("trade", '™'),
];
const MAX_TAG_BYTES: usize = 1000;

/// What only looks like a tag stays, such as `<owner>/<repo>`, `a < b`, or a `<title>` that is never closed.
pub(crate) fn without_html(html: &str) -> String {
    if !html.contains(['<', '&']) {
        return html.into();
    }
    let lower = html.to_ascii_lowercase();
    let is_closed = |name: &&str| matches!(*name, "p" | "br" | "hr" | "li") || lower.contains(&format!("</{name}>"));
    let closed: Vec<_> = BLOCKS.into_iter().chain(INLINE).filter(is_closed).collect();
    let mut text = String::new();
    let mut at = 0;
    while let Some(start) = html[at..].find(['<', '&']).map(|offset| at + offset) {
        text += &html[at..start];
        let replaced = tag(&lower[start..], &closed).or_else(|| entity(&html[start..]));
        let (length, character) = replaced.unwrap_or((1, html[start..].chars().next()));
        text.extend(character);
        at = start + length;
    }
    text + &html[at..]
}

/// The length of the tag at the start of `lower`, and what stands for it.
fn tag(lower: &str, closed: &[&str]) -> Option<(usize, Option<char>)> {
    let inside = lower.strip_prefix('<')?;
    let end = inside.bytes().take(MAX_TAG_BYTES).position(|byte| matches!(byte, b'<' | b'>'))?;
    let inside = inside[..=end].strip_suffix('>')?;
    let name = inside.trim_start_matches('/').split(|next: char| next.is_whitespace() || next == '/').next()?;
    let is_known = BLOCKS.contains(&name) || INLINE.contains(&name);
    if !inside.starts_with('!') && !(is_known && (closed.contains(&name) || inside.contains('='))) {
        return None;
    }
    let length = match inside.split_whitespace().next() {
        Some("script" | "style") => lower.find(&format!("</{name}>")).unwrap_or(lower.len()),
        _ => end + 2,
    };
    Some((length, BLOCKS.contains(&name).then_some(' ')))
}

/// The length of the character reference at the start of `html`, and its character.
fn entity(html: &str) -> Option<(usize, Option<char>)> {
    let inside = html.strip_prefix('&')?;
    let name = &inside[..inside.bytes().take(10).position(|byte| byte == b';')?];
    let character = match name.strip_prefix('#') {
        Some(number) => {
            let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)
                .filter(|it| !it.is_control() || it.is_whitespace())?
        }
        None => ENTITIES.iter().find(|(own, _)| *own == name)?.1,
    };
    Some((name.len() + 2, Some(character)))
}
