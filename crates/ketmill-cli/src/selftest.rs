//! `ketmill selftest`.

use clap::Args;
use ketmill::{Check, Cluster, DeviceChoice, DeviceManager, Precision, Simulator};
use serde_json::json;

use crate::options::{Devices, Resources, each_choice};
use crate::{Failure, output};

#[derive(Args)]
pub struct Options {
    /// f16, f32 or f64 [default: all that a device has]
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
    /// The most qubits for the large check [default: as many as memory and a few seconds allow]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    qubits: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    devices: Devices,
    #[command(flatten)]
    resources: Resources,
}

pub fn run(options: &Options, cluster: &Cluster) -> Result<(), Failure> {
    let (mut checks, mut failed, mut printed) = (Vec::new(), 0, Ok(()));
    // The checks go on if the reader leaves, so that the status tells the truth.
    let mut print = |line: String| {
        if printed.is_ok() && !options.json {
            printed = output::text(|out| writeln!(out, "{line}"));
        }
    };
    let manager = options.devices.manager(&options.resources)?;
    // The ranks must all make the same checks, even on machines that differ.
    let choices = match cluster.size() {
        1 => each_choice(&manager, options.precision)?
            .into_iter()
            .map(|(ids, precisions)| (DeviceChoice::Named(ids), precisions))
            .collect(),
        _ => vec![(
            manager.default_device(),
            options.precision.map_or_else(|| Precision::ALL.to_vec(), |only| vec![only]),
        )],
    };
    for (choice, precisions) in choices {
        let (id, (hardware, subgroup_size)) = (choice.to_string(), describe(&choice, &manager, cluster)?);
        for precision in precisions {
            let subgroups =
                subgroup_size.filter(|&size| size > 1).map(|size| format!(", subgroups of {size}"));
            print(format!("{id} ({hardware}), {precision}{}", subgroups.unwrap_or_default()));
            let simulator = Simulator::new().manager(&manager).cluster(cluster).device(choice.clone());
            simulator.precision(precision).selftest(options.qubits, |check| {
                let (passed, Check { name, error, tolerance, .. }) = (check.passed(), check);
                let verdict = if passed { "ok" } else { "FAILED" };
                print(format!("  {verdict:6} {name:58} error {error:7.1e}, allowed {tolerance:.0e}"));
                failed += usize::from(!passed);
                checks.push(json!({
                    "device": id, "precision": precision.to_string(), "subgroup_size": subgroup_size,
                    "name": name, "error": error, "tolerance": tolerance, "passed": passed,
                }));
            })?;
        }
    }
    if failed == 0 {
        print(format!("all {} checks passed", checks.len()));
    }
    if options.json {
        printed = output::json(&json!({"passed": failed == 0, "checks": checks}));
    }
    if failed == 0 { printed } else { Err(Failure::Other(format!("{failed} of the checks failed"))) }
}

/// The hardware and, if it is one device, its size of subgroup.
fn describe(
    choice: &DeviceChoice,
    manager: &DeviceManager,
    cluster: &Cluster,
) -> ketmill::Result<(String, Option<u32>)> {
    let (DeviceChoice::Named(ids), 1) = (choice, cluster.size()) else {
        return Ok((format!("{} ranks", cluster.size()), None));
    };
    let devices = ids.iter().map(|&id| manager.open(id)).collect::<ketmill::Result<Vec<_>>>()?;
    let models = Vec::from_iter(devices.iter().map(|device| device.info().model.as_str())).join(", ");
    Ok((models, (devices.len() == 1).then(|| devices[0].subgroup_size())))
}
