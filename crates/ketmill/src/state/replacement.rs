//! A file that takes the place of another only once it is whole.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, ErrorKind, Result};

#[derive(Debug)]
pub struct Replacement {
    path: PathBuf,
    target: Target,
}

#[derive(Debug)]
enum Target {
    /// A new file, and the path that it will take.
    Beside(NamedTempFile, PathBuf),
    /// A pipe or a device, which cannot be replaced.
    Stream(File),
}

fn failed(path: &Path, error: io::Error) -> Error {
    Error::new(ErrorKind::Output, format_args!("cannot write {}: {error}", path.display()))
}

impl Target {
    fn open(path: &Path) -> io::Result<Self> {
        let old = path.metadata().ok();
        if old.is_some() {
            // This also refuses a directory, and a file that is protected against writing.
            let file = File::options().write(true).open(path)?;
            if !file.metadata()?.is_file() {
                return Ok(Self::Stream(file));
            }
        }
        // Through a link, it is the linked file that changes.
        let path = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let directory = path.parent().unwrap_or(&path);
        let new =
            tempfile::Builder::new().prefix(".ketmill").make_in(directory, |path| File::create_new(path))?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self::Beside(new, path))
    }
}

impl Replacement {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), target: Target::open(path).map_err(|error| failed(path, error))? })
    }

    pub fn file(&self) -> &File {
        match &self.target {
            Target::Beside(new, _) => new.as_file(),
            Target::Stream(file) => file,
        }
    }

    pub fn failed(&self, error: io::Error) -> Error {
        failed(&self.path, error)
    }

    pub fn finish(self) -> Result<()> {
        let Target::Beside(new, path) = self.target else { return Ok(()) };
        let replaced = new.as_file().sync_data().and_then(|()| Ok(new.persist(path)?));
        replaced.map(drop).map_err(|error| failed(&self.path, error))
    }
}
