//! What a name gives away. It can only ever make us more careful.

pub(super) use parley_protocol_core::terms::words_of as words;

#[rustfmt::skip]
const READING: [&str; 23] = [
    "check", "count", "describe", "detail", "details", "download", "export", "fetch", "find", "get", "history", "info",
    "is", "list", "logs", "lookup", "query", "read", "retrieve", "search", "show", "stats", "status",
];
#[rustfmt::skip]
pub(super) const DELETING: [&str; 15] = [
    "clear", "del", "delete", "destroy", "discard", "drop", "erase", "forget", "purge", "remove", "revoke", "rm",
    "truncate", "uninstall", "wipe",
];
/// Words that are seldom anything but verbs.
#[rustfmt::skip]
const CHANGING: [&str; 53] = [
    "accept", "activate", "add", "approve", "authorize", "buy", "cancel", "confirm", "create", "deactivate",
    "deauthorize", "decline", "disable", "disconnect", "enable", "execute", "expire", "insert", "invalidate", "kick",
    "kill", "logout", "modify", "notify", "pay", "publish", "reboot", "redeem", "regenerate", "reject", "rename",
    "reset", "restart", "rotate", "send", "shutdown", "signout", "submit", "subscribe", "terminate", "unarchive",
    "unassign", "unban", "unblock", "unfollow", "uninvite", "unlink", "unlock", "unmute", "unsubscribe", "upload",
    "upsert", "withdraw",
];
/// Words that may also name a thing, as in `/charges/{charge}/refund`.
#[rustfmt::skip]
const MAYBE_CHANGING: [&str; 64] = [
    "access", "apply", "archive", "assign", "ban", "block", "book", "call", "charge", "checkout", "claim", "clone",
    "close", "complete", "completed", "connect", "copy", "deploy", "edit", "exchange", "failed", "finish", "flush",
    "follow", "forward", "generate", "grant", "import", "install", "invite", "join", "leave", "like", "lock", "mark",
    "merge", "move", "mute", "open", "order", "pause", "place", "post", "purchase", "push", "put", "refund", "request",
    "reserve", "restore", "resume", "run", "save", "set", "share", "start", "stop", "sync", "toggle", "transfer",
    "trigger", "update", "vote", "write",
];
/// Those of them that are verbs when they come first, as in `markRead` and `updateStatus`.
const LEADING: [&str; 6] = ["edit", "mark", "save", "set", "toggle", "update"];

pub(super) fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&&**word))
}

/// Whether a name says that it changes things, as `keys.revoke` and `getOrCreate` do, and `listRevocations` does not.
pub fn says_it_changes(name: &str) -> bool {
    let words = words(name);
    let mut clauses = words.split(|word| word == "or" || word == "and");
    clauses.any(|clause| {
        let is_led_by_a_change =
            clause.first().is_some_and(|first| is_plain_change(first) || LEADING.contains(&&**first));
        is_led_by_a_change
            || !has_any(clause, &READING)
                && (clause.iter().any(|word| is_plain_change(word)) || has_any(clause, &MAYBE_CHANGING))
    })
}

/// The same for a URL's path, in which most words name things. Only its last fixed segment counts.
pub fn path_says_it_changes(path: &str) -> bool {
    let is_variable = |segment: &str| segment.starts_with('{') && !segment.contains("}:");
    let segment = path.rsplit('/').find(|segment| !segment.is_empty() && !is_variable(segment)).unwrap_or_default();
    let segment = segment.strip_suffix(".json").or(segment.strip_suffix(".php")).unwrap_or(segment);
    // `views.open` is a method's name.
    let method = segment.rsplit_once(['.', ':']).map(|(_, method)| method);
    let words = words(segment);
    method.is_some_and(says_it_changes)
        || !has_any(&words, &READING) && words.first().into_iter().chain(words.last()).any(|word| is_plain_change(word))
}

/// Whether a name is beyond doubt that of a change, whatever its tool says of itself.
pub(super) fn is_plainly_a_change(name: &str) -> bool {
    says_it_changes(name) && words(name).iter().any(|word| is_plain_change(word))
}

fn is_plain_change(word: &str) -> bool {
    DELETING.contains(&word) || CHANGING.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbs_are_told_from_nouns() {
        for name in [
            "keys_revoke",
            "auth.revoke",
            "deleteAPIKey",
            "getOrCreateUser",
            "views_open",
            "logoutUser",
            "resetStatus",
            "placeOrder",
            "checkout",
            "markRead",
            "workflows_stepFailed",
        ] {
            assert!(says_it_changes(name), "{name}");
        }
        for name in [
            "listRevocations",
            "GetChargesCharge",
            "deleted_items",
            "admin_apps_approved_list",
            "getUpdates",
            "settings",
            "place_details",
            "team_accessLogs",
        ] {
            assert!(!says_it_changes(name), "{name}");
        }
        for path in ["/keys/revoke", "/delete/{id}", "/views.open", "/v1/{name}:cancel", "/send-sms", "/reset.php"] {
            assert!(path_says_it_changes(path), "{path}");
        }
        for path in ["/revocations", "/charges/{id}/refund", "/reset/status", "/users.list", "/pulls/{n}/merge", "/"] {
            assert!(!path_says_it_changes(path), "{path}");
        }
    }
}
