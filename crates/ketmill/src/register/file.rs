//! The file of a register. `docs/register.md` gives its layout.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use crc32fast::Hasher;
use ketmill_kernel::Precision;
use num_complex::Complex64;

use super::Register;
use crate::layers::{Kept, Part};
use crate::pager::MOST_WIRES;
use crate::stabilizer::Clifford;
use crate::state::Replacement;
use crate::{Error, Result};

const MAGIC: &[u8; 16] = b"ketmill register";
const VERSION: u32 = 1;

/// The kinds of factor.
const GATES: u32 = 0;
const DOUBLES: u32 = 1;
const SINGLES: u32 = 2;

/// How far the norm of a factor may be from one. That admits one that was computed in `f16`.
const NORM_TOLERANCE: f64 = 0.1;

fn words_of(gate: Clifford) -> [u32; 3] {
    let [a, b] = gate.qubits();
    match gate {
        Clifford::H(_) => [0, a, 0],
        Clifford::X(_) => [1, a, 0],
        Clifford::S(_, quarters) => [2, a, quarters.into()],
        Clifford::Cx(..) => [3, a, b],
        Clifford::Cz(..) => [4, a, b],
    }
}

fn gate_of(words: [u32; 3]) -> Option<Clifford> {
    match words {
        [0, a, 0] => Some(Clifford::H(a)),
        [1, a, 0] => Some(Clifford::X(a)),
        [2, a, quarters @ 1..=3] => Some(Clifford::S(a, quarters as u8)),
        [3, a, b] if a != b => Some(Clifford::Cx(a, b)),
        [4, a, b] if a != b => Some(Clifford::Cz(a, b)),
        _ => None,
    }
}

struct Writer<'a> {
    file: BufWriter<&'a File>,
    checksum: Hasher,
    replacement: &'a Replacement,
}

impl Writer<'_> {
    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksum.update(bytes);
        self.file.write_all(bytes).map_err(|error| self.replacement.failed(error))
    }

    fn words(&mut self, words: impl IntoIterator<Item = u32>) -> Result<()> {
        self.bytes(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))
    }
}

struct Reader<'a> {
    file: BufReader<File>,
    checksum: Hasher,
    path: &'a Path,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format_args!("cannot read {}: {cause}", path.display()))
}

impl Reader<'_> {
    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(unreadable(self.path, "it is damaged")) }
    }

    fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.file.read_exact(&mut bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => unreadable(self.path, "it is cut short"),
            _ => unreadable(self.path, error),
        })?;
        self.checksum.update(&bytes);
        Ok(bytes)
    }

    fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let bytes = self.bytes(4 * N)?;
        Ok(std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])))
    }

    /// Returns their weight.
    fn amplitudes(&mut self, precision: Precision, to: &mut [Complex64]) -> Result<f64> {
        let reals = precision.decode(&self.bytes(to.len() * precision.amplitude_bytes() as usize)?);
        to.iter_mut().zip(reals.as_chunks().0).for_each(|(to, &[re, im])| *to = Complex64::new(re, im));
        Ok(reals.iter().map(|real| real * real).sum())
    }

    fn require_norm(&self, weight: f64) -> Result<()> {
        self.require((weight.sqrt() - 1.0).abs() <= NORM_TOLERANCE)
    }
}

impl Register {
    /// Writes the state to a file, factor by factor, for [`Simulator::load_register`](crate::Simulator::load_register). An
    /// older file of that name is replaced only when the new one is whole.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, the state does not fit, or a device fails.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let replacement = Replacement::create(path.as_ref())?;
        self.flush()?;
        let mut out = Writer {
            file: BufWriter::new(replacement.file()),
            checksum: Hasher::new(),
            replacement: &replacement,
        };
        let (phase, parts) = self.state.parts();
        out.bytes(MAGIC)?;
        out.words([VERSION, self.num_qubits() as u32, parts.len() as u32])?;
        out.bytes(&Precision::F64.encode_amplitudes(&[phase]))?;
        for Part { qubits, kept } in parts {
            let is_single =
                matches!(kept, Kept::Amplitudes { is_vector: true }) && self.precision() != Precision::F64;
            let (kind, precision) =
                if is_single { (SINGLES, Precision::F32) } else { (DOUBLES, Precision::F64) };
            let kind = if let Kept::Gates(_) = kept { GATES } else { kind };
            out.words(
                [kind, qubits.len() as u32].into_iter().chain(qubits.iter().map(|&qubit| qubit as u32)),
            )?;
            match kept {
                Kept::Gates(gates) => {
                    out.words([gates.len() as u32].into_iter().chain(gates.into_iter().flat_map(words_of)))
                }
                Kept::Amplitudes { .. } => {
                    self.state.amplitudes_of(&qubits, |piece| out.bytes(&precision.encode_amplitudes(piece)))
                }
            }?;
        }
        out.words([out.checksum.clone().finalize()])?;
        out.file.flush().map_err(|error| replacement.failed(error))?;
        drop(out);
        replacement.finish()
    }

    /// Fills a register that has no qubits.
    pub(crate) fn loaded(mut self, path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        let mut from = Reader { file: BufReader::new(file), checksum: Hasher::new(), path };
        if from.bytes(MAGIC.len())? != MAGIC {
            return Err(unreadable(path, "it is not a saved register"));
        }
        let ([version, qubits, parts], mut phase) = (from.words()?, [Complex64::ZERO]);
        if version != VERSION {
            return Err(unreadable(
                path,
                format_args!("its format has the version {version}, and this ketmill knows {VERSION}"),
            ));
        }
        let weight = from.amplitudes(Precision::F64, &mut phase)?;
        from.require_norm(weight)
            .and(from.require(self.allocate(qubits as usize).is_ok() && parts <= qubits))?;

        let mut part_of = vec![None; qubits as usize];
        for part in 0..parts {
            let ([kind, count], mut members) = (from.words()?, Vec::new());
            for _ in 0..count {
                let [qubit] = from.words()?;
                from.require(
                    part_of.get_mut(qubit as usize).is_some_and(|known| known.replace(part).is_none()),
                )?;
                members.push(qubit as usize);
            }
            if kind == GATES {
                for _ in 0..from.words::<1>()?[0] {
                    let is_inside = |gate: &Clifford| {
                        gate.qubits().iter().all(|&qubit| part_of.get(qubit as usize) == Some(&Some(part)))
                    };
                    let gate = gate_of(from.words()?).filter(is_inside);
                    from.require(gate.is_some())?;
                    self.state.restore(&mut self.home, gate)?;
                }
                continue;
            }
            from.require(matches!(kind, DOUBLES | SINGLES) && count <= MOST_WIRES)?;
            let (precision, mut weight) =
                (if kind == DOUBLES { Precision::F64 } else { Precision::F32 }, 0.0);
            self.state.set(&mut self.home, &members, |_, piece| {
                from.amplitudes(precision, piece).map(|more| weight += more)
            })?;
            from.require_norm(weight)?;
        }
        let expected = from.checksum.clone().finalize();
        let is_whole = from.words()? == [expected] && from.bytes(1).is_err();
        from.require(is_whole && !part_of.contains(&None))?;
        self.state.rephase(phase[0]);
        Ok(self)
    }
}
