//! The simple commands in a script, each with every folder in which it may run.

use std::collections::BTreeSet;

use parley_protocol_core::{Error, Paths};

use super::tokens::{Token, tokens};
use super::word::Word;
use super::{Place, join, settings};

const MAX_STEPS: usize = 128;
const MAX_DEPTH: usize = 8;
const MAX_FOLDERS: usize = 8;

type Folders = BTreeSet<String>;

#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    pub(super) folder: String,
    pub(super) words: Vec<Word>,
    pub(super) inputs: Vec<String>,
    pub(super) outputs: Vec<String>,
    /// That it comes straight after a `|`.
    pub(super) is_piped: bool,
    /// That it is in a later part of a pipeline, and so runs beside the earlier parts.
    pub(super) is_concurrent: bool,
    /// That it has more than `words`.
    pub(super) is_partial: bool,
}

pub(super) struct Script<'a> {
    pub(super) steps: Vec<Step>,
    /// The tokens that are left, the next one last.
    rest: Vec<Token<'a>>,
    home: &'a str,
}

/// Where the shell may be after a command.
struct After {
    success: Folders,
    failure: Folders,
}

impl After {
    fn either_way(folders: Folders) -> Self {
        Self { success: folders.clone(), failure: folders }
    }

    fn all(self) -> Folders {
        &self.success | &self.failure
    }
}

impl<'a> Script<'a> {
    pub(super) fn read(text: &'a str, place: &'a Place) -> Result<Self, Error> {
        let rest = tokens(text)?.into_iter().rev().collect();
        let mut script = Self { steps: Vec::new(), rest, home: &place.home };
        script.list([place.cwd.clone()].into(), 0)?;
        Ok(script)
    }

    fn list(&mut self, mut folders: Folders, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(Error::new(format_args!("the command is nested more than {MAX_DEPTH} deep; split it up")));
        }
        while !(self.rest.is_empty() || depth > 0 && self.takes(")")) {
            if !self.takes(";") && self.rest.pop_if(|next| *next == Token::Newline).is_none() {
                folders = self.chain(&folders, depth)?;
            }
        }
        Ok(())
    }

    fn chain(&mut self, folders: &Folders, depth: usize) -> Result<Folders, Error> {
        let mut after = self.pipeline(folders, depth)?;
        loop {
            if self.takes("&&") {
                let next = self.pipeline(&after.success, depth)?;
                after = After { success: next.success, failure: &after.failure | &next.failure };
            } else if self.takes("||") {
                let next = self.pipeline(&after.failure, depth)?;
                after = After { success: &after.success | &next.success, failure: next.failure };
            } else {
                return Ok(after.all());
            }
        }
    }

    fn pipeline(&mut self, folders: &Folders, depth: usize) -> Result<After, Error> {
        let mut after = self.command(folders, depth, false)?;
        let later = self.steps.len();
        while self.takes("|") || self.takes("|&") {
            // Zsh runs the last command of a pipeline in the shell itself.
            after = After::either_way(&self.command(folders, depth, true)?.all() | folders);
        }
        self.steps[later..].iter_mut().for_each(|step| step.is_concurrent = true);
        Ok(after)
    }

    fn command(&mut self, folders: &Folders, depth: usize, is_piped: bool) -> Result<After, Error> {
        while self.rest.pop_if(|next| *next == Token::Newline).is_some() {}
        let is_subshell = self.takes("(");
        if is_subshell {
            self.list(folders.clone(), depth + 1)?;
        }
        let before = self.rest.len();
        let mut step = Step { is_piped, ..self.simple() };
        if self.rest.len() == before && !is_subshell {
            self.rest.pop();
            step.is_partial = true;
        }
        step.is_partial |= is_subshell && !step.words.is_empty();
        let mut success = folders.clone();
        if step.words.first().is_some_and(|program| program.text == "cd") {
            match self.entered(&step.words[1..], folders) {
                Some(entered) => success = entered,
                None => step.is_partial = true,
            }
        }
        // The words are the same in each, but not the files that they name.
        self.steps.extend(folders.iter().map(|folder| Step { folder: folder.clone(), ..step.clone() }));
        if self.steps.len() > MAX_STEPS {
            return Err(Error::new(format_args!("the command has more than {MAX_STEPS} steps; split it up")));
        }
        Ok(After { success, failure: folders.clone() })
    }

    fn simple(&mut self) -> Step {
        let mut step = Step::default();
        let is_part = |token: &mut Token<'_>| match token {
            Token::Operator(operator) => operator.contains(['<', '>']),
            Token::Word(_) | Token::Unknown => true,
            Token::Newline => false,
        };
        while let Some(token) = self.rest.pop_if(is_part) {
            let understood = match token {
                Token::Word(written) if step.words.is_empty() && self.is_setting(written) => Some(()),
                // Only to `echo` is one status as good as another. To Zsh, a `[` after it starts arithmetic.
                Token::Word(written)
                    if step.words.first().is_some_and(|it| it.text == "echo") && !written.contains("$?[") =>
                {
                    Word::read(&written.replace("$?", "0"), self.home).map(|word| step.words.push(word))
                }
                Token::Word(written) => Word::read(written, self.home).map(|word| step.words.push(word)),
                Token::Operator(operator) => self.redirection(operator, &mut step),
                Token::Newline | Token::Unknown => None,
            };
            step.is_partial |= understood.is_none();
        }
        step
    }

    fn redirection(&mut self, operator: &str, step: &mut Step) -> Option<()> {
        let Token::Word(written) = self.rest.pop_if(|next| matches!(next, Token::Word(_)))? else { return None };
        let target = Word::read(written, self.home).filter(|word| !word.is_glob)?.text;
        match operator {
            "<<" => return (written == "-").then_some(()),
            ">&" => return matches!(written, "1" | "2").then_some(()),
            "<" => step.inputs.push(target),
            _ => step.outputs.push(target),
        }
        Some(())
    }

    /// Where `cd` with these arguments leads. It takes `..` by the letters, and failing that, by the disk.
    fn entered(&self, arguments: &[Word], folders: &Folders) -> Option<Folders> {
        let target = match arguments {
            [] => self.home,
            [Word { text, is_glob: false }] if !text.is_empty() && !text.starts_with(['-', '+']) => text,
            _ => return None,
        };
        let entered = folders.iter().map(|folder| join(folder, target));
        let spelled = entered.clone().filter(|_| target.contains(".."));
        let entered: Folders = entered.map(|path| Paths::tidy(&path)).chain(spelled).collect();
        (folders.len() <= MAX_FOLDERS && entered.iter().all(|path| path.len() <= 4096)).then_some(entered)
    }

    fn is_setting(&self, written: &str) -> bool {
        // With a quote in its name, it would be a program.
        let is_bare = written.split_once('=').is_some_and(|(name, _)| !name.contains(['"', '\'', '\\']));
        is_bare && Word::read(written, self.home).is_some_and(|word| !word.is_glob && settings::is_harmless(&word.text))
    }

    fn takes(&mut self, operator: &'a str) -> bool {
        self.rest.pop_if(|next| *next == Token::Operator(operator)).is_some()
    }
}
