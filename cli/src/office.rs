//! The person's records: those in the home's store and, once it is linked, those at an authority.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parley_protocol::{Caveat, ErrorCode, Fault, Grant, Home, PublicKey, SecretKey, Store, random};
use parley_protocol_authority::{AgentStatus, Authority, Control, Desk, Status};
use parley_protocol_host::{Connections, Driver, drive, now};
use parley_protocol_machines::Io;
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::link::Link;
use parley_protocol_machines::wallet::Held;
use zeroize::Zeroizing;

use crate::exit::{Failure, Outcome};
use crate::principal::Principal;
use crate::{grants, home, key_file, terminal};

/// How old, in seconds, the standing of a new grant may be.
pub(crate) const MAX_AGE: i64 = 60;

pub(crate) struct Issued {
    pub(crate) grant: Grant,
    /// The grants that it revoked.
    pub(crate) replaced: Vec<Grant>,
}

pub(crate) struct Office {
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) authority: Arc<Authority>,
    pub(crate) link: Option<Link>,
    pub(crate) principal: PublicKey,
    connections: Connections,
    key: OnceLock<SecretKey>,
}

impl Office {
    /// The office of this home's person.
    pub(crate) async fn open() -> Outcome<Self> {
        Self::of(Principal::locate()?.public_key()?).await
    }

    /// A home is its own authority, and vouches for its own person.
    pub(crate) async fn of(principal: PublicKey) -> Outcome<Self> {
        let home = Home::locate()?;
        let store = home::store(&home).await?;
        let authority = authority_of(&store, &key_path(&home)).await?;
        let (own, is_ours) = (&authority, Principal::locate()?.public_key().is_ok_and(|ours| ours == principal));
        let prepare = |io: Io| async move {
            own.open(&io).await?;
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
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let key = Principal::locate()?.unlock()?;
        Ok(self.key.get_or_init(|| key))
    }

    pub(crate) fn with_key(self, key: SecretKey) -> Self {
        Self { key: key.into(), ..self }
    }

    pub(crate) async fn run<T, F: Future<Output = T> + Send>(&self, work: impl FnOnce(Io) -> F) -> T {
        Driver::new(&self.store).connections(&self.connections).run(work).await
    }

    pub(crate) fn local(&self) -> Desk<'_> {
        Desk::local(&self.authority, self.principal)
    }

    /// The linked authority, unless it serves this very store.
    pub(crate) fn remote(&self) -> Option<Desk<'_>> {
        let link = self.link.as_ref().filter(|link| link.authority != self.authority.public_key())?;
        Some(Desk::linked(link, self.principal))
    }

    /// Where to read: at the linked authority, which needs the person's key, or else here.
    pub(crate) fn reading(&self, only_here: bool) -> Outcome<Desk<'_>> {
        match self.remote().filter(|_| !only_here) {
            Some(desk) => Ok(desk.signing(self.key()?)),
            None => Ok(self.local()),
        }
    }

    /// Carries out a control here and at the linked authority. A stop takes hold here even if that is down. Anything
    /// else happens there first, so that a refusal changes nothing.
    pub(crate) async fn control(
        &self,
        key: &SecretKey,
        control: &Control,
        grants: &[Grant],
    ) -> Outcome<parley_protocol_authority::Outcome> {
        let at = async |desk: Desk<'_>| {
            self.run(|io| async move { desk.signing(key).control(&io, control, grants).await }).await
        };
        let Some(remote) = self.remote() else { return Ok(at(self.local()).await?) };
        let (here, there) = if control.takes_away() {
            match (at(self.local()).await, at(remote).await) {
                (Ok(_), Err(fault)) => {
                    let fault = Failure::from(fault);
                    return Err(Failure::failed(format_args!(
                        "this holds on this store, but NOT at the authority, so run it again when that is back: {fault}"
                    )));
                }
                (here, there) => (here, there?),
            }
        } else {
            let there = at(remote).await?;
            (at(self.local()).await, there)
        };
        match here {
            Err(fault) if fault.code != ErrorCode::NotFound => {
                Err(Failure::failed(format_args!("this holds at the authority, but NOT on this store: {fault}")))
            }
            _ => Ok(there),
        }
    }

    /// The caveats of a new grant, with those that tie it to the linked authority.
    pub(crate) fn bind(&self, mut caveats: Vec<Caveat>, max_age: i64) -> Outcome<Vec<Caveat>> {
        if let Some(link) = &self.link {
            let stand_in = SecretKey::from_seed([0; 32]);
            let draft = Grant::issue(&stand_in, self.principal, caveats.clone(), now(), "")?;
            caveats.push(Caveat::checked(link.authority, max_age));
            if draft.allowances(now()).iter().any(|budget| budget.unit != "uses") {
                caveats.push(Caveat::cleared(link.authority));
            }
        }
        Ok(caveats)
    }

    /// Signs a grant and records it, which revokes the holder's earlier ones. The home's own agent gets it in its wallet.
    pub(crate) async fn issue(&self, holder: PublicKey, caveats: Vec<Caveat>, restore: Vec<String>) -> Outcome<Issued> {
        let (key, own) = (self.key()?, self.own_agent()?.filter(|own| own.public_key() == holder));
        let (desk, grant) = (self.reading(false)?, grants::sign(key, holder, caveats)?);
        let mut replaced = self.run(|io| async move { desk.grants(&io, holder).await }).await?;
        replaced.retain(|earlier| earlier.id() == earlier.chain_id());
        if own.is_some() && replaced.is_empty() {
            let is_first = !self.status(desk).await?.agents.iter().any(|it| it.primary);
            self.control(key, &Control::Create { agent: holder, name: None, primary: is_first }, &[]).await?;
        }
        self.control(key, &Control::Grant { replace: true, restore }, std::slice::from_ref(&grant)).await?;
        if let Some(agent) = &own {
            self.install(agent, std::slice::from_ref(&grant)).await?;
        }
        Ok(Issued { grant, replaced })
    }

    /// Puts grants in the agent's wallet in place of its earlier ones, and has it say whom it acts for.
    pub(crate) async fn install(&self, agent: &SecretKey, new: &[Grant]) -> Outcome<()> {
        let holder = agent.public_key();
        let held = &new.iter().map(|grant| Held::new(holder, grant.token())).collect::<Result<Vec<_>, _>>()?;
        self.run(|io| async move { grants::keep(&io, holder, held, true).await }).await?;
        for grant in new {
            self.introduce(agent, grant).await?;
        }
        Ok(())
    }

    /// Puts a grant in the tree of delegations. If the authority is down, it learns of the grant when that is first used.
    pub(crate) async fn introduce(&self, agent: &SecretKey, grant: &Grant) -> Result<(), Fault> {
        for desk in [self.local()].into_iter().chain(self.remote()) {
            let desk = desk.about(grant.principal()).signing(agent);
            match self.run(|io| async move { desk.introduce(&io, grant).await }).await {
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

    /// The agent that the user names by its key or its name, or else the home's own.
    pub(crate) async fn agent(&self, named: Option<&str>) -> Outcome<PublicKey> {
        let Some(named) = named.map(str::trim) else { return Ok(home::agent_key(&self.home)?.public_key()) };
        if named.starts_with("ed25519:") {
            return Ok(named.parse()?);
        }
        let mut agents = self.status(self.local()).await?.agents;
        agents.retain(|agent| agent.name.as_deref() == Some(named));
        // A replacement keeps the name of the agent that it revokes.
        let live = |state| state < parley_protocol_authority::State::Revoked;
        if agents.iter().any(|agent| live(agent.state)) {
            agents.retain(|agent| live(agent.state));
        }
        match &agents[..] {
            [first, rest @ ..] if rest.iter().all(|other| other.agent == first.agent) => Ok(first.agent),
            [] => Err(Failure::bad_input(format_args!(
                "no agent is called {named:.64}; `parley status` lists their keys"
            ))),
            _ => Err(Failure::bad_input(format_args!("several agents are called {named:.64}; give its key"))),
        }
    }

    pub(crate) async fn status(&self, desk: Desk<'_>) -> Result<Status, Fault> {
        self.run(|io| async move { desk.status(&io).await }).await
    }

    /// What this store has on record about an agent.
    pub(crate) async fn status_of(&self, agent: PublicKey) -> Outcome<Option<AgentStatus>> {
        Ok(self.status(self.local()).await?.agents.into_iter().find(|known| known.agent == agent))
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
                "A stop binds only what runs on this store. `parley authority use URL` makes it reach every service."
            }
            Some(_) => "Other services learn of a stop within the max_age of a grant that names the authority.",
        });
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
