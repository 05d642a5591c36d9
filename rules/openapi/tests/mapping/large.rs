use super::*;

fn large() -> Adapter {
    let filler: String =
        (0..40).map(|n| format!("  /things{n}: {{get: {{summary: List the things of kind {n}}}}}\n")).collect();
    let body = json_body("{$ref: '#/Parcel'}");
    api(&format!(
        "Parcel:
  required: [weight]
  properties:
    weight: {{type: number, minimum: 0, description: In grams.}}
    box: {{properties: {{lid: {{properties: {{color: {{enum: [red]}}}}}}, inner: {{$ref: '#/Parcel'}}}}}}
paths:
{filler}  /deliveries: {{post: {{operationId: shipParcel, summary: Send a parcel, {body}}}, get: {{operationId: search_capabilities}}}}
  /deliveries/{{id}}: {{delete: {{operationId: cancel, summary: Call off a delivery}}}}"
    ))
}

#[test]
fn a_large_api_leads_with_its_guides_and_its_operations_keep_their_names() {
    let adapter = large();
    assert_eq!(names(&adapter)[..3], ["t.search_capabilities2", "t.describe_capability", "t.get_things0"]);
    assert_eq!(start(&adapter, "t.search_capabilities", "{}").unwrap().request().url.path(), "/v1/deliveries");
}

#[test]
fn search_ranks_by_words_in_any_form() {
    let adapter = large();
    let search = |query| {
        local(&adapter, Handler::Ask, "t.search_capabilities2", &format!(r#"{{"query":"{query}","limit":1}}"#)).unwrap()
    };
    assert_has(
        search("ship parcels"),
        r#"[{"name":"t.shipParcel","kind":"intent","summary":"Send a parcel","needs":"weight"}]"#,
    );
    assert_has(search("remove my deliveries"), r#"[{"name":"t.cancel""#);
    assert_eq!(search("zebra").to_compact(), r#"{"total":0,"matches":[]}"#);
}

#[test]
fn describe_gives_what_the_declaration_leaves_out() {
    let adapter = large();
    let describe = |name| local(&adapter, Handler::Ask, "t.describe_capability", &format!(r#"{{"name":"{name}"}}"#));
    let described = describe("t.shipParcel").unwrap();
    assert_has(&described, r#"{"name":"weight","type":"number","required":true,"about":"In grams.; minimum 0"}"#);
    assert_has(&described, r#"{"name":"box.lid.color","type":"string","required":false,"about":"one of \"red\""}"#);
    assert_has(
        &described,
        r#"{"name":"box.inner.box","type":"object","required":false,"about":"has the fields of box"}"#,
    );
    assert_eq!(
        describe("shipParcel").unwrap_err().fix[0].params.as_ref().unwrap().to_compact(),
        r#"{"name":"t.shipParcel"}"#
    );
}
