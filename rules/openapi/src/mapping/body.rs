//! An operation's request body: which of its media types may be sent, and which parameters make it up.

use parley_protocol_core::{Error, Result};

use super::inputs::{Declared, Input, Origin};
use super::media::{Offer, mentions_multipart, offers};
use super::schema::{Schema, Types, View};
use super::{Names, Route};
use crate::request::{Body, FILE_NOTE, Format, Layout, Media, Takes};
use crate::spec::Reader;

const PATCH_NOTE: &str = "a list of JSON Patch operations";

pub(super) struct Source<'a> {
    is_required: bool,
    about: Option<&'a str>,
    /// The schema of the first of `media`.
    view: View<'a>,
    /// The usual one, and then those that some values call for.
    media: Vec<Media>,
    /// The fields that hold files, in whichever of them.
    files: Vec<(&'a str, View<'a>)>,
    /// That the operation takes several kinds of patch, which the body alone cannot tell apart.
    has_choice: bool,
}

impl<'a> Source<'a> {
    pub(super) fn of(reader: &Reader<'a>, route: &Route<'a>, declared: &[Declared<'a>]) -> Result<Option<Self>> {
        let (offers, holder) = offers(reader, route, declared)?;
        let Some((usual, others)) = offers.split_first() else { return Ok(None) };
        let view = usual.view(reader)?;
        let is_required = holder.map_or(!view.required.is_empty(), |holder| holder.flag("required") == Some(true));
        if route.method == "GET" {
            return if is_required { Err(Error::new("it is a GET that needs a body")) } else { Ok(None) };
        }
        let about = holder.and_then(|holder| holder.text("description"));
        let media = vec![usual.media(reader, &view)?];
        let mut source = Self { is_required, about, view, media, files: Vec::new(), has_choice: false };
        if usual.format() == Format::Multipart {
            source.files = files(reader, &source.view, &source.media[0])?;
        }

        let only_in_words = |(_, schema): &(_, Schema<'a>)| schema.view(reader).is_ok_and(|it| mentions_multipart(&it));
        let implied = (usual.format() == Format::Form && source.view.fields.iter().any(only_in_words))
            .then(|| usual.as_multipart());
        for other in others.iter().chain(&implied) {
            // One that cannot be mapped costs only itself.
            let _ = source.consider(reader, other);
        }
        let for_objects =
            source.media.iter().filter(|media| media.content_type.contains("patch+") && media.takes != Takes::List);
        source.has_choice = usual.is_patch() && for_objects.count() > 1;
        Ok(Some(source))
    }

    /// Keeps another media type if it can carry something that the usual one cannot.
    fn consider(&mut self, reader: &Reader<'a>, offer: &Offer<'a>) -> Result<()> {
        let view = offer.view(reader)?;
        let media = offer.media(reader, &view)?;
        let files = if media.format == Format::Multipart { files(reader, &view, &media)? } else { Vec::new() };
        let is_redundant = media.takes == Takes::File && media.format == Format::Multipart && !view.is_file();
        if (media.takes != Takes::Anything || !files.is_empty() || offer.is_patch()) && !is_redundant {
            self.media.push(media);
            self.files.extend(files);
        }
        Ok(())
    }

    /// Adds its parameters to `inputs`, whose names are `taken`.
    pub(super) fn map(mut self, reader: &Reader<'a>, taken: &Names, inputs: &mut Vec<Input<'a>>) -> Result<Body> {
        let fields = self.fields(reader, taken)?;
        let whole_note = self.whole_note();
        let takes_body = self.view.is_open || !whole_note.is_empty();
        let clashes = |name: &str| taken.is_taken(name) || name.ends_with('?') || (name == "body" && takes_body);
        let is_flat = self.view.types.without_null() == Types::OBJECT
            && !fields.is_empty()
            && !fields.iter().any(|field| clashes(&field.name));

        let Self { is_required, about, view, media, files, has_choice } = self;
        let layout = if is_flat {
            let needed = fields.iter().filter(|field| field.is_required).map(|field| field.name.clone()).collect();
            let names = fields.iter().map(|field| field.name.clone()).collect();
            let is_certain = is_required && whole_note.is_empty();
            inputs
                .extend(fields.into_iter().map(|field| Input { is_needed: is_certain && field.is_required, ..field }));
            if !whole_note.is_empty() {
                let note = format!("in place of the other fields, {whole_note}");
                inputs.push(Input { note, ..Input::new("body", Origin::Whole, View::of(Types::ANY), false) });
            } else if view.is_open {
                let about = Some("any further fields of the body");
                inputs.push(Input { about, ..Input::new("body", Origin::Whole, View::of(Types::OBJECT), false) });
            }
            Layout::Flat { names, needed, is_open: view.is_open }
        } else {
            let (view, note) = match &media[0] {
                Media { takes: Takes::List, .. } if view.types == Types::ARRAY && media.len() == 1 => {
                    (view, whole_note)
                }
                Media { takes: Takes::Anything, format: Format::Text, .. } if whole_note.is_empty() => {
                    (View::of(Types::STRING), whole_note)
                }
                Media { takes: Takes::Anything, .. } if !whole_note.is_empty() => {
                    let note = format!("{}, or {whole_note}", view.types.words());
                    (view.loosened(), note)
                }
                _ if !whole_note.is_empty() => (View::of(Types::ANY), whole_note),
                _ if files.is_empty() => (view, whole_note),
                _ => (view.loosened(), format!("object, whose {} is {FILE_NOTE}", files[0].0)),
            };
            inputs.push(Input { about, note, ..Input::new("body", Origin::Whole, view, is_required) });
            Layout::Whole
        };

        let is_free = |name: &&str| !inputs.iter().any(|input| input.name == *name);
        let chooser = Some("content_type").filter(|name| has_choice && is_free(name));
        if let Some(name) = chooser {
            let types: Vec<_> = media.iter().map(|media| &*media.content_type).collect();
            let note = format!("{} by default; or {}", types[0], types[1..].join(", "));
            inputs.push(Input { note, ..Input::new(name, Origin::Whole, View::of(Types::STRING), false) });
        }
        Ok(Body { media, is_required, layout, chooser })
    }

    fn fields(&mut self, reader: &Reader<'a>, taken: &Names) -> Result<Vec<Input<'a>>> {
        let format = self.media[0].format;
        if format == Format::Text {
            return Ok(Vec::new());
        }
        // A subtype's field that cannot stand beside the others can still be given inside `body`.
        self.view.add_subtypes(reader, |name| !taken.is_taken(name) && name != "body" && !name.ends_with('?'));
        let origin = Origin::Field { is_text: format != Format::Json };
        let mut fields = Vec::new();
        for (name, schema) in &self.view.fields {
            let view = schema.view(reader).map_err(|error| error.at(name).at("body"))?;
            if !view.is_read_only() {
                let note = self.view.subtypes_by(name).filter(|_| view.choices.is_none()).unwrap_or_default();
                fields.push(Input { note, ..Input::new(name, origin, view, self.view.required.contains(name)) });
            }
        }
        for (name, view) in self.files.iter().filter(|_| !self.view.fields.is_empty()) {
            if !fields.iter().any(|field| field.name == *name) {
                let about = Some(view.description());
                fields.push(Input { about, ..Input::new(name, origin, View::of(Types::ANY), false) });
            }
            for field in fields.iter_mut().filter(|field| field.name == *name) {
                field.about = Some(field.description());
                field.view = View::of(Types::ANY);
                field.note =
                    if view.types == Types::ARRAY { format!("a list, each {FILE_NOTE}") } else { FILE_NOTE.into() };
            }
        }
        Ok(fields)
    }

    /// What `body` may be besides what the usual schema says.
    fn whole_note(&self) -> String {
        let takes = |wanted| self.media.iter().any(|media| media.takes == wanted);
        let notes = [(Takes::List, PATCH_NOTE), (Takes::File, FILE_NOTE)];
        notes.into_iter().filter(|(kind, _)| takes(*kind)).map(|(_, note)| note).collect::<Vec<_>>().join(", or ")
    }
}

fn files<'a>(reader: &Reader<'a>, view: &View<'a>, media: &Media) -> Result<Vec<(&'a str, View<'a>)>> {
    let files = view.fields.iter().filter(|(name, _)| media.encodings.get(*name).is_some_and(|it| it.may_be_file));
    files.map(|(name, schema)| Ok((*name, schema.view(reader)?))).collect()
}
