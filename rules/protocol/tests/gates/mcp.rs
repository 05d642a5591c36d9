use parley_protocol_core::Money;
use parley_protocol_core::json::Value;
use parley_protocol_machines::gates::mcp::{Route, explain, passes_notification, proves_nothing_ran};
use parley_protocol_machines::gates::{Tools, draft};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::{Deed, Guarded};

use crate::rig::*;

const TOOLS: &str = r#"
[tools]
"find.part".class = "read"
find_part.class = "read"
find-part.class = "read"
read = { class = "read", resources = ["paths"] }
move = { class = ["write", "delete"], resources = ["from", "to"] }
note = { class = "write" }
mail = { class = "send", contacts = ["to", "cc?"], resources = "/files/path?" }
print = { class = "purchase", price = "0.004 USD", category = "office", country = "DE" }
pay = { class = "purchase", price = { argument = "/order/total", unit = "major", currency_argument = "in" } }
tip = { class = "write", price = { argument = "cents", unit = "minor", currency = "USD" } }
"#;

fn tools() -> Tools {
    Tools::parse(TOOLS).unwrap()
}

fn deed(name: &str, arguments: Value) -> Result<Deed, String> {
    match tools().route("s", "tools/call", &js!({"name": name, "arguments": arguments})) {
        Ok(Route::Judge(deed)) => Ok(*deed),
        other => Err(other.unwrap_err().to_string()),
    }
}

fn call(world: &World, name: &str, arguments: Value) -> Guarded {
    world.run(&deed(name, arguments).unwrap())
}

fn offered(world: &World) -> Vec<&'static str> {
    let names = ["find.part", "find_part", "find-part", "move", "note", "mail", "tip", "new"];
    let guard = &world.guard;
    let outlines = names.map(|name| tools().outline("s", name));
    let covered = world.drive(|io| async move { guard.covers(&io, "s", &outlines).await }).unwrap();
    names.into_iter().zip(covered).filter_map(|(name, is_covered)| is_covered.then_some(name)).collect()
}

#[test]
fn names_that_look_alike_stay_distinct() {
    let world = World::new("read.capabilities = ['find.part']");
    assert_eq!(offered(&world), ["find.part"]);
    let reasons = ["find.part", "find_part", "find-part"].map(|name| reason(&call(&world, name, js!({}))).to_owned());
    assert_eq!(reasons, ["granted", "permit", "permit"]);
}

#[test]
fn a_tool_is_hidden_only_if_no_permission_covers_it() {
    let world = World::new("resources = ['/a/*']\nwrite = 'ask'\ndelete = 'deny'\nsend.contacts = ['ana@example.com']");
    assert_eq!(offered(&world), ["note", "mail", "new"]);
    world.stop(Some(Switch::Paused(key(AGENT).public_key())), false);
    assert_eq!(offered(&world), ["note", "mail", "new"]);
    world.stop(Some(Switch::Revoked(format!("{}/write", world.grant.id()))), false);
    assert_eq!(offered(&world), ["mail"]);
    assert!(offered(&World::new("services = ['other']\nread = 'allow'")).is_empty());
}

#[test]
fn an_undescribed_tool_always_asks_and_stops_with_payments() {
    let world = World::new("write = 'allow'");
    let asked = call(&world, "new", js!({"a": 1, "b": 2}));
    let text = explain(asked.fault.as_ref().unwrap());
    assert!(text.contains("nobody has described") && text.contains("`parley approve "), "{text}");
    world.approve(&asked);
    assert!(call(&world, "new", js!({"a": 2, "b": 2})).approval.is_some());
    world.stop(None, true);
    assert_eq!(reason(&call(&world, "new", js!({"a": 1, "b": 2}))), "payments_disabled");
    assert_eq!(reason(&call(&world, "note", js!({}))), "granted");
    world.stop(None, false);
    let reordered = parley_protocol_core::json::parse(r#"{"b": 2, "a": 1}"#).unwrap();
    assert_eq!(reason(&call(&world, "new", reordered)), "approved");
    assert!(call(&world, "new", js!({"a": 1, "b": 2})).approval.is_some());
}

#[test]
fn a_call_that_has_begun_is_stopped_by_controls_and_not_by_its_own_charge() {
    let world = World::new("write = 'allow'\npurchase.or_deny.budget = '1 USD a day'");
    let deeds = [("tip", js!({"cents": 100})), ("new", js!({})), ("note", js!({}))];
    let deeds = deeds.map(|(name, arguments)| deed(name, arguments).unwrap());
    let guard = &world.guard;
    let go_on =
        || deeds.each_ref().map(|deed| world.drive(|io| async move { guard.allow_more(&io, deed).await }).is_ok());
    assert_eq!(reason(&world.run(&deeds[0])), "granted");
    assert_eq!(go_on(), [true, true, true]);
    world.stop(None, true);
    assert_eq!(go_on(), [false, false, true]);
    world.stop(Some(Switch::Paused(key(AGENT).public_key())), false);
    assert_eq!(go_on(), [false, false, false]);
}

#[test]
fn the_manuals_tools_file_is_read() {
    let manual = include_str!("../../../../docs/guides/gates.md");
    let tools = Tools::parse(manual.split("```toml").nth(1).unwrap().split("```").next().unwrap()).unwrap();
    let order = tools.deed("s", "order", js!({"basket": {"total": 12.5}})).unwrap();
    assert_eq!(order.plan.unwrap().cost, Some(Money::new(1250, "USD")));
}

#[test]
fn every_named_resource_and_contact_is_judged() {
    let policy = "resources = ['/a/*']\ncontacts = ['*@x.example']\n";
    let world = World::new(&format!("{policy}read = 'allow'\nwrite = 'allow'\ndelete = 'allow'\nsend = 'allow'"));
    for (name, arguments, expected) in [
        ("read", js!({"paths": ["/a/1", "/a/2"]}), "granted"),
        ("read", js!({"paths": ["/a/1", "/b"]}), "res"),
        ("read", js!({"paths": "/a/../b"}), "res"),
        ("find_part", js!({}), "missing_fact"),
        ("note", js!({}), "missing_fact"),
        ("move", js!({"from": "/a/1", "to": "/a/2"}), "granted"),
        ("move", js!({"from": "/a/1", "to": "/b"}), "res"),
        ("mail", js!({"to": "ana@x.example", "files": [{"path": "/a/1"}]}), "granted"),
        ("mail", js!({"to": "ana@x.example", "files": [{"path": "/a/1"}, {"path": "/b"}]}), "res"),
        ("mail", js!({"to": "ana@x.example", "cc": ["eve@y.example"]}), "contact"),
    ] {
        assert_eq!(reason(&call(&world, name, arguments.clone())), expected, "{name} {arguments}");
    }
}

#[test]
fn arguments_that_cannot_be_judged_are_refused() {
    let error = |name, arguments| deed(name, arguments).unwrap_err();
    assert_eq!(error("read", js!({})), "paths: is required, so that it can be judged");
    assert_eq!(error("read", js!({"paths": [["/b"]]})), "paths: must be a string or a number, not an array");
    assert_eq!(error("mail", js!({"to": "a@x", "CC": "e@y"})), "cc: is given in other capitals");
    assert_eq!(error("note", js!({"qty": 1, "QTY": 99})), "qty: is given twice, in different capitals");
    assert_eq!(error("note", js!([1])), "arguments: must be an object");
    assert!(tools().route("s", "tools/call", &js!({"name": "note", "Name": "pay"})).is_err());
    for cents in [js!(null), js!(""), js!("ten"), js!(-1), js!("1,000"), js!(1e30), js!(true), js!([]), js!([1, 2])] {
        assert!(error("tip", js!({"cents": cents})).starts_with("cents"), "{cents}");
    }
    assert!(error("pay", js!({"order": {"total": 1}, "in": "BTC"})).starts_with("in: "));
}

#[test]
fn prices_are_read_exactly() {
    let cost = |name, arguments| deed(name, arguments).unwrap().plan.unwrap().cost.unwrap();
    assert_eq!(cost("pay", js!({"order": {"total": 19.99}, "in": "eur"})), Money::new(1999, "EUR"));
    assert_eq!(cost("pay", js!({"order": {"total": "500"}, "in": "JPY"})), Money::new(500, "JPY"));
    assert_eq!(cost("tip", js!({"cents": 150})), Money::new(150, "USD"));
    let world = World::new("[purchase]\nbudget = '1 USD a day'\ncategories = ['office']\ncountries = ['DE']");
    (0..5).for_each(|_| assert_eq!(reason(&call(&world, "print", js!({}))), "granted"));
    assert_eq!(world.used("USD"), 2);
}

#[test]
fn a_faulty_tools_file_names_its_line() {
    for (text, expected) in [
        ("\n[tools.find.part]\nclass = 'read'", "needs quotes"),
        ("\n[tools.a]\nclass = 'raed'", "line 3: "),
        ("[tools.a]\nresource = ['path']", "line 2: unknown field `resource`"),
        ("[tools.a]\nclass = 'purchase'", "needs a price"),
        ("[tools.a]\nclass = 'read'\nprice = '1 USD'", "only reads"),
        ("[tools.a]\nprice = 5", "needs its currency"),
        ("[tools.a]\nclass =\u{a0}'read'", "replace the no-break space"),
        ("[tools.a]\nclass = 'read'\nclass = 'write'", "duplicate key; remove one"),
        ("[tools.a]\nclass = “read”", "replace the curly quotes"),
        ("[tools.a]\nprice = '1.000 EUR'", "between thousands"),
        ("[tools.a]\nprice = { argument = 'n', currency = 'USD' }", "unit"),
    ] {
        let error = Tools::parse(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let tool = |class, risk| Tools::parse(&format!("[tools.a]\nclass = '{class}'\nrisk = '{risk}'")).unwrap();
    assert_eq!(tool("WRITE", "High "), tool("write", "high"));
    assert_eq!(Tools::parse(&format!("\u{feff}{}", TOOLS.replace('\n', "\r\n"))), Ok(tools()));
}

#[test]
fn resources_and_prompts_are_reads_and_the_unknown_is_not_forwarded() {
    let route = |method, params| tools().route("s", method, &params).unwrap();
    let listen = js!({"notifications": {"resourceSubscriptions": ["file:///b"]}});
    for (method, params, resource) in [
        ("resources/read", js!({"uri": "file:///b"}), "file:///b"),
        ("resources/directory/read", js!({"uri": "file:///b"}), "file:///b"),
        ("skills/get", js!({"uri": "skill://b/SKILL.md"}), "skill://b/SKILL.md"),
        ("subscriptions/listen", listen, "file:///b"),
        ("prompts/get", js!({"name": "p"}), "prompt:p"),
        ("completion/complete", js!({"ref": {"name": "p"}}), "prompt:p"),
    ] {
        let Route::Judge(deed) = route(method, params) else { panic!("{method}") };
        assert_eq!((deed.plan, deed.resources), (None, Some(vec![resource.into()])));
    }
    assert_eq!(route("subscriptions/listen", js!({"notifications": {"toolsListChanged": true}})), Route::Pass);
    assert_eq!(route("admin/reset", js!(null)), Route::Unknown);
    assert!(passes_notification("notifications/cancelled") && !passes_notification("tools/call"));
}

#[test]
fn a_draft_keeps_a_servers_text_as_text() {
    let name = "a\"]\nclass = \"read\"\n[tools.\"é";
    let listed = js!([
        {"name": name, "description": "x\r[tools.b]\nclass = 'read'"},
        {"name": "cat", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"path": {}, "max_files": {"type": "integer"}}}},
        {"name": "buy", "annotations": {"readOnlyHint": false}, "inputSchema": {"properties": {"amount": {}}}},
    ]);
    let drafted = Tools::parse(&draft(listed.as_array().unwrap())).unwrap();
    let expected =
        format!("[tools]\n{}.resources = []\nbuy = {{}}\ncat = {{ class = 'read', resources = 'path?' }}", js!(name));
    assert_eq!(drafted, Tools::parse(&expected).unwrap());
}

#[test]
fn only_an_answer_that_proves_that_nothing_ran_is_free() {
    let proves = |code: i64, message| proves_nothing_ran(&js!({"error": {"code": code, "message": message}}));
    assert!(proves(-32601, "Method not found") && proves(-32042, "Log in first"));
    assert!(proves(-32602, "MCP error -32602: Tool pay not found") && proves(-32602, "Unknown tool: pay"));
    assert!(proves(-32001, "Session not found") && proves(-32000, "Bad Request: No valid session ID provided"));
    assert!(!proves(-32001, "Request timed out") && !proves(-32000, "Connection closed"));
    assert!(
        !proves(-32602, "Tool pay says that the second invoice was not found") && !proves(-32603, "Internal error")
    );
    assert!(!proves_nothing_ran(&js!({"result": {"isError": true}})));
}

#[test]
fn a_task_that_was_stored_is_still_followed() {
    let world = World::new("read = 'allow'");
    world.store.replace(crate::rows::load(&["task"]));
    let follows = |task| {
        let (guard, request) = (&world.guard, &js!({"method": "tasks/get", "params": {"taskId": task}}));
        world.drive(|io| async move { guard.follows_task(&io, &tools(), "files", request).await }).unwrap()
    };
    assert_eq!(["t/1", "t/2"].map(follows), [true, false]);
}
