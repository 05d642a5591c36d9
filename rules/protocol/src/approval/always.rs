//! The lasting approvals that a request offers, and the person's choice among them.

use parley_protocol_core::{Claim, Class, Error, LastingApproval, Liftable, Reason, json};

use super::ApprovalRequest;

/// The longest that an offer may be, in bytes. Nobody would read more, and an agent shows it with each action.
const MAX_OFFER_BYTES: usize = 8 << 10;

impl ApprovalRequest {
    /// The same request, offering those of these that go no further than it does.
    #[must_use]
    pub(crate) fn offering(mut self, offers: Vec<LastingApproval>) -> Self {
        self.lasting = offers.into_iter().take(Class::ALL.len()).filter(|offer| self.matches(offer)).collect();
        self
    }

    fn matches(&self, offer: &LastingApproval) -> bool {
        let Self { consent, detail, .. } = self;
        let action = detail.action(&consent.service, &json::Value::Null);
        let contacts = action.contacts.map(|all| all.iter().map(|to| to.to_ascii_lowercase()).collect());
        let was_shown = |waived: &str| consent.waives.as_ref().is_some_and(|shown| shown.contains(waived));
        (Some(offer.agent), &offer.service, &offer.capability)
            == (consent.holder, &consent.service, &consent.capability)
            && (Some(offer.risk), offer.contacts.as_ref()) == (action.risk, contacts.as_ref())
            && offer.cost == action.cost.filter(|cost| cost.amount > 0)
            && offer.kind.is_some() == detail.is_undescribed()
            && !(detail.is_undescribed() && detail.may_cost())
            && offer.waives.iter().all(|waived| was_shown(waived.as_str()))
            && offer.folders.is_empty()
            && consent.call.is_some()
            && consent.waives.iter().flatten().all(|waived| can_lift(waived, detail.is_undescribed()))
            && json::to_value(offer).is_ok_and(|offer| offer.to_compact().len() <= MAX_OFFER_BYTES)
    }

    /// The lasting approvals that the person may give: one, or for an undescribed action one for each kind that it may be.
    pub fn offers(&self) -> &[LastingApproval] {
        &self.lasting
    }

    /// The one for the `kind` that the person says an undescribed action is, and for all of `folder` if they pick one.
    pub fn always(&self, kind: Option<Class>, folder: Option<&str>) -> Result<LastingApproval, Error> {
        let Some(offer) = self.lasting.iter().find(|offer| offer.kind == kind) else {
            let kinds =
                Vec::from_iter(self.lasting.iter().filter_map(|offer| offer.kind.map(Class::as_str))).join(", ");
            return Err(match (self.lasting.is_empty(), self.detail.is_undescribed()) {
                (true, true) => Error::new(
                    "this can only be approved once: its name, its arguments or its schema has a word for money, or the grant limits a fact that it does not give. Describe it in a tools file",
                ),
                (true, false) => Error::new(
                    "this can only be approved once: it asks because of a budget, a stop, a doubt or a fact that is not known",
                ),
                (false, true) => Error::new(format_args!(
                    "nobody has described this, so say which kind it is: {kinds}. As any other kind, the grant denies it or limits a fact that it does not give"
                )),
                (false, false) => Error::new("this is already described, so it takes no kind"),
            });
        };
        let Some(folder) = folder else { return Ok(offer.clone()) };
        let chosen = offer.clone().within(folder.trim_end_matches('/'));
        chosen.ok_or_else(|| Error::new("the folder must hold one of the request's files, and must not be /"))
    }

    /// Whether `claim` is a lasting approval that the person could have chosen.
    pub(super) fn offered(&self, claim: &Claim) -> bool {
        let Claim::Lasting(signed) = claim else { return false };
        self.always(signed.kind, signed.folders.first().map(|folder| &**folder)).is_ok_and(|chosen| chosen == **signed)
    }
}

/// Whether a lasting approval would do away with this reason for asking. An undescribed action is asked about for every
/// limit that it might pass, and is judged again once the person has said what it is.
fn can_lift(waived: &str, is_undescribed: bool) -> bool {
    let is_final = [Reason::Restricted, Reason::InDoubt].iter().any(|reason| reason.as_str() == waived);
    waived.parse::<Liftable>().is_ok() || is_undescribed && !is_final
}
