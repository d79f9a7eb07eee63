//! `ketmill kernels` and `ketmill precompile`.

use clap::Args;
use ketmill::{DeviceChoice, DeviceId, KernelCounts, KernelLanguage, Precision, kernel_source};
use serde_json::json;

use crate::options::{Devices, Resources, each_choice};
use crate::{Failure, output};

#[derive(Args)]
pub struct Emit {
    /// ptx, opencl or wgsl
    #[arg(long, value_name = "LANGUAGE")]
    emit: KernelLanguage,
    /// f16, f32 or f64
    #[arg(long, value_name = "P", default_value_t)]
    precision: Precision,
    /// The size of subgroup that they rely on; 1 means no shuffles
    #[arg(long, value_name = "N", default_value_t = 32)]
    subgroup_size: u32,
}

pub fn emit(options: &Emit) -> Result<(), Failure> {
    let source = kernel_source(options.emit, options.precision, options.subgroup_size)?;
    output::text(|out| out.write_all(source.as_bytes()))
}

#[derive(Args)]
pub struct Precompile {
    /// f16, f32 or f64 [default: all that a device has]
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    devices: Devices,
}

pub fn precompile(options: &Precompile) -> Result<(), Failure> {
    let manager = options.devices.manager(&Resources::default())?;
    let directory = manager
        .options()
        .cache_dir
        .as_ref()
        .ok_or(Failure::Other("there is no home folder; give --cache-dir".into()))?;
    let mut done = Vec::new();
    for (ids, precisions) in each_choice(&manager, options.precision)? {
        for id in ids {
            let device = manager.open(id)?;
            precisions.iter().try_for_each(|&precision| device.precompile(precision))?;
            done.retain(|(earlier, _)| *earlier != id);
            done.push((id, device.kernel_counts()));
        }
    }
    done.retain(|(id, _)| *id != DeviceId::CPU);
    if done.is_empty() && manager.default_device() == DeviceChoice::Auto {
        return Err(Failure::Other("there is no GPU to compile for; `ketmill devices` tells why".into()));
    }
    if options.json {
        let entry = |(id, counts): &(DeviceId, KernelCounts)| json!({"device": id.to_string(), "compiled": counts.compiled, "cached": counts.cached});
        return output::json(
            &json!({"cache_dir": directory.to_string_lossy(), "devices": Vec::from_iter(done.iter().map(entry))}),
        );
    }
    output::text(|out| {
        for (id, KernelCounts { compiled, cached, .. }) in done {
            writeln!(out, "{id}: {compiled} compiled, {cached} in the cache already")?;
        }
        writeln!(out, "the cache is {}", directory.display())
    })
}
