//! Text for a page: nothing in it hides, and no number in it can be misread.

use parley_protocol_core::lens::printable;
use parley_protocol_core::terms::words_between;

const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
/// A longer word may not fit on a phone's line, so only the numbers in it are kept whole.
const WORD_CHARS: usize = 24;
/// The flags of England, Scotland and Wales, which are spelled with characters that are otherwise invisible.
const FLAGS: [&str; 3] = [
    "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// As [`printable`], but a joiner stays where it shapes an emoji or a word.
pub(crate) fn legible(text: &str) -> String {
    let mut shown = String::new();
    let mut rest = text;
    let mut previous = ' ';
    while let Some(character) = rest.chars().next() {
        let flag = FLAGS.iter().find(|flag| character == '🏴' && rest.starts_with(**flag));
        let (piece, after) = rest.split_at(flag.map_or(character.len_utf8(), |flag| flag.len()));
        let next = after.chars().next().unwrap_or(' ');
        let joins_emoji = character == JOINER && (is_emoji(previous) || previous == '\u{fe0f}') && is_emoji(next);
        let shapes_word = matches!(character, JOINER | NON_JOINER) && is_cursive(previous) && is_cursive(next);
        shown += &if flag.is_some() || joins_emoji || shapes_word { piece.into() } else { printable(piece) };
        previous = character;
        rest = after;
    }
    shown
}

fn is_emoji(character: char) -> bool {
    matches!(character, '\u{2194}'..='\u{2195}' | '\u{2600}'..='\u{27bf}' | '\u{2b1b}' | '\u{1f300}'..='\u{1faff}')
}

/// A letter or a mark of the Arabic script, or of one of India's or Sri Lanka's.
fn is_cursive(character: char) -> bool {
    matches!(character, '\u{620}'..='\u{6d5}' | '\u{900}'..='\u{dff}') && !character.is_numeric()
}

/// `text` in pieces, of which every second one holds a number and must stay on one line.
pub(crate) fn pieces(text: &str) -> Vec<&str> {
    let mut whole = Vec::<(usize, usize)>::new();
    let mut start = 0;
    for word in text.split_inclusive(char::is_whitespace) {
        let bare = word.trim_end();
        let follows_number =
            text[..start].strip_suffix(' ').is_some_and(|it| it.ends_with(|c: char| c.is_ascii_digit()));
        match whole.last_mut() {
            Some((_, end)) if follows_number && is_currency(bare) => *end = start + bare.len(),
            _ if !bare.contains(char::is_numeric) => {}
            _ if bare.chars().count() <= WORD_CHARS => whole.push((start, start + bare.len())),
            _ => whole.extend(numbers_in(bare).map(|(from, to)| (start + from, start + to))),
        }
        start += word.len();
    }
    let ends = whole.into_iter().flat_map(<[usize; 2]>::from).chain([text.len()]);
    ends.scan(0, |from, to| Some(&text[std::mem::replace(from, to)..to])).collect()
}

/// Where each run of digits, with its sign and separators, starts and ends.
fn numbers_in(word: &str) -> impl Iterator<Item = (usize, usize)> {
    let is_other = |character: char| !character.is_numeric() && !".,-+".contains(character);
    let runs = word.split_inclusive(is_other).scan(0, move |start, piece| {
        let from = std::mem::replace(start, *start + piece.len());
        Some((from, from + piece.trim_end_matches(is_other).len()))
    });
    runs.filter(|&(from, to)| word[from..to].contains(char::is_numeric))
}

fn is_currency(word: &str) -> bool {
    let code = word.trim_end_matches([',', '.', ';', ')']);
    code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// A plain decimal number with its thousands separated. Anything else is `None`.
pub(crate) fn grouped(number: &str) -> Option<String> {
    let unsigned = number.strip_prefix('-').unwrap_or(number);
    let (whole, fraction) = unsigned.split_at(unsigned.find('.').unwrap_or(unsigned.len()));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole) || whole.starts_with('0') || !fraction.strip_prefix('.').is_none_or(is_digits) {
        return None;
    }
    let mut shown = String::from(&number[..number.len() - unsigned.len()]);
    for (place, digit) in whole.chars().enumerate() {
        shown.extend((place > 0 && (whole.len() - place) % 3 == 0).then_some(','));
        shown.push(digit);
    }
    Some(shown + fraction)
}

/// `words` with the thousands separated in each amount of money.
pub(crate) fn with_amounts(words: &str) -> String {
    let mut words = words.split(' ').peekable();
    let mut shown = Vec::new();
    while let Some(word) = words.next() {
        let is_amount = words.peek().is_some_and(|next| is_currency(next));
        shown.push(is_amount.then(|| grouped(word)).flatten().unwrap_or_else(|| word.into()));
    }
    shown.join(" ")
}

/// The words of a name such as `sendEmail` or `postal_code`, in lower case. Digits and other scripts stay.
pub(crate) fn words_of(name: &str) -> Vec<String> {
    words_between(name, |character| " _-.[]".contains(character))
}
