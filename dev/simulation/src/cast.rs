//! Who takes part, where they run, and what the person has granted.

use std::fmt;

use fastrand::Rng;
use parley_protocol_core::json::{self, Object};
use parley_protocol_core::{Caveat, Grant, Money, PublicKey, SecretKey};
use parley_protocol_machines::authority::Authority;
use parley_protocol_machines::{Capability, Client, ClientConfig, Guard, GuardConfig, Kind, Service, ServiceConfig};

/// The true time at the start, in unix seconds: half a minute before a daily budget starts again.
pub(crate) const START: i64 = 1_790_035_170;
pub(crate) const SHOPS: usize = 3;
pub(crate) const AUTHORITY_URL: &str = "http://authority.invalid";
pub(crate) const AUTHORITY_LEDGER: &str = "authority";
pub(crate) const CAPABILITY: &str = "order";
pub(crate) const PURCHASE_PERMISSION: &str = "buy";
pub(crate) const PER_ACTION: i64 = 3000;
const HANDLER_SECONDS: u32 = 12;
const REPLY_SECONDS: u32 = 30;

/// Where an order is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Shop(usize),
    /// An action of the agent's own, behind its guard.
    Till,
}

impl Place {
    pub(crate) const ALL: [Self; SHOPS + 1] = [Self::Shop(0), Self::Shop(1), Self::Shop(2), Self::Till];
}

impl fmt::Display for Place {
    /// Its service id.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shop(shop) => write!(f, "shop{shop}"),
            Self::Till => f.write_str("till"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Store {
    /// All the agents share it.
    Home,
    /// The authority's, when that is on a machine of its own.
    Authority,
    Shop(usize),
    /// That of the [household](crate::actors::household), which nobody else uses.
    Household,
}

/// What has a clock of its own, and crashes as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Process {
    Agent(usize),
    Shop {
        shop: usize,
        replica: usize,
    },
    Authority {
        replica: usize,
    },
    Person,
    Operator(Store),
    /// One of the household's agents or, after those, its person.
    Household(usize),
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(agent) => write!(f, "agent{agent}"),
            Self::Shop { shop, replica } => write!(f, "shop{shop}/{replica}"),
            Self::Authority { replica } => write!(f, "authority/{replica}"),
            Self::Person => f.write_str("person"),
            Self::Household(member) => write!(f, "household{member}"),
            Self::Operator(store) => write!(f, "operator of {store:?}"),
        }
    }
}

pub(crate) struct Agent {
    pub(crate) key: SecretKey,
    pub(crate) grant: Grant,
    /// The agents down its chain, ending with itself.
    pub(crate) chain: Vec<usize>,
    pub(crate) is_guarded: bool,
    pub(crate) client: Client,
    pub(crate) guard: Guard,
}

/// A limit on money, as the person understands it.
#[derive(Debug)]
pub(crate) struct Cap {
    /// It binds these agents and all below them, together.
    pub(crate) holders: Vec<usize>,
    pub(crate) cents: i64,
    pub(crate) span: Span,
    /// What an approval's `waives` must mention to lift it. Nothing lifts a cap that has none.
    pub(crate) waiver: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Span {
    Each,
    Day,
    Ever,
}

pub(crate) struct Cast {
    pub(crate) person: SecretKey,
    pub(crate) phone: SecretKey,
    pub(crate) principal: PublicKey,
    pub(crate) authority: Authority,
    /// Set when the authority is on its own machine, and every grant is `checked`. Otherwise it is in the home.
    pub(crate) max_age: Option<i64>,
    pub(crate) is_cleared: bool,
    pub(crate) shops: Vec<Service>,
    /// 0 delegates to 1, and 1 to 2. Agent 3 has a grant of its own, and shares the daily budget.
    pub(crate) agents: Vec<Agent>,
    pub(crate) caps: Vec<Cap>,
}

impl Cast {
    pub(crate) fn draw(random: &mut Rng) -> Self {
        let person = key(100);
        let authority = Authority::new(key(102));
        let max_age = (random.usize(..5) < 3).then(|| random.i64(2..20));
        let is_cleared = max_age.is_some() && random.usize(..3) < 2;
        let checked = max_age.map(|max_age| Caveat::checked(authority.public_key(), max_age));
        let ties = checked.into_iter().chain(is_cleared.then(|| Caveat::cleared(authority.public_key())));
        let (grants, caps) = grants(random, &person, &ties.collect::<Vec<_>>());
        let chains = [vec![0], vec![0, 1], vec![0, 1, 2], vec![3]];
        Self {
            principal: person.public_key(),
            shops: (0..SHOPS).map(|shop| service(shop, person.public_key())).collect(),
            agents: grants.into_iter().zip(chains).map(|(grant, chain)| agent(grant, chain, random.bool())).collect(),
            phone: key(101),
            person,
            authority,
            max_age,
            is_cleared,
            caps,
        }
    }

    pub(crate) fn is_linked(&self) -> bool {
        self.max_age.is_some()
    }

    pub(crate) fn authority_store(&self) -> Store {
        if self.is_linked() { Store::Authority } else { Store::Home }
    }

    /// The first shop shares the authority's store.
    pub(crate) fn store_at(&self, place: Place) -> Store {
        match place {
            Place::Shop(0) => self.authority_store(),
            Place::Shop(shop) => Store::Shop(shop),
            Place::Till => Store::Home,
        }
    }

    pub(crate) fn store_of(&self, process: Process) -> Store {
        match process {
            Process::Agent(_) => Store::Home,
            Process::Shop { shop, .. } => self.store_at(Place::Shop(shop)),
            Process::Authority { .. } | Process::Person => self.authority_store(),
            Process::Operator(store) => store,
            Process::Household(_) => Store::Household,
        }
    }

    pub(crate) fn stores(&self) -> Vec<Store> {
        let mut stores = Place::ALL.map(|place| self.store_at(place)).to_vec();
        stores.sort();
        stores.dedup();
        stores
    }
}

impl fmt::Display for Cast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let guarded: Vec<_> = (0..self.agents.len()).filter(|&agent| self.agents[agent].is_guarded).collect();
        write!(f, "max_age {:?}, cleared {}, guarded agents {guarded:?}", self.max_age, self.is_cleared)
    }
}

pub(crate) fn usd(cents: i64) -> Money {
    Money::new(cents, "USD")
}

fn key(who: usize) -> SecretKey {
    SecretKey::from_seed([who as u8; 32])
}

fn grants(random: &mut Rng, person: &SecretKey, ties: &[Caveat]) -> ([Grant; 4], Vec<Cap>) {
    let daily = random.i64(4000..14_000);
    let hard = random.i64(9000..30_000);
    let totals = [16_000, 10_000, 7000, 10_000].map(|most| random.i64(most / 3..most));
    let meter = |name: &str, every: &str, max: i64| {
        format!(r#"{{"meter": {{"name": "{name}", "unit": "USD", "max": {max}, "every": "{every}"}}}}"#)
    };
    let daily_meter = meter("daily", "day", daily);
    let hard_meter = meter("hard", "ever", hard);
    let permit = format!(
        r#"{{"permit": [{{"id": "write", "class": ["read", "write"]}}, {{"id": "{PURCHASE_PERMISSION}",
            "class": ["purchase"], "limits": [{daily_meter}, {{"or_deny": {hard_meter}}}]}}]}}"#
    );
    let issue = |to: usize, policy: &str| {
        let policy = json::parse(policy).and_then(Caveat::try_from).expect("a caveat");
        let caveats = [policy, Caveat::per(usd(PER_ACTION)), Caveat::spend(usd(totals[to]))];
        Grant::issue(person, key(to).public_key(), [&caveats, ties].concat(), START, "nonce").expect("a grant")
    };
    let delegate = |parent: &Grant, to: usize| {
        parent.delegate(&key(to - 1), key(to).public_key(), [Caveat::spend(usd(totals[to]))], START).expect("a grant")
    };
    let first = issue(0, &permit);
    let second = delegate(&first, 1);
    let third = delegate(&second, 2);
    let grants = [first, second, third, issue(3, &daily_meter)];

    let mut caps = vec![
        Cap { holders: vec![0, 3], cents: PER_ACTION, span: Span::Each, waiver: Some("per".into()) },
        Cap { holders: vec![0, 3], cents: daily, span: Span::Day, waiver: Some("/daily/".into()) },
        Cap { holders: vec![0], cents: hard, span: Span::Ever, waiver: None },
    ];
    caps.extend(grants.iter().enumerate().map(|(agent, grant)| Cap {
        holders: vec![agent],
        cents: totals[agent],
        span: Span::Ever,
        waiver: Some(format!("spend:{}", grant.chain_id())),
    }));
    (grants, caps)
}

fn service(shop: usize, principal: PublicKey) -> Service {
    let mut order = Capability::new(CAPABILITY, Kind::Intent);
    order.params = Object::new().with("order", "int");
    order.undo = true;
    let mut config = ServiceConfig::new(Place::Shop(shop).to_string(), "Shop");
    config.trust = vec![principal];
    config.timeout = HANDLER_SECONDS;
    config.capabilities = vec![order];
    Service::new(config).expect("a service")
}

fn agent(grant: Grant, chain: Vec<usize>, is_guarded: bool) -> Agent {
    let key = key(chain[chain.len() - 1]);
    let mut client = ClientConfig::default();
    let mut guard = GuardConfig::default();
    client.key = Some(key.clone());
    client.grants = vec![grant.to_string()];
    client.timeout = Some(REPLY_SECONDS);
    guard.key = Some(key.clone());
    guard.grants = vec![grant.to_string()];
    guard.timeout = Some(HANDLER_SECONDS);
    client.guarded = Some(is_guarded);
    let client = Client::new(client).expect("a client");
    let guard = Guard::new(guard).expect("a guard");
    Agent { key, grant, chain, is_guarded, client, guard }
}
