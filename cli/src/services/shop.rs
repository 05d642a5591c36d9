//! A shop: a list long enough to be cut, orders that cost money, and an hour to cancel them.

use std::collections::BTreeMap;
use std::sync::Arc;

use parley_protocol::json::{self, Object, Value};
use parley_protocol::{Ask, Context, Effect, ErrorCode, Failure, Fix, Intent, Money, Plan, Service};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

pub(crate) const ID: &str = "shop.example";

const TEAS: [&str; 12] = [
    "Assam",
    "Ceylon",
    "Chamomile",
    "Darjeeling",
    "Earl Grey",
    "Genmaicha",
    "Jasmine",
    "Matcha",
    "Oolong",
    "Peppermint",
    "Rooibos",
    "Sencha",
];
/// Grams, and the price in cents of the cheapest tea.
const SIZES: [(u32, i64); 4] = [(50, 450), (100, 800), (250, 1250), (500, 2200)];
const MAX_QUANTITY: i64 = 99;

#[derive(Serialize)]
struct Product {
    sku: String,
    name: String,
    price: String,
    #[serde(skip)]
    cents: i64,
}

#[derive(Deserialize)]
struct Search {
    query: Option<String>,
}

#[derive(Deserialize)]
struct Wanted {
    sku: String,
    quantity: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    item: String,
    total: String,
}

#[derive(Serialize, Deserialize)]
struct Placed {
    order: String,
}

#[derive(Clone, Default)]
struct Orders(Arc<Mutex<BTreeMap<String, Order>>>);

pub(crate) fn service() -> Service {
    let orders = Orders::default();
    let [reader, doer, undoer] = [orders.clone(), orders.clone(), orders];
    let order = Intent::new("shop.order", plan, move |order, cx| doer.clone().place(order, cx))
        .undo(move |_: Order, placed, _| undoer.clone().cancel(placed));
    Service::new(ID, "Tea shop")
        .summary("Loose tea. No real money moves.")
        .ask(Ask::new("shop.search", search).summary("List teas").param("query?", "string"))
        .ask(Ask::new("shop.orders", move |_: Value, _| reader.clone().list()).summary("List orders"))
        .intent(order.summary("Order tea").param("sku", "string").param("quantity?", "int — 1 unless given"))
}

fn products() -> impl Iterator<Item = Product> {
    let all = (0..).zip(TEAS).flat_map(|(rank, tea)| SIZES.map(|(grams, cents)| (tea, grams, cents + 50 * rank)));
    (1..).zip(all).map(|(number, (tea, grams, cents))| Product {
        sku: format!("s{number}"),
        name: format!("{tea} {grams} g"),
        price: Money::new(cents, "USD").to_string(),
        cents,
    })
}

async fn search(search: Search, _: Context) -> Result<Vec<Product>, Failure> {
    let query = search.query.unwrap_or_default().to_lowercase();
    Ok(products().filter(|product| product.name.to_lowercase().contains(&query)).collect())
}

async fn plan(Wanted { sku, quantity }: Wanted, _: Context) -> Result<Plan, Failure> {
    let Some(product) = products().find(|product| product.sku == sku) else {
        return Err(ErrorCode::NotFound.because("no tea has that sku").fix(Fix::new("ask shop.search")).into());
    };
    let Some(quantity @ 1..=MAX_QUANTITY) = quantity.map_or(Some(1), |quantity| quantity.as_integer()) else {
        let fault = ErrorCode::InvalidParams.because(format_args!("quantity must be from 1 to {MAX_QUANTITY}"));
        return Err(fault.fix(Fix::new("order one").params(Object::new().with("quantity", 1))).into());
    };
    let item = format!("{quantity} x {}", product.name);
    let cost = Money::new(product.cents * quantity, "USD");
    let plan = Plan::new(format!("Order {item}"))
        .effect(Effect::create("order").detail(&item))
        .effect(Effect::charge("card").detail(cost.to_string()))
        .payload(json::to_value(&Order { item, total: cost.to_string() })?);
    Ok(plan.cost(cost).category("groceries").undo_window(3600))
}

impl Orders {
    async fn list(self) -> Result<Vec<Object>, Failure> {
        let row = |(id, order): (&String, &Order)| {
            Object::new().with("order", &**id).with("item", &*order.item).with("total", &*order.total)
        };
        Ok(self.0.lock().await.iter().map(row).collect())
    }

    async fn place(self, order: Order, cx: Context) -> Result<Placed, Failure> {
        cx.progress("charging the card", 0.5).await;
        let id = cx.proposal.as_deref().unwrap_or_default().replacen("p_", "o_", 1);
        self.0.lock().await.insert(id.clone(), order);
        Ok(Placed { order: id })
    }

    async fn cancel(self, placed: Placed) -> Result<Object, Failure> {
        let order = self.0.lock().await.remove(&placed.order);
        let order = order.ok_or_else(|| ErrorCode::NotFound.because("the shop has restarted since that order"))?;
        Ok(Object::new().with("refunded", order.total))
    }
}
