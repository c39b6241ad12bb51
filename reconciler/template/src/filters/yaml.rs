//! YAML, laid out by the same emitter that Ansible uses.

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::patterns::compiled;
use crate::{
    Key, RenderError, Renderer, Result, Value,
    args::Args,
    budget,
    builtins::Table,
    error::{failed, failure},
    py::{self, Py},
};

pub const FILTERS: Table = &[
    ("from_yaml", |text, args| if let Py::Str(text) = text { parse(text, args) } else { Ok(text.clone()) }),
    ("from_yaml_all", parse_all),
    ("to_nice_yaml", |value, args| write(value, args, Layout::NICE)),
    ("to_yaml", |value, args| write(value, args, Layout { indent: 2, is_flow: None, ..Layout::NICE })),
];

/// Text that YAML 1.1 would read as something else if it had no quotes.
const AMBIGUOUS: &str = r"(?x) | ~ | = | << | [Nn]ull | NULL
    | [Yy]es | YES | [Nn]o | NO | [Tt]rue | TRUE | [Ff]alse | FALSE | [Oo]n | ON | [Oo]ff | OFF
    | [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][0-9_]*(?::[0-5]?[0-9])* )
    | (?: [-+]?[0-9][0-9_]*\.[0-9_]* | \.[0-9][0-9_]* ) (?:[eE][-+][0-9]+)?
    | [-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]* | [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN)
    | [0-9]{4}-[0-9]{2}-[0-9]{2}
    | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2} (?:[Tt]|[\ \t]+) [0-9]{1,2}:[0-9]{2}:[0-9]{2} (?:\.[0-9]*)?
      (?:[\ \t]*(?:Z|[-+][0-9]{1,2}(?::[0-9]{2})?))?";

fn parse(text: &str, args: &Args) -> Result<Py> {
    Ok(Py::plain(&args.renderer.templar().lookups().parse_yaml(text).map_err(RenderError::failed)?))
}

fn parse_all(text: &Py, args: &Args) -> Result<Py> {
    let stream = match text {
        Py::Str(stream) => stream,
        Py::None => return Ok(Vec::new().into()),
        other => return Ok(other.clone()),
    };
    // These markers part documents wherever they start a line, even inside a scalar.
    let is_marker =
        |line: &str, marker| line.starts_with(marker) && line.split_whitespace().next() == Some(marker);
    let (mut documents, mut is_open) = (Vec::<String>::new(), false);
    for line in stream.split_inclusive('\n') {
        let is_content =
            !line.trim().is_empty() && !line.trim_start().starts_with('#') && !line.starts_with('%');
        if is_marker(line, "...") {
            is_open = false;
        } else if is_marker(line, "---") || !is_open && is_content {
            documents.push(line.to_owned());
            is_open = true;
        } else if let Some(document) = documents.last_mut().filter(|_| is_open) {
            *document += line;
        }
    }
    documents.iter().map(|document| parse(document, args)).collect()
}

/// What stands for a vault value that is not to be shown, given its ciphertext.
type Hiding = fn(&str) -> Result<Node>;

enum Node {
    /// The name of a core type, and the text.
    Scalar(&'static str, String),
    Vault(String),
    Sequence(Vec<Node>),
    /// Keys and values in turn.
    Mapping(Vec<Node>),
}

impl Node {
    fn scalar(value: &Py) -> Result<Self> {
        let (kind, text) = match value.checked()? {
            Py::None => ("null", "null".to_owned()),
            Py::Bool(flag) => ("bool", flag.to_string()),
            Py::Int(_) | Py::Big(_) => ("int", value.repr()?),
            Py::Float(_) => match value.repr()? {
                text if text.contains('.') => ("float", text),
                text => ("float", text.replace('e', ".0e").replace("inf", ".inf").replace("nan", ".nan")),
            },
            Py::Str(_) | Py::Bytes(_) => ("str", value.printed()?.to_string()),
            Py::Moment(_) => ("timestamp", value.text()?.to_string()),
            other => return Err(failed!("a '{}' cannot be written as YAML", other.type_name())),
        };
        Ok(Self::Scalar(kind, text))
    }

    fn mapping<'a, T: 'a>(
        entries: impl IntoIterator<Item = (&'a Key, &'a T)>,
        sorts_keys: bool,
        node: impl Fn(&T) -> Result<Self>,
    ) -> Result<Self> {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if sorts_keys {
            // Keys of several types have no order, and stay as they are.
            entries = py::sorted(entries.clone(), false, |(key, _)| Ok(Py::from(*key))).unwrap_or(entries);
        }
        let nodes = entries.into_iter().flat_map(|(key, value)| [Self::scalar(&key.into()), node(value)]);
        nodes.collect::<Result<_>>().map(Self::Mapping)
    }

    fn rendered(value: &Py, sorts_keys: bool, vaults: Option<(&Renderer, Hiding)>) -> Result<Self> {
        let node = |part: &Py| budget::nested(|| Self::rendered(part, sorts_keys, vaults));
        match value {
            Py::List(list) => list.items()?.iter().map(node).collect::<Result<_>>().map(Self::Sequence),
            Py::Dict(dict) => Self::mapping(&*dict.fields()?, sorts_keys, node),
            Py::Str(text)
                if let Some((sealed, hide)) =
                    vaults.and_then(|(renderer, hide)| Some((renderer.source_of(text)?, hide))) =>
            {
                hide(sealed.ciphertext())
            }
            Py::Str(text) => budget::reserve_text(text.len()).and_then(|()| Self::scalar(value)),
            scalar => Self::scalar(scalar),
        }
    }

    fn written(value: &Value) -> Result<Self> {
        budget::nested(|| match value.unmarked() {
            Value::List(items) => items.iter().map(Self::written).collect::<Result<_>>().map(Self::Sequence),
            Value::Map(map) => Self::mapping(&**map, true, Self::written),
            Value::Sealed(sealed) => Ok(Self::Vault(sealed.ciphertext().to_owned())),
            scalar => Self::scalar(&Py::plain(scalar)),
        })
    }
}

#[derive(Clone, Copy)]
struct Layout {
    indent: i32,
    width: i32,
    /// `None` puts on one line the collections that hold only plain scalars.
    is_flow: Option<bool>,
    style: ScalarStyle,
    is_canonical: bool,
    marks_start: bool,
    marks_end: bool,
}

impl Layout {
    const NICE: Self = Self {
        indent: 4,
        width: 80,
        is_flow: Some(false),
        style: ScalarStyle::Plain,
        is_canonical: false,
        marks_start: false,
        marks_end: false,
    };

    fn document(self, root: &Node) -> Result<String> {
        let mut events =
            vec![Event::stream_start(Encoding::Utf8), Event::document_start(None, &[], !self.marks_start)];
        self.events(root, &mut events)?;
        events.extend([Event::document_end(!self.marks_end), Event::stream_end()]);
        let mut out = Vec::new();
        let mut emitter = Emitter::new();
        emitter.set_output_string(&mut out);
        emitter.set_indent(self.indent);
        emitter.set_width(self.width);
        emitter.set_canonical(self.is_canonical);
        emitter.set_unicode(true);
        events.into_iter().try_for_each(|event| emitter.emit(event)).map_err(failure)?;
        drop(emitter);
        String::from_utf8(out).map_err(failure)
    }

    fn events(self, node: &Node, events: &mut Vec<Event>) -> Result<()> {
        let tag = |kind| format!("tag:yaml.org,2002:{kind}");
        let is_flow = |parts: &[Node]| {
            let is_plain = |part: &Node| matches!(part, Node::Scalar(..)) && self.style == ScalarStyle::Plain;
            self.is_flow.unwrap_or_else(|| parts.iter().all(is_plain))
        };
        let (start, parts, end) = match node {
            Node::Scalar(kind, text) => {
                let may_be_plain = *kind != "str" || compiled(AMBIGUOUS)?.fullmatch(text)?.is_none();
                (
                    Event::scalar(None, Some(&tag(kind)), text, may_be_plain, *kind == "str", self.style),
                    &[][..],
                    None,
                )
            }
            Node::Vault(text) => {
                (Event::scalar(None, Some("!vault"), text, false, false, ScalarStyle::Literal), &[][..], None)
            }
            Node::Sequence(parts) => {
                let style = if is_flow(parts) { SequenceStyle::Flow } else { SequenceStyle::Block };
                (
                    Event::sequence_start(None, Some(&tag(&"seq")), true, style),
                    &parts[..],
                    Some(Event::sequence_end()),
                )
            }
            Node::Mapping(parts) => {
                let style = if is_flow(parts) { MappingStyle::Flow } else { MappingStyle::Block };
                (
                    Event::mapping_start(None, Some(&tag(&"map")), true, style),
                    &parts[..],
                    Some(Event::mapping_end()),
                )
            }
        };
        events.push(start);
        parts.iter().try_for_each(|part| budget::with_stack(|| self.events(part, events)))?;
        events.extend(end);
        Ok(())
    }
}

fn write(value: &Py, args: &Args, defaults: Layout) -> Result<Py> {
    let [indent, width, flow, style, sorts, canonical, start, end, vaults, ..] = args.bind([
        "indent",
        "width",
        "default_flow_style",
        "default_style",
        "sort_keys",
        "canonical",
        "explicit_start",
        "explicit_end",
        "vault_behavior",
        "allow_unicode",
    ])?;
    let small = |number: i64| number.clamp(-1, i32::MAX.into()) as i32;
    let layout = Layout {
        indent: small(indent.int_or(defaults.indent.into())?),
        width: small(width.given().map_or(Ok(defaults.width.into()), Py::float)? as i64),
        is_flow: if flow.value.is_some() {
            flow.given().map(Py::is_true).transpose()?
        } else {
            defaults.is_flow
        },
        style: match style.str_or("")? {
            "'" => ScalarStyle::SingleQuoted,
            "\"" => ScalarStyle::DoubleQuoted,
            "|" => ScalarStyle::Literal,
            ">" => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        },
        is_canonical: canonical.flag_or(false)?,
        marks_start: start.flag_or(false)?,
        marks_end: end.flag_or(false)?,
    };
    let hiding: Option<Hiding> = match vaults.str_or("decrypt")? {
        "decrypt" => None,
        "keep_encrypted" => Some(|ciphertext| Ok(Node::Vault(ciphertext.to_owned()))),
        "redact" => Some(|_| Ok(Node::Scalar("str", "<redacted>".to_owned()))),
        "fail" => Some(|_| Err(failed!("the data holds a vault value"))),
        _ => return Err(failed!("`vault_behavior` must be decrypt, keep_encrypted, redact or fail")),
    };
    let vaults = hiding.map(|hide| (args.renderer, hide));
    Ok(layout.document(&Node::rendered(value, sorts.flag_or(true)?, vaults)?)?.into())
}

impl Value {
    /// The data as it stands, in block style with sorted keys and this indent: a template gives its
    /// source, and a vault value its ciphertext.
    pub fn to_yaml(&self, indent: u8) -> Result<String, RenderError> {
        Layout { indent: indent.into(), ..Layout::NICE }.document(&Node::written(self)?)
    }

    /// [`Self::to_yaml`] with the indent of the filter of this name.
    pub fn to_nice_yaml(&self) -> Result<String, RenderError> {
        self.to_yaml(4)
    }
}
