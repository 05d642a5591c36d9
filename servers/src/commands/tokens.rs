//! From the parser's tree to words and operators.
//!
//! The parser forgives, and differs from shells in corners. So every byte is accounted for again here, and whatever
//! lies between two tokens must be plain white space.

use std::ops::{ControlFlow, Range};

use parley_protocol_core::Error;
use tree_sitter::{ParseOptions, Parser, Tree};

/// How often the parser may report progress, which it does every hundred steps.
const MAX_PROGRESS: usize = 500;
/// The parser keeps the delimiters of here-documents in a buffer of 1,024 bytes.
const MAX_DELIMITER_BYTES: usize = 800;

/// The nodes that only hold tokens.
const GROUPS: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "command",
    "command_name",
    "redirected_statement",
    "file_redirect",
    "heredoc_redirect",
];
const WORDS: &[&str] = &[
    "word",
    "number",
    "string",
    "raw_string",
    "concatenation",
    "variable_assignment",
    "file_descriptor",
    "command_substitution",
    "simple_expansion",
    "==",
    "=~",
];
const OPERATORS: &[&str] = &["&&", "||", ";", "|", "|&", "(", ")", "<", ">", ">>", ">|", "&>", "&>>", ">&", "<<"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// As it is written, with its quotes.
    Word(&'a str),
    Operator(&'a str),
    Newline,
    /// Anything else.
    Unknown,
}

pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Error> {
    if delimiter_bytes(text) > MAX_DELIMITER_BYTES || text.contains('\0') {
        return Ok(vec![Token::Unknown]);
    }
    let tree = parse(text)?;
    let mut tokens = Tokens { text, end: 0, list: Vec::new(), delimiter: None };
    let mut cursor = tree.walk();
    'walk: loop {
        let node = cursor.node();
        if GROUPS.contains(&node.kind()) && cursor.goto_first_child() {
            continue;
        }
        tokens.add(node.kind(), node.byte_range());
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                break 'walk;
            }
        }
    }
    tokens.add("program", text.len()..text.len());
    tokens.list.extend((tree.root_node().has_error() || tokens.delimiter.is_some()).then_some(Token::Unknown));
    Ok(tokens.list)
}

fn parse(text: &str) -> Result<Tree, Error> {
    // To a shell these are letters, but the parser takes some of them for spaces.
    let ascii: Vec<_> = text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'%' }).collect();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(Error::new)?;
    let mut reports = 0;
    let mut is_spent = |_: &tree_sitter::ParseState| {
        reports += 1;
        if reports > MAX_PROGRESS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut is_spent);
    let tree = parser.parse_with_options(&mut |at, _| ascii.get(at..).unwrap_or_default(), None, Some(options));
    tree.ok_or_else(|| Error::new("the command is too large or too deep to be read; split it up"))
}

/// No less than the parser could keep, if every `<<` began a here-document.
fn delimiter_bytes(text: &str) -> usize {
    let length = |rest: &str| {
        let line =
            rest.trim_start_matches(|c: char| c == '-' || c.is_whitespace()).split('\n').next().unwrap_or_default();
        let is_bare = !line.starts_with(['\'', '"']) && !line.contains('\\');
        match line.find(' ').filter(|_| is_bare) {
            _ if line.ends_with('\\') => MAX_DELIMITER_BYTES,
            end => end.unwrap_or(line.len()),
        }
    };
    let starts = text.match_indices("<<").take(MAX_DELIMITER_BYTES / 8);
    starts.map(|(at, _)| 9 + length(&text[at + 2..])).sum()
}

struct Tokens<'a> {
    text: &'a str,
    /// Where the last token ended.
    end: usize,
    list: Vec<Token<'a>>,
    /// That of the here-document whose body is yet to come.
    delimiter: Option<&'a str>,
}

impl<'a> Tokens<'a> {
    fn add(&mut self, kind: &str, range: Range<usize>) {
        if kind != "heredoc_body" {
            let token = self.take(kind, range.clone());
            self.list.extend(token.unwrap_or(Some(Token::Unknown)));
            self.end = range.end;
        }
    }

    /// `None` if it is not understood.
    fn take(&mut self, kind: &str, range: Range<usize>) -> Option<Option<Token<'a>>> {
        let gap = self.text.get(self.end..range.start)?;
        let after = self.text.get(range.end..)?;
        let text = self.text.get(range)?;
        let ends_its_line = after.is_empty() || after.starts_with('\n');
        if kind == "heredoc_end" {
            return (is_here_document(self.delimiter.take()?, gap, text) && ends_its_line).then_some(None);
        }
        let space = gap.replace("\\\n", "");
        if space.contains(|c| !matches!(c, ' ' | '\t' | '\n')) || space.contains('\n') && self.delimiter.is_some() {
            return None;
        }
        self.list.extend(space.contains('\n').then_some(Token::Newline));
        let touched = self.list.last().copied().filter(|_| space.is_empty());
        let touches_a_word = matches!(touched, Some(Token::Word(_)));
        match kind {
            "program" => text.trim_matches([' ', '\t', '\n']).is_empty().then_some(None),
            "comment" => (!touches_a_word && ends_its_line && !text.contains('\n')).then_some(None),
            "heredoc_start" => self.delimiter.replace(text).is_none().then_some(Some(Token::Word("-"))),
            _ if WORDS.contains(&kind) => (!touches_a_word).then_some(Some(Token::Word(text))),
            _ if !OPERATORS.contains(&kind) || text != kind => None,
            _ => self.operator(text, touched).map(Some),
        }
    }

    fn operator(&mut self, text: &'a str, touched: Option<Token<'a>>) -> Option<Token<'a>> {
        match touched {
            Some(Token::Word(number)) if text.starts_with(['<', '>']) && number.bytes().all(|b| b.is_ascii_digit()) => {
                self.list.pop();
                (number == if text.starts_with('<') { "0" } else { "1" } || number == "2" && text.starts_with('>'))
                    .then_some(())?;
            }
            // Together they may be another operator, as `((` and `;;` are.
            Some(Token::Operator(before)) if before != ")" && (text != "(" || before == "(") => return None,
            _ => {}
        }
        Some(Token::Operator(text))
    }
}

/// Whether a shell also ends it here, and expands nothing in it.
fn is_here_document(start: &str, gap: &str, end: &str) -> bool {
    let Some(body) = gap.trim_start_matches([' ', '\t']).strip_prefix('\n') else { return false };
    let is_quoted = [format!("'{end}'"), format!("\"{end}\"")].iter().any(|quoted| quoted == start);
    !end.is_empty()
        && end.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && (is_quoted || start == end && !body.contains(['$', '`', '\\']))
        && (body.is_empty() || body.ends_with('\n'))
        && !body.lines().any(|line| line.starts_with(end))
}
