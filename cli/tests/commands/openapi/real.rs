//! Other people's documents and tools. `cargo xtask test openapi` installs them and runs these tests, but for those
//! whose names start with `github_`, which `cargo xtask release-check vendors` runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use parley_protocol::openapi::{Options, adapt, load_openapi, load_preset};
use parley_protocol::{Capability, Handler, Kind, Service, Store};

use super::*;

pub(super) const GITHUB: &str = "@octokit/openapi/generated/api.github.com.json";

pub(super) fn installed(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../rules/openapi/tests/documents/node_modules").join(path)
}

pub(super) fn read_json(path: &Path) -> Value {
    serde_json::from_str(fs::read_to_string(path).unwrap().trim_start_matches('\u{feff}')).unwrap()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

/// A value for a declaration, with every optional part given.
pub(super) fn sample(declared: &Value) -> Value {
    match declared {
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.trim_end_matches('?'), sample(field))).collect()
        }
        Value::Array(items) => json!([sample(&items[0])]),
        _ => {
            let text = declared.as_str().unwrap();
            let (name, note) = text.split_once(" — ").unwrap_or((text, ""));
            let one = match name.trim_end_matches("[]") {
                "int" | "number" => json!(3),
                "bool" => json!(true),
                "date" => json!("2031-01-02"),
                "string" if note.starts_with("RFC 3339") => json!("2031-01-02T03:04:05Z"),
                "any" if note.starts_with("a file") => json!({"filename": "a.png", "base64": "/wAB"}),
                "any" if note.starts_with("a list, each a file") => json!([{"filename": "a.txt", "text": "a"}]),
                "any" if note.starts_with("a list of JSON Patch") => json!([]),
                "any" if note.starts_with("in place of") => Value::Null,
                "any" if note.starts_with("string or number") => json!(3),
                "string" if note.contains(" by default; or ") => Value::Null,
                "any" if note.contains("object") => json!({}),
                "string" | "any" => json!("a&b=c"),
                choices => json!(choices.split('|').next()),
            };
            if name.ends_with("[]") { json!([one, one]) } else { one }
        }
    }
}

pub(super) fn declared(capability: &Capability) -> Value {
    plain(&capability.params.clone().into())
}

async fn run(running: &Running, capability: &Capability, params: &impl Serialize) -> Reply {
    match capability.kind {
        Kind::Ask => running.agent.ask(&capability.name, params).await,
        Kind::Intent => running.commit(&capability.name, params).await.1,
    }
}

#[tokio::test]
#[ignore = "needs outside files: cargo xtask test openapi"]
async fn published_documents_load_and_every_write_can_be_planned() {
    let examples = installed("@readme/oas-examples");
    let folders =
        ["2.0", "3.0", "3.1"].iter().flat_map(|version| ["json", "yaml"].map(|form| examples.join(version).join(form)));
    let nested = |path: PathBuf| if path.is_dir() { files_in(&path) } else { vec![path] };
    let is_spec = |path: &PathBuf| path.extension().is_some_and(|extension| extension != "md");
    let examples: Vec<_> = folders.flat_map(|folder| files_in(&folder)).flat_map(nested).filter(is_spec).collect();
    let shipengine = ["json", "yaml"].map(|form| installed(&format!("shipengine-openapi/openapi.{form}")));
    assert_eq!(load_and_plan("oas-examples", &examples).await, (129, 1337, 0));
    assert_eq!(load_and_plan("ShipEngine", &shipengine).await, (2, 152, 0));
}

#[tokio::test]
#[ignore = "needs outside files: cargo xtask release-check vendors"]
async fn github_s_document_loads_and_every_write_can_be_planned() {
    assert_eq!(load_and_plan("GitHub", &[installed(GITHUB)]).await, (1, 1234, 0));
}

/// Counts the files, the operations that are offered, and those that are skipped.
async fn load_and_plan(name: &str, files: &[PathBuf]) -> (usize, usize, usize) {
    let mut operations = 0;
    let mut skipped = BTreeMap::<String, usize>::new();
    let mut empty = 0;
    for file in files {
        let adapter = match adapt(&load_openapi(file).await.unwrap(), Options::default().base_url("http://api.test")) {
            Err(error) if error.problem().ends_with("no operation that can be offered") => {
                empty += 1;
                continue;
            }
            other => other.unwrap(),
        };
        for line in adapter.skipped() {
            *skipped.entry(line.split_once(": ").unwrap().1.into()).or_default() += 1;
        }
        for capability in adapter.config().capabilities.iter().filter(|capability| capability.resources.is_none()) {
            let params = parley_protocol::json::to_value(&sample(&declared(capability))).unwrap();
            let handler = if capability.kind == Kind::Ask { Handler::Ask } else { Handler::Plan };
            let turn = format!("{:?}", adapter.begin(handler, &capability.name, &params, &Default::default(), None, 0));
            assert!(!turn.starts_with("Done(Refused"), "{}, {}: {turn}", file.display(), capability.name);
            operations += 1;
        }
        Service::from(adapter).trust([]).store(Store::memory()).build().await.unwrap();
    }
    println!("{name}: {} files, {empty} with no paths; {operations} operations; skipped {skipped:#?}", files.len());
    (files.len(), operations, skipped.values().sum())
}

#[tokio::test]
#[ignore = "needs outside files: cargo xtask test openapi"]
async fn prism_accepts_every_request_to_the_petstore() {
    let published = |version| installed(&format!("@readme/oas-examples/{version}/json/petstore.json"));
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("../rules/openapi/presets/petstore.openapi.yaml");
    let user = User::new();
    // Where Swagger 2 names no media type, Prism takes no body at all.
    let mut swagger = read_json(&published("2.0"));
    swagger["consumes"] = json!(["application/json"]);
    fs::write(user.path("swagger.json"), swagger.to_string()).unwrap();
    // Prism needs a response for each operation, which the preset's own spec leaves out.
    let with_responses =
        fs::read_to_string(ours).unwrap().replace("{operationId", "{responses: {200: {description: x}}, operationId");
    fs::write(
        user.path("preset.yaml"),
        with_responses.replace("      operationId", "      responses: {200: {description: x}}\n      operationId"),
    )
    .unwrap();

    for (spec, count) in [
        (user.path("swagger.json"), 20),
        (published("3.0"), 20),
        (published("3.1"), 20),
        (user.path("preset.yaml"), 19),
    ] {
        let mut prism = Command::new(installed(".bin/prism"));
        prism
            .args(["mock", "--host", "127.0.0.1", "--port", "0", "--multiprocess=false"])
            .arg(&spec)
            .stdout(Stdio::piped());
        let mut prism = Server { child: prism.spawn().unwrap(), urls: Vec::new() };
        let mut log = BufReader::new(prism.child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let origin = log.find_map(|line| Some(line.split_once("Prism is listening on ")?.1.to_owned())).unwrap();
        let mut verdict =
            || log.find(|line| line.contains("validation rules") || line.contains("terminated with error")).unwrap();

        let flags = [
            spec.to_str().unwrap(),
            "--base",
            &origin,
            "-H",
            "Authorization: Bearer abcdefgh",
            "-H",
            "api_key: abcdefgh",
        ];
        let petstore = Running::start(User::new(), &flags).await;
        let adapter = adapt(&load_openapi(&spec).await.unwrap(), Options::default().header("api_key", "k")).unwrap();
        assert_eq!(adapter.config().capabilities.len(), count);
        let capabilities = &adapter.config().capabilities;
        // The published documents limit an order's id to 10, which only Prism checks: so it can say no.
        if count == 20 {
            let order = capabilities.iter().find(|capability| capability.name.ends_with("getOrderById")).unwrap();
            run(&petstore, order, &json!({"orderId": 11})).await;
            assert_has(&verdict(), "did not pass");
        }
        for capability in capabilities {
            let reply = run(&petstore, capability, &sample(&declared(capability))).await;
            let verdict = std::iter::repeat_with(&mut verdict).find(|line| line.contains("validation rules")).unwrap();
            assert!(
                verdict.contains("The request passed"),
                "{}, {}: {verdict}\n{}",
                spec.display(),
                capability.name,
                reply.lens
            );
        }
    }
}

/// The fields that the preset promises, for each operation, as far as GitHub's examples have them.
const GITHUB_FIELDS: [(&str, &str); 17] = [
    ("users/get-authenticated", "login name public_repos html_url"),
    (
        "repos/list-for-authenticated-user",
        "full_name private fork archived description language open_issues_count updated_at",
    ),
    (
        "repos/get",
        "full_name description private archived fork_of default_branch stars forks open_issues_count has_issues can_push \
         topics updated_at html_url",
    ),
    ("repos/get-content", "path type size sha target submodule_git_url encoding content"),
    ("issues/list-for-repo", "number title state author labels assignees comments updated_at pull_request"),
    (
        "issues/get",
        "number title state state_reason locked author labels assignees milestone comments updated_at pull_request \
         html_url body",
    ),
    ("issues/list-comments", "id author created_at body"),
    ("pulls/list", "number title state merged_at author draft head head_repo base updated_at"),
    (
        "pulls/get",
        "number title state author draft head head_repo base updated_at head_sha merged mergeable mergeable_state labels \
         assignees requested_reviewers commits additions deletions changed_files body",
    ),
    (
        "search/issues-and-pull-requests",
        "total incomplete items number title state author labels comments updated_at pull_request html_url",
    ),
    ("issues/create", "number state labels assignees milestone html_url"),
    ("issues/update", "number state labels assignees milestone html_url"),
    ("issues/create-comment", "id html_url"),
    ("issues/add-labels", "id name"),
    ("issues/add-assignees", "number assignees"),
    ("pulls/create", "number html_url"),
    ("pulls/merge", "merged message sha"),
];

fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| keys(field).into_iter().chain([key.clone()])).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether GitHub's declaration admits all that ours does.
fn admits(theirs: &Value, ours: &Value) -> bool {
    let name = |declared: &Value| declared.as_str().unwrap().split(" — ").next().unwrap().to_owned();
    let theirs = name(theirs);
    let ours = name(ours);
    theirs == "any"
        || (theirs == "any[]" && ours.ends_with("[]"))
        || ours.split('|').all(|word| theirs.split('|').any(|own| own == word))
}

#[tokio::test]
#[ignore = "needs outside files: cargo xtask release-check vendors"]
async fn github_s_document_agrees_with_the_preset() {
    let document = read_json(&installed(GITHUB));
    let resolve =
        |value: &Value| value["$ref"].as_str().map_or(value, |to| document.pointer(&to[1..]).unwrap()).clone();
    let operations: Vec<_> =
        document["paths"].as_object().unwrap().values().flat_map(|item| item.as_object().unwrap().values()).collect();
    let example = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
    let answer = example.clone();
    let mock = Mock::start(move |_, stream| respond(stream, 200, "A: b", &answer.lock().unwrap()));

    let whole = installed(GITHUB);
    let flags = ["--preset", "github", "--base", &mock.origin];
    let ours = Running::start(User::new(), &flags).await;
    let theirs = Running::start(User::new(), &[&flags[..], &[whole.to_str().unwrap()]].concat()).await;
    let mut adapters = Vec::new();
    for spec in [None, Some(&*whole)] {
        adapters.push(adapt(&load_preset("github", spec).await.unwrap(), Options::default()).unwrap());
    }

    for (id, fields) in GITHUB_FIELDS {
        let name = format!("github.{}", id.replace(['/', '-'], "_"));
        let [our, their] =
            [0, 1].map(|side| adapters[side].config().capabilities.iter().find(|found| found.name == name).unwrap());
        let mut our_params = declared(our);
        let their_params = declared(their);
        // The cursor for issues is in GitHub's replies, but not in its document.
        our_params.as_object_mut().unwrap().remove("after?");
        for (param, declaration) in our_params.as_object().unwrap() {
            let same = their_params.get(param).or(their_params.get(format!("{param}?")));
            assert!(same.is_some_and(|same| admits(same, declaration)), "{id}: {param} is {same:?}");
        }
        assert!(their.params.keys().all(|param| param.ends_with('?') || our.params.get(param).is_some()), "{id}");

        let params = sample(&our_params);
        run(&theirs, their, &params).await;
        let expected = mock.seen().pop().unwrap();
        let responses = &operations.iter().find(|operation| operation["operationId"] == id).unwrap()["responses"];
        let success = resolve(responses.get("200").unwrap_or(&responses["201"]));
        let mut found = Vec::new();
        for given in success["content"]["application/json"]["examples"].as_object().unwrap().values() {
            // Some examples have, as their value, a reference to another example.
            let given = resolve(given);
            let given = if given["value"].get("$ref").is_some() { resolve(&given["value"]) } else { given };
            *example.lock().unwrap() = given["value"].to_string();
            let frame = plain(&run(&ours, our, &params).await.frame);
            found.extend(keys(frame.get("data").unwrap_or(&frame["receipt"]["result"])));
        }
        let mut fields: Vec<_> = fields.split(' ').collect();
        fields.sort_unstable();
        found.sort_unstable();
        found.dedup();
        assert_eq!(found, fields, "{id}");

        let sent = mock.seen().pop().unwrap();
        let parts =
            |target: &str| target.split(['?', '&']).map(String::from).collect::<std::collections::BTreeSet<_>>();
        assert_eq!(
            (sent.method, parts(&sent.target), sent.body),
            (expected.method, parts(&expected.target), expected.body)
        );
    }
}

#[tokio::test]
#[ignore = "needs outside files: cargo xtask release-check vendors"]
async fn github_s_whole_api_can_be_searched_by_a_model() {
    let flags = [
        installed(GITHUB).to_str().unwrap().to_owned(),
        "--prefix=gh".into(),
        "--base".into(),
        Mock::always(200, "").origin,
    ];
    let github = Running::start(User::new(), &flags.each_ref().map(String::as_str)).await;
    assert_has(&github.agent.hello().budget(200).await.lens, "ask gh.search_capabilities(");

    let tasks = [
        ("open an issue", "issues_create"),
        ("merge pull request", "pulls_merge"),
        ("list my repositories", "repos_list_for_authenticated_user"),
        ("delete a repo", "repos_delete"),
        ("star a repository", "activity_star_repo_for_authenticated_user"),
        ("rerun failed jobs", "actions_re_run_workflow_failed_jobs"),
        ("latest release", "repos_get_latest_release"),
        ("comment on an issue", "issues_create_comment"),
        ("fork repository", "repos_create_fork"),
        ("files changed in a pull request", "pulls_list_files"),
        ("add collaborator", "repos_add_collaborator"),
        ("compare two commits", "repos_compare_commits"),
        ("new gist", "gists_create"),
        ("protect a branch", "repos_update_branch_protection"),
        ("trigger workflow dispatch", "actions_create_workflow_dispatch"),
        ("members of an organization", "orgs_list_members"),
        ("mark notifications read", "activity_mark_notifications_as_read"),
        ("read file contents", "repos_get_content"),
        ("request reviewers", "pulls_request_reviewers"),
        ("rate limit", "rate_limit_get"),
        ("close a pull request", "pulls_update"),
        ("make a release", "repos_create_release"),
        ("who follows me", "users_list_followers_for_authenticated_user"),
        ("download workflow logs", "actions_download_workflow_run_logs"),
        ("remove label from issue", "issues_remove_label"),
        ("list branches", "repos_list_branches"),
        ("find code", "search_code"),
        ("add ssh key", "users_create_public_ssh_key_for_authenticated_user"),
        ("dismiss a dependabot alert", "dependabot_update_alert"),
        ("repository webhooks", "repos_list_webhooks"),
    ];
    let mut ranks = Vec::new();
    for (query, wanted) in tasks {
        let reply = github.agent.ask("gh.search_capabilities", json!({"query": query})).budget(600).await;
        let matches = plain(reply.data())["matches"].as_array().unwrap().clone();
        ranks.push(matches.iter().position(|found| found["name"] == format!("gh.{wanted}")).map(|place| place + 1));
    }
    println!("ranks: {ranks:?}");
    assert!(ranks.iter().flatten().count() >= 27, "{ranks:?}");

    let described = github
        .agent
        .ask("gh.describe_capability", json!({"name": "gh.repos_update_branch_protection"}))
        .budget(5000)
        .await;
    assert_has(&described.lens, "required_pull_request_reviews.dismissal_restrictions.teams[]");
}

/// Each folder in `$PARLEY_EXTRA_OPENAPI_CASES` has a spec and a `case.json`, which gives an operation, its
/// `params`, the `upstream`'s answer, the request to expect, and text that the reply must show.
#[tokio::test]
#[ignore = "needs outside files: cargo xtask test openapi"]
async fn extra_cases() {
    let folders = files_in(Path::new(&std::env::var_os("PARLEY_EXTRA_OPENAPI_CASES").unwrap()));
    assert!(!folders.is_empty());
    for folder in folders {
        let case = read_json(&folder.join("case.json"));
        let spec = files_in(&folder).pop().unwrap();
        let upstream = case["upstream"].clone();
        let expected = &case["expect_request"];
        let text = fs::read_to_string(&spec).unwrap();
        // Served by the mock, so that the spec's own server path resolves against it.
        let mock = Mock::start(move |seen, stream| match &*seen.target {
            "/the-spec" => respond(stream, 200, "A: b", &text),
            _ => {
                let content_type = format!("Content-Type: {}", upstream["content_type"].as_str().unwrap());
                respond(
                    stream,
                    upstream["status"].as_u64().unwrap() as u16,
                    &content_type,
                    upstream["body"].as_str().unwrap(),
                )
            }
        });
        let loaded = load_openapi(format!("{}/the-spec", mock.origin)).await.unwrap();
        let adapter = adapt(&loaded, Options::default()).unwrap();
        let is_meant = |(capability, (method, path)): &(&Capability, (String, String))| match case["operation"].as_str()
        {
            Some(id) => capability.name.ends_with(&format!(".{id}")),
            None => case["method"] == *method && case["path"] == *path,
        };
        let (capability, _) = adapter.config().capabilities.iter().zip(loaded.routes()).find(is_meant).unwrap();

        let running = Running::start(User::new(), &[spec.to_str().unwrap(), "--base", &adapter.base_url()]).await;
        // Read again with our own parser, which keeps the order of the keys.
        let ordered = parley_protocol::json::parse(&fs::read_to_string(folder.join("case.json")).unwrap()).unwrap();
        let reply = run(&running, capability, ordered.get("params").unwrap()).await;
        assert_eq!(reply.kind(), if case["verb"] == "ASK" { "ANSWER" } else { "RECEIPT" }, "{}", reply.lens);
        case["expect_lens_contains"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|text| assert_has(&reply.lens, text.as_str().unwrap()));

        let [_, sent] = &mock.seen()[..] else { panic!("{:?}", mock.seen()) };
        let pairs = |text: &str| json!(form_urlencoded::parse(text.as_bytes()).collect::<Vec<_>>());
        let (path, query) = sent.target.split_once('?').unwrap_or((&sent.target, ""));
        let body = match sent.header("content-type") {
            Some("application/x-www-form-urlencoded") => pairs(&sent.body),
            _ => serde_json::from_str(&sent.body).unwrap_or_default(),
        };
        let actual = json!({"method": sent.method, "path": path, "query": pairs(query), "content_type": sent.header("content-type"), "body": body});
        assert_eq!(actual, *expected, "{}", folder.display());
    }
}
