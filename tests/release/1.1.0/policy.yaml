# Every key of a policy. It applies to server.machine.
version: 1
machine: { hostname: [login, "gpu-*"], board: "H12*", product: "super *" }
acs:
  - name: families
    match:
      switch: [pex880xx, pex890xx, plx87xx, plx97xx, switchtec, asmedia]
      port: downstream
    want: clear
  - name: storage
    match: { switch: any, leads-to: nvme }
    want: keep
  - name: roots
    match: { port: root, id: [1022:1483, 10b5:8714-8796, "8086:*"], leads-to: [gpu, nic, rdma] }
    want: no-redirect
  - name: ats
    match: { address: ["0000:02:04.0", "02:08.0"] }
    want:
      source-validation: on
      translation-blocking: off
      request-redirect: true
      completion-redirect: yes
      upstream-forwarding: on
      egress-control: no
      direct-translated: on
peers:
  - name: gpus
    match: { class: gpu, id: "1002:*" }
    count: 4
    bar: 32G
    link: { generation: 4, width: 16 }
  - name: others
    match: { class: [nic, nvme] }
    bar: any
    link: { generation: Gen3, width: x4 }
  - name: rdma
    match: { class: rdma }
    count: 1
  - name: one
    match: { address: "0000:08:00.0" }
    bar: auto
iommu: passthrough
vfio: ignore
cmdline: [iommu=pt, pci=realloc, 'acpi_osi="Windows 2015"']
ignore:
  - { check: aer }
  - { code: link.narrow }
  - { check: rebar, code: rebar.small, device: "0000:04:00.0" }
