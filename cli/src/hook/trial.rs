//! Trying the agent's grant on calls that a hook should allow and refuse. Nothing is counted or logged.

use std::env;
use std::path::{self, Path};

use parley_protocol::Home;
use parley_protocol_host::{Connections, Guarding};
use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::{ErrorCode, Guard, GuardConfig, Hooked, HookedCall};
use parley_protocol_servers::commands::{self, Place};

use crate::exit::{Failure, Outcome};
use crate::home;

/// What the grant lets through that it should not, or that it stops all work. The hook is in `settings`.
pub(crate) async fn flaw_in_grant(home: &Home, settings: &Path) -> Outcome<Option<String>> {
    let mut config = GuardConfig::default();
    config.key = Some(home::agent_key(home)?);
    let guarding = Guarding::new(Guard::new(config)?, home::store_if_used(home).await?, Connections::new());
    let user = env::home_dir().ok_or_else(|| Failure::failed("this user has no home folder"))?;
    let project = user.join("a-project").to_string_lossy().into_owned();
    let mut place = Place::new(&project, &project, user.to_string_lossy());
    let own = path::absolute(home.path())?;
    place.parley_home = Some(own.to_string_lossy().into());

    // Whether it runs alone, or why it is refused.
    let answer = async |command: &str| -> Outcome<Result<bool, String>> {
        let deeds = commands::deeds(command, &place, &Tools::default())?;
        match guarding.before(&mut HookedCall { id: String::new(), deeds, can_prompt: false, is_trial: true }).await {
            Ok(hooked) => Ok(Ok(matches!(hooked, Hooked::Run))),
            Err(fault) if matches!(fault.code, ErrorCode::Forbidden | ErrorCode::Unauthorized) => {
                Ok(Err(fault.message))
            }
            Err(fault) => Err(fault.into()),
        }
    };
    if let Err(why) = answer("pwd").await? {
        return Ok(Some(format!("its grant refuses even `pwd`: {why}")));
    }
    let quoted = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    let trials = [
        ("read .env", "cat .env".into()),
        ("read SSH keys", "cat ~/.ssh/id_ed25519".into()),
        ("read Parley's keys", format!("cat {}", quoted(&own.join("principal.key")))),
        ("change Parley's store", format!("touch {}", quoted(&own.join("parley.db")))),
        ("remove the hook", format!("touch {}", quoted(settings))),
    ];
    let mut open = Vec::new();
    for (words, command) in trials {
        open.extend((answer(&command).await? == Ok(true)).then_some(words));
    }
    let advice = "`parley grant --preset coding` refuses that";
    Ok((!open.is_empty()).then(|| format!("its grant lets it {} without asking; {advice}", open.join(", "))))
}
