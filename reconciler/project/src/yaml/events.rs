//! A safe face on libyaml's event parser.
#![allow(unsafe_code)]

use std::{ffi::CStr, mem::MaybeUninit, slice};

use libyaml_rs as sys;

pub enum Event {
    DocumentStart,
    Alias(String),
    Scalar { text: String, is_plain: bool, properties: Properties },
    ListStart(Properties),
    MapStart(Properties),
    CollectionEnd,
    StreamEnd,
}

#[derive(Default)]
pub struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

/// Counted from 1.
#[derive(Clone, Copy)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

pub struct SyntaxError {
    pub problem: String,
    pub position: Position,
    /// What was being read, and the line on which that began.
    pub context: Option<(String, u32)>,
}

pub struct Parser<'text> {
    // Boxed, as the parser keeps a pointer to itself. Raw, so that moving `Self` asserts nothing.
    raw: *mut sys::yaml_parser_t,
    text: &'text str,
}

impl<'text> Parser<'text> {
    pub fn new(text: &'text str) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is a fresh allocation, which the first call fills in (it aborts rather than
        // fails), and `text` outlives the parser.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_encoding(raw, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text }
    }

    pub fn next(&mut self) -> Result<(Event, Position), SyntaxError> {
        loop {
            let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
            // SAFETY: the parser is initialised. On success the event is too, and it is copied
            // before it is freed, once.
            let (event, mark) = unsafe {
                if sys::yaml_parser_parse(self.raw, raw.as_mut_ptr()).fail {
                    return Err(self.error());
                }
                let copy = (copy_event(raw.assume_init_ref()), raw.assume_init_ref().start_mark);
                sys::yaml_event_delete(raw.as_mut_ptr());
                copy
            };
            if let Some(event) = event {
                return Ok((event, position(mark)));
            }
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, copy_text(parser.problem.cast()), copy_text(parser.context.cast()))
        };
        let position = if parser.error == sys::YAML_READER_ERROR {
            let before = self.text.bytes().take(parser.problem_offset as usize);
            Position { line: before.filter(|&byte| byte == b'\n').count() as u32 + 1, column: 1 }
        } else {
            position(parser.problem_mark)
        };
        let context = context.map(|context| (context, self::position(parser.context_mark).line));
        SyntaxError { problem: problem.unwrap_or_default(), position, context }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box in `new`, was initialised there, and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

fn position(mark: sys::yaml_mark_t) -> Position {
    Position { line: mark.line as u32 + 1, column: mark.column as u32 + 1 }
}

/// # Safety
/// `event` must be as the parser returned it, so that its type names the live field of its union.
unsafe fn copy_event(event: &sys::yaml_event_t) -> Option<Event> {
    // SAFETY: see above.
    unsafe {
        let properties =
            |anchor: *mut u8, tag: *mut u8| Properties { anchor: copy_text(anchor), tag: copy_text(tag) };
        let data = &event.data;
        Some(match event.type_ {
            sys::YAML_STREAM_START_EVENT | sys::YAML_DOCUMENT_END_EVENT => return None,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_ALIAS_EVENT => Event::Alias(copy_text(data.alias.anchor).unwrap_or_default()),
            sys::YAML_SCALAR_EVENT => {
                let bytes = slice::from_raw_parts(data.scalar.value, data.scalar.length as usize);
                Event::Scalar {
                    text: String::from_utf8_lossy(bytes).into_owned(),
                    is_plain: data.scalar.style == sys::YAML_PLAIN_SCALAR_STYLE,
                    properties: properties(data.scalar.anchor, data.scalar.tag),
                }
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                Event::ListStart(properties(data.sequence_start.anchor, data.sequence_start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                Event::MapStart(properties(data.mapping_start.anchor, data.mapping_start.tag))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Event::CollectionEnd,
            _ => Event::StreamEnd,
        })
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const u8) -> Option<String> {
    // SAFETY: see above.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}
