//! `parley console` and `pair`, short of a browser. The suite `console` has the rest.

use std::io::{BufRead as _, BufReader};
use std::process::Stdio;

use crate::common::{Server, User};

#[test]
fn pair_links_to_where_the_console_started() {
    let user = User::ready();
    user.run("pair").exits(1).says("start `parley console` first");
    let console = user.serve("console --port 0");
    let child = user.command(&["pair"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut pairing = Server { child, urls: Vec::new() };
    let mut link = String::new();
    BufReader::new(pairing.child.stdout.take().unwrap()).read_line(&mut link).unwrap();
    assert!(link.starts_with(&format!("{}/#pair=", console.urls[0])), "{link}");
    user.run("pair list").exits(0).says("No device is paired");
    user.run("pair remove Phone").exits(2).says("no device is called Phone");
}

#[test]
fn an_address_that_no_browser_could_use_is_refused() {
    let user = User::ready();
    user.run("console --host 0.0.0.0").exits(2).says("pass the --url");
    user.run("console --url http://parley.example").exits(2).says("it needs https://");
    user.run("pair --url http://parley.example").exits(2).says("it needs https://");
    user.run("pair --url parley.example").exits(2).says("expected a URL");
}

#[test]
fn a_linked_home_is_sent_to_its_authoritys_console() {
    let user = User::ready();
    let operator = User::new();
    let authority = operator.serve("authority --port 0");
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    user.run("console --port 0").exits(1).says(&authority.urls[0]);
}
