//! `parley completions`.

use clap::{Args, CommandFactory as _};
use clap_complete::Shell;
use parley_protocol::json::Object;

use crate::Arguments;
use crate::exit::{Outcome, Status};
use crate::output::Output;

#[derive(Args)]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, output: Output) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "parley", &mut script);
        let script = String::from_utf8_lossy(&script);
        output
            .print(&Object::new().with("shell", self.shell.to_string()).with("script", &*script), script.trim_end())?;
        Ok(Status::Done)
    }
}
