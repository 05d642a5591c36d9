# A person grants an agent 40 USD an action, the agent hands a helper 10 USD of that, and the helper orders for 12.50 USD.

ok() { printf '%s %s\n' "$1" "$2" | parley call | sed 's/^{"ok":\(.*\)}$/\1/'; }
seed() { printf '"%s"' "$(head -c 32 /dev/urandom | base64 | tr '+/' '-_' | tr -d =)"; }
key() { ok public_key '{"seed": '$1'}'; }
person=$(seed) agent=$(seed) helper=$(seed) now=$(date +%s)

grant=$(ok issue '{"seed": '$person', "holder": '$(key $agent)', "iat": '$now', "nonce": '$(seed)', "caveats": [{"per": {"max": 4000, "currency": "USD"}}]}')
grant=$(ok delegate '{"seed": '$agent', "token": '$grant', "holder": '$(key $helper)', "iat": '$now', "caveats": [{"per": {"max": 1000, "currency": "USD"}}]}')
hash=$(ok hash '{"id": "p_1", "summary": "Order tea"}')
proof=$(ok prove '{"seed": '$helper', "aud": "shop.example", "verb": "COMMIT", "target": '$hash', "ts": '$now'}')

parley authorize - <<EOF
{"now": $now, "trust": [$(key $person)], "grants": [$grant], "proof": $proof, "usage": {},
 "action": {"service": "shop.example", "verb": "COMMIT", "capability": "shop.order", "hash": $hash,
            "risk": "low", "cost": {"amount": 1250, "currency": "USD"}}}
EOF
