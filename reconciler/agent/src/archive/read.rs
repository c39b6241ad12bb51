//! Streams the members of an archive.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use flate2::bufread::MultiGzDecoder;
use rustix::fs::FileType;
use tar::EntryType;
use zip::{ExtraField, System, ZipArchive};

use crate::{Context, Host, Result, fail, files};

const BUFFER: usize = 1 << 17;

#[derive(Debug)]
pub struct Archive {
    path: PathBuf,
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Zip,
    Tar,
    Gzip,
    /// A tar file that this program decompresses, as it does for tar itself.
    Through(&'static str),
}

const SIGNATURES: [(&[u8], Format); 6] = [
    (b"PK\x03\x04", Format::Zip),
    (b"\x1f\x8b", Format::Gzip),
    (b"BZh", Format::Through("bzip2")),
    (b"\xfd7zXZ\0", Format::Through("xz")),
    (b"\x28\xb5\x2f\xfd", Format::Through("zstd")),
    (b"\x5d\0\0", Format::Through("xz")),
];

#[derive(Debug)]
pub struct Member {
    pub name: PathBuf,
    pub kind: Kind,
    pub mode: u32,
    pub modified: i64,
    pub owner: Option<(String, u32)>,
    pub group: Option<(String, u32)>,
}

#[derive(Debug)]
pub enum Kind {
    File {
        size: u64,
    },
    Directory,
    Symlink(PathBuf),
    /// To an earlier member.
    HardLink(PathBuf),
    Special(FileType, rustix::fs::Dev),
}

type Visit<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

impl Archive {
    pub fn open(path: PathBuf) -> Result<Self> {
        let mut head = Vec::new();
        let file = File::open(&path).cannot("read", &path)?;
        (&file).take(512).read_to_end(&mut head).cannot("read", &path)?;
        let format = match SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            _ if head.get(257..262) == Some(b"ustar") => Format::Tar,
            Some((_, format)) => *format,
            // A zip file may follow a program or a script.
            None if ZipArchive::new(&file).is_ok() => Format::Zip,
            None if head.len() == 512 => Format::Tar,
            None => fail!("{} is not a tar or zip file", path.display()),
        };
        Ok(Self { path, format })
    }

    pub fn is_zip(&self) -> bool {
        self.format == Format::Zip
    }

    /// Ansible's name for the format.
    pub fn handler(&self) -> &'static str {
        match self.format {
            Format::Zip => "ZipArchive",
            Format::Gzip => "TgzArchive",
            _ => "TarArchive",
        }
    }

    /// Fails if the archive is damaged anywhere, even past its last member.
    pub fn each(&self, host: &Host, visit: Visit) -> Result<()> {
        let file = File::open(&self.path).cannot("read", &self.path)?;
        let buffered = |file| BufReader::with_capacity(BUFFER, file);
        let name = match self.format {
            Format::Zip => return self.each_in_zip(file, visit),
            Format::Tar => return self.each_in_tar(&mut buffered(file), visit),
            Format::Gzip => {
                let mut plain = BufReader::with_capacity(BUFFER, MultiGzDecoder::new(buffered(file)));
                return self.each_in_tar(&mut plain, visit);
            }
            Format::Through(name) => name,
        };
        let Some(program) = host.find_program(name) else {
            fail!("{} needs the program `{name}` on this host", self.path.display())
        };
        let started =
            Command::new(program).arg("-dc").stdin(file).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = started.context(|| format!("can't run `{name}`"))?;
        let read = child
            .stdout
            .take()
            .map(|pipe| self.each_in_tar(&mut BufReader::with_capacity(BUFFER, pipe), visit));
        let status = child.wait().context(|| format!("can't wait for `{name}`"))?;
        read.transpose()?;
        if !status.success() {
            fail!("`{name}` finds {} damaged", self.path.display());
        }
        Ok(())
    }

    fn each_in_tar(&self, plain: &mut dyn Read, visit: Visit) -> Result<()> {
        let damaged = || format!("{} is damaged, or is not a tar or zip file", self.path.display());
        for entry in tar::Archive::new(&mut *plain).entries().context(damaged)? {
            let mut entry = entry.context(damaged)?;
            if let Some(member) = tar_member(&mut entry).context(damaged)? {
                visit(member, &mut entry)?;
            }
        }
        io::copy(plain, &mut io::sink()).map(drop).context(damaged)
    }

    fn each_in_zip(&self, file: File, visit: Visit) -> Result<()> {
        let unreadable = || format!("can't read {}", self.path.display());
        let mut archive = ZipArchive::new(BufReader::new(file)).context(unreadable)?;
        let (umask, zone) = (files::umask(), jiff::tz::TimeZone::system());
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).context(unreadable)?;
            let name = entry.name().context(unreadable)?;
            let name =
                if entry.system() == System::Unix { name.into_owned() } else { name.replace('\\', "/") };
            let mut kind = if entry.is_dir() { Kind::Directory } else { Kind::File { size: entry.size() } };
            if entry.is_symlink() {
                let mut target = Vec::new();
                (&mut entry).take(4096).read_to_end(&mut target).context(unreadable)?;
                kind = Kind::Symlink(OsStr::from_bytes(&target).into());
            }
            let stated = entry.unix_mode().filter(|_| entry.system() == System::Unix);
            let mode = stated.unwrap_or(if entry.is_dir() { 0o777 } else { 0o666 } & !umask) & 0o777;
            let exact = entry.extra_data_fields().find_map(|field| match field {
                ExtraField::ExtendedTimestamp(times) => times.mod_time().map(i64::from),
                _ => None,
            });
            let modified = exact.or_else(|| local_seconds(entry.last_modified()?, &zone)).unwrap_or(0);
            let member = Member { name: name.into(), kind, mode, modified, owner: None, group: None };
            let size = entry.size();
            let mut content = (&mut entry).take(size);
            visit(member, &mut content)?;
            io::copy(&mut content, &mut io::sink()).context(unreadable)?;
            // Only reading to the end checks the member's CRC.
            if entry.read(&mut [0]).context(unreadable)? > 0 {
                fail!("{} has a member that is larger than it says", self.path.display());
            }
        }
        Ok(())
    }
}

fn local_seconds(time: zip::DateTime, zone: &jiff::tz::TimeZone) -> Option<i64> {
    let parts = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    let [month, day, hour, minute, second] = parts.map(u8::cast_signed);
    let local =
        jiff::civil::DateTime::new(time.year().cast_signed(), month, day, hour, minute, second, 0).ok()?;
    Some(zone.to_timestamp(local).ok()?.as_second())
}

fn tar_member(entry: &mut tar::Entry<impl Read>) -> io::Result<Option<Member>> {
    if entry.header().entry_type() == EntryType::XGlobalHeader {
        return Ok(None);
    }
    let (name, header) = (entry.path()?.into_owned(), entry.header());
    let target = || io::Result::Ok(entry.link_name()?.unwrap_or_default().into_owned());
    let device = || {
        io::Result::Ok(rustix::fs::makedev(
            header.device_major()?.unwrap_or(0),
            header.device_minor()?.unwrap_or(0),
        ))
    };
    let kind = match header.entry_type() {
        EntryType::Directory => Kind::Directory,
        EntryType::Symlink => Kind::Symlink(target()?),
        EntryType::Link => Kind::HardLink(target()?),
        EntryType::Fifo => Kind::Special(FileType::Fifo, 0),
        EntryType::Char => Kind::Special(FileType::CharacterDevice, device()?),
        EntryType::Block => Kind::Special(FileType::BlockDevice, device()?),
        _ if entry.path_bytes().ends_with(b"/") => Kind::Directory,
        _ => Kind::File { size: entry.size() },
    };
    let account = |name: Option<&[u8]>, id: io::Result<u64>| {
        Some((
            String::from_utf8_lossy(name.unwrap_or_default()).into_owned(),
            id.unwrap_or(0).try_into().ok()?,
        ))
    };
    let member = Member {
        name,
        kind,
        mode: header.mode()? & 0o7777,
        modified: header.mtime().unwrap_or(0).cast_signed(),
        owner: account(header.username_bytes(), header.uid()),
        group: account(header.groupname_bytes(), header.gid()),
    };
    if entry
        .pax_extensions()?
        .into_iter()
        .flatten()
        .flatten()
        .any(|it| it.key_bytes().starts_with(b"GNU.sparse"))
    {
        return Err(io::Error::other("sparse files in the pax format are not supported"));
    }
    Ok(Some(member))
}
