//! What the first release's console stored is taken up where it stopped.

#[path = "../../cli/tests/fixtures/rows.rs"]
mod rows;

use parley_protocol_core::SecretKey;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control};
use parley_protocol_machines::store::{Batch, Keep, Memory, Read, Write};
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

#[test]
fn an_invitation_that_was_left_unattended_stays_over() {
    let store = &mut rows::load(&["authority", "moved"]);
    let input = Object::new().with("secret", "uAKnsCGBKzQeCEXTNFzTfB").with("name", "Tablet");
    assert_eq!(call(store, TABLET, "join", &input).unwrap_err().code, ErrorCode::Expired);
}

#[test]
fn a_person_who_moved_is_sent_on_and_finds_the_roster_on_coming_back() {
    let store = &mut rows::load(&["authority", "moved"]);
    let person = key(PERSON).public_key();
    let input = &Object::new().with("principal", person.to_string());
    assert!(call(store, PERSON, "roster", input).unwrap_err().message.ends_with("https://parley.example.com"));
    call(store, PERSON, "move", &Object::new()).unwrap();
    let [row] = &store.read(&Read::Keys(vec![format!("roster/{person}")]))[..] else { panic!("it is gone") };
    // Only a roster that is read from its row can name a service of which the log says nothing.
    let marked = row.value.replace("till", "until");
    store.apply(&Batch::from([Write::put(row.key.clone(), marked.clone(), Keep::Indefinitely)])).unwrap();
    assert_eq!(call(store, PERSON, "roster", input).unwrap().to_compact(), marked);
}
