//! Channels, noise models, and Qiskit Aer's layout for those.

use ketmill_circuit::{Channel, Circuit, Complex64, Noise, NoiseModel, Outcome, Qubit, Readout, Step};

use crate::check::{assert_close, parse};

/// The sum of `K ρ K†`.
fn image(channel: &Channel, rho: &[Complex64]) -> Vec<Complex64> {
    let size = rho.len().isqrt();
    let term = |k: &[Complex64], to: usize, from: usize| {
        k[to / size * size + from / size] * rho[from] * k[to % size * size + from % size].conj()
    };
    let entry =
        |to| channel.operators().flat_map(|k| (0..rho.len()).map(move |from| term(k, to, from))).sum();
    (0..rho.len()).map(entry).collect()
}

fn assert_same(found: &Channel, expected: &Channel) {
    let any = Vec::from_iter((0..1 << (2 * expected.num_qubits())).map(|i| Complex64::cis(f64::from(i * i))));
    assert_close(&image(found, &any), &image(expected, &any), "the channels");
}

fn noise_of(circuit: &Circuit) -> Vec<Noise> {
    let (mut machine, mut all) = (circuit.start().unwrap(), Vec::new());
    loop {
        match machine.step().unwrap() {
            Step::Noise(noise) => all.push(Noise::clone(&noise)),
            Step::Measure(_) => machine.record(Outcome::Known(false)),
            Step::Done => return all,
            _ => {}
        }
    }
}

#[test]
fn each_channel_moves_the_population_and_the_coherence_as_it_says() {
    let state = |one: f64, coherence: f64| {
        let off = Complex64::new(0.3, 0.2) * coherence;
        [(1.0 - one).into(), off, off.conj(), one.into()]
    };
    let left = |time: f64| (-time).exp();
    for (channel, one, coherence) in [
        (Channel::depolarizing(0.2, 1), 0.66, 0.8),
        (Channel::pauli([("X", 0.1), ("Y", 0.1), ("Z", 0.05)]), 0.62, 0.7),
        (Channel::amplitude_damping(0.36), 0.7 * 0.64, 0.8),
        (Channel::phase_damping(0.36), 0.7, 0.8),
        (Channel::reset(0.1, 0.2), 0.7 * 0.7 + 0.2, 0.7),
        (Channel::thermal_relaxation(2.0, 1.0, 0.5, 0.1), 0.1 + 0.6 * left(0.25), left(0.5)),
        (Channel::thermal_relaxation(1.0, 2.0, 0.5, 0.1), 0.1 + 0.6 * left(0.5), left(0.25)),
        (Channel::thermal_relaxation(f64::INFINITY, 2.0, 0.5, 0.0), 0.7, left(0.25)),
    ] {
        assert_close(&image(&channel.unwrap(), &state(0.7, 1.0)), &state(one, coherence), "the state");
    }
}

#[test]
fn what_is_no_channel_is_refused() {
    let real = |entries: [f64; 4]| Channel::kraus([entries.map(Complex64::from)]);
    assert!(real([1.0, 0.0, 0.0, 0.9999]).unwrap_err().to_string().contains("does not preserve the trace"));
    for (number, channel) in [
        real([1.0, 0.0, 0.0, f64::NAN]),
        Channel::kraus::<[Complex64; 4]>([]),
        Channel::pauli([("X", 0.7), ("Z", 0.7)]),
        Channel::pauli([("X", 0.1), ("ZZ", 0.1)]),
        Channel::depolarizing(1.4, 1),
        Channel::depolarizing(0.1, 64),
        Channel::amplitude_damping(-0.1),
        Channel::reset(0.6, 0.6),
        Channel::thermal_relaxation(1.0, 2.1, 0.1, 0.0),
    ]
    .into_iter()
    .enumerate()
    {
        assert!(channel.is_err(), "{number}");
    }
}

#[test]
fn a_model_puts_each_channel_after_its_gates() {
    let [x, y, z, xz] = ["X", "Y", "Z", "XZ"].map(|string| Channel::pauli([(string, 0.1)]).unwrap());
    let mut model = NoiseModel::new();
    model.add(["h", "u3"], &x).unwrap().add_on(["h"], &[7], &y).unwrap().add(["reset"], &z).unwrap();
    model.add_on(["cx"], &[7, 3], &xz).unwrap().add(["bell"], &xz).unwrap();
    let circuit = parse(
        "OPENQASM 3; gate bell a, b { h a; cx a, b; } gate other a { h a; }
         h $3; h $7; t $3; cx $3, $7; CX $7, $3; bell $3, $7; other $3; U(1, 2, 3) $7; reset $3;",
    );
    let expected =
        [(&x, &[0][..]), (&y, &[1]), (&xz, &[1, 0]), (&xz, &[0, 1]), (&x, &[0]), (&x, &[1]), (&z, &[0])];
    let expected = expected.map(|(channel, qubits)| Noise {
        channel: channel.clone(),
        qubits: qubits.iter().copied().map(Qubit).collect(),
    });
    assert_eq!(noise_of(&circuit.with_noise(&model).unwrap()), expected);
    assert!(Circuit::new(1).with_noise(&model).unwrap_err().to_string().contains("names `bell`"));
    assert!(model.add(["cz"], &x).is_err());
}

fn aer(entry: &str) -> Result<Circuit, ketmill_circuit::Error> {
    let model = NoiseModel::from_aer_json(&format!("\u{feff}{{\"errors\":\r\n[{entry}]}}"))?;
    Circuit::new(2).cx(0, 1).measure_all().with_noise(&model)
}

fn on_cx(case: &str) -> String {
    format!(
        r#"{{"type": "qerror", "id": "e", "operations": ["cx"], "probabilities": [0.75, 0.25],
            "instructions": [[{{"name": "pauli", "params": ["II"], "qubits": [0, 1]}}], [{case}]]}}"#
    )
}

#[test]
fn each_instruction_of_aer_is_read() {
    let (pauli, none) = (|string| Channel::pauli([(string, 0.25)]), Channel::pauli([("I", 1.0)]).unwrap());
    for (case, expected) in [
        (r#"{"name": "pauli", "params": ["XZ"], "qubits": [0, 1]}"#, pauli("ZX")),
        (r#"{"name": "y", "qubits": [1]}, {"name": "z", "qubits": [0]}"#, pauli("ZY")),
        (r#"{"name": "unitary", "params": [[[0, [0, -1]], [[0, 1], 0]]], "qubits": [1]}"#, pauli("IY")),
        (
            r#"{"name": "reset", "qubits": [1]}, {"name": "x", "qubits": [1]}"#,
            none.beside(&Channel::reset(0.0, 0.25).unwrap()),
        ),
        (
            r#"{"name": "kraus", "params": [[[1, 0], [0, 0]], [[0, 1], [0, 0]]], "qubits": [0]}"#,
            Channel::reset(0.25, 0.0).unwrap().beside(&none),
        ),
    ] {
        assert_same(&noise_of(&aer(&on_cx(case)).unwrap())[0].channel, &expected.unwrap());
    }
    let readout = r#"{"type": "roerror", "operations": ["measure"], "gate_qubits": [[1]], "probabilities": [[0.9, 0.1], [0.2, 0.8]]}"#;
    let circuit = aer(readout).unwrap();
    assert_eq!(
        [0, 1].map(|qubit| circuit.measurement_noise(Qubit(qubit)).1),
        [Readout([0.0; 2]), Readout([0.1, 0.2])]
    );
}

#[test]
fn no_entry_of_aer_is_ignored() {
    let sound = on_cx(r#"{"name": "x", "qubits": [0]}"#);
    assert!(aer(&sound).is_ok());
    for (entry, cause) in [
        (sound.replace("0.25", "0.2"), "does not preserve the trace"),
        (sound.replace("0.25", "0.25, 0"), "3 probability values for 2 cases"),
        (sound.replace("qerror", "other"), "unknown variant `other`"),
        (sound.replace("\"id\"", "\"noise_qubits\""), "unknown field `noise_qubits`"),
        (sound.replace("cx", "c_x"), "names `c_x`"),
        (sound.replace("cx", "ccx"), "must act on 3 qubits, not 2"),
        (on_cx(r#"{"name": "leak", "qubits": [0]}"#), "`leak` is unknown"),
        (on_cx(r#"{"name": "x", "qubits": [9]}"#), "1 to 4 qubits"),
        (on_cx(r#"{"name": "x", "qubits": [0], "conditional": 1}"#), "unknown field `conditional`"),
        (
            on_cx(r#"{"name": "kraus", "params": [[[1, 0], [0, 0.5]]], "qubits": [0]}"#),
            "does not preserve the trace",
        ),
        (
            r#"{"type": "roerror", "operations": ["measure"], "probabilities": [[0.9, 0.2], [0, 1]]}"#.into(),
            "add up to 1",
        ),
    ] {
        let error = aer(&entry).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
