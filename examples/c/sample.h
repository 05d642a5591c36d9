// What a shop would have at hand when an agent orders. The keys are test keys, whose seeds are public.

#define NOW 1790000000

// The customer, whom the shop trusts.
#define PERSON "ed25519:m70EElVwRepv-m5cwjsxEdlN9YCfjrWKUmv0buOkfiw"

// Her grant to the agent: shop.example only, for a day, and ask above 40 USD.
#define GRANT \
    "pg1.W3sicCI6eyJjYXZlYXRzIjpbeyJzdmMiOlsic2hvcC5leGFtcGxlIl19LHsiZXhwIjoxNzkwMDg2NDAwfSx7InBlciI6eyJjdXJy" \
    "ZW5jeSI6IlVTRCIsIm1heCI6NDAwMH19XSwiaWF0IjoxNzkwMDAwMDAwLCJpc3MiOiJlZDI1NTE5Om03MEVFbFZ3UmVwdi1tNWN3anN4" \
    "RWRsTjlZQ2ZqcldLVW12MGJ1T2tmaXciLCJub25jZSI6IkMgZXhhbXBsZSIsInN1YiI6ImVkMjU1MTk6RGZ4ZlZQQTA5SkNMS2Jja2dz" \
    "ME9jNVFCYmEtR29yLXdfeTZyYUU5bWF5ayJ9LCJzIjoidE81SHg5MGNVV3ppV19zR19VT3k4aC1uVWJFdjFGU0d2eWpWZGZUUFQtNm9u" \
    "UV9ZZEhraG5GRjBXSmFKRmJLaWZ0dThVSlZKeEdTWDZ5M3FVb0t1QWcifV0"

// The agent's proof, which covers the hash of the order.
#define AGENT "ed25519:DfxfVPA09JCLKbckgs0Oc5QBba-Gor-w_y6raE9mayk"
#define HASH "PROPOSAL_HASH"
#define SIGNATURE "hgGds7_W0rBl4wuuUj1Es_5uQ8OPxCF7LeyH5bi10uyu7JR6FPt6inCV9n7B9FQjI3N3Cj-bW0588aM85TktAw"
