//! What the first release's console stored is taken up where it stopped.

#[path = "../../cli/tests/fixtures/rows.rs"]
mod rows;

use parley_protocol_core::SecretKey;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control};
use parley_protocol_machines::store::Memory;
use parley_protocol_machines::{ErrorCode, Fault};
use parley_protocol_servers::console::handle;

const PERSON: u8 = 1;
const TABLET: u8 = 7;
const STRANGER: u8 = 8;
const AUTHORITY: u8 = 9;

fn key(who: u8) -> SecretKey {
    SecretKey::from_seed([who; 32])
}

fn call(store: &mut Memory, who: u8, op: &str, input: &Object) -> Result<Value, Fault> {
    let authority = &Authority::new(key(AUTHORITY));
    let input = &input.clone().into();
    rows::run(store, |io| async move { handle(authority, &io, op, input, Some(key(who).public_key())).await })
}

#[test]
fn an_invitation_stays_with_the_browser_that_took_it() {
    let store = &mut rows::load(&["authority", "console"]);
    let input = Object::new().with("secret", "uAKnsCGBKzQeCEXTNFzTfB").with("name", "Other");
    assert_eq!(call(store, STRANGER, "join", &input).unwrap_err().code, ErrorCode::Conflict);
    let guest = Object::new().with("key", key(TABLET).public_key().to_string()).with("name", "Tablet");
    assert_eq!(call(store, PERSON, "guest", &input), Ok(guest.into()));
}

#[test]
fn the_tally_of_spending_goes_on() {
    let store = &mut rows::load(&["authority", "console"]);
    let person = key(PERSON).public_key();
    let totals = |store: &mut Memory| {
        let spending = call(store, PERSON, "spending", &Object::new().with("principal", person.to_string()));
        spending.unwrap().get("totals").unwrap().to_compact()
    };
    assert_eq!(totals(store), r#"{"USD":[[1789999200,3200]]}"#);
    let release = Control::Release { hash: "7z1VZq8I3YlcUku1XmHQ8nBlzBwFz7MWFUQxFIIvUPk".into() };
    let authority = Authority::new(key(AUTHORITY));
    let signer = key(PERSON);
    let authority_client = AuthorityClient::local(&authority, person).signing(&signer);
    rows::run(store, |io| async move { authority_client.control(&io, &release, &[]).await }).unwrap();
    assert_eq!(totals(store), r#"{"USD":[[1789999200,3000]]}"#);
}
