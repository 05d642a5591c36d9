//! Writes `fuzz/corpus/TARGET/` from the vectors, the presets and the docs. What a fuzzer has added there stays.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use parley_protocol_core::Request;
use parley_protocol_core::json::{self, Object, Value};
use sha2::{Digest, Sha256};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Longer inputs slow every run, and reach little more.
const MAX_SEED_BYTES: usize = 8192;

/// What follows a document in the `openapi` target: a parameter's value and a response.
const OPENAPI_CALL: &str =
    "\0a b/é\x00200\nlink: <https://api.test/v1/pets?page=2>; rel=\"next\"\n\n[{\"key\":\"$secret\"}]";

fn main() -> Result {
    for file in files("vectors", "json")? {
        for case in json::parse(&file)?.as_array().ok_or("a file of vectors is an array")? {
            vector(case).ok_or("a case has an op and an input")??;
        }
    }
    let docs = files("docs/guides", "md")?;
    let examples = docs.iter().flat_map(|page| page.split("```toml\n").skip(1).filter_map(|b| b.split("```").next()));
    let presets = files("rules/policy/presets", "toml")?;
    for policy in examples.chain(presets.iter().map(String::as_str)) {
        add("policies", policy)?;
        add("policies", format!("{policy}\0{policy}"))?;
    }
    for document in files("rules/openapi/presets", "yaml")?.into_iter().chain(files("fuzz/seed/openapi", "yaml")?) {
        add("openapi", document + OPENAPI_CALL)?;
    }
    for list in files("servers/tests/commands", "txt")? {
        list.lines().try_for_each(|line| add("commands", line.replace('⏎', "\n")))?;
    }
    files("fuzz/seed/frames", "txt")?.into_iter().try_for_each(|talk| add("frames", talk))
}

fn vector(case: &Value) -> Option<Result> {
    Some(call(case.get("op")?.as_str()?, case.get("input")?.as_str()?))
}

fn call(op: &str, input: &str) -> Result {
    if let Ok(request) = Request::from_json(input) {
        let bytes = request.to_postcard()?;
        // This target reads its input as a series of choices, so any varied bytes will do.
        add("chains", &bytes[bytes.len() / 2..])?;
        add("postcard", bytes)?;
    } else {
        add("json", input)?;
    }
    if let (true, Ok(Value::Object(reply))) = (op.ends_with("_reply"), json::parse(input)) {
        let head = Object::new().with("parley", 1).with("re", "?");
        add("frames", format!("<{}", Value::Object(head.into_iter().chain(reply).collect())))?;
    }
    for word in input.split('"') {
        let inside = |prefix| String::from_utf8(URL_SAFE_NO_PAD.decode(word.strip_prefix(prefix)?).ok()?).ok();
        if word.starts_with("pg1.") {
            add("tokens", inside("pg1.").as_deref().unwrap_or(word))?;
        } else if word.starts_with("ps1.") {
            let payload = inside("ps1.").and_then(|text| Some(json::parse(&text).ok()?.get("p")?.to_compact()));
            payload.into_iter().chain([word.into()]).try_for_each(|seed| add("statements", seed))?;
        }
    }
    Ok(())
}

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The text of each file in `folder` that has this extension.
fn files(folder: &str, extension: &str) -> Result<Vec<String>> {
    let paths = fs::read_dir(in_checkout(folder))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let chosen = paths.iter().filter(|path| path.extension().is_some_and(|found| found == extension));
    chosen.map(|path| Ok(fs::read_to_string(path)?)).collect()
}

fn add(target: &str, seed: impl AsRef<[u8]>) -> Result {
    if seed.as_ref().len() <= MAX_SEED_BYTES {
        let folder = in_checkout("fuzz/corpus").join(target);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("seed-{:.16}", URL_SAFE_NO_PAD.encode(Sha256::digest(&seed)))), seed)?;
    }
    Ok(())
}
