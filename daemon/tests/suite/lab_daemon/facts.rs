//! Which facts a sweep gathers.

use crate::support::{Lab, Site};

/// Stands in for LVM's three reports, which are gathered with the rest of the hardware.
const LVM: &str = r"
    printf '#!/bin/sh\necho >> /asked\necho data,$(cat /size)\n' > /usr/sbin/vgs
    chmod +x /usr/sbin/vgs; ln -s vgs /usr/sbin/lvs; ln -s vgs /usr/sbin/pvs; echo 0 > /size";

#[test]
fn a_sweep_gathers_hardware_only_once_a_template_reads_it() {
    let mut site = Site::on_lab(Lab::up(1, &["--no-python"]), "");
    site.lab().on("h001", LVM);
    let write = |site: &Site, expression: &str| {
        let task = format!("copy: {{content: \"{{{{ {expression} }}}}\", dest: /out}}");
        site.commit(&[("site.yml", &format!("- hosts: fleet\n  become: true\n  tasks:\n  - {task}"))])
    };
    let first = write(&site, "ansible_facts.distribution");
    site.start();
    site.await_convergence(&first);
    assert!(site.sweeps_with_no_preview());
    site.lab().on("h001", "rm /asked");
    site.ok("sweep");
    site.lab().on("h001", "test ! -e /asked");

    let spellings = [
        "ansible_lvm.vgs.data.size_g",
        "hostvars.h001.ansible_facts.get('lvm').vgs.data.size_g",
        "(['h001'] | map('extract', hostvars, 'ansible_lvm') | first).vgs.data.size_g",
    ];
    for (size, expression) in (1..).zip(spellings) {
        write(&site, expression);
        site.settle();
        assert!(site.sweeps_with_no_preview(), "{expression}");
        site.lab().on("h001", &format!("echo {size} > /size"));
        site.settle();
        assert_eq!(site.lab().on("h001", "cat /out"), size.to_string(), "{expression}");
    }
}
