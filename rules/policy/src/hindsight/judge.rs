//! Asking the core about some limits and permissions.

use parley_protocol_core::terms::{self, PathLimits};
use parley_protocol_core::{Action, Allowance, Class, Engine, Grant, Report, Request, Result, SecretKey, Verdict};

use crate::limit::{Limit, Test};
use crate::rules::Permission;
use crate::write;

/// An action at some time, and how much of each budget had been used.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub(super) action: &'a Action,
    pub(super) at: i64,
    pub(super) used: &'a [(Allowance, i64)],
    /// Those that the person has opened whole.
    pub(super) folders: &'a [String],
}

impl Case<'_> {
    pub(super) fn used(&self, name: Option<&str>, unit: &str, every: &str, each: Option<&str>) -> i64 {
        let is_it = |it: &Allowance| {
            (it.name.as_deref(), &*it.unit, &*it.every, it.each.as_deref()) == (name, unit, every, each)
        };
        self.used.iter().filter(|(allowance, _)| is_it(allowance)).map(|&(_, used)| used).max().unwrap_or(0)
    }
}

pub(super) struct Judge {
    engine: Engine,
    pub(super) grant: Grant,
}

impl Judge {
    /// For an agent in good standing, whose purchases are cleared.
    pub(super) fn new(limits: &[Limit], permissions: &[Permission]) -> Result<Self> {
        let is_the_authoritys = |limit: &&Limit| matches!(limit.test, Test::Checked(..) | Test::Cleared(_));
        let limits: Vec<_> = limits.iter().filter(|limit| !is_the_authoritys(limit)).cloned().collect();
        let key = SecretKey::from_seed([0; 32]);
        let grant = Grant::issue(&key, key.public_key(), write::caveats(&limits, permissions)?, 0, "")?;
        Ok(Self { engine: Engine::new(), grant })
    }

    /// Of one test alone.
    pub(super) fn of(test: &Test) -> Result<Self> {
        let anything = Permission { name: "any".into(), classes: Class::ALL.into(), ..Permission::default() };
        Self::new(&[test.clone().into()], &[anything])
    }

    pub(super) fn passes(&self, case: Case<'_>) -> Result<bool> {
        Ok(self.decide(case)?.decision == Verdict::Allow)
    }

    pub(super) fn decide(&self, case: Case<'_>) -> Result<Report> {
        let used = |it: Allowance| (it.counter, case.used(it.name.as_deref(), &it.unit, &it.every, it.each.as_deref()));
        self.with_usage(
            case.action,
            case.at,
            terms::allowances_of(&self.grant, case.action, case.at).into_iter().map(used),
        )
    }

    pub(super) fn with_usage(
        &self,
        action: &Action,
        at: i64,
        usage: impl IntoIterator<Item = (String, i64)>,
    ) -> Result<Report> {
        let request = Request::new(at, self.at_home(action)).trust(self.grant.principal()).grant(&self.grant);
        Ok(self.engine.authorize(&request.holder(self.grant.holder()).usage(usage))?.report())
    }

    /// The place of the permission that governs this class of the action.
    pub(super) fn governing(&self, action: &Action, class: Class) -> Option<usize> {
        let mut scopes = self.grant.blocks().flat_map(terms::permission_scopes);
        scopes.position(|it| {
            it.has_class(class) && it.has_service(&action.service) && it.has_capability(&action.capability)
        })
    }

    /// The disk was asked only about the patterns of the grant that decided at the time.
    fn at_home(&self, action: &Action) -> Action {
        let mut action = action.clone();
        if let Some(paths) = &mut action.paths
            && let Some(homes) = paths.meanings.get("~").cloned()
        {
            let starts = PathLimits::of([&self.grant]).starts;
            for name in starts.into_iter().chain(action.resources.iter().flatten().map(String::as_str)) {
                if let Some(rest) = name.strip_prefix("~/") {
                    let meanings =
                        homes.iter().map(|home| parley_protocol_core::Paths::tidy(&format!("{home}/{rest}")));
                    paths.meanings.entry(name.into()).or_insert_with(|| meanings.collect());
                }
            }
        }
        action
    }
}
