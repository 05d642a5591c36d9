//! Public types that rustdoc leaves out of its pages, and so out of `dev/api/rust.txt`. Changing one breaks users' programs.

use parley_protocol::json::{Object, Value};
use parley_protocol::{Block, Caveat, Grant, SecretKey};

#[test]
fn iterators_keep_their_items() {
    let key = SecretKey::from_seed([1; 32]);
    let grant = Grant::issue(&key, key.public_key(), [Caveat::expires(9)], 0, "nonce").unwrap();
    let block: &Block = grant.blocks().next().unwrap();
    let caveat: &Value = block.caveats().next().unwrap();
    let mut object: Object = caveat.as_object().unwrap().clone();

    let (_, value): (&str, &mut Value) = object.iter_mut().next().unwrap();
    *value = 10.into();
    let entries: Vec<(&str, &Value)> = object.iter().collect();
    assert_eq!(entries, object.keys().zip(object.values()).collect::<Vec<(&str, &Value)>>());
    assert_eq!(entries, [("exp", &10.into())]);
}
