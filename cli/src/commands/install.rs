//! `parley install` and `uninstall`: the bridge's entry in MCP clients' configuration.

use std::env;
use std::path::{self, PathBuf};

use clap::{Args, ValueEnum as _};
use parley_protocol_core::lens::printable;
use parley_protocol_host::System;
use parley_protocol_machines::{agent_file, home};
use serde::Serialize;

use crate::clients::{Client, Servers};
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Install {
    /// The clients to change; by default, those that are set up for this user
    clients: Vec<Client>,

    /// Change this file instead: the named client's, or one whose path or keys tell its format
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The server's name in the client
    #[arg(long, default_value = "parley")]
    name: String,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Change {
    file: String,
    changed: bool,
    dry_run: bool,
}

impl Install {
    pub(crate) fn install(self, output: Output) -> Outcome {
        // A client starts its servers in a folder, and with a PATH, of its own.
        let program = as_text(env::current_exe()?)?;
        let home = home::named("PARLEY_HOME", &System)?.map(|home| as_text(path::absolute(home)?)).transpose()?;
        let what = format!("{} ({program} mcp)", self.name);
        let words = [format!("added {what} to"), format!("would add {what} to"), format!("{what} is already in")];
        let agent = crate::home::locate().ok().filter(|home| !home.agent_name().is_empty());
        let agent =
            agent.map(|home| home.agent_key().map(|_| (agent_file::VARIABLE, home.agent_name()))).transpose()?;
        let variables: Vec<_> = home.map(|home| ("PARLEY_HOME", home)).into_iter().chain(agent).collect();
        self.edit(output, words, |config| config.add(&self.name, &program, &variables))
    }

    pub(crate) fn uninstall(self, output: Output) -> Outcome {
        let name = &self.name;
        let words = [format!("removed {name} from"), format!("would remove {name} from"), format!("{name} is not in")];
        self.edit(output, words, |config| config.remove(name))
    }

    fn edit(&self, output: Output, words: [String; 3], edit: impl Fn(&mut Servers) -> Outcome<()>) -> Outcome {
        // A fault in any file stops the command before it has changed one.
        let mut configs = self.read()?;
        configs.iter_mut().try_for_each(edit)?;
        let [done, planned, unchanged] = &words;
        let mut changes = Vec::new();
        let mut lines = Vec::new();
        for config in configs.iter().map(|servers| &servers.file) {
            let file = config.path().display().to_string();
            let changed = config.is_changed();
            let words = match (changed, self.dry_run) {
                (true, false) => config.write().map(|()| done)?,
                (true, true) => planned,
                (false, _) => unchanged,
            };
            lines.push(printable(&format!("{words} {file}")).into_owned());
            changes.push(Change { file, changed, dry_run: self.dry_run });
        }
        output.print(&changes, lines.join("\n"))?;
        if !self.dry_run && changes.iter().any(|change| change.changed) {
            terminal::note("Restart the client to apply this.");
        }
        Ok(Status::Done)
    }

    fn read(&self) -> Outcome<Vec<Servers>> {
        match (&self.config, &self.clients[..]) {
            (Some(file), [] | [_]) => return Ok(vec![Servers::read(file, self.clients.first().copied())?]),
            (Some(_), _) => return Err(Failure::bad_input("with --config, name at most one client")),
            (None, _) => {}
        }
        let present = || Client::value_variants().iter().copied().filter(|client| client.is_set_up()).collect();
        let clients = if self.clients.is_empty() { present() } else { self.clients.clone() };
        if clients.is_empty() {
            return Err(Failure::failed(format_args!("found no MCP client; name one: {}", Client::names())));
        }
        let no_home = || Failure::failed("this user has no home folder; name the file with --config");
        clients.into_iter().map(|client| Servers::read(&client.file().ok_or_else(no_home)?, Some(client))).collect()
    }
}

pub(super) fn as_text(path: PathBuf) -> Outcome<String> {
    let text = path.into_os_string().into_string();
    text.map_err(|path| {
        Failure::failed(format_args!("a client's configuration cannot hold the path {}", path.display()))
    })
}
