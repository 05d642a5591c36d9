//! The keys of a tools file that name URLs and decimals, and drafts.

use parley_protocol_core::Money;
use parley_protocol_core::json::Value;
use parley_protocol_machines::gates::{Tools, draft};

use crate::rig::*;

fn tools(text: &str) -> Tools {
    Tools::parse(&format!("[tools]\n{text}")).unwrap()
}

#[test]
fn fetching_a_url_is_a_send_to_its_host() {
    let fetch = tools("fetch = { class = 'read', urls = 'url' }");
    let world = World::new("read = 'allow'\nsend.contacts = ['docs.example', 'xn--bcher-kva.example', '127.0.0.1']");
    for (url, expected) in [
        ("https://docs.example/a?b", "granted"),
        ("HTTPS://DOCS.example.:8443/", "granted"),
        ("docs.example/a", "granted"),
        ("https://bücher.example", "granted"),
        ("http://2130706433/", "granted"),
        ("https://docs.example@other.example/", "contact"),
        ("https://other.example/https://docs.example", "contact"),
        ("https://docs.example.other.example", "contact"),
    ] {
        assert_eq!(reason(&world.run(&fetch.deed("s", "fetch", js!({"url": url})).unwrap())), expected, "{url}");
    }
    for url in ["https://docs.example\\@other.example", "/etc/passwd", "mailto:a@other.example", ""] {
        assert!(fetch.deed("s", "fetch", js!({"url": url})).unwrap_err().to_string().starts_with("url: "), "{url}");
    }
    let read_only = World::new("read = 'allow'");
    assert_eq!(reason(&read_only.run(&fetch.deed("s", "fetch", js!({"url": "docs.example"})).unwrap())), "permit");
}

#[test]
fn a_file_url_is_a_path() {
    let fetch = tools("fetch = { class = 'read', urls = 'url' }");
    let world = World::new("resources = ['/work/*']\nread = 'allow'");
    for (url, expected) in [("file:///work/a", "granted"), ("file:///work/%2e%2e/etc", "res"), ("FILE:///etc", "res")] {
        assert_eq!(reason(&world.run(&fetch.deed("s", "fetch", js!({"url": url})).unwrap())), expected, "{url}");
    }
}

#[test]
fn a_minor_unit_is_isos_unless_the_description_says() {
    let cost = |decimals: &str, amount: i64, currency: &str| {
        let price = format!("{{ argument = 'n', unit = 'minor', currency_argument = 'c'{decimals} }}");
        let deed = tools(&format!("pay = {{ class = 'purchase', price = {price} }}")).deed(
            "s",
            "pay",
            js!({"n": amount, "c": currency}),
        );
        deed.map(|deed| deed.plan.unwrap().cost.unwrap()).map_err(|error| error.to_string())
    };
    assert_eq!(cost("", 500_000, "rwf").unwrap().to_string(), "500000 RWF");
    assert_eq!(cost("", 1000, "KWD").unwrap().to_string(), "1.000 KWD");
    assert!(cost("", 40_000_000, "IDR").unwrap_err().contains("decimals = { IDR = 0 }"));
    assert_eq!(cost(", decimals = 0", 40_000_000, "IDR").unwrap().to_string(), "40000000.00 IDR");
    assert_eq!(cost(", decimals = { IDR = 0, ISK = 2 }", 500, "ISK"), Ok(Money::new(5, "ISK")));
    assert_eq!(cost(", decimals = { IDR = 0 }", 500, "USD"), Ok(Money::new(500, "USD")));
}

fn drafted(name: &str, hints: Value, arguments: Value) -> String {
    let listed = js!({"name": name, "annotations": hints, "inputSchema": {"properties": arguments}});
    let text = draft(&[listed]);
    Tools::parse(&text).unwrap();
    text.split_once("\"]\n").unwrap().1.trim_end().replace('\n', "; ")
}

#[test]
fn a_draft_never_claims_less_than_the_evidence() {
    let reads = js!({"readOnlyHint": true});
    let writes = js!({"readOnlyHint": false});
    let mild = js!({"readOnlyHint": false, "destructiveHint": false});
    let text = js!({"type": "string"});
    for (name, hints, arguments, expected) in [
        ("delete_entities", &mild, js!({"names": text}), r#"class = "delete"; risk = "medium""#),
        (
            "edit",
            &writes,
            js!({"path": text}),
            r#"class = ["write", "delete"]; risk = "medium"; resources = ["path?"]"#,
        ),
        ("note", &mild, js!({"text": text}), r#"class = "write"; risk = "low""#),
        ("mail", &mild, js!({"to": text}), r#"class = "send"; risk = "low"; contacts = ["to?"]"#),
        ("relate", &mild, js!({"to": text}), r#"class = ["write", "send"]; risk = "low"; contacts = ["to?"]"#),
        ("open_nodes", &reads, js!({"names": text}), r#"class = "read""#),
        ("now", &reads, js!({"timezone": text}), r#"class = "read"; resources = []"#),
        ("find", &reads, js!({"query": text}), r#"class = "read""#),
        ("git_show", &reads, js!({"repo_path": text}), r#"class = "read"; trees = ["repo_path?"]"#),
        ("fetch", &reads, js!({"url": text}), r#"class = "read"; resources = []; urls = ["url?"]"#),
    ] {
        assert_eq!(drafted(name, hints.clone(), arguments), expected, "{name}");
    }
    for (name, hints, arguments, comment) in [
        ("top_up", &mild, js!({"amount": {"type": "integer"}}), r#"# price = { argument = "amount", unit = "minor""#),
        ("quote", &reads, js!({"price": {"type": "number"}}), r#"# price = { argument = "price", unit = "major""#),
        ("checkout", &mild, js!({}), r#"# class = "purchase""#),
        ("query", &writes, js!({"sql": text}), "# It may run whatever it is given"),
        ("revoke_key", &reads, js!({}), r#"# class = "delete""#),
        ("note", &js!({}), js!({}), r#"# class = "write""#),
    ] {
        let entry = drafted(name, hints.clone(), arguments);
        assert!(entry.starts_with('#') && !entry.contains("; class") && entry.contains(comment), "{name}: {entry}");
    }
}
