//! `parley demo`: the whole story, against the example services on real sockets. Keys and stores live in memory.

use parley_protocol::json::{self, Object, Value};
use parley_protocol::{Caveat, Client, Grant, Listener, Reply, SecretKey, Service, Store, Verb, patched, random};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::inbox;
use parley_protocol_machines::wallet::Held;
use serde::Serialize;

use super::approve::{self, Answer};
use crate::exit::{Failure, Outcome, Status};
use crate::grants;
use crate::output::Output;
use crate::services::{calendar, shop};

pub(crate) async fn run(output: Output) -> Outcome {
    let [person, agent] = [(); 2].map(|()| random::key());
    let calendar = serve(calendar::service(), &person).await?;
    let shop = serve(shop::service(), &person).await?;
    let store = Store::memory();
    let grant = grants::sign(&person, agent.public_key(), grants::starter())?;
    let held = Held::new(grant.holder(), grant.token())?.add(grant.holder())?;
    drive(&store, |io| async move { io.apply([held]).await }).await?;
    let client = Client::builder().key(agent.clone()).store(store.clone()).connect(calendar.url()).await?;

    let mut story = Story::default();
    story.scene("You give your agent a grant");
    story.say("you", "parley init", grants::in_words(grant.token())?.replace("  - ", "- "));
    story.move_a_meeting(&client).await?;
    story.browse(&client.at(shop.url())).await?;
    story.order(&client.at(shop.url()), &store, &person).await?;
    story.delegate(shop.url(), &agent, &grant).await?;
    output.print(&story.0, story.text())?;
    Ok(Status::Done)
}

async fn serve(service: Service, person: &SecretKey) -> Outcome<Listener> {
    let service = service.trust([person.public_key()]).store(Store::memory());
    service.listen("parley://127.0.0.1:0").await.map_err(Failure::failed)
}

#[derive(Default)]
struct Story(Vec<Scene>);

#[derive(Serialize)]
struct Scene {
    title: &'static str,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    who: &'static str,
    request: String,
    lens: String,
}

impl Story {
    async fn move_a_meeting(&mut self, client: &Client) -> Outcome<()> {
        self.scene("The agent says what it wants, and the service asks which one it means");
        let params = Object::new().with("event", "Ana").with("to", calendar::day_after(3, 15));
        let reply = client.intent("calendar.move", &params).auto().await;
        let question = self.sent("agent", with("INTENT auto calendar.move", &params), reply, "CLARIFY")?;

        self.scene("It is within the grant and can be undone, so it is committed at once");
        let params = patched(&params, &first_patch(&question, "options")?);
        let reply = client.intent("calendar.move", &params).auto().await;
        let moved = self.sent("agent", with("INTENT auto calendar.move", &params), reply, "RECEIPT")?;

        self.scene("You change your mind, and the agent undoes it");
        let receipt = moved.receipt().unwrap_or_default();
        self.sent("agent", format!("UNDO {receipt}"), client.undo(receipt).await, "RECEIPT").map(drop)
    }

    async fn browse(&mut self, client: &Client) -> Outcome<()> {
        const BUDGET: u32 = 100;
        self.scene("A long list is cut to the agent's budget of tokens, and the rest is a request away");
        let reply = client.ask("shop.search", ()).budget(BUDGET).await;
        let page = self.sent("agent", format!("ASK shop.search, budget {BUDGET}"), reply, "ANSWER")?;
        let handle = page.handles().first().copied().unwrap_or_default();
        let reply = client.expand(handle).budget(BUDGET).await;
        self.sent("agent", format!("EXPAND {handle}, budget {BUDGET}"), reply, "ANSWER").map(drop)
    }

    async fn order(&mut self, client: &Client, store: &Store, person: &SecretKey) -> Outcome<()> {
        self.scene("An error comes with its fix, and the fix works");
        let params = Object::new().with("sku", "s7").with("quantty", 4);
        let reply = client.intent("shop.order", &params).await;
        let error = self.sent("agent", with("INTENT shop.order", &params), reply, "invalid_params")?;
        let params = patched(&params, &first_patch(&error, "fix")?);
        let reply = client.intent("shop.order", &params).await;
        let offer = self.sent("agent", with("INTENT shop.order", &params), reply, "PROPOSALS")?;

        self.scene("The order is over the limit, so it waits for you");
        let proposal = offer.proposals().first().copied().unwrap_or_default();
        let held =
            self.sent("agent", format!("COMMIT {proposal}"), client.commit(proposal).await, "consent_required")?;

        self.scene("You read it and sign for this one order, and the agent tries again");
        let id = &held.approval.map(|pending| pending.id).unwrap_or_default();
        let entry = drive(store, |io| async move { inbox::find(&io, person.public_key(), id).await }).await?;
        approve::sign(store, person, &entry.request, Some(id), Answer::Approve(None)).await?;
        self.say("you", format!("parley approve {id}"), format!("{}\napproved {id}", entry.request.display()));
        self.sent("agent", format!("COMMIT {proposal}"), client.commit(proposal).await, "RECEIPT").map(drop)
    }

    async fn delegate(&mut self, url: &str, agent: &SecretKey, grant: &Grant) -> Outcome<()> {
        self.scene("The agent lets a sub-agent compare offers, and the sub-agent tries to buy");
        let key = random::key();
        let caveats = [Caveat::services([shop::ID]), Caveat::verbs([Verb::Ask, Verb::Intent, Verb::Expand])];
        let command = format!("parley delegate --to {} --svc {} --verbs ASK,INTENT,EXPAND", key.public_key(), shop::ID);
        self.say("agent", command, grants::preview(&caveats)?.replace("  - ", "- "));
        let narrower = grant.delegate(agent, key.public_key(), caveats, now())?;
        let client = Client::builder().key(key).grant(narrower.token()).connect(url).await?;

        let params = Object::new().with("sku", "s1");
        let reply = client.intent("shop.order", &params).await;
        let offer = self.sent("sub-agent", with("INTENT shop.order", &params), reply, "PROPOSALS")?;
        let proposal = offer.proposals().first().copied().unwrap_or_default();
        self.sent("sub-agent", format!("COMMIT {proposal}"), client.commit(proposal).await, "forbidden").map(drop)
    }

    fn scene(&mut self, title: &'static str) {
        self.0.push(Scene { title, steps: Vec::new() });
    }

    fn say(&mut self, who: &'static str, request: impl Into<String>, lens: String) {
        if let Some(scene) = self.0.last_mut() {
            scene.steps.push(Step { who, request: request.into(), lens });
        }
    }

    /// Records an exchange. The titles make claims, so a reply of another kind, or with another code, ends the demo.
    fn sent(&mut self, who: &'static str, request: String, reply: Reply, expected: &str) -> Outcome<Reply> {
        if reply.fault().map_or(reply.kind(), |fault| fault.code.as_str()) != expected {
            return Err(Failure::failed(format_args!("{request} should have given {expected}, but gave: {reply}")));
        }
        self.say(who, request, reply.lens.clone());
        Ok(reply)
    }

    fn text(&self) -> String {
        let mut lines = Vec::new();
        for (number, scene) in (1..).zip(&self.0) {
            lines.push(format!("{number}. {}\n", scene.title));
            for Step { who, request, lens } in &scene.steps {
                lines.push(format!("   {who}> {request}\n   {}\n", lens.replace('\n', "\n   ")));
            }
        }
        lines.push(
            "All of that was real, and none of it was saved. Next: `parley init`, then `parley examples`.".into(),
        );
        lines.join("\n")
    }
}

fn with(request: &str, params: &Object) -> String {
    format!("{request} {}", Value::from(params.clone()).to_compact())
}

/// The merge patch of a reply's first option or fix.
fn first_patch(reply: &Reply, list: &str) -> Outcome<Object> {
    let patch = reply.frame.get(list).and_then(|list| list.as_array()?.first()?.get("params"));
    Ok(json::from_value(patch.unwrap_or(&Value::Null))?)
}
