//! `parley protect` and `unprotect`: an agent's own tools, under the home's grant.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum as _};
use parley_protocol::{Grant, Home};
use parley_protocol_core::json::{self, Value};
use parley_protocol_host::now;
use parley_protocol_machines::digest;
use parley_protocol_policy::{Draft, Options};
use parley_protocol_servers::commands;
use serde::{Deserialize, Serialize};

use super::install::as_text;
use super::{init, policy};
use crate::clients::{Client, Protection, Setup, replace_file};
use crate::exit::{Failure, Outcome, Status};
use crate::hook::Asking;
use crate::issue::Order;
use crate::output::Output;
use crate::principal::Principal;
use crate::records::Records;
use crate::{grants, home, names, terminal};

#[derive(Args)]
pub(crate) struct Protect {
    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    asking: Asking,

    /// Do not ask before changing anything
    #[arg(long)]
    yes: bool,

    /// In a new home, leave your key unencrypted, for a script
    #[arg(long)]
    no_passphrase: bool,
}

#[derive(Args)]
pub(crate) struct Which {
    /// The clients to change; by default, those that are set up for this user
    #[arg(value_parser = client())]
    clients: Vec<Client>,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Change {
    client: String,
    file: String,
    changed: bool,
    dry_run: bool,
}

/// A client's file as it was, which goes back if nobody else has changed it since.
#[derive(Serialize, Deserialize)]
struct Original {
    text: Option<String>,
    digest_after: String,
    /// How many of the folders above it were made for it.
    #[serde(default)]
    new_folders: usize,
}

/// Help offers only those that can be protected. Another is still taken, so that the person is told what to do instead.
fn client() -> impl TypedValueParser<Value = Client> {
    let offered = |client: &Client| Some(client.to_possible_value()?.hide(client.protected_file().is_none()));
    PossibleValuesParser::new(Client::value_variants().iter().filter_map(offered))
        .try_map(|name| Client::from_str(&name, false))
}

impl Protect {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        if cfg!(windows) {
            return Err(Failure::failed("the hooks need a POSIX shell, so this does not work on Windows"));
        }
        let home = home::locate()?;
        let setup = Setup {
            program: as_text(env::current_exe()?)?,
            home: as_text(path::absolute(home.path())?)?,
            agent: home.agent_name(),
            flags: self.asking.flags(),
        };
        // A fault in any file stops the command before it has changed one.
        let mut all = self.which.read()?;
        all.iter_mut().try_for_each(|protection| protection.add(&setup))?;
        let is_new = home.agent_key().map_err(Failure::failed)?.is_none();
        let needs_grant = is_new || has_only_starter(&home).await?;

        let mut plan = Vec::from_iter(is_new.then(|| format!("make your keys in {}", setup.home)));
        plan.extend(needs_grant.then(|| "give the agent the `coding` preset (see `parley policy show coding`)".into()));
        plan.extend(all.iter().filter(|it| it.file.is_changed()).map(|it| {
            let what = if it.client.dialect().is_some() { "add hooks to" } else { "put a gate before each server in" };
            format!("{what} {}", it.file.path().display())
        }));
        let details = terminal::lines(&plan.iter().map(|step| format!("This will {step}.")).collect::<Vec<_>>());
        if !plan.is_empty() && !terminal::confirm(&details, "Go ahead?", self.yes || self.which.dry_run)? {
            return Err(Failure::failed("nothing was changed"));
        }
        if self.which.dry_run {
            return self.which.report(&all, ["would protect", "already protects"], output);
        }

        let key = if is_new { init::make_keys(&home, self.no_passphrase)? } else { None };
        // A grant may name these before any call has. An undescribed command's name ends in a digest.
        names::note(commands::SERVICE, &["parley#", "parley.approve#"]).await;
        for protection in &all {
            names::note(&protection.client.to_string(), &[]).await;
        }
        if needs_grant {
            let records = key.into_iter().fold(Records::open().await?, Records::with_key);
            let preset = Draft::of_policy(&policy::load(Path::new("coding"), Options::at(now()))?)?;
            let order = Order { whole: Some(preset), is_quiet: true, ..Order::default() };
            order.issue(&records, home::agent_key(&home)?.public_key()).await?;
        } else if !plan.is_empty() {
            terminal::note("The agent keeps its grant. `parley grant --preset coding` guards secrets and these hooks.");
        }
        for protection in all.iter().filter(|it| it.file.is_changed()) {
            install(&home, protection)?;
        }
        let status = self.which.report(&all, ["protected", "already protects"], output)?;
        for protection in &all {
            let caveat = protection.client.dialect().and_then(|dialect| dialect.caveat).map(String::from);
            if let Some(warning) = protection.gap(&home).or(caveat.filter(|_| protection.file.is_changed())) {
                terminal::warn(format_args!("warning: {}: {warning}", protection.client));
            }
        }
        Ok(status)
    }
}

impl Which {
    pub(crate) fn unprotect(self, output: Output) -> Outcome {
        let home = home::locate()?;
        let mut all = self.read()?;
        all.iter_mut().try_for_each(Protection::remove)?;
        for Protection { client, file, .. } in all.iter().filter(|it| it.file.is_changed() && !self.dry_run) {
            match Original::of(&home, *client, file.path()) {
                Some(Original { text: Some(text), .. }) => replace_file(file.path(), &text)?,
                Some(Original { new_folders, .. }) => {
                    fs::remove_file(file.path())?;
                    // One that has been put to use since is not empty, and stays.
                    let _ = file.path().ancestors().skip(1).take(new_folders).try_for_each(fs::remove_dir);
                }
                None => file.write()?,
            }
        }
        for protection in all.iter().filter(|_| !self.dry_run) {
            // It may hold the keys that the client's file does.
            let _ = fs::remove_file(Original::path(&home, protection.client));
        }
        self.report(&all, [if self.dry_run { "would unprotect" } else { "unprotected" }, "does not protect"], output)
    }

    fn read(&self) -> Outcome<Vec<Protection>> {
        let clients = if self.clients.is_empty() { Client::protectable() } else { self.clients.clone() };
        if clients.is_empty() {
            let known = Client::value_variants().iter().filter(|client| client.protected_file().is_some());
            let names = known.map(Client::to_string).collect::<Vec<_>>().join(", ");
            return Err(Failure::failed(format_args!("found no client; name one: {names}")));
        }
        let named = Client::value_variants().iter().filter(|client| clients.contains(client));
        named.copied().map(Protection::read).collect()
    }

    fn report(&self, all: &[Protection], [changed, unchanged]: [&str; 2], output: Output) -> Outcome {
        let change = |Protection { client, file, .. }: &Protection| Change {
            client: client.to_string(),
            file: file.path().display().to_string(),
            changed: file.is_changed(),
            dry_run: self.dry_run,
        };
        let changes: Vec<_> = all.iter().map(change).collect();
        let line = |it: &Change| match it.changed {
            true => format!("{changed} {} ({})", it.client, it.file),
            false => format!("Parley {unchanged} {}", it.client),
        };
        output.print(&changes, terminal::lines(&changes.iter().map(line).collect::<Vec<_>>()))?;
        if !self.dry_run && changes.iter().any(|change| change.changed) {
            terminal::note("Restart the client to apply this.");
        }
        Ok(Status::Done)
    }
}

impl Original {
    fn path(home: &Home, client: Client) -> PathBuf {
        home.path().join("protected").join(format!("{client}.json"))
    }

    /// If `file` is still as we left it.
    fn of(home: &Home, client: Client, file: &Path) -> Option<Self> {
        let kept = json::parse(&fs::read_to_string(Self::path(home, client)).ok()?).ok()?;
        let original: Self = json::from_value(&kept).ok()?;
        (original.digest_after == digest(&fs::read_to_string(file).ok()?)).then_some(original)
    }
}

/// Whether `protect` has changed the client's file, and `unprotect` has not been run since.
pub(super) fn was_protected(home: &Home, client: Client) -> bool {
    Original::path(home, client).exists()
}

fn install(home: &Home, Protection { client, file, descriptions }: &Protection) -> Outcome<()> {
    let earlier = Original::of(home, *client, file.path());
    let missing = file.path().ancestors().skip(1).take_while(|folder| !folder.exists());
    let new_folders = earlier.as_ref().map_or_else(|| missing.count(), |original| original.new_folders);
    let text = match earlier {
        Some(original) => original.text,
        None if !file.path().exists() => None,
        None => {
            let mut bare = Protection::read(*client)?;
            bare.remove()?;
            Some(bare.file.text())
        }
    };
    let original = Original { text, digest_after: digest(&file.text()), new_folders };
    replace_file(&Original::path(home, *client), &json::to_value(&original)?.to_compact())?;
    descriptions.iter().try_for_each(|(path, text)| replace_file(path, text))?;
    file.write()
}

/// Whether the agent has nothing that the person chose. Where their key is elsewhere, nothing can be signed.
async fn has_only_starter(home: &Home) -> Outcome<bool> {
    let limits = |grant: &Grant| -> Vec<Value> {
        let caveats = grant.blocks().flat_map(|block| block.caveats());
        caveats.filter(|caveat| caveat.get("exp").is_none()).cloned().collect()
    };
    let agent = home::agent_key(home)?.public_key();
    let starter = limits(&Draft::new(grants::starter()).preview(agent, now())?);
    for held in grants::held(&home::store(home).await?, agent).await? {
        if limits(&held.token.parse()?) != starter {
            return Ok(false);
        }
    }
    Ok(Principal::locate()?.key_path().exists())
}
