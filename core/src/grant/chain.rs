//! Decoding a token into blocks, and verifying them.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use once_cell::race::OnceBox;

use super::{MAX_BLOCKS, MAX_BUDGETS, MAX_CAVEATS, PREFIX};
use crate::PublicKey;
use crate::caveat::{Budgets, Compiled};
use crate::envelope::{self, Envelope};
use crate::error::{Error, Result};
use crate::json::{self, Value};
use crate::scratch::Scratch;
use crate::signers::Signers;

/// One link of a grant: a key hands the grant to another, under caveats.
pub struct Block {
    pub(crate) signer: PublicKey,
    pub(crate) holder: PublicKey,
    /// The holder as written, to look up among revocations.
    pub(crate) holder_text: Scratch<51>,
    pub(crate) caveats: Vec<Compiled>,
    /// The caveats as they were written, once someone has asked.
    sources: OnceBox<Vec<Value>>,
    issued_at: i64,
    follows_its_parent: bool,
    envelope: Envelope,
}

impl Block {
    /// The hash of its signature. Revocations and `spend` counters name it.
    pub fn id(&self) -> &str {
        &self.envelope.id
    }

    /// The principal for the first block, and the holder of the block before for the others.
    pub fn signer(&self) -> PublicKey {
        self.signer
    }

    /// The key that it hands the grant to.
    pub fn holder(&self) -> PublicKey {
        self.holder
    }

    /// When its signer says that it was made. Nothing is judged by this.
    pub fn issued_at(&self) -> i64 {
        self.issued_at
    }

    /// Its caveats, as written.
    pub fn caveats(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.sources.get_or_init(|| Box::new(self.caveats.iter().map(Compiled::source).collect())).iter()
    }

    fn decode(value: Value, parent: Option<&Self>, budgets: &mut Budgets) -> Result<Self> {
        // A block's text starts after the `[` or the `,`.
        let (envelope, mut payload) = match parent {
            None => Envelope::open(value, 1, &["caveats", "iat", "iss", "nonce", "sub"]),
            Some(parent) => Envelope::open(value, parent.envelope.end + 1, &["caveats", "iat", "prev", "sub"]),
        }?;
        let (signer, follows_its_parent) = match parent {
            None => json::field::<&str>(&payload, "nonce").and(json::field(&payload, "iss")).map(|iss| (iss, true))?,
            Some(parent) => (parent.holder, json::field::<&str>(&payload, "prev")? == parent.id()),
        };
        let caveats = match payload.remove("caveats") {
            Some(Value::Array(caveats)) if caveats.len() <= MAX_CAVEATS => caveats,
            _ => return Err(Error::new(format_args!("expected an array of at most {MAX_CAVEATS}")).at("caveats")),
        };
        let caveats = caveats.iter().map(|caveat| Compiled::new(caveat, budgets)).collect();
        let (holder, holder_text): (PublicKey, &str) = (json::field(&payload, "sub")?, json::field(&payload, "sub")?);
        budgets.name_counters(&envelope.id, &signer, holder_text);
        Ok(Self {
            signer,
            holder,
            holder_text: holder_text.into(),
            caveats,
            sources: OnceBox::new(),
            issued_at: json::field(&payload, "iat")?,
            follows_its_parent,
            envelope,
        })
    }
}

/// The blocks of a well-formed token. Only a [`Verified`] one may be judged.
pub(crate) struct Chain {
    first: Block,
    later: Vec<Block>,
    pub(crate) budgets: Budgets,
    /// The JSON in the token.
    pub(super) text: String,
}

/// A chain whose every link and signature holds. Only [`Chain::verify`] makes one.
#[derive(Clone)]
pub(crate) struct Verified(Arc<Chain>);

impl core::ops::Deref for Verified {
    type Target = Chain;

    fn deref(&self) -> &Chain {
        &self.0
    }
}

impl Chain {
    /// Checks size, shape and spelling, and no signature.
    pub(crate) fn decode(token: &str) -> Result<Self> {
        let (text, value) = envelope::from_token(PREFIX, token)?;
        let wrong_length = || Error::new(format_args!("it must be an array of 1 to {MAX_BLOCKS} blocks"));
        let mut blocks = match value {
            Value::Array(blocks) if blocks.len() <= MAX_BLOCKS => blocks.into_iter(),
            _ => return Err(wrong_length()),
        };
        let mut budgets = Budgets::default();
        let first = Block::decode(blocks.next().ok_or_else(wrong_length)?, None, &mut budgets);
        let first = first.map_err(|fault| fault.at_index(0).at("blocks"))?;
        let mut later: Vec<Block> = Vec::with_capacity(blocks.len());
        for (index, block) in (1..).zip(blocks) {
            let block = Block::decode(block, Some(later.last().unwrap_or(&first)), &mut budgets);
            later.push(block.map_err(|fault| fault.at_index(index).at("blocks"))?);
        }
        if budgets.len() > MAX_BUDGETS {
            return Err(Error::new(format_args!("it has more than {MAX_BUDGETS} meters and spends")));
        }
        Ok(Self { first, later, budgets, text })
    }

    /// Checks every link, and every signature after the leading blocks that `signers` knows. If all hold, it learns the
    /// chain's parent, so that a sibling will cost one check.
    pub(crate) fn verify(self, signers: &Signers) -> Option<Verified> {
        let text = |block: &Block| block.envelope.within(&self.text);
        let is_known = |block: &&Block| text(block).is_some_and(|text| signers.has_block(text, block.signer));
        let known = self.blocks().take_while(is_known).count();
        let is_authentic = self.blocks().all(|block| block.follows_its_parent)
            && self.blocks().skip(known).all(|block| block.envelope.is_signed_by(block.signer, &self.text, signers));
        if !is_authentic {
            return None;
        }
        if let Some(first_new) = self.blocks().nth(known) {
            signers.expect(first_new.signer);
        }
        for block in self.blocks().take(self.delegations()).skip(known) {
            signers.add_block(text(block)?, block.signer);
        }
        Some(Verified(Arc::new(self)))
    }

    pub(crate) fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> + Clone {
        core::iter::once(&self.first).chain(&self.later)
    }

    pub(crate) fn delegations(&self) -> usize {
        self.later.len()
    }

    pub(crate) fn id(&self) -> &str {
        self.first.id()
    }

    pub(crate) fn principal(&self) -> PublicKey {
        self.first.signer
    }

    pub(crate) fn last(&self) -> &Block {
        self.later.last().unwrap_or(&self.first)
    }

    /// The first block's nonce. No decision needs it, so it is not kept apart.
    pub(crate) fn nonce(&self) -> Option<String> {
        let blocks = json::parse(&self.text).ok()?;
        Some(blocks.as_array()?.first()?.get("p")?.get("nonce")?.as_str()?.into())
    }

    /// Whether the principal signed it for one proposal, as Parley v1 does to approve.
    pub(crate) fn is_consent(&self) -> bool {
        self.first.caveats.iter().any(|caveat| matches!(caveat.rule, crate::caveat::Rule::Only(_)))
    }
}
