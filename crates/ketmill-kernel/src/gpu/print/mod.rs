//! A printer for each GPU language. They know no quantum mechanics.

mod opencl;
pub mod ptx;
mod structured;
mod wgsl;

pub use self::opencl::{Dialect, Shuffles};
pub use self::wgsl::argument_bindings;
use super::ir::Kernel;

/// A GPU language. In each, a kernel takes its buffers in order and then the argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// For CUDA.
    Ptx,
    /// OpenCL C 1.2.
    OpenCl(Dialect),
    /// For Vulkan and Metal, as wgpu reads it. Buffers must be below 4 GiB. The first axis of the groups is
    /// folded into the dimensions x and z.
    Wgsl,
}

impl Language {
    /// One module with an entry point for each kernel.
    pub fn print(self, kernels: &[Kernel]) -> String {
        let mut text = String::new();
        let written = match self {
            Self::Ptx => ptx::module(kernels, &mut text),
            Self::OpenCl(dialect) => structured::module(&dialect, kernels, &mut text),
            Self::Wgsl => structured::module(&wgsl::Wgsl, kernels, &mut text),
        };
        written.expect("writing to a string cannot fail");
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision;
    use crate::gpu::{KernelConfig, KernelId};

    fn config(precision: Precision, subgroup_bits: u32) -> KernelConfig {
        let (register_bits, thread_bits, coalesced_bits, resident_groups) = (3, 7, 3, 1);
        let (sums, argument_bytes) = (precision.arithmetic(), 4096);
        KernelConfig {
            precision,
            sums,
            register_bits,
            thread_bits,
            subgroup_bits,
            coalesced_bits,
            resident_groups,
            barriers_apart: false,
            argument_bytes,
        }
    }

    /// The global loads and stores of each buffer, in the order of the buffers.
    fn ptx_accesses(kernel: Kernel) -> Vec<String> {
        let mut accesses = vec![std::collections::BTreeSet::new(); kernel.buffers.len()];
        let text = Language::Ptx.print(&[kernel]);
        for (address, access) in text
            .lines()
            .zip(text.lines().skip(1))
            .filter(|(_, line)| line.contains("d.global") || line.contains("t.global"))
        {
            let buffer: usize = address.split("%buffer").nth(1).unwrap()[..1].parse().unwrap();
            let kind =
                ["ld.global.nc", "ld.global", "st.global"].into_iter().find(|kind| access.contains(kind));
            accesses[buffer].insert(kind.unwrap());
        }
        accesses.into_iter().map(|kinds| Vec::from_iter(kinds).join(" ")).collect()
    }

    #[test]
    fn ptx_takes_the_read_only_path_for_just_the_buffers_that_a_launch_does_not_write() {
        let (read_only, updated, written) = ("ld.global.nc", "ld.global st.global", "st.global");
        for &precision in Precision::ALL {
            let accesses = |id: KernelId| ptx_accesses(id.generate(&config(precision, 5)));
            assert_eq!(accesses(KernelId::Tile), [updated]);
            assert_eq!(accesses(KernelId::BatchTile), [updated, read_only, written]);
            assert_eq!(accesses(KernelId::Fold), [read_only, written]);
            assert_eq!(accesses(KernelId::Weights), [read_only, written]);
            assert_eq!(accesses(KernelId::Locate), [read_only, read_only, read_only, written]);
            assert_eq!(accesses(KernelId::Gather), [read_only, written]);
            assert_eq!(accesses(KernelId::Trade), [updated, updated]);
        }
    }

    #[test]
    fn the_other_languages_mark_read_only_buffers_too() {
        let kernel = [KernelId::BatchTile.generate(&config(Precision::F32, 0))];
        let opencl = Language::OpenCl(Dialect::PLAIN).print(&kernel);
        assert!(opencl.contains("global char *buffer0, global const char *restrict buffer1"));
        let wgsl = Language::Wgsl.print(&kernel);
        assert!(wgsl.contains("read_write> batch_tile_buffer0") && wgsl.contains("read> batch_tile_buffer1"));
    }

    #[test]
    fn each_subgroup_size_gives_other_source_and_size_one_has_no_shuffle() {
        let opencl = Language::OpenCl(Dialect::PLAIN);
        for (language, shuffle) in [(Language::Ptx, "shfl"), (opencl, "shuffle"), (Language::Wgsl, "Shuffle")]
        {
            let source =
                |bits| language.print(&KernelId::ALL.map(|id| id.generate(&config(Precision::F32, bits))));
            let counts = [0, 2, 3, 4, 5, 6].map(|bits| source(bits).matches(shuffle).count());
            assert!(counts[0] == 0 && counts.is_sorted_by(|a, b| a < b), "{counts:?}");
        }
    }

    #[test]
    fn a_device_without_doubles_is_given_none() {
        for precision in [Precision::F16, Precision::F32] {
            let kernels = KernelId::ALL.map(|id| id.generate(&config(precision, 5)));
            assert!(!Language::Wgsl.print(&kernels).contains("f64"));
            assert!(
                !Language::OpenCl(Dialect { shuffles: Shuffles::InlinePtx, ..Dialect::PLAIN })
                    .print(&kernels)
                    .contains("double")
            );
        }
    }
}
