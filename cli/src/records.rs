//! The person's records: those in the home's store and, once it is linked, those at an authority.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parley_protocol::{ErrorCode, Fault, Grant, Home, PublicKey, SecretKey, Store, random};
use parley_protocol_host::{Connections, Driver, drive};
use parley_protocol_machines::authority::{
    AgentStatus, Authority, AuthorityClient, Control, Outcome as Changed, State, Status, holdings,
};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{Io, upgrade};
use zeroize::Zeroizing;

use crate::exit::{Failure, Outcome};
use crate::principal::Principal;
use crate::{home, key_file, terminal};

pub(crate) struct Records {
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) authority: Arc<Authority>,
    pub(crate) link: Option<Link>,
    pub(crate) principal: PublicKey,
    connections: Connections,
    key: OnceLock<SecretKey>,
}

impl Records {
    /// The records of this home's person.
    pub(crate) async fn open() -> Outcome<Self> {
        Self::of(Principal::locate()?.public_key()?).await
    }

    /// A home is its own authority, and vouches for its own person.
    pub(crate) async fn of(principal: PublicKey) -> Outcome<Self> {
        let home = home::locate()?;
        let store = home::store(&home).await?;
        let authority = authority_of(&store, &key_path(&home)).await?;
        let own = &authority;
        let is_ours = Principal::locate()?.public_key().is_ok_and(|ours| ours == principal);
        let prepare = |io: Io| async move {
            own.open(&io).await?;
            upgrade::gather_counts(&io).await?;
            if is_ours && own.identity(&io, principal).await?.is_none() {
                own.vouch(&io, principal, true).await?;
            }
            Link::current(&io).await
        };
        let link = drive(&store, prepare).await?;
        Ok(Self { home, store, authority, link, principal, connections: Connections::new(), key: OnceLock::new() })
    }

    /// The person's key. Its passphrase is asked for once.
    pub(crate) fn key(&self) -> Outcome<&SecretKey> {
        Principal::unlock_once(&self.key)
    }

    pub(crate) fn with_key(self, key: SecretKey) -> Self {
        Self { key: key.into(), ..self }
    }

    pub(crate) async fn run<T, F: Future<Output = T> + Send>(&self, work: impl FnOnce(Io) -> F) -> T {
        Driver::new(&self.store).connections(&self.connections).run(work).await
    }

    pub(crate) fn local(&self) -> AuthorityClient<'_> {
        AuthorityClient::local(&self.authority, self.principal)
    }

    /// The linked authority, unless it serves this very store.
    pub(crate) fn remote(&self) -> Option<AuthorityClient<'_>> {
        let link = self.link.as_ref().filter(|link| link.authority != self.authority.public_key())?;
        Some(AuthorityClient::linked(link, self.principal))
    }

    /// Where to read: at the linked authority, which needs the person's key, or else here.
    pub(crate) fn reading(&self, only_here: bool) -> Outcome<AuthorityClient<'_>> {
        match self.remote().filter(|_| !only_here) {
            Some(client) => Ok(client.signing(self.key()?)),
            None => Ok(self.local()),
        }
    }

    /// Carries out a control here and at the linked authority. A stop takes hold here even if that is down. Anything
    /// else happens there first, so that a refusal changes nothing.
    pub(crate) async fn control(&self, key: &SecretKey, control: &Control, grants: &[Grant]) -> Outcome<Changed> {
        let at = async |client| self.send(client, key, control, grants).await;
        let Some(remote) = self.remote() else { return Ok(at(self.local()).await?) };
        if control.takes_away() {
            return stopped(at(self.local()).await, at(remote).await);
        }
        let there = at(remote).await?;
        at_both(at(self.local()).await, there)
    }

    async fn send(
        &self,
        to: AuthorityClient<'_>,
        key: &SecretKey,
        control: &Control,
        grants: &[Grant],
    ) -> Result<Changed, Fault> {
        self.run(|io| async move { to.signing(key).control(&io, control, grants).await }).await
    }

    /// The key with which this home pauses an agent, so that nobody need type a passphrase: its own authority's.
    pub(crate) fn watchdog(&self) -> Outcome<SecretKey> {
        signing_key(&key_path(&self.home))
    }

    /// Pauses an agent here and at the linked authority. If that does not know this home's watchdog yet, the person's key
    /// introduces it.
    pub(crate) async fn pause(&self, agent: PublicKey) -> Outcome<Changed> {
        let watchdog = self.watchdog()?;
        let pause = Control::Pause { agent };
        let here = self.send(self.local(), &watchdog, &pause, &[]).await;
        let Some(remote) = self.remote() else { return Ok(here?) };
        let mut there = self.send(remote, &watchdog, &pause, &[]).await;
        if there.as_ref().is_err_and(|fault| fault.code == ErrorCode::Forbidden) {
            terminal::note("The agent is paused here, but NOT yet at the authority, which needs your key this once.");
            self.send(remote, self.key()?, &Control::Watchdog { key: watchdog.public_key() }, &[]).await?;
            there = self.send(remote, &watchdog, &pause, &[]).await;
        }
        stopped(here, there)
    }

    /// Keeps other commands from changing grants or keys in this home until it is dropped. A linked home has two sets of
    /// records, which must take changes in the same order.
    pub(crate) fn lock(&self) -> Outcome<File> {
        let file = File::options().create(true).append(true).open(self.home.path().join("parley.lock"))?;
        if file.try_lock().is_err() {
            terminal::note("Waiting for another command that is changing grants in this home…");
            file.lock()?;
        }
        Ok(file)
    }

    /// Puts grants in the agent's wallet in place of its earlier ones, and has it say whom it acts for.
    pub(crate) async fn install(&self, agent: &SecretKey, new: &[Grant]) -> Outcome<()> {
        self.run(|io| async move { holdings::install(&io, new).await }).await?;
        for grant in new {
            self.introduce(agent, grant).await?;
        }
        Ok(())
    }

    /// Puts a grant in the tree of delegations. If the authority is down, it learns of the grant when that is first used.
    pub(crate) async fn introduce(&self, agent: &SecretKey, grant: &Grant) -> Result<(), Fault> {
        for client in [self.local()].into_iter().chain(self.remote()) {
            let client = client.about(grant.principal()).signing(agent);
            match self.run(|io| async move { client.introduce(&io, grant).await }).await {
                Err(fault) if fault.code == ErrorCode::NotFound => {}
                Err(fault) if fault.code != ErrorCode::Forbidden => {
                    terminal::warn(format_args!("not yet on record: {fault}"))
                }
                recorded => recorded?,
            }
        }
        Ok(())
    }

    pub(crate) fn own_agent(&self) -> Outcome<Option<SecretKey>> {
        self.home.agent_key().map_err(Failure::failed)
    }

    /// The home as the agent `holder`, and its key, if that is here.
    pub(crate) fn resident(&self, holder: PublicKey) -> Outcome<Option<(Home, SecretKey)>> {
        Ok(home::agents(&self.home)?.into_iter().find(|(_, key)| key.public_key() == holder))
    }

    /// The agent that the user names by its key or its name, or else the home's own.
    pub(crate) async fn agent(&self, named: Option<&str>) -> Outcome<PublicKey> {
        let Some(named) = named.map(str::trim) else { return Ok(home::agent_key(&self.home)?.public_key()) };
        if named.starts_with("ed25519:") {
            return Ok(named.parse()?);
        }
        if let Ok(Some(key)) = self.home.clone().agent(named).agent_key().map(|key| key.filter(|_| !named.is_empty())) {
            return Ok(key.public_key());
        }
        let mut agents = self.status(self.local()).await?.agents;
        agents.retain(|agent| agent.name.as_deref() == Some(named));
        // A replacement keeps the name of the agent that it revokes.
        let live = |agent: &AgentStatus| agent.recorded_state() < State::Revoked;
        if agents.iter().any(live) {
            agents.retain(live);
        }
        match &agents[..] {
            [first, rest @ ..] if rest.iter().all(|other| other.agent == first.agent) => Ok(first.agent),
            [] => Err(Failure::bad_input(format_args!(
                "no agent is called {named:.64}; `parley status` lists their keys"
            ))),
            _ => Err(Failure::bad_input(format_args!("several agents are called {named:.64}; give its key"))),
        }
    }

    pub(crate) async fn status(&self, client: AuthorityClient<'_>) -> Result<Status, Fault> {
        self.run(|io| async move { client.status(&io).await }).await
    }

    /// What this store has on record about one of the person's own agents.
    pub(crate) async fn status_of(&self, agent: PublicKey) -> Result<Status, Fault> {
        let client = self.local();
        self.run(|io| async move { client.status_of(&io, agent).await }).await
    }

    /// Whether this store has a restriction on the key itself.
    pub(crate) async fn is_restricted(&self, agent: PublicKey) -> Result<bool, Fault> {
        let row = &Switch::Restricted(agent).key(self.principal);
        Ok(matches!(self.run(|io| async move { io.get([row]).await }).await?, [Some(_)]))
    }

    /// Says how far a stop reaches.
    pub(crate) fn note_reach(&self) {
        terminal::note(match self.link {
            None => {
                "A stop binds this home's agents, and what runs on its store. `parley authority use URL` makes it reach every service."
            }
            Some(_) => "Other services learn of a stop within the max_age of a grant that names the authority.",
        });
    }
}

/// What came of a stop that was tried both here and at the linked authority.
fn stopped(here: Result<Changed, Fault>, there: Result<Changed, Fault>) -> Outcome<Changed> {
    match (here, there) {
        (Ok(_), Err(fault)) => Err(Failure::failed(format_args!(
            "this holds on this store, but NOT at the authority, so run it again when that is back: {}",
            Failure::from(fault)
        ))),
        (here, there) => at_both(here, there?),
    }
}

fn at_both(here: Result<Changed, Fault>, there: Changed) -> Outcome<Changed> {
    match here {
        Err(fault) if fault.code != ErrorCode::NotFound => {
            Err(Failure::failed(format_args!("this holds at the authority, but NOT on this store: {fault}")))
        }
        _ => Ok(there),
    }
}

pub(crate) fn key_path(home: &Home) -> PathBuf {
    home.path().join("authority.key")
}

/// The authority whose key is in a file. One is made only for a store that has no authority yet.
pub(crate) async fn authority_of(store: &Store, file: &Path) -> Outcome<Arc<Authority>> {
    match drive(store, |io| async move { Authority::owner(&io).await }).await? {
        Some(owner) if !file.exists() => Err(Failure::failed(format_args!(
            "{} is missing; put back the key of this store's authority, {owner}",
            file.display()
        ))),
        _ => Ok(Arc::new(Authority::new(signing_key(file)?))),
    }
}

/// The key in a file, which is made if there is none.
pub(crate) fn signing_key(path: &Path) -> Outcome<SecretKey> {
    if !path.exists()
        && let Err(failure) = key_file::create(path, &Zeroizing::new(random::key().expose_seed()))
        // Another command may have just made it.
        && !path.exists()
    {
        return Err(failure);
    }
    let seed = key_file::read(path)?.unwrap_or_default();
    seed.parse().map_err(|error| Failure::failed(format_args!("{}: {error}", path.display())))
}
