//! Prints the results of a run, for people or as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use ketmill::{Complex64, Counts, DeviceManager, Expectation, Precision, Run};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::output::counted;
use crate::{Failure, output, paging};

/// A histogram has at most this many bars, and the longest has this many cells.
const BARS: usize = 32;
const CELLS: u64 = 30;

pub struct Report<'a> {
    pub run: &'a Run,
    pub manager: &'a DeviceManager,
    pub ranks: usize,
    pub qubits: usize,
    pub precision: Precision,
    pub amplitudes: BTreeMap<&'a str, Complex64>,
    /// The derivative by each parameter, and the time that they took.
    pub gradient: Option<(Vec<(String, f64)>, Duration)>,
    pub parse: Duration,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(serialize_with = "stream")]
    counts: &'a Counts,
    shots: u64,
    seed: u64,
    qubits: usize,
    device: String,
    precision: String,
    method: String,
    amplitudes: BTreeMap<&'a str, [f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expectation: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    standard_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gradient: Option<BTreeMap<&'a str, f64>>,
    seconds: Seconds,
    subgroup_size: u32,
    peak_memory: u64,
    peak_host_memory: u64,
    kernels_compiled: u64,
    ranks: usize,
    placement: Value,
    traffic: Value,
}

#[derive(Serialize)]
struct Seconds {
    parse: f64,
    setup: f64,
    simulate: f64,
    sample: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    gradient: Option<f64>,
}

/// Makes each key only as it is written, as there may be millions.
fn stream<S: Serializer>(counts: &Counts, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter())
}

impl Report<'_> {
    fn seconds(&self) -> [f64; 4] {
        let times = self.run.times;
        [self.parse, times.setup, times.simulate, times.sample].map(|time| time.as_secs_f64())
    }

    pub fn print_json(&self) -> Result<(), Failure> {
        let [parse, setup, simulate, sample] = self.seconds();
        let (mut peak_memory, mut kernels_compiled) = (0, 0);
        for id in paging::distinct(
            self.run
                .placement
                .shares
                .iter()
                .filter(|share| share.rank == 0 && self.run.placement.pages() > 0),
        ) {
            let device = self.manager.open(id)?;
            peak_memory = peak_memory.max(device.memory()?.peak);
            kernels_compiled += device.kernel_counts().compiled;
        }
        let (expectation, gradient) = (self.run.expectations.first(), self.gradient.as_ref());
        output::json(&Json {
            counts: &self.run.counts,
            shots: self.run.counts.shots(),
            seed: self.run.seed,
            qubits: self.qubits,
            device: paging::devices(&self.run.placement),
            precision: self.precision.to_string(),
            method: self.run.method.to_string(),
            amplitudes: self.amplitudes.iter().map(|(&bits, z)| (bits, [z.re, z.im])).collect(),
            expectation: expectation.map(|expectation| expectation.value),
            standard_error: expectation.and_then(|expectation| expectation.standard_error),
            variance: expectation.and_then(|expectation| expectation.variance),
            gradient: gradient.map(|(derivatives, _)| {
                derivatives.iter().map(|(name, derivative)| (name.as_str(), *derivative)).collect()
            }),
            seconds: Seconds {
                parse,
                setup,
                simulate,
                sample,
                gradient: gradient.map(|(_, time)| time.as_secs_f64()),
            },
            subgroup_size: paging::subgroup_size(self.manager, self.run.device)?,
            peak_memory,
            peak_host_memory: self.manager.host_memory()?.peak,
            kernels_compiled,
            ranks: self.ranks,
            placement: paging::placement_json(&self.run.placement),
            traffic: paging::traffic_json(self.run.traffic),
        })
    }

    pub fn print_text(&self) -> Result<(), Failure> {
        output::text(|out| self.write_text(out))
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Run { counts, placement, seed, method, .. } = self.run;
        let ranks = if self.ranks > 1 { format!(" on {} ranks", self.ranks) } else { String::new() };
        let device = paging::devices(placement) + &ranks;
        write_histogram(counts, out)?;
        let digits = match self.precision {
            Precision::F16 => 3,
            Precision::F32 => 6,
            _ => 12,
        };
        for (bits, Complex64 { re, im }) in &self.amplitudes {
            writeln!(out, "amplitude {bits}: {:+.digits$e} {:+.digits$e}i", re + 0.0, im + 0.0)?;
        }
        for Expectation { value, variance, standard_error, .. } in &self.run.expectations {
            let error = standard_error.map(|error| format!(" ± {error:.1e}, a mean over the shots"));
            writeln!(out, "expectation: {:+.digits$e}{}", value + 0.0, error.unwrap_or_default())?;
            variance.iter().try_for_each(|variance| writeln!(out, "variance: {variance:.digits$e}"))?;
        }
        for (name, derivative) in self.gradient.iter().flat_map(|gradient| &gradient.0) {
            writeln!(out, "derivative by {name}: {:+.digits$e}", derivative + 0.0)?;
        }
        let (shots, qubits) =
            (counted(counts.shots(), "shot", "shots"), counted(self.qubits as u64, "qubit", "qubits"));
        let seconds: f64 = self
            .seconds()
            .into_iter()
            .chain(self.gradient.iter().map(|gradient| gradient.1.as_secs_f64()))
            .sum();
        writeln!(
            out,
            "{shots}, {qubits}, {device}, {}, {method}, seed {seed}, {seconds:.3} s",
            self.precision
        )
    }
}

/// The most frequent outcomes, in the order of their keys.
fn write_histogram(counts: &Counts, out: &mut dyn Write) -> io::Result<()> {
    let mut bars = counts.most_frequent(BARS);
    let (most, all) = (bars.first().map_or(1, |bar| bar.1), counts.shots());
    let share = |shots: u64| 100.0 * shots as f64 / all as f64;
    bars.sort();
    for (key, shots) in &bars {
        let eighths = (8 * CELLS * shots).div_ceil(most) as usize;
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        writeln!(
            out,
            "{key}  {shots:>width$}  {:5.1}%  {bar}",
            share(*shots),
            width = most.to_string().len()
        )?;
    }
    if counts.len() > bars.len() {
        let others = counted((counts.len() - bars.len()) as u64, "more outcome", "more outcomes");
        let rest = all - bars.iter().map(|bar| bar.1).sum::<u64>();
        writeln!(out, "and {others} with {:.1}% of the shots; --json lists all", share(rest))?;
    }
    Ok(())
}
