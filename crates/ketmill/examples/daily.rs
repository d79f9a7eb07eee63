//! Times the jobs of `bench/daily.py`, which writes their files and reads this line of JSON:
//! `daily DEVICE energy|gradient CIRCUIT OBSERVABLE SETS` or `daily DEVICE shots CIRCUIT NOISE SHOTS`.

use std::error::Error;
use std::fs::read_to_string;
use std::time::Instant;

use ketmill::{Circuit, NoiseModel, Observable, Prepared, Simulator};

/// The median of some runs after the first, and what the last gave.
fn timed<T>(mut job: impl FnMut() -> ketmill::Result<T>) -> ketmill::Result<(f64, T)> {
    let (mut result, mut times) = (job()?, Vec::new());
    while times.len() < 3 || times.len() < 101 && times.iter().sum::<f64>() < 1.0 {
        let started = Instant::now();
        result = job()?;
        times.push(started.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok((times[times.len() / 2], result))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [device, job, circuit, second, third] = &arguments[..] else {
        return Err("give five arguments".into());
    };
    let (simulator, circuit) = (Simulator::new().device(device.parse()?), Circuit::from_qasm_file(circuit)?);
    if job == "shots" {
        let (model, simulator) =
            (NoiseModel::from_aer_json(&read_to_string(second)?)?, simulator.shots(third.parse()?));
        let (seconds, counts) = timed(|| Ok(simulator.run(&circuit.with_noise(&model)?)?.counts))?;
        println!(r#"{{"seconds": {seconds}, "result": {counts:?}}}"#);
        return Ok(());
    }
    let observables: [Observable; 1] = [read_to_string(second)?.parse()?];
    let set = |line: &str| line.split_whitespace().map(str::parse).collect();
    let sets = read_to_string(third)?.lines().map(set).collect::<Result<Vec<Vec<f64>>, _>>()?;
    let work = |prepared: &mut Prepared| match &**job {
        "gradient" => prepared
            .gradient(&observables[0], &sets[0])
            .map(|all| [vec![all.expectation], all.derivatives].concat()),
        _ => prepared.expectations(&observables, &sets).map(|all| all.concat()),
    };
    let (seconds, result) = timed(|| work(&mut simulator.prepare(&circuit)?))?;
    let mut prepared = simulator.prepare(&circuit)?;
    println!(
        r#"{{"seconds": {seconds}, "again": {}, "result": {result:?}}}"#,
        timed(|| work(&mut prepared))?.0
    );
    Ok(())
}
