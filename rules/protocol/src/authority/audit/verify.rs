//! Checking an export with nothing but the authority's key.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Claim, Error, PublicKey, Statement};
use serde::Serialize;

use super::{HEADER, Mark, chained};

/// No line of an export is longer, in bytes.
pub const MAX_LINE_BYTES: usize = 2 << 20;

/// What a sound export holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Who sealed it.
    pub authority: PublicKey,
    /// Whose log it is.
    pub principal: PublicKey,
    /// How many entries it has.
    pub entries: i64,
    /// When it was sealed. It says nothing of what came later.
    pub sealed: i64,
}

/// Takes an export a line at a time, and keeps none of it.
#[derive(Debug, Default)]
pub struct Verifier {
    trusted: Vec<PublicKey>,
    lines: u64,
    entries: i64,
    hash: String,
    /// How many entries the last checkpoint covers, and its line.
    checkpoint: (i64, u64),
    /// The authority and the principal of the signed lines so far.
    parties: Option<(PublicKey, PublicKey)>,
    summary: Option<Summary>,
}

impl Verifier {
    /// A verifier that takes the word of these authorities. Anyone can seal a forgery with a key of their own.
    pub fn new(trusted: Vec<PublicKey>) -> Self {
        Self { trusted, ..Self::default() }
    }

    /// How many entries it has taken.
    pub fn entries(&self) -> i64 {
        self.entries
    }

    /// Takes the next line, with its line end. A byte order mark and CRLF, which saving a file may add, are passed over.
    pub fn line(&mut self, line: &[u8]) -> Result<(), Error> {
        self.lines += 1;
        self.take(line).map_err(|why| Error::new(format_args!("line {}: {why}", self.lines)))
    }

    /// What the export holds, if it is whole.
    pub fn finish(self) -> Result<Summary, Error> {
        match self.lines {
            0 => Err(Error::new("it is empty; even the export of an empty log has a seal")),
            lines => self
                .summary
                .ok_or_else(|| Error::new(format_args!("it ends at line {lines} with no seal, so it is cut short"))),
        }
    }

    fn take(&mut self, line: &[u8]) -> Result<(), String> {
        if self.summary.is_some() {
            return Err("something follows the seal".into());
        }
        if self.lines == 1 && line.starts_with(b"\xff\xfe") {
            return Err("it is UTF-16, as PowerShell's > writes; save it as UTF-8".into());
        }
        let line = line.strip_suffix(b"\n").ok_or("it has no line end, so the export is cut short")?;
        let line = str::from_utf8(line.strip_suffix(b"\r").unwrap_or(line)).map_err(|_| "it is not UTF-8")?;
        if self.lines == 1 {
            return header(line.strip_prefix('\u{feff}').unwrap_or(line));
        }
        let quoted = |start| line.strip_prefix(start)?.strip_suffix("\"}");
        if let Some(token) = quoted(r#"{"checkpoint":""#) {
            self.mark("checkpoint", token)?;
            if self.entries == std::mem::replace(&mut self.checkpoint, (self.entries, self.lines)).0 {
                return Err("this checkpoint covers nothing new".into());
            }
        } else if let Some(token) = quoted(r#"{"seal":""#) {
            self.summary = Some(self.mark("export", token)?);
        } else {
            let number = line.strip_prefix(r#"{"n":"#).and_then(|rest| rest.split_once(',')?.0.parse::<i64>().ok());
            let number = number.ok_or("it is not an entry, a checkpoint or a seal")?;
            self.entries += 1;
            if number != self.entries {
                return Err(format!(
                    "this is entry {number} where {} belongs, so lines were dropped or moved",
                    self.entries
                ));
            }
            self.hash = chained(&self.hash, line);
        }
        Ok(())
    }

    fn mark(&mut self, wanted: &str, token: &str) -> Result<Summary, String> {
        let statement = Statement::verify(token).map_err(|error| error.to_string())?;
        let mark: Mark = match statement.claim() {
            Claim::Other { typ, body } if typ == wanted => json::from_value(body).map_err(|error| error.to_string())?,
            _ => return Err("it holds another kind of statement".into()),
        };
        let authority = statement.issuer();
        let (covered, since) = self.checkpoint;
        if !self.trusted.contains(&authority) {
            return Err(format!("it is signed by {authority}, which is not an authority that is trusted here"));
        }
        if *self.parties.get_or_insert((authority, mark.aud)) != (authority, mark.aud) {
            return Err("it belongs to another log".into());
        }
        if mark.entries != self.entries {
            return Err(format!("it covers {} entries, but {} come before it", mark.entries, self.entries));
        }
        if mark.previous != covered {
            return Err("a checkpoint before it is missing".into());
        }
        if mark.hash != self.hash {
            return Err(format!("an entry between line {} and here has been changed", since + 1));
        }
        Ok(Summary { authority, principal: mark.aud, entries: mark.entries, sealed: statement.issued_at() })
    }
}

fn header(line: &str) -> Result<(), String> {
    let fields = json::parse(line).ok().filter(|it| it.get("format").and_then(Value::as_str) == Some("parley-audit"));
    match fields.and_then(|fields| fields.get("version")?.as_integer()) {
        _ if line == HEADER => Ok(()),
        Some(later @ 2..) => {
            Err(format!("the export has version {later}, and this release of Parley knows only 1; upgrade Parley"))
        }
        _ => Err(format!("an export starts with exactly {HEADER}")),
    }
}
