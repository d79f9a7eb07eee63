//! What a device is and what it can do, as data.

use std::fmt;
use std::ops::RangeInclusive;

use ketmill_kernel::Precision;

use crate::{DeviceId, Error, Limits, Result};

/// What sort of hardware is behind a device. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that uses the host's memory.
    Integrated,
    /// The host's processor.
    Processor,
    /// A GPU API that runs on the host's processor.
    Software,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["discrete", "integrated", "processor", "software"][*self as usize])
    }
}

/// The rates that passes sustain, good enough to choose between devices.
#[derive(Clone, Copy, Debug)]
pub struct Speed {
    /// Real multiply-adds a second in `f32`.
    pub multiply_adds: f64,
    /// How many times longer they take in `f64`.
    pub f64_slowdown: f64,
    /// Bytes read or written a second.
    pub bytes: f64,
    /// Bytes a second that it sends to the host or another device, while it gets as many.
    pub link_bytes: f64,
    /// The seconds that it takes to run the smallest pass and read its result.
    pub latency: f64,
}

impl Speed {
    /// For a GPU whose API tells nothing better.
    pub const fn typical(kind: DeviceKind) -> Self {
        let (multiply_adds, f64_slowdown, bytes) = match kind {
            DeviceKind::Discrete => (8e12, 16.0, 600e9),
            DeviceKind::Integrated => (5e11, 8.0, 50e9),
            DeviceKind::Processor | DeviceKind::Software => (1e9, 1.0, 1e9),
        };
        Self { multiply_adds, f64_slowdown, bytes, link_bytes: bytes.min(12e9), latency: 150e-6 }
    }

    /// The time of some arithmetic, of moving amplitudes to or from memory, and of waits for results.
    pub fn seconds(&self, precision: Precision, multiply_adds: f64, moved: f64, waits: f64) -> f64 {
        let slowdown = if precision == Precision::F64 { self.f64_slowdown } else { 1.0 };
        let bytes = moved * f64::from(precision.amplitude_bytes());
        multiply_adds * slowdown / self.multiply_adds + bytes / self.bytes + waits * self.latency
    }
}

/// A description of a device, for which it need not be open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name by which it is chosen.
    pub id: DeviceId,
    /// What its maker calls it.
    pub model: String,
    /// The version of its driver.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// The bytes of memory that it has, in use or not.
    pub memory: u64,
    /// The most bytes in one allocation. A larger state is split into pages.
    pub largest_buffer: u64,
    /// Whether it computes in `f64`.
    pub has_f64: bool,
    /// The least and the most threads that its driver claims for a subgroup. Without subgroups, both are 1.
    pub subgroups: RangeInclusive<u32>,
    /// Whether a kernel can ask for a size in that range. If not, it can rely on the least alone.
    pub(crate) pins_subgroups: bool,
    /// Its domain, bus and device number.
    #[doc(hidden)]
    pub pci: Option<[u32; 3]>,
    #[doc(hidden)]
    pub limits: Limits,
    #[doc(hidden)]
    pub speed: Speed,
}

impl DeviceInfo {
    /// The precisions that it has, smallest first.
    pub fn precisions(&self) -> impl Iterator<Item = Precision> {
        Precision::ALL.iter().copied().filter(|&precision| self.has_f64 || precision != Precision::F64)
    }

    /// The sizes of subgroup that kernels may be told to rely on, smallest first. 1 means no shuffles.
    pub fn subgroup_sizes(&self) -> impl Iterator<Item = u32> {
        let guaranteed = if self.pins_subgroups { self.subgroups.end() } else { self.subgroups.start() };
        Limits::SUBGROUP_SIZES.into_iter().filter(move |size| size <= guaranteed.max(&1))
    }

    /// The most qubits in superposition, if this many bytes of it are free.
    pub fn max_qubits(&self, precision: Precision, free_bytes: u64) -> u32 {
        (free_bytes / u64::from(precision.amplitude_bytes())).max(1).ilog2()
    }

    /// Whether another back end shows the same hardware as `other`.
    pub fn is_same_card(&self, other: &Self) -> bool {
        let same = self.pci.zip(other.pci).map_or_else(|| self.model == other.model, |(a, b)| a == b);
        same && self.id.backend != other.id.backend
    }

    #[doc(hidden)]
    pub fn require_precision(&self, precision: Precision) -> Result<()> {
        if self.precisions().any(|known| known == precision) {
            return Ok(());
        }
        Err(Error::Unavailable(format!("{} has no {precision}; ask for the precision f32", self.model)))
    }

    #[doc(hidden)]
    pub fn require_subgroups(&self, size: u32) -> Result<()> {
        if self.subgroup_sizes().any(|allowed| allowed == size) {
            return Ok(());
        }
        let allowed = self.subgroup_sizes().map(|size| size.to_string()).collect::<Vec<_>>().join(", ");
        Err(Error::Unavailable(format!(
            "it cannot guarantee subgroups of {size}; the allowed sizes are {allowed}"
        )))
    }
}
