//! What a tools file says of a program that a shell runs.

use parley_protocol_core::{Class, Error, Risk};
use serde::Deserialize;
use serde::de::value::{Error as WordError, StrDeserializer};

use super::Word;
use super::urls::{Reach, reach};

/// The description of a program, or of one of its subcommands.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
#[non_exhaustive]
pub struct Usage {
    /// What it does. With none, it only leads to subcommands.
    pub class: Option<Class>,
    /// Its risk, if that is not low.
    pub risk: Option<Risk>,
    /// The flags that are understood.
    pub flags: Vec<Flag>,
    /// What its operands are, in order. The last one repeats.
    pub operands: Vec<Role>,
    /// The programs that it may be told to run.
    pub runs: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    class: Option<Word<Class>>,
    risk: Option<Word<Risk>>,
    #[serde(default)]
    flags: String,
    #[serde(default)]
    operands: String,
    #[serde(default)]
    runs: String,
}

/// One flag: `-v`, `-n=`, `-o=write`, `--color?` or `-r:tree`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Flag {
    /// With its dashes. `-#` is any number, `*` any flag, and `-D*` any that starts so and is set to a truth or a number.
    pub name: String,
    /// What its value is, if it needs one.
    pub value: Option<Role>,
    /// That it may have some text after a `=`.
    pub may_have_text: bool,
    /// What it changes about the command.
    pub mode: Option<Mode>,
}

/// What an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Nothing that is opened or run.
    Text,
    /// A plain name, which cannot be a path or a setting.
    Name,
    /// What to search for. Given by a flag, it is no longer an operand.
    Pattern,
    /// A file that is read.
    Read,
    /// A folder that is read with all inside it.
    Tree,
    /// A folder that is searched as ripgrep does, without its hidden and ignored files.
    Search,
    /// As ripgrep's `--glob`.
    Filter,
    /// As ripgrep's `--type`.
    Type,
    /// As grep's `--include`.
    Include,
    /// As grep's `--exclude`.
    Exclude,
    /// As grep's `--exclude-dir`.
    Skip,
    /// A file or folder that is written.
    Write,
    /// One that is deleted.
    Delete,
    /// One that is copied to the last operand.
    Copy,
    /// One that is moved there.
    Move,
    /// One that is linked from there.
    Link,
    /// A file or folder that is built, tested or formatted.
    In,
    /// The folder to work in.
    Folder,
    /// A URL that is fetched.
    Url,
    /// A Git remote, by name or address.
    Remote,
    /// The name of one of the project's tasks.
    Task,
    /// A task whose name says that it builds, tests or tidies.
    Chore,
    /// A script of the project, whose name says so.
    Script,
    /// An `awk` program that only prints.
    Awk,
    /// A `sed` script that only prints, deletes or substitutes.
    Sed,
    /// A `jq` filter that uses only its input.
    Jq,
    /// A format that starts with `+`.
    Format,
}

/// What a flag changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Folders are read with all inside them, and links are copied as links.
    Tree,
    /// The same, but through the links in them.
    Links,
    /// A search also reads hidden files.
    Hidden,
    /// A search also reads ignored files. Given twice, it reads hidden ones too.
    Ignored,
    /// The files that would be read are written.
    Write,
    /// The command reaches other machines.
    Send,
    /// It can destroy work.
    Risky,
}

impl TryFrom<Written> for Usage {
    type Error = Error;

    fn try_from(Written { class, risk, flags, operands, runs }: Written) -> Result<Self, Error> {
        if class == Some(Word(Class::Purchase)) {
            return Err(Error::new("a command has no price; leave it undescribed, and every call asks"));
        }
        Ok(Self {
            class: class.map(|word| word.0),
            risk: risk.map(|word| word.0),
            flags: flags.split_whitespace().map(Flag::parse).collect::<Result<_, _>>()?,
            operands: operands.split_whitespace().map(word).collect::<Result<_, _>>()?,
            runs: runs.split_whitespace().map(Into::into).collect(),
        })
    }
}

impl Flag {
    fn parse(text: &str) -> Result<Self, Error> {
        if !text.starts_with('-') && text != "*" {
            return Err(Error::new(format_args!("{text} is not a flag; write them like \"-v --out=write\"")));
        }
        let (rest, mode) = text.split_once(':').map_or((text, None), |(rest, mode)| (rest, Some(mode)));
        let (name, role) = rest.split_once('=').map_or((rest, None), |(name, role)| (name, Some(role)));
        Ok(Self {
            name: name.trim_end_matches('?').into(),
            value: role.map(|role| if role.is_empty() { Ok(Role::Text) } else { word(role) }).transpose()?,
            may_have_text: name.ends_with('?'),
            mode: mode.map(word).transpose()?,
        })
    }
}

fn word<'a, T: Deserialize<'a>>(text: &str) -> Result<T, Error> {
    T::deserialize(StrDeserializer::<WordError>::new(text)).map_err(Error::new)
}

/// The host that a URL names, in its one spelling. A `file:` URL has none.
pub fn host_of(url: &str) -> Option<String> {
    match reach(url) {
        Ok(Reach::Host(host)) => Some(host),
        Ok(Reach::File(_)) | Err(_) => None,
    }
}
