//! An API as a service: its capabilities, and for a large one, the two that help a model find its way.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::{Capability, ErrorCode, Fault, Fix, Kind, ServiceConfig};

use crate::catalog::Catalog;
use crate::credentials::TOKEN_SECONDS;
use crate::http::shown;
use crate::mapping::{self, Detail, Mapped, Names, slug};
use crate::operation::Operation;
use crate::preset::Entry;
use crate::reply::Declared;
use crate::request::plain;
use crate::spec::Reader;
use crate::text::{first_sentence, prose};
use crate::upstream::Upstream;
use crate::{Options, Spec};

/// With more operations than this, a model needs to search.
const SMALL_API: usize = 25;
const DEFAULT_MATCHES: i64 = 10;

/// A REST API, mapped. [`Adapter::config`] declares the service, and [`Adapter::begin`] is all of its handlers.
pub struct Adapter {
    spec: Spec,
    config: ServiceConfig,
    skipped: Vec<String>,
    pub(crate) upstream: Upstream,
    operations: Vec<Operation>,
    by_name: HashMap<String, Target>,
    catalog: OnceLock<Catalog>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Search,
    Describe,
    Operation(usize),
}

impl Adapter {
    /// Maps every operation that can be. It is an error if none can.
    pub fn new(spec: &Spec, options: &Options) -> Result<Self> {
        let reader = spec.reader();
        let preset = spec.preset();
        let upstream = Upstream::new(&reader, preset, options)?;
        let (routes, mut skipped) = mapping::routes(&reader);
        let mut entries =
            preset.map_or_else(|| Ok(vec![Some(Entry::default()); routes.len()]), |preset| preset.select(&routes))?;
        for (key, tool) in &options.tools {
            let place = mapping::find(&routes, key).map_err(|error| error.at(key).at("tools"))?;
            entries[place].iter_mut().for_each(|entry| entry.tool = tool.clone());
        }
        for (route, entry) in routes.iter().zip(&mut entries) {
            entry.take_if(|_| options.include.as_ref().is_some_and(|include| !include(route.method, route.path)));
        }
        let detail = if entries.iter().flatten().count() > SMALL_API { Detail::Terse } else { Detail::Full };
        let (mut config, prefix) = identity(&reader, spec, options, &upstream)?;

        let mut operations = Vec::new();
        for (place, (route, entry)) in routes.iter().zip(entries).enumerate() {
            let Some(entry) = entry else { continue };
            reader.start_operation()?;
            let mapped = mapping::map(&reader, route, &upstream);
            match mapped.and_then(|Mapped { inputs, template }| {
                let access = upstream.credentials.access(&reader, route, &template, &upstream)?;
                Ok((mapping::declare(&reader, &inputs, detail)?, template, access))
            }) {
                Ok(declared) => {
                    let name = format!("{prefix}.{}", route.name);
                    let (operation, capability) = Operation::new((place, route), name, declared, entry, options)
                        .map_err(|error| Error::new(format_args!("the description of {}: {error}", route.line())))?;
                    config.capabilities.push(capability);
                    operations.push(operation);
                }
                Err(error) => skipped.push(format!("{}: {error}", route.line())),
            }
        }
        if operations.is_empty() {
            let reasons: String = skipped.iter().take(3).map(|line| format!("; {line}")).collect();
            return Err(reader.document().fault(format_args!("it has no operation that can be offered{reasons}")));
        }

        let names = config.capabilities.iter().map(|capability| capability.name.clone());
        let by_name = names.zip((0..).map(Target::Operation)).collect();
        let mut adapter =
            Self { spec: spec.clone(), config, skipped, upstream, operations, by_name, catalog: OnceLock::new() };
        if detail == Detail::Terse {
            adapter.add_guides(&prefix);
        }
        Ok(adapter)
    }

    /// The service's declaration.
    pub fn config(&self) -> &ServiceConfig {
        &self.config
    }

    /// A line for each operation that could not be mapped, with the reason.
    pub fn skipped(&self) -> &[String] {
        &self.skipped
    }

    /// A line for each set of credentials that the document asks for and nobody has given, with the variables to set.
    pub fn lacking(&self) -> Vec<String> {
        let mut counts = BTreeMap::<_, usize>::new();
        for operation in self.operations.iter().filter(|operation| operation.access.is_lacking) {
            *counts.entry(&operation.access.variables).or_default() += 1;
        }
        let line = |(variables, count): (&String, usize)| {
            let remedy = if variables.is_empty() { "give them in a header".into() } else { format!("set {variables}") };
            format!(
                "no credentials for {count} of the {} operations of {}: {remedy}",
                self.operations.len(),
                self.config.id
            )
        };
        counts.into_iter().take(8).map(line).collect()
    }

    /// How many operations are undescribed.
    pub fn undescribed(&self) -> usize {
        self.operations.iter().filter(|operation| !operation.tool.is_described()).count()
    }

    /// A first tools file for those operations, for the owner to review.
    pub fn draft(&self) -> String {
        let (routes, _) = mapping::routes(&self.spec.reader());
        let listed = (0..self.operations.len()).map(|place| self.operation(place));
        let as_tool = |(operation, capability): (&Operation, &Capability)| {
            let route = &routes[operation.route];
            let name = route.id().filter(|id| mapping::find(&routes, id).is_ok()).unwrap_or(&route.name);
            let about = format!("{}: {}", route.line(), route.summary());
            let mut tool = Object::new().with("name", name).with("description", about);
            if route.method == "DELETE" {
                tool.insert("annotations", Object::new().with("readOnlyHint", false));
            }
            tool.with("inputSchema", parley_protocol_machines::json_schema(&capability.params.clone().into())).into()
        };
        let tools: Vec<_> = listed.filter(|(operation, _)| !operation.tool.is_described()).map(as_tool).collect();
        parley_protocol_machines::gates::draft(&tools)
    }

    /// Where requests go, without any credential.
    pub fn base_url(&self) -> String {
        shown(&self.upstream.base)
    }

    pub(crate) fn target(&self, name: &str) -> Option<Target> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn operation(&self, place: usize) -> (&Operation, &Capability) {
        let guides = self.config.capabilities.len() - self.operations.len();
        (&self.operations[place], &self.config.capabilities[guides + place])
    }

    pub(crate) fn replies(&self, place: usize) -> &Declared {
        let operation = &self.operations[place];
        operation.replies.get_or_init(|| {
            let reader = self.spec.reader();
            let (routes, _) = mapping::routes(&reader);
            let _ = reader.start_operation();
            Declared::of(&reader, &routes[operation.route])
        })
    }

    /// They go first, so that a `BRIEF` cut to any budget still has them.
    fn add_guides(&mut self, prefix: &str) {
        let mut names = Names::default();
        self.by_name.keys().for_each(|name| drop(names.unique(name.clone())));
        let mut guide = |name: &str, target, summary: &str, params| {
            let mut guide = Capability::new(names.unique(format!("{prefix}.{name}")), Kind::Ask);
            // They read only the spec, so no limit on resources stands in their way.
            guide.summary = Some(summary.into());
            guide.params = params;
            guide.resources = Some(Vec::new());
            self.by_name.insert(guide.name.clone(), target);
            guide
        };
        let summary = format!("Start here: find the right one of {} operations by a few words", self.operations.len());
        let search = guide(
            "search_capabilities",
            Target::Search,
            &summary,
            Object::new().with("query", "string").with("limit?", "int"),
        );
        let describe = guide(
            "describe_capability",
            Target::Describe,
            "One operation's parameters in full",
            Object::new().with("name", "string"),
        );
        self.config.capabilities.splice(..0, [search, describe]);
    }

    pub(crate) fn search(&self, params: &Value) -> Value {
        let catalog = self.catalog.get_or_init(|| {
            let (routes, _) = mapping::routes(&self.spec.reader());
            let mut catalog = Catalog::default();
            self.operations.iter().for_each(|operation| catalog.add(&routes[operation.route]));
            catalog
        });
        let found = catalog.search(params.get("query").and_then(Value::as_str).unwrap_or_default());
        let limit = params.get("limit").and_then(Value::as_integer).unwrap_or(DEFAULT_MATCHES).clamp(1, 100);
        let row = |place: &usize| {
            let (_, capability) = self.operation(*place);
            let needs: Vec<_> = capability.params.keys().filter(|name| !name.ends_with('?')).collect();
            heading(capability).with("summary", capability.summary.as_deref()).with("needs", needs.join(" "))
        };
        Object::new()
            .with("total", found.len())
            .with("matches", found.iter().take(limit as usize).map(row).collect::<Value>())
            .into()
    }

    pub(crate) fn describe(&self, params: &Value) -> Result<Value, Fault> {
        let name = params.get("name").and_then(Value::as_str).unwrap_or_default();
        let Some(Target::Operation(place)) = self.target(name) else {
            let nearest = self.search(&Object::new().with("query", name).into());
            let nearest = nearest.get("matches").and_then(|rows| rows.as_array()?.first()?.get("name").cloned());
            let fix = nearest
                .map(|name| Fix::new(format_args!("try {}", plain(&name))).params(Object::new().with("name", name)));
            return Err(fix
                .into_iter()
                .fold(ErrorCode::NotFound.because(format_args!("there is no operation {name:.100}")), Fault::fix));
        };
        let (operation, capability) = self.operation(place);
        let reader = self.spec.reader();
        let route = mapping::routes(&reader).0.swap_remove(operation.route);
        let Mapped { mut inputs, .. } = mapping::map(&reader, &route, &self.upstream)?;
        inputs.retain(|input| !operation.is_filled_in(&input.name));
        let about = route.operation.text("description").or(capability.summary.as_deref()).map(|text| prose(text, 8000));
        let described =
            heading(capability).with("request", route.line()).with("params", mapping::describe(&reader, &inputs));
        Ok(described.with("about", about).into())
    }
}

fn heading(capability: &Capability) -> Object {
    Object::new()
        .with("name", &*capability.name)
        .with("kind", if capability.kind == Kind::Ask { "ask" } else { "intent" })
}

/// The service with no capabilities yet, and the prefix of their names.
fn identity(
    reader: &Reader<'_>,
    spec: &Spec,
    options: &Options,
    upstream: &Upstream,
) -> Result<(ServiceConfig, String)> {
    let info = |key| {
        reader.root().get("info").and_then(|info| info.get(key)).map(|node| plain(node.value)).unwrap_or_default()
    };
    let title = prose(&info("title"), 100);
    let preset = spec.preset();
    let id = &*upstream.id;
    let prefix = match options.prefix.as_ref().or(preset.and_then(|preset| preset.prefix.as_ref())) {
        Some(prefix)
            if !prefix.is_empty()
                && prefix.chars().all(|next| next.is_ascii_alphanumeric() || "_-.".contains(next)) =>
        {
            prefix.clone()
        }
        Some(_) => return Err(Error::new("must be letters, digits, `_`, `-` and `.`").at("prefix")),
        None => title.split(' ').map(slug).filter(|word| !word.is_empty()).take(2).collect::<Vec<_>>().join("_"),
    };
    let mut config = ServiceConfig::new(id, if title.is_empty() { id } else { &title });
    config.summary = first_sentence(&info("description"), 160);
    config.require_grant = upstream.secrets.has_credential;
    // The request's own timeout must come first, since it can tell a request that was never sent.
    config.timeout = upstream.timeout + 10;
    if upstream.credentials.client.is_some() {
        // At worst a token is turned down, another is asked for in two ways, and the request is sent again.
        config.timeout += upstream.timeout + 2 * TOKEN_SECONDS;
    }
    Ok((config, if prefix.is_empty() { "api".into() } else { prefix }))
}
