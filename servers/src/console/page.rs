//! The page's files, built into the program.

pub(crate) const INDEX: &str = include_str!("../../page/index.html");

macro_rules! files {
    ($($kind:literal: $($name:literal),+;)+) => {
        /// Each file's name, media type and bytes.
        pub(crate) const FILES: &[(&str, &str, &[u8])] = &[$($(($name, $kind, include_bytes!(concat!("../../page/", $name)))),+),+];
    };
}

files! {
    "text/javascript; charset=utf-8":
        "activity.js", "agents.js", "answers.js", "api.js", "budgets.js", "card.js", "chart.js", "device.js", "devices.js", "dialog.js",
        "dom.js", "fold.js", "format.js", "inbox.js", "lasting.js", "log.js", "main.js", "notices.js", "pairing.js", "permissions.js",
        "push.js", "requests.js", "rules.js", "services.js", "session.js", "worker.js";
    "text/css; charset=utf-8": "style.css";
    "image/svg+xml": "icon.svg";
    "image/png": "icon.png";
    "application/manifest+json": "manifest.json";
    "application/wasm": "rules.wasm";
}
