//! A person's next grant to an agent, before it is signed.

use parley_protocol_core::json::Value;
use parley_protocol_core::terms::{self, Notes};
use parley_protocol_core::{Caveat, Grant, PublicKey, Result, SecretKey};

use crate::limit::USES;
use crate::policy::Policy;

/// Caveats, and what their grant says of the ones before it.
///
/// ```
/// use parley_protocol_core::{Caveat, Money, SecretKey};
/// use parley_protocol_policy::{Amendment, Draft, diff_grants};
///
/// let ([person, agent], now) = ([1, 2].map(|byte| SecretKey::from_seed([byte; 32])), 1_790_000_000);
/// let usd = |dollars: i64| Money::new(dollars * 100, "USD");
/// let first = Draft::new([Caveat::per(usd(25)), Caveat::spend(usd(100))]).sign(&person, agent.public_key(), now, "a")?;
///
/// let amendment = Amendment { per: Some(usd(50)), ..Amendment::default() };
/// let second = Draft::of(&first).amend(&amendment, now)?.sign(&person, agent.public_key(), now, "b")?;
/// assert_eq!((diff_grants(&first, &second).wider.len(), second.allowances(now)[0].max), (1, 10_000));
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    /// The agent's own meters are all `of` the holder here, and get its account when they are signed.
    pub(crate) caveats: Vec<Value>,
    pub(crate) notes: Notes,
}

impl Draft {
    /// With these caveats and no others.
    pub fn new(caveats: impl IntoIterator<Item = Caveat>) -> Self {
        Self { caveats: caveats.into_iter().map(Value::from).collect(), notes: Notes::default() }
    }

    /// What a policy says.
    pub fn of_policy(policy: &Policy) -> Result<Self> {
        let zone = policy.zone.iana_name().filter(|&name| name != "UTC").map(Into::into);
        Ok(Self { notes: Notes { zone, ..Notes::default() }, ..Self::new(policy.caveats()?) })
    }

    /// What a person's grant says, to amend it or to sign it again with other keys.
    pub fn of(grant: &Grant) -> Self {
        let mut caveats: Vec<_> = grant.blocks().flat_map(|block| block.caveats()).cloned().collect();
        rename_account(&mut caveats, &account_of(grant), terms::HOLDER);
        Self { caveats, notes: Notes { fresh: false, ..Notes::of(grant) } }.following(grant)
    }

    /// Counts the agent's own meters where `earlier` did, so that every service goes on with them.
    pub fn following(mut self, earlier: &Grant) -> Self {
        self.notes.account = Some(account_of(earlier));
        self
    }

    /// Starts the budgets again. `account` must be new: 1 to 64 random letters and digits.
    pub fn fresh(mut self, account: &str) -> Self {
        self.notes.fresh = true;
        self.notes.account = Some(account.into());
        self
    }

    /// Says which key the person had before, so that a home that imports the grant lets it replace that key's.
    pub fn after(mut self, former: Option<PublicKey>) -> Self {
        self.notes.after = former;
        self
    }

    /// Adds caveats, which can only narrow it.
    pub fn narrow(mut self, caveats: impl IntoIterator<Item = Caveat>) -> Self {
        self.caveats.extend(caveats.into_iter().map(Value::from));
        self
    }

    /// Takes out what ties it to any authority.
    pub fn untie(mut self) -> Self {
        self.caveats.retain(|caveat| ["checked", "cleared"].iter().all(|name| caveat.get(name).is_none()));
        self
    }

    /// Makes it need standing from `authority` and, if it has a budget of money, that authority's clearances.
    pub fn tie(self, authority: PublicKey, max_age: i64) -> Result<Self> {
        let counts_money = self.preview(authority, 0)?.allowances(0).iter().any(|budget| budget.unit != USES);
        Ok(self.narrow([Caveat::checked(authority, max_age)]).narrow(counts_money.then(|| Caveat::cleared(authority))))
    }

    /// Its caveats. It fails on one that would deny everything.
    pub fn caveats(&self) -> Result<Vec<Caveat>> {
        self.caveats.iter().cloned().map(Caveat::try_from).collect()
    }

    /// The grant as a throwaway key would sign it, so that the core can be asked about it.
    pub fn preview(&self, holder: PublicKey, now: i64) -> Result<Grant> {
        self.sign(&SecretKey::from_seed([0; 32]), holder, now, "")
    }

    /// Signs it. `random` gives the grant an id of its own.
    pub fn sign(&self, principal: &SecretKey, holder: PublicKey, now: i64, random: &str) -> Result<Grant> {
        let mut signed = self.clone();
        signed.notes.account.take_if(|account| *account == holder.to_string());
        if let Some(account) = &signed.notes.account {
            rename_account(&mut signed.caveats, terms::HOLDER, account);
        }
        Grant::issue(principal, holder, signed.caveats()?, now, &signed.notes.nonce(random))
    }
}

fn account_of(grant: &Grant) -> String {
    Notes::of(grant).account.unwrap_or_else(|| grant.holder().to_string())
}

fn rename_account(caveats: &mut [Value], from: &str, to: &str) {
    for Place { content, .. } in places(caveats, "meter") {
        if let Some(account) = field(content, "of").filter(|account| account.as_str() == Some(from)) {
            *account = to.into();
        }
    }
}

/// One caveat or limit, where it is written.
pub(crate) struct Place<'a> {
    pub(crate) content: &'a mut Value,
    /// `or_ask` or `or_deny`, if it stands in one.
    pub(crate) wrapper: Option<&'static str>,
    pub(crate) is_in_permission: bool,
}

/// Each caveat or limit of this name. Editing them in place leaves all else as it was signed.
pub(crate) fn places<'a>(caveats: &'a mut [Value], name: &str) -> Vec<Place<'a>> {
    let mut found = Vec::new();
    for caveat in caveats {
        let wrapper = ["or_ask", "or_deny"].into_iter().find(|wrapper| caveat.get(wrapper).is_some());
        if caveat.get("permit").is_some() {
            let lists = items(field(caveat, "permit")).iter_mut().map(|permission| items(field(permission, "limits")));
            found.extend(lists.flat_map(|list| places(list, name)).map(|it| Place { is_in_permission: true, ..it }));
        } else {
            let bare = if let Some(wrapper) = wrapper { field(caveat, wrapper) } else { Some(caveat) };
            let content = bare.and_then(|bare| field(bare, name));
            found.extend(content.map(|content| Place { content, wrapper, is_in_permission: false }));
        }
    }
    found
}

pub(crate) fn field<'a>(value: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    if let Value::Object(object) = value { object.get_mut(name) } else { None }
}

fn items(list: Option<&mut Value>) -> &mut [Value] {
    if let Some(Value::Array(items)) = list { items } else { &mut [] }
}
