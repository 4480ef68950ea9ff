# What p2pd knows about kinds of hardware. An ID is vendor:device, vendor:first-last or vendor:*.
# `names` are globs for lspci output that has no numeric IDs; a match stands for the first ID.

# Families for a policy's `switch:`. Only bridges belong to one: a switch's endpoints often
# share its ID.
switches:
  - { family: pex880xx, id: [1000:c010, 1000:c012], names: "*PEX88*" }
  - { family: pex890xx, id: [1000:c030, 1000:c034], names: "*PEX89*" }
  - { family: plx87xx, id: 10b5:8714-8796, names: ["*PEX 87[0-9][0-9]*", "*PEX87[0-9][0-9]*"] }
  - { family: plx97xx, id: 10b5:9712-9797, names: ["*PEX 97[0-9][0-9]*", "*PEX97[0-9][0-9]*"] }
  - family: switchtec
    id: [11f8:8531-8576, 11f8:4000-4552, 11f8:5000-5584, 11f8:6044-6364, 1055:1001-1008]
    names: ["*Switchtec*", "*P[AFS]X *PCIe*Switch*"]
  - family: asmedia
    id: [1b21:1182, 1b21:1184, 1b21:1187, 1b21:118f, 1b21:1806, 1b21:1812, 1b21:1824,
         1b21:2806, 1b21:2812, 1b21:2824]
    names: "ASM[12]* Switch*"

# A switch's own endpoints, for management and DMA, where their ID is not that of its ports.
# p2pd-prepare re-enumerates these with the GPUs. Source: pci.ids.
switch-functions: [1000:00b2, 1000:02b0-02b2, 10b5:87d0]

# `class: gpu` takes 3D controllers and accelerators of any maker, and these makers' display
# controllers. Graphics on Intel's bus 0, or in one slot with a Ryzen's own functions, are
# recognised as integrated without being listed.
gpus: [1002:*, 10de:*, 8086:*, 1ed5:*]

not-gpus:
  # ATI chips on server boards
  [1002:4752, 1002:515e,
   # AMD integrated graphics, for output in which their neighbours do not show
   1002:1114, 1002:1304-131d, 1002:13c0, 1002:1435, 1002:1506, 1002:150e, 1002:1586, 1002:15bf,
   1002:15c8, 1002:15d8, 1002:15dd, 1002:15e7, 1002:1636, 1002:1638, 1002:163f, 1002:164c-164f,
   1002:1681, 1002:1900-1901, 1002:9640-964f, 1002:9802-985f, 1002:9874, 1002:98e4, 1002:9900-99a4,
   # NPUs in AMD processors
   1022:*]

# The first entry that matches counts. `dma-bits` is how far the GPU can address a peer; its source
# is Linux 6.12, amdgpu's gmc_v*_0.c. `nvlinks` is the most that the chip has.
models:
  - { id: 1002:7551, name: Radeon AI PRO R9700, names: "*R9700*", dma-bits: 44 }
  - { id: [1002:7408-7410, 1002:74a0-74bf, 1002:75a0-75bf], dma-bits: 48 }  # Instinct MI200 on
  - { id: [1002:7310-7362, 1002:73a0-73ff, 1002:7420-749f, 1002:7550-759f], dma-bits: 44 }  # RDNA
  - { id: [1002:66a0-66af, 1002:6860-687f, 1002:7388-7390], dma-bits: 44 }  # Vega to MI100
  - id: [1002:67c0-67ff, 1002:6920-693f, 1002:6980-699f, 1002:6fdf, 1002:7300, 1002:730f]
    dma-bits: 40  # Tonga, Fiji and Polaris
  - { id: 10de:2bb1, name: RTX PRO 6000 Blackwell, names: "*RTX PRO 6000*Blackwell Workstation*" }
  - { id: 10de:2bb4, name: RTX PRO 6000 Blackwell Max-Q, names: "*RTX PRO 6000*Max-Q*" }
  - { id: 10de:2bb5, name: RTX PRO 6000 Blackwell Server, names: "*RTX PRO 6000*Server*" }
  - { id: [10de:1e00-1eff, 10de:2200-227f], nvlinks: 4 } # Turing, GA102
  - { id: 10de:1db0-1dbf, nvlinks: 6 } # GV100
  - { id: 10de:20b0-20ff, nvlinks: 12 } # GA100

# VRAM, for where the source does not give it. Only IDs that come in one size.
# Sources: the names in pci.ids, ROCm's gpu-arch-specs, owners' nvidia-smi output.
vram:
  - { size: 12G, id: [10de:15f7] }
  - size: 16G
    id: [10de:15f8, 10de:15f9, 10de:1db1, 10de:1db4, 10de:2805, 1002:66af, 1002:73a5, 1002:73af,
         1002:73bf, 1002:7470]
  - { size: 24G, id: [10de:1b38, 10de:20b7, 10de:2204] }
  - size: 32G
    id: [10de:1db5, 10de:1db6, 10de:1db8, 10de:1df6, 10de:2b85, 1002:738c, 1002:738e, 1002:73a1,
         1002:73a3, 1002:745e, 1002:7551]
  - { size: 40G, id: [10de:20b0, 10de:20b1, 10de:20f1, 10de:20f6] }
  - { size: 48G, id: [10de:26b3, 1002:7448-744a] }
  - { size: 64G, id: [1002:7408, 1002:740c, 1002:740f] }
  - { size: 80G, id: [10de:20b2, 10de:20b5, 10de:20f3, 10de:20f5, 10de:2330] }
  - { size: 96G, id: [10de:2bb1, 10de:2bb4, 10de:2bb5] }
  - { size: 192G, id: [1002:74a1] }
  - { size: 256G, id: [1002:74a5] }

# The largest VRAM of IDs that come in several sizes, whose BAR may be fixed at a smaller one.
# Source: ROCm issue 4793, on MI50s of 32G with 16G BARs.
vram-at-most:
  - { size: 32G, id: 1002:66a0-66a3 }

# NVIDIA's driver offers PCIe P2P only between two of one chip.
# Sources: p2p_caps.c in NVIDIA's open modules; the IDs are from pci.ids.
chips:
  - { chip: GP100, id: 10de:15c0-15ff }
  - { chip: GP102, id: 10de:1b00-1b7f }
  - { chip: GP104, id: 10de:1b80-1bff }
  - { chip: GP106, id: 10de:1c00-1c7f }
  - { chip: GP107, id: 10de:1c80-1cff }
  - { chip: GP108, id: 10de:1d00-1d7f }
  - { chip: GV100, id: 10de:1d80-1dff }
  - { chip: TU102, id: 10de:1e00-1e7f }
  - { chip: TU104, id: 10de:1e80-1eff }
  - { chip: TU106, id: 10de:1f00-1f7f }
  - { chip: TU117, id: 10de:1f80-1fff }
  - { chip: TU116, id: 10de:2180-21ff }
  - { chip: GA100, id: 10de:2080-20ff }
  - { chip: GA102, id: 10de:2200-227f }
  - { chip: GA103, id: 10de:2400-247f }
  - { chip: GA104, id: 10de:2480-24ff }
  - { chip: GA106, id: 10de:2500-257f }
  - { chip: GA107, id: 10de:2580-25ff }
  - { chip: GH100, id: 10de:2300-23ff }
  - { chip: AD102, id: 10de:2680-26ff }
  - { chip: AD103, id: 10de:2700-277f }
  - { chip: AD104, id: 10de:2780-27ff }
  - { chip: AD106, id: 10de:2800-287f }
  - { chip: AD107, id: 10de:2880-28ff }
  - { chip: GB100, id: 10de:2900-297f }
  - { chip: GB102, id: 10de:2980-29ff }
  - { chip: GB110, id: 10de:3180-31ff }
  - { chip: GB202, id: 10de:2b80-2bff }
  - { chip: GB203, id: 10de:2c00-2c7f }
  - { chip: GB205, id: 10de:2f00-2f7f }
  - { chip: GB206, id: 10de:2d00-2d7f }
  - { chip: GB207, id: 10de:2d80-2dff }

# Cards that take an NVLink or Infinity Fabric bridge, and modules that come with such links.
# Being listed only softens findings. Sources: pci.ids, and resellers' and owners' reports.
linkable:
  [10de:15f0, 10de:15f9, 10de:1db0-1db1, 10de:1db5, 10de:1db8, 10de:1dba, 10de:1df5,
   10de:1e02-1e07, 10de:1e30, 10de:1e36, 10de:1e78, 10de:1e81-1e87, 10de:1eb0, 10de:1ec2,
   10de:1ec7, 10de:20b0-20b7, 10de:20bd, 10de:20f1-20f6, 10de:2203-2204, 10de:2230-2233, 10de:2235,
   10de:2321-2324, 10de:2329-233b, 10de:2342, 10de:2348, 10de:2901-2941, 10de:3182, 10de:31c2,
   1002:66a0-66a3, 1002:7388-738e, 1002:7408-740f, 1002:74a0-74bf, 1002:75a0-75a3]

# A pasted table that gives these cards more links than they have is refused, so list only what is
# certain. The IDs are from pci.ids.
#   unlinkable       have no NVLink or Infinity Fabric connector
#   linked-in-pairs  have NVLinks to at most one other card: Turing, GA102, and the PCIe forms of
#                    the A30, A100, A800, H100 and H800
unlinkable:
  [10de:15f7-15f8, 10de:1b00-1d7f, 10de:1db4, 10de:1db6, 10de:1df6, 10de:1eb1, 10de:1eb8,
   10de:1f00-1fff, 10de:2180-21ff, 10de:2206-2216, 10de:2236-2238, 10de:2400-28ff, 10de:2b80-2dff,
   10de:2f00-2f7f, 1002:66af, 1002:67c0-67ff, 1002:6860-687f, 1002:6fdf, 1002:7310-7362,
   1002:73bf-73ff, 1002:7420-749f, 1002:7550-759f]
linked-in-pairs:
  [10de:1e00-1eff, 10de:2200-227f, 10de:20b1, 10de:20b5, 10de:20b7, 10de:20f1, 10de:20f5-20f6,
   10de:2322, 10de:2331]

nvswitches: [10de:1ac2, 10de:1af1, 10de:22a3]

# Modules that come only on boards whose NVSwitches are not PCI devices: B200, B100 and B300.
# Sources: NVIDIA's Fabric Manager guide; the IDs are from pci.ids.
switched-gpus: [10de:2901, 10de:2920, 10de:3182]

# No firmware gives these a Resizable BAR: NVIDIA's before GeForce 30, as owners report.
fixed-bars: [10de:0000-1fff, 10de:2180-21ff]

# Radeons on which ROCm may need PCIe atomics: Tonga, Fiji, Polaris and RDNA.
# Source: Linux 6.12, amdkfd/kfd_device.c.
need-atomics:
  [1002:67c0-67ff, 1002:6920-693f, 1002:6980-699f, 1002:6fdf, 1002:7300-7362, 1002:73a0-73ff,
   1002:7420-749f, 1002:7550-759f]

# From NVIDIA's open modules (p2p_caps.c, osinit.c, nvcst.h):
#   no-p2p-across-sockets  root ports of Xeon 5500 to E5 v4, between whose root buses it has no P2P
#   rdma-needs-bridge      hosts on which a NIC must share a bridge with any but a coherent GPU
no-p2p-across-sockets:
  [8086:3408-3411, 8086:3420-3421, 8086:3c02-3c0b, 8086:0e02-0e0b, 8086:2f01-2f0b, 8086:6f01-6f0b]
grace: [10de:22b1-22b4, 10de:22b8-22b9]
rdma-needs-bridge:
  [10de:22b1-22b4, 10de:22b8-22b9, 1def:e000, 1def:e00d-e00e, 1def:e010, 1def:e100, 1def:e110,
   1def:e200-e207]
coherent-gpus: [10de:2342, 10de:2348, 10de:2941, 10de:31c2]

# A NIC with one of these drivers is an RDMA NIC, even before it has an infiniband folder.
rdma-drivers: [mlx5_core, mlx4_core, efa, erdma, hfi1, ib_mthca, ib_qib]

# NVIDIA's error codes. The meanings follow its Xid catalog; the causes are this project's reading.
# 79, a GPU that has fallen off the bus, has a finding of its own.
xids:
  - { cause: hardware, codes: [32, 80], meaning: corrupt data reached the GPU }
  - { cause: hardware, codes: 167, meaning: PCIe timeout }
  - { cause: hardware, codes: 54, meaning: auxiliary power is not connected }
  - { cause: hardware, codes: [48, 64, 95, 140, 171, 172], meaning: uncorrectable memory error }
  - { cause: hardware, codes: [74, 136, 144, 145, 146, 147, 148, 149, 150], meaning: NVLink error }
  - { cause: driver, codes: [119, 120], meaning: the GPU's firmware processor failed }
  - { cause: driver, codes: [46, 62, 109, 110, 143, 158], meaning: the GPU stopped }
  - { cause: application, codes: [11, 13, 25, 69], meaning: illegal instruction or command }
  - { cause: application, codes: 31, meaning: page fault }
  - { cause: application, codes: [8, 43, 45], meaning: a program's work was stopped }

# Upstream ports of the switches inside AMD and Intel cards.
card-bridges: [1002:*, 1022:1470, 1022:14c7, 1022:1500, 8086:4910, 8086:4fa0-4fa1, 8086:e2ff]

# AMD chipsets, which appear as switches. Intel's are recognised by their root ports' places.
chipsets: [1022:43b0-43b4, 1022:43c6-43c7, 1022:43e9-43ea, 1022:43f4-43f5, 1022:57a3-57a4, 1022:57ad]

# Thunderbolt and USB4 bridges, for where the kernel does not mark them removable.
external: [1b21:2421, 1b21:2423, 8086:0b26, 8086:1133, 8086:1136, 8086:1567, 8086:1569, 8086:156b,
           8086:156d, 8086:1576, 8086:1578, 8086:157e, 8086:15c0, 8086:15d3, 8086:15da, 8086:15e7,
           8086:15ea, 8086:15ef, 8086:5780, 8086:5783, 8086:5786, 8086:57a4]

# Devices that hypervisors provide. A bridge or display among them marks a virtual machine.
emulated: [1234:*, 1414:*, 15ad:*, 1ab8:*, 1af4:*, 1b36:*, 1d0f:1111, 5853:*, 80ee:*,
           8086:1237, 8086:29c0, 8086:7190]

# Whether traffic between two root ports gets through. The first entry that matches counts.
#   carries   the kernel's P2PDMA test accepts it
#   within    the same, but only between one host bridge's ports
#   newer     only kernels from 2026 on accept it, by patches on linux-pci
#   unlisted  that test refuses it, and so do the drivers that ask; the hardware may work
#   disputed  unlisted, and owners disagree on whether peer reads work with other drivers
# Source: Linux 6.12, drivers/pci/p2pdma.c.
host-bridges:
  - { p2p: carries, id: [8086:2020, 8086:2030-2033, 8086:09a2] }
  - { p2p: within, id: [8086:3c00-3c01, 8086:2f00-2f01] }
  - p2p: newer
    id: [1ae0:*, 10de:2f95-2f98, 8086:0b25, 8086:0cfe, 8086:11fb, 8086:1212, 8086:1216,
         8086:4940-4948]
  - p2p: disputed  # Intel desktop and laptop processors, Sandy Bridge to Arrow Lake
    id: [8086:0100-0158, 8086:0c00-0c08, 8086:1610-1618, 8086:1900-191f, 8086:5900-591f,
         8086:3e0f-3ecc, 8086:9b33-9b73, 8086:9a02-9a36, 8086:4c43-4c63, 8086:4601-4668,
         8086:a700-a740, 8086:7d00-7d35]
  - p2p: unlisted  # AMD's before Zen. So is any bridge that no entry matches
    id: [1022:1410, 1022:1422, 1022:1510, 1022:1536, 1022:1566, 1022:1576, 1022:9600-9601]
  - { p2p: carries, id: 1022:* }

# How lspci has spelled these makers. The first glob that matches the start of a name counts.
vendors:
  - id: 1002:*
    names: ["Advanced Micro Devices, Inc. ?AMD/ATI?", "Advanced Micro Devices ?AMD? nee ATI",
            "ATI Technologies Inc"]
  - { id: 1022:*, names: ["Advanced Micro Devices, Inc. ?AMD?", "Advanced Micro Devices ?AMD?"] }
  - { id: 10de:*, names: "NVIDIA Corporation" }
  - { id: 8086:*, names: "Intel Corporation" }
  - { id: 1000:*, names: ["Broadcom / LSI", "LSI Logic / Symbios Logic"] }
  - { id: 10b5:*, names: "PLX Technology, Inc." }
  - { id: 11f8:*, names: ["PMC-Sierra Inc.", "Microchip Technology"] }
  - { id: 1b21:*, names: "ASMedia Technology Inc." }
  - { id: 1b36:*, names: "Red Hat, Inc." }
  - { id: 1a03:*, names: "ASPEED Technology, Inc." }
  - { id: 102b:*, names: ["Matrox Electronics Systems Ltd.", "Matrox Graphics, Inc."] }
  - { id: 15ad:*, names: "VMware" }
