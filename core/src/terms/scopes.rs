//! The services and capabilities that a grant names, for a host that checks them against those that exist.

use alloc::vec::Vec;

use super::parts::{Part, parts};
use super::top;
use crate::caveat::Patterns;
use crate::json::Text;
use crate::{Block, Class, Grant};

/// What one permission selects, or one `svc` or `can` caveat.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// The permission's id.
    pub permission: Option<&'a str>,
    /// Whether it denies all that it selects.
    pub denies: bool,
    services: Option<&'a [Text]>,
    capabilities: Option<&'a Patterns>,
    classes: Option<&'a [Class]>,
}

impl<'a> Scope<'a> {
    /// The services that it names.
    pub fn services(self) -> impl Iterator<Item = &'a str> {
        self.services.into_iter().flatten().map(Text::as_str)
    }

    /// The patterns of capabilities that it names.
    pub fn capabilities(self) -> impl Iterator<Item = &'a str> {
        self.capabilities.into_iter().flat_map(Patterns::written)
    }

    /// Whether it selects this service.
    pub fn has_service(self, service: &str) -> bool {
        self.services.is_none() || self.services().any(|id| id == service)
    }

    /// Whether it selects this capability.
    pub fn has_capability(self, capability: &str) -> bool {
        self.capabilities.is_none_or(|patterns| patterns.matches(capability))
    }

    /// Whether it selects this class.
    pub fn has_class(self, class: Class) -> bool {
        self.classes.is_none_or(|classes| classes.contains(&class))
    }
}

/// Those of all its blocks.
pub fn scopes(grant: &Grant) -> Vec<Scope<'_>> {
    let of_caveats = top(grant).filter(|part| part.services().is_some() || part.capabilities().is_some());
    let of_caveats = of_caveats.map(|part| Scope {
        services: part.services(),
        capabilities: part.capabilities(),
        ..Scope::default()
    });
    of_caveats.chain(grant.blocks().flat_map(permission_scopes)).collect()
}

/// Those of one block's permissions.
pub fn permission_scopes(block: &Block) -> impl Iterator<Item = Scope<'_>> {
    parts(&block.caveats).filter_map(Part::permit).flatten().map(|permission| Scope {
        permission: Some(&permission.id),
        denies: parts(&permission.limits).any(Part::is_block),
        services: permission.services.as_deref(),
        capabilities: permission.capabilities.as_ref(),
        classes: permission.classes.as_deref(),
    })
}
