//! Shell commands under the `coding` preset, judged by a real guard on a real disk.

#![cfg(unix)]

#[path = "commands/examples.rs"]
mod examples;
#[path = "commands/searches.rs"]
mod searches;
#[path = "commands/spellings.rs"]
mod spellings;
#[path = "commands/world.rs"]
mod world;
