//! The list of devices.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use ketmill::{DeviceInfo, DeviceManager};

use crate::boundary::{KetmillStatus, c_text, element, free, given, giving, making};

/// The devices of this machine: the CPU, and then those of each back end.
pub struct KetmillDevices(Vec<(DeviceInfo, [CString; 3])>);

/// What a device is. Its texts last as long as the list.
#[repr(C)]
pub struct KetmillDeviceInfo {
    /// The name by which it is chosen, such as "cuda:0".
    name: *const c_char,
    /// What its maker calls it.
    model: *const c_char,
    /// "processor", "discrete", "integrated" or "software".
    kind: *const c_char,
    /// The bytes of memory that it has.
    memory: u64,
    /// Whether it has the precision "f64".
    has_f64: bool,
}

/// Lists the devices. This loads their drivers.
#[unsafe(no_mangle)]
pub extern "C" fn ketmill_devices_new(
    devices: Option<&mut MaybeUninit<*mut KetmillDevices>>,
) -> KetmillStatus {
    making(devices, || {
        let texts = |info: &DeviceInfo| [c_text(info.id), c_text(&info.model), c_text(info.kind)];
        Ok(KetmillDevices(
            DeviceManager::global()?.list().devices.iter().map(|info| (info.clone(), texts(info))).collect(),
        ))
    })
}

/// The number of devices.
#[unsafe(no_mangle)]
pub extern "C" fn ketmill_devices_count(
    devices: Option<&KetmillDevices>,
    count: Option<&mut MaybeUninit<usize>>,
) -> KetmillStatus {
    giving(count, || Ok(given(devices)?.0.len()))
}

/// Describes one of them.
#[unsafe(no_mangle)]
pub extern "C" fn ketmill_devices_at(
    devices: Option<&KetmillDevices>,
    index: usize,
    info: Option<&mut MaybeUninit<KetmillDeviceInfo>>,
) -> KetmillStatus {
    giving(info, || {
        let (info, texts) = element(&given(devices)?.0, index)?;
        let [name, model, kind] = texts.each_ref().map(|text| text.as_ptr());
        Ok(KetmillDeviceInfo { name, model, kind, memory: info.memory, has_f64: info.has_f64 })
    })
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn ketmill_devices_free(devices: Option<Box<KetmillDevices>>) {
    free(devices);
}
