//! Reading JSON text (RFC 8259).

use alloc::{string::String, vec::Vec};
use core::fmt;

use super::write::plain_len;
use super::{MAX_BYTES, MAX_DEPTH, Number, Object, Text, Value, too_deep};
use crate::error::{Error, Excerpt, Result};

/// Reads JSON text. A repeated key or a lone surrogate is an error, because readers disagree on what they mean.
pub fn parse(text: &str) -> Result<Value> {
    Parser { text, at: 0, refuses_repeats: true, inexact: Inexact::Rounded }.document()
}

/// Reads a request that will be acted on. It is as [`parse`], but a number that would be rounded is an error.
#[doc(hidden)]
pub fn parse_exact(text: &str) -> Result<Value> {
    Parser { text, at: 0, refuses_repeats: true, inexact: Inexact::Refused }.document()
}

/// Reads JSON that will only be shown. The last value of a repeated key wins, in the first one's place.
pub fn parse_for_lens(text: &str) -> Result<Value> {
    Parser { text, at: 0, refuses_repeats: false, inexact: Inexact::Rounded }.document()
}

/// Reads another program's reply. It is as [`parse_for_lens`], but a number that would be rounded becomes a string.
#[doc(hidden)]
pub fn parse_keeping_digits(text: &str) -> Result<Value> {
    Parser { text, at: 0, refuses_repeats: false, inexact: Inexact::Quoted }.document()
}

/// What becomes of a number that neither a 64-bit integer nor a double can hold.
#[derive(Clone, Copy)]
enum Inexact {
    Rounded,
    Refused,
    Quoted,
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    refuses_repeats: bool,
    inexact: Inexact,
}

/// Boxed, so that the results on the parser's hot path and its stack frames stay small.
type Parsed<T> = Result<T, alloc::boxed::Box<Error>>;

/// Grows a long list by an eighth, where `Vec` would double it, so that memory stays in step with the text.
#[inline]
fn push<T>(list: &mut Vec<T>, item: T) {
    if list.len() == list.capacity() && list.len() >= 1024 {
        list.reserve_exact(list.len() / 8);
    }
    list.push(item);
}

impl<'a> Parser<'a> {
    fn document(mut self) -> Result<Value> {
        if self.text.len() > MAX_BYTES {
            return Err(Error::new(format_args!("the JSON is longer than {MAX_BYTES} bytes")));
        }
        let mut value = Value::Null;
        let value = self.read_into(&mut value, 0).and_then(|()| match self.next_token() {
            None => Ok(value),
            Some(_) => self.expected("the end of the text"),
        });
        value.map_err(|error| *error)
    }

    /// Fills `place`, which is null. To return a value and then move it would take longer than to read it.
    fn read_into(&mut self, place: &mut Value, depth: usize) -> Parsed<()> {
        match self.next_token() {
            Some(b'"') => match self.plain_string() {
                Some(text) => *place = Value::String(text.into()),
                None => *place = Value::String(self.escaped_string()?),
            },
            Some(b'-' | b'0'..=b'9') => match Number::short_prefix(self.rest()) {
                Some((number, length)) => (*place, self.at) = (Value::Number(number), self.at + length),
                None => *place = self.number()?,
            },
            Some(b'[' | b'{') if depth == MAX_DEPTH => return self.fault(too_deep()),
            Some(b'[') => return self.array(place, depth + 1),
            Some(b'{') => return self.object(place, depth + 1),
            _ if self.eat_word("true") => *place = Value::Bool(true),
            _ if self.eat_word("false") => *place = Value::Bool(false),
            _ if self.eat_word("null") => {}
            _ => return self.expected("a value"),
        }
        Ok(())
    }

    #[inline(never)]
    fn array(&mut self, place: &mut Value, depth: usize) -> Parsed<()> {
        let mut items = Vec::new();
        self.at += 1;
        while !self.eat_token(b']') {
            if !items.is_empty() && !self.eat_token(b',') {
                return self.expected("`,` or `]`");
            }
            push(&mut items, Value::Null);
            items.last_mut().map_or(Ok(()), |item| self.read_into(item, depth))?;
        }
        *place = Value::Array(items);
        Ok(())
    }

    #[inline(never)]
    fn object(&mut self, place: &mut Value, depth: usize) -> Parsed<()> {
        let mut entries = Vec::new();
        self.at += 1;
        while !self.eat_token(b'}') {
            if !entries.is_empty() && !self.eat_token(b',') {
                return self.expected("`,` or `}`");
            }
            if self.next_token() != Some(b'"') {
                return self.expected("a key in double quotes");
            }
            push(&mut entries, Default::default());
            let Some((key, value)) = entries.last_mut() else { continue };
            match self.plain_string() {
                Some(text) => *key = Text::from(text),
                None => *key = self.escaped_string()?,
            }
            if !self.eat_token(b':') {
                return self.expected("`:`");
            }
            self.read_into(value, depth)?;
        }
        match Object::put_in_order(&mut entries) {
            Some(key) if self.refuses_repeats => {
                return self.fault(format_args!("the key \"{}\" is repeated in the object that ends", Excerpt(&key)));
            }
            _ => *place = Value::Object(Object(entries)),
        }
        Ok(())
    }

    /// Reads the string that starts here, if it has no escape.
    #[inline]
    fn plain_string(&mut self) -> Option<&'a str> {
        let start = self.at + 1;
        let end = start + plain_len(self.text.as_bytes().get(start..)?);
        let text = self.text.get(start..end).filter(|_| self.text.as_bytes().get(end) == Some(&b'"'))?;
        self.at = end + 1;
        Some(text)
    }

    #[inline(never)]
    fn escaped_string(&mut self) -> Parsed<Text> {
        self.at += 1;
        let mut text = String::from(self.plain_run());
        while !self.eat(b'"') {
            match self.peek() {
                Some(b'\\') => text.push(self.escape()?),
                Some(_) => return self.fault("a line break or other control character in a string is not escaped"),
                None => return self.expected("the closing `\"`"),
            }
            text.push_str(self.plain_run());
        }
        Ok(text.into())
    }

    #[inline]
    fn plain_run(&mut self) -> &'a str {
        let start = self.at;
        self.at += plain_len(self.rest());
        self.since(start)
    }

    fn escape(&mut self) -> Parsed<char> {
        let character = match self.rest().get(1) {
            Some(b'u') => return self.unicode_escape(),
            Some(&literal @ (b'"' | b'\\' | b'/')) => char::from(literal),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return self.fault("an unknown escape (write a backslash as `\\\\`)"),
        };
        self.at += 2;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Parsed<char> {
        let Some(first) = self.code_unit_at(self.at) else { return self.fault("`\\u` lacks its four hex digits") };
        let units = [Some(first), self.code_unit_at(self.at + 6)];
        let Some(Ok(character)) = char::decode_utf16(units.into_iter().flatten()).next() else {
            return self.fault("a lone surrogate");
        };
        self.at += 6 * character.len_utf16();
        Ok(character)
    }

    fn code_unit_at(&self, start: usize) -> Option<u16> {
        let digits = self.text.get(start..start + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }

    #[inline(never)]
    fn number(&mut self) -> Parsed<Value> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        let integer_end = self.at;
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _signed = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        let text = self.since(start);
        if self.at == integer_end
            && let Ok(integer) =
                text.parse::<i64>().map(Number::from).or_else(|_| text.parse::<u64>().map(Number::from))
        {
            return Ok(integer.into());
        }
        match (text.parse().ok().and_then(Number::from_f64), self.inexact) {
            (Some(number), Inexact::Rounded) => Ok(number.into()),
            (Some(number), _) if number.has_the_digits_of(text) => Ok(number.into()),
            (_, Inexact::Quoted) => Ok(text.into()),
            (Some(_), _) => Err(Error::new(format_args!(
                "the number {} would lose digits; give it as a string, or with fewer digits",
                Excerpt(text)
            ))
            .into()),
            (None, _) => self.fault("a number is too large"),
        }
    }

    fn digits(&mut self) -> Parsed<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { self.expected("a digit") } else { Ok(()) }
    }

    /// Skips white space, and gives the byte after it.
    #[inline]
    fn next_token(&mut self) -> Option<u8> {
        while matches!(self.peek(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.peek()
    }

    #[inline]
    fn eat_token(&mut self, byte: u8) -> bool {
        self.next_token();
        self.eat(byte)
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline]
    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let rest = self.text.get(self.at..).unwrap_or_default();
        match rest.chars().next() {
            Some(found) => self.fault(format_args!(
                "expected {what} but found `{}`{}",
                Excerpt(found.encode_utf8(&mut [0; 4])),
                likely_cause(self.since(0), rest)
            )),
            None => self.fault(format_args!("expected {what} but the text ends")),
        }
    }

    #[cold]
    fn fault<T>(&self, problem: impl fmt::Display) -> Parsed<T> {
        Err(self.located(&problem).into())
    }

    fn located(&self, problem: &dyn fmt::Display) -> Error {
        let lines = self.since(0).split('\n');
        let column = lines.clone().next_back().map_or(0, |line| line.chars().count()) + 1;
        Error::new(format_args!("invalid JSON: {problem} at line {}, column {column}", lines.count()))
    }
}

/// What people often type into JSON that is not JSON.
fn likely_cause(before: &str, rest: &str) -> &'static str {
    match rest.as_bytes() {
        [b'/' | b'#', ..] => " (JSON has no comments)",
        [b'`', ..] => " (remove the Markdown fence)",
        [b'\'', ..] => " (JSON strings take double quotes)",
        [b']' | b'}', ..] if before.trim_end().ends_with(',') => " (remove the comma before it)",
        _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => " (JSON has no such number)",
        _ if rest.starts_with(['“', '”', '‘', '’']) => " (JSON strings take straight double quotes)",
        _ if rest.starts_with(|c: char| c.is_whitespace() && !c.is_ascii()) => " (replace it with a plain space)",
        [b'{', ..] if before.trim_end().ends_with('}') => " (put several objects in one array, with commas between)",
        _ => "",
    }
}
