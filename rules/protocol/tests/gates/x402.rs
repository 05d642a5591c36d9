use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Money, Result};
use parley_protocol_machines::gates::x402::Payments;
use parley_protocol_machines::{Answer, Deed};

use crate::rig::*;

const USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const WIDE: &str = "0x1111111111111111111111111111111111111111";
const PAYEE: &str = "0xAbC0000000000000000000000000000000000001";
const DOLLAR: &str = "purchase.or_deny.budget = ['1 USD in total', '5000 uses a day']";

fn deed(version: i64, fields: Value) -> Result<Deed> {
    deed_in(&js!({"x402Version": version}), fields)
}

fn deed_in(required: &Value, fields: Value) -> Result<Deed> {
    let payments = js!({"assets": [{"network": "base", "asset": WIDE, "decimals": 18, "currency": "USD"}]});
    let usual =
        js!({"scheme": "exact", "network": "eip155:8453", "asset": USDC, "payTo": PAYEE, "maxTimeoutSeconds": 60});
    let offer = parley_protocol_machines::patched(usual.as_object().unwrap(), fields.as_object().unwrap());
    json::from_value::<Payments>(&payments)?.deed(required, &offer.into())
}

fn usdc(atomic: u64) -> Deed {
    deed(2, js!({"amount": atomic.to_string()})).unwrap()
}

#[test]
fn both_versions_read_alike() {
    let first = deed(1, js!({"maxAmountRequired": "250000", "network": "base", "asset": USDC.to_lowercase()}));
    assert_eq!(first.unwrap(), usdc(250_000));
    assert_eq!(usdc(250_000).plan.unwrap().cost, Some(Money::new(25, "USD")));
}

#[test]
fn an_unreadable_offer_is_never_free() {
    let error = |version, fields| deed(version, fields).unwrap_err().to_string();
    assert_eq!(error(2, js!({})), "amount: must be a string");
    assert_eq!(error(1, js!({"amount": "1"})), "maxAmountRequired: must be a string");
    assert_eq!(error(3, js!({"amount": "1"})), "x402Version: must be 1 or 2");
    assert_eq!(error(2, js!({"amount": "1", "maxAmountRequired": "9"})), "maxAmountRequired: differs from amount");
    assert!(error(2, js!({"amount": "1", "scheme": "batch-settlement"})).starts_with("scheme: "));
    for amount in ["", " 1", "-1", "+1", "1.5", "1e6", "0x10", "１", "1_000", &"9".repeat(78), &"0".repeat(5000)] {
        assert!(error(2, js!({"amount": amount})).starts_with("amount: "), "{amount}");
    }
    let sellers_word = js!({"amount": "1", "asset": PAYEE, "extra": {"decimals": 6, "name": "USDC"}});
    assert!(error(2, sellers_word).contains("unknown asset"));
    assert!(error(2, js!({"amount": "1", "network": "eip155:1"})).contains("unknown asset"));
}

#[test]
fn a_client_chooses_among_the_offers_that_can_be_judged() {
    let known = js!({
        "scheme": "exact", "network": "base", "asset": USDC, "payTo": PAYEE, "amount": "1", "maxTimeoutSeconds": 60
    });
    let with = |fields: Value| -> Value {
        parley_protocol_machines::patched(known.as_object().unwrap(), fields.as_object().unwrap()).into()
    };
    let choices = |payments: Value, offers: &[&Value]| {
        let input = js!({"payments": payments, "version": 2, "offers": offers});
        parley_protocol_machines::gates::boundary::rule("x402_choices", &input.to_compact()).unwrap()
    };
    let wide = with(js!({"asset": WIDE}));
    for unknown in [
        wide.clone(),
        with(js!({"network": "eip155:999"})),
        with(js!({"scheme": "batch-settlement"})),
        with(js!({"maxTimeoutSeconds": 86_400})),
        with(js!({"extra": {"assetTransferMethod": "erc7710"}})),
        Value::Null,
    ] {
        assert_eq!(choices(js!({}), &[&unknown, &known, &unknown, &known]), "[1,3]", "{unknown}");
        assert_eq!(choices(js!({}), &[&unknown, &unknown]), "[0,1]");
    }
    let told = js!({"assets": [{"network": "base", "asset": WIDE, "decimals": 18, "currency": "USD"}]});
    assert_eq!(choices(told, &[&wide, &known]), "[0,1]");
}

#[test]
fn one_atomic_unit_over_a_limit_is_over_it() {
    let world = World::new("purchase.per_action = '25 USD'");
    let pay = |amount| world.run(&deed(2, js!({"amount": amount, "asset": WIDE, "scheme": "upto"})).unwrap());
    assert_eq!(reason(&pay("25000000000000000000")), "granted");
    assert_eq!(reason(&pay("25000000000000000001")), "per");
}

#[test]
fn a_policy_names_its_payees_in_lower_case() {
    let world = World::new(&format!("purchase.resources = ['{}']", PAYEE.to_lowercase()));
    assert_eq!(reason(&world.run(&usdc(1))), "granted");
    assert_eq!(reason(&world.run(&deed(2, js!({"amount": "1", "payTo": WIDE})).unwrap())), "res");
}

#[test]
fn a_thousand_tenths_of_a_cent_use_one_dollar() {
    let world = World::new(DOLLAR);
    for paid in 1..=1000 {
        assert_eq!(reason(&world.run(&usdc(1000))), "granted");
        assert_eq!((world.used("USD"), world.used("uses")), ((paid + 9) / 10, paid));
    }
    assert_eq!(reason(&world.run(&usdc(1))), "meter");
}

#[test]
fn a_payment_is_released_once_it_has_lapsed_and_gives_back_nothing_that_others_have_used() {
    let world = World::new(DOLLAR);
    let first = world.run(&usdc(21_000)).hash.unwrap();
    (0..9).for_each(|_| assert_eq!(reason(&world.run(&usdc(1000))), "granted"));
    assert_eq!(world.used("USD"), 3);
    let guard = &world.guard;
    let first = &first;
    let release = || world.drive(|io| async move { guard.release(&io, "x402", first).await });
    world.now.set(START + 359);
    assert_eq!(release().unwrap_err().message, "this payment can be collected for 1 s more");
    world.now.set(START + 360);
    release().unwrap();
    for used in [1, 2] {
        assert_eq!(reason(&world.run(&usdc(1000))), "granted");
        assert_eq!(world.used("USD"), used);
    }
}

#[test]
fn racing_fractions_are_all_counted_and_never_pass_the_budget() {
    for seed in 0..10 {
        let world = World::new(DOLLAR);
        let mut rng = fastrand::Rng::with_seed(seed);
        let guard = &world.guard;
        let pay = |atomic| world.start(move |io| async move { (atomic, guard.run(&io, &usdc(atomic)).await) });
        let mut racing: Vec<_> = (0..120).map(|_| (pay(rng.u64(1..25_000)), Answer::Nothing)).collect();
        let mut paid = 0;
        while !racing.is_empty() {
            let place = rng.usize(..racing.len().min(20));
            let (task, answer) = &mut racing[place];
            if let Some((atomic, guarded)) = world.step(task, answer) {
                assert!(["granted", "meter"].contains(&reason(&guarded)), "{guarded:?}");
                paid += if guarded.fault.is_none() { atomic as i64 } else { 0 };
                racing.remove(place);
            }
        }
        assert!((900_000..=world.used("USD") * 10_000).contains(&paid), "{paid}");
        assert_eq!(world.used("USD"), 100);
    }
}

#[test]
fn a_payment_is_valid_for_at_most_an_hour() {
    let valid_for = |seconds: Value| deed(2, js!({"amount": "1", "maxTimeoutSeconds": seconds}));
    assert!(valid_for(js!(3600)).is_ok());
    for seconds in [js!(3601), js!(315_360_000), js!(0), js!(-1), js!("60"), js!(1e30), js!(null)] {
        assert!(valid_for(seconds).unwrap_err().to_string().starts_with("maxTimeoutSeconds: "));
    }
}

#[test]
fn test_money_uses_no_real_budget() {
    let sepolia =
        js!({"amount": "500000", "network": "eip155:84532", "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e"});
    let world = World::new("purchase.budget = '1 USD in total'");
    let testing = deed(2, sepolia).unwrap();
    world.approve(&world.run(&testing));
    assert_eq!((reason(&world.run(&testing)), world.used("USD")), ("approved", 0));
    let world = World::new("purchase.budget = '1 XTS in total'");
    assert_eq!((reason(&world.run(&testing)), world.used("XTS")), ("granted", 50));
}

#[test]
fn an_allowance_asks() {
    let world = World::new("purchase.budget = '1 USD in total'");
    for extension in ["eip2612GasSponsoring", "erc20ApprovalGasSponsoring"] {
        let sponsored = |fields| deed_in(&js!({"x402Version": 2, "extensions": {extension: {}}}), fields).unwrap();
        assert_eq!(reason(&world.run(&sponsored(js!({"amount": "0"})))), "granted");
        let permit2 = js!({"amount": "10000", "extra": {"assetTransferMethod": "permit2"}});
        for fields in [permit2, js!({"amount": "10000", "scheme": "upto"})] {
            let deed = sponsored(fields);
            let used = world.used("USD");
            let asked = world.run(&deed);
            assert!(asked.fault.as_ref().unwrap().consent.as_ref().unwrap().summary.contains("allowance"));
            world.approve(&asked);
            assert_eq!((reason(&world.run(&deed)), world.used("USD")), ("approved", used + 1));
        }
    }
    let other = deed(2, js!({"amount": "1", "extra": {"assetTransferMethod": "erc7710"}}));
    assert!(other.unwrap_err().to_string().starts_with("assetTransferMethod: "));
}
