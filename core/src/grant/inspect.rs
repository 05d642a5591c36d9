//! Reading a token for a person.

use alloc::{string::String, vec::Vec};
use core::fmt;

use serde::Serialize;

use super::{Block, Chain, invalid};
use crate::PublicKey;
use crate::error::Result;
use crate::json::Value;
use crate::lens::{Time, printable};
use crate::signers::Signers;

/// What a token says. It displays as a few lines a block.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The id of its first block.
    pub id: String,
    /// The person who issued it.
    pub principal: PublicKey,
    /// The agent that can use it.
    pub holder: PublicKey,
    /// Whether every link and signature holds. If not, the rest is only a claim.
    pub verified: bool,
    /// Its blocks, the principal's first.
    pub blocks: Vec<BlockInspection>,
}

/// What one block says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BlockInspection {
    /// The block's id.
    pub id: String,
    /// The key that hands the grant on.
    pub signer: PublicKey,
    /// The key that receives it.
    pub holder: PublicKey,
    /// When it says that it was made.
    pub iat: i64,
    /// Its caveats, as written.
    pub caveats: Vec<Value>,
    /// Its caveats in plain words, safe to print.
    pub permits: Vec<String>,
}

/// Reads any well-formed token, even one whose signatures fail.
pub fn inspect(token: &str) -> Result<Inspection> {
    let chain = Chain::decode(token).map_err(invalid)?;
    let inspect_block = |block: &Block| BlockInspection {
        id: block.id().into(),
        signer: block.signer,
        holder: block.holder,
        iat: block.issued_at(),
        caveats: block.caveats().cloned().collect(),
        permits: (block.caveats.iter().flat_map(|caveat| caveat.in_words(&chain.budgets)))
            .map(|words| printable(&words).into())
            .collect(),
    };
    Ok(Inspection {
        id: chain.id().into(),
        principal: chain.principal(),
        holder: chain.last().holder,
        blocks: chain.blocks().map(inspect_block).collect(),
        verified: chain.verify(&Signers::none()).is_some(),
    })
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signatures = if self.verified { "signatures verified" } else { "NOT VALID: a link or a signature fails" };
        write!(f, "grant {} ({signatures})\nprincipal: {}\nholder: {}", self.id, self.principal, self.holder)?;
        for (number, block) in (1..).zip(&self.blocks) {
            write!(f, "\n\nblock {number}: {}\n  to {} at {}", block.id, block.holder, Time(block.iat))?;
            if block.permits.is_empty() {
                f.write_str("\n  - adds no limits")?;
            }
            block.permits.iter().try_for_each(|words| write!(f, "\n  - {words}"))?;
        }
        Ok(())
    }
}
