//! Saves a state in NumPy's format.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use ketmill_kernel::Precision;
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use num_complex::{Complex32, Complex64};
use tempfile::NamedTempFile;

use super::State;
use crate::{Error, ErrorKind, Result};

/// Their file takes 8 or 16 TiB.
const MOST_QUBITS: usize = 40;

/// A `.npy` file that is about to be written. Opening it before a long run finds a bad path early.
///
/// What stands at the path is replaced only once the new file is whole.
#[derive(Debug)]
pub struct StateFile {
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

impl StateFile {
    /// Gets ready to write a state of this many qubits.
    ///
    /// # Errors
    ///
    /// If the path cannot be written, or there are more than 40 qubits.
    pub fn create(path: impl AsRef<Path>, num_qubits: usize) -> Result<Self> {
        let path = path.as_ref();
        check_size(num_qubits)?;
        Ok(Self { path: path.to_owned(), target: Target::open(path).map_err(|error| failed(path, error))? })
    }

    /// Writes a one-dimensional array of `complex128`, or of `complex64` for a state in `f32` or `f16`. The
    /// amplitudes are streamed, so the host needs no room for them. In a [`Cluster`](crate::Cluster) this is for
    /// rank 0, while the others call [`State::save`].
    ///
    /// # Errors
    ///
    /// If writing or the device fails.
    pub fn write(self, state: &State) -> Result<()> {
        state.cluster().together(|| self.replace(state))
    }

    fn replace(self, state: &State) -> Result<()> {
        check_size(state.num_qubits())?;
        let file = match &self.target {
            Target::Beside(new, _) => new.as_file(),
            Target::Stream(file) => file,
        };
        if state.precision() != Precision::F64 {
            self.write_as(state, file, |z| Complex32::new(z.re as f32, z.im as f32))?;
        } else {
            self.write_as(state, file, |z| z)?;
        }
        let Target::Beside(new, path) = self.target else { return Ok(()) };
        let replaced = new.as_file().sync_data().and_then(|()| Ok(new.persist(path)?));
        replaced.map(drop).map_err(|error| failed(&self.path, error))
    }

    fn write_as<T: AutoSerialize>(
        &self,
        state: &State,
        file: impl Write,
        convert: impl Fn(Complex64) -> T,
    ) -> Result<()> {
        let fail = |error| failed(&self.path, error);
        let options = WriteOptions::new().default_dtype().shape(&[1 << state.num_qubits()]);
        let mut writer = options.writer(BufWriter::with_capacity(1 << 20, file)).begin_nd().map_err(fail)?;
        state.for_each_piece(|piece| writer.extend(piece.iter().map(|&z| convert(z))).map_err(fail))?;
        writer.finish().map_err(fail)
    }
}

fn check_size(qubits: usize) -> Result<()> {
    if qubits > MOST_QUBITS {
        return Err(Error::input(format_args!(
            "a file of all 2^{qubits} amplitudes is past the limit of {MOST_QUBITS} qubits; ask for single amplitudes"
        )));
    }
    Ok(())
}

impl State {
    /// Saves the amplitudes as a `.npy` file. See [`StateFile`]. In a [`Cluster`](crate::Cluster), only rank 0
    /// writes.
    ///
    /// # Errors
    ///
    /// If the path cannot be written, there are more than 40 qubits, or the device fails.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.cluster().together(|| match self.cluster().rank() {
            0 => StateFile::create(path, self.num_qubits())?.replace(self),
            _ => check_size(self.num_qubits()).and_then(|()| self.for_each_piece(|_| Ok(()))),
        })
    }
}
