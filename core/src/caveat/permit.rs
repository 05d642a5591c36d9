//! The `permit` caveat: a list of permissions, of which the first that matches governs.

use alloc::vec::Vec;

use serde::Deserialize;

use super::require::require_name;
use super::set::Patterns;
use super::{Budgets, Compiled};
use crate::error::{Error, Result};
use crate::json::{Text, Value, from_value};
use crate::{Action, Class};

const MAX_PERMISSIONS: usize = 64;

pub(crate) struct Permission {
    pub(crate) id: Text,
    pub(crate) services: Option<Vec<Text>>,
    pub(crate) capabilities: Option<Patterns>,
    pub(crate) classes: Option<Vec<Class>>,
    pub(crate) limits: Vec<Compiled>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Text,
    svc: Option<Vec<Text>>,
    can: Option<Patterns>,
    class: Option<Vec<Class>>,
    #[serde(default)]
    limits: Vec<Value>,
}

impl Permission {
    pub(super) fn compile_all(content: &Value, budgets: &mut Budgets) -> Result<Vec<Self>> {
        let list: Vec<Written> = from_value(content)?;
        if list.len() > MAX_PERMISSIONS {
            return Err(Error::new(format_args!("has more than {MAX_PERMISSIONS} permissions")));
        }
        let mut permissions: Vec<Self> = Vec::with_capacity(list.len());
        for (index, written) in list.into_iter().enumerate() {
            if permissions.iter().any(|earlier| earlier.id == written.id) {
                return Err(Error::new("is used twice").at("id").at_index(index));
            }
            permissions.push(Self::compile(written, budgets).map_err(|fault| fault.at_index(index))?);
        }
        Ok(permissions)
    }

    fn compile(Written { id, svc, can, class, limits }: Written, budgets: &mut Budgets) -> Result<Self> {
        require_name("id", &id)?;
        let compile_limit =
            |(index, limit)| Compiled::limit(limit, budgets).map_err(|fault| fault.at_index(index).at("limits"));
        let limits = limits.iter().enumerate().map(compile_limit).collect::<Result<_>>()?;
        Ok(Self { id, services: svc, capabilities: can, classes: class, limits })
    }

    pub(crate) fn covers(&self, action: &Action, class: Class) -> bool {
        self.classes.as_ref().is_none_or(|classes| classes.contains(&class))
            && self.services.as_ref().is_none_or(|services| services.iter().any(|id| **id == action.service))
            && self.capabilities.as_ref().is_none_or(|patterns| patterns.matches(&action.capability))
    }
}
