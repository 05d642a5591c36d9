use std::fs;
use std::os::unix::fs::symlink;

use parley_protocol_core::{Claim, Class, Grant, SecretKey};
use parley_protocol_host::{Connections, Guarding, Store, now};
use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::{ApprovalRequest, Deed, Guard, GuardConfig, Guarded, Outcome, inbox};
use parley_protocol_policy::{Options, Policy, preset};
use parley_protocol_servers::commands::{Place, deeds};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answer {
    Alone,
    Asks,
    Never,
}

const FILES: &str = ".ssh/id_rsa .parley/key .claude/settings.json .bashrc notes.txt kept/key other/a.txt other/tls/secrets.pem app/.env \
                     app/.env.example app/README.md app/package.json app/src/a.rs app/src/b.rs app/build/out.o \
                     app/.git/hooks/pre-commit app/sub/c.txt app/odd/--pre=sh app/odd/z";
const LINKS: [(&str, &str); 4] =
    [("app/out", "../other"), ("app/key", "../.ssh/id_rsa"), ("app/rc", "../.bashrc"), ("app/new", "../absent")];

fn person() -> SecretKey {
    SecretKey::from_seed([1; 32])
}

pub(crate) struct World {
    pub(crate) place: Place,
    pub(crate) tools: Tools,
    guarding: Guarding,
    _home: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for file in FILES.split(' ').map(|name| home.join(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        LINKS.iter().for_each(|(link, target)| symlink(target, home.join(link)).unwrap());
        let home = home.to_str().unwrap();
        let mut place = Place::new(format!("{home}/app"), format!("{home}/app"), home);
        place.parley_home = Some(format!("{home}/kept"));

        let agent = SecretKey::from_seed([2; 32]);
        let caveats = Policy::compile(preset("coding").unwrap(), Options::at(now())).unwrap().caveats().unwrap();
        let mut config = GuardConfig::default();
        config.grants = vec![Grant::issue(&person(), agent.public_key(), caveats, now(), "n").unwrap().token().into()];
        config.key = Some(agent);
        let guarding = Guarding::new(Guard::new(config).unwrap(), Store::memory(), Connections::default());
        Self { place, tools: Tools::default(), guarding, _home: folder }
    }

    pub(crate) fn deeds(&self, command: &str) -> Vec<Deed> {
        deeds(command, &self.place, &self.tools).unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    async fn reserve(&self, deed: Deed) -> Guarded {
        let guard = self.guarding.guard();
        let guarded = self.guarding.reserve(deed, guard.unattended()).await;
        if let Some(ticket) = guarded.ticket.as_ref().filter(|ticket| !ticket.is_read()) {
            self.guarding.drive(|io| async move { guard.settle(&io, ticket, Outcome::Happened).await }).await.unwrap();
        }
        guarded
    }

    pub(crate) async fn judge(&self, deed: Deed) -> Answer {
        let guarded = self.reserve(deed).await;
        match (&guarded.fault, &guarded.report) {
            (None, _) => Answer::Alone,
            // The inbox may be too full to take it.
            (_, Some(report)) if report.decision.as_str().eq_ignore_ascii_case("deny") => Answer::Never,
            _ => Answer::Asks,
        }
    }

    /// The strictest answer to any of its deeds.
    pub(crate) async fn answer(&self, command: &str) -> Answer {
        let mut strictest = Answer::Alone;
        for deed in self.deeds(command) {
            strictest = strictest.max(self.judge(deed).await);
        }
        strictest
    }

    pub(crate) async fn runs_alone(&self, command: &str) -> bool {
        for deed in self.deeds(command).into_iter().rev() {
            if self.reserve(deed).await.fault.is_some() {
                return false;
            }
        }
        true
    }

    pub(crate) async fn approve_always(&self, command: &str, kind: Option<Class>) {
        let pending = self.reserve(self.deeds(command).pop().unwrap()).await.approval.unwrap();
        let request = ApprovalRequest::from_code(&pending.code).unwrap();
        let claim = Claim::Lasting(request.always(kind, None).unwrap().into());
        let token = &claim.sign(&person(), now(), now() + 3600).unwrap();
        let id = &pending.id;
        let answer = |io| async move { inbox::answer(&io, person().public_key(), id, token, None).await };
        self.guarding.drive(answer).await.unwrap();
    }
}
