//! The commands that use a home, a terminal or a service.

#![cfg(target_os = "linux")]

mod agents;
mod approvals;
mod authority;
#[path = "../common/mod.rs"]
mod common;
mod console;
mod doctor;
mod doubts;
mod grants;
mod hindsight;
mod hook;
mod hostile;
mod install;
mod keys;
mod manual;
mod openapi;
mod paths;
mod protect;
mod requests;
