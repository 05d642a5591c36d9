//! The flags that make a service of a REST API, for `parley openapi` and `parley mcp --openapi`.

use std::path::{Path, PathBuf};

use clap::Args;
use parley_protocol::openapi::{Options, Spec, load_openapi, load_preset};

use crate::exit::{Failure, Outcome};
use crate::input;

/// The command gives the spec an argument of its own, in the group `document`.
#[derive(Args)]
#[group(requires = "document")]
pub(crate) struct ApiFlags {
    /// Offer a chosen part of an API: github, slack, stripe, petstore or a file of yours
    #[arg(long, value_name = "NAME|FILE", group = "document")]
    preset: Option<PathBuf>,

    /// Where the API is, if not at the spec's first server
    #[arg(long, value_name = "URL")]
    base: Option<String>,

    /// The TOML file that says what operations do; a write that nothing describes asks, and its cost is unknown
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,

    /// The environment variable that holds the API's bearer token. The model never sees it
    #[arg(long, value_name = "VARIABLE")]
    bearer_env: Option<String>,

    /// Send this with every request. Other users of this machine can see it, but not the model
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    headers: Vec<String>,

    /// The service's id, if not the API's host
    #[arg(long)]
    id: Option<String>,

    /// What the capabilities' names start with, if not the first two words of the title
    #[arg(long, value_name = "NAME")]
    prefix: Option<String>,
}

impl ApiFlags {
    pub(crate) fn has_preset(&self) -> bool {
        self.preset.is_some()
    }

    /// `timeout` is how many seconds the API may take over a request.
    pub(crate) fn options(&self, timeout: Option<u32>) -> Outcome<Options> {
        let mut options = Options::default();
        options = self.base.iter().fold(options, Options::base_url);
        options = self.id.iter().fold(options, Options::id);
        options = self.prefix.iter().fold(options, Options::prefix);
        options = timeout.into_iter().fold(options, Options::timeout);
        if let Some(path) = &self.tools {
            options = options.tools(&input::tools(path)?);
        }
        if let Some((name, value)) = self.bearer_env.as_deref().map(input::bearer).transpose()? {
            options = options.header(name, value);
        }
        for header in &self.headers {
            // Not through clap, whose message would repeat the credential.
            let (name, value) =
                header.split_once(':').ok_or_else(|| Failure::bad_input("write --header as \"Name: value\""))?;
            options = options.header(name, value);
        }
        Ok(options)
    }

    pub(crate) async fn spec(&self, spec: Option<&Path>) -> Outcome<Spec> {
        Ok(match (&self.preset, spec) {
            (Some(_), Some(spec)) if spec == "-" => {
                return Err(Failure::bad_input("with --preset, give the spec as a file or a URL"));
            }
            (Some(preset), spec) => load_preset(preset, spec).await?,
            (None, Some(spec)) if spec != "-" => load_openapi(spec).await?,
            (None, _) => Spec::parse(input::text(Path::new("-"))?.as_bytes())?,
        })
    }
}
