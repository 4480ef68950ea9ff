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

# The first entry that matches counts. `dma-bits` is how far the GPU can address a peer.
models:
  - { id: 1002:7551, name: Radeon AI PRO R9700, names: "*R9700*", vram: 32G, dma-bits: 44 }
  - { id: [1002:7408-7410, 1002:74a0-74bf, 1002:75a0-75bf], dma-bits: 48 }  # Instinct MI200 on
  - { id: [1002:7310-7360, 1002:73a0-73ff, 1002:7420-749f, 1002:7550-759f], dma-bits: 44 }  # RDNA
  - { id: [1002:66a0-66af, 1002:6860-687f, 1002:7388-7390], dma-bits: 44 }  # Vega to MI100
  - { id: 10de:2bb1, name: RTX PRO 6000 Blackwell, names: "*RTX PRO 6000*Blackwell Workstation*" }
  - { id: 10de:2bb4, name: RTX PRO 6000 Blackwell Max-Q, names: "*RTX PRO 6000*Max-Q*" }
  - { id: 10de:2bb5, name: RTX PRO 6000 Blackwell Server, names: "*RTX PRO 6000*Server*" }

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
#   unlisted  that test refuses it, and so do the drivers that ask; the hardware may work
#   refuses   peer reads fail whatever the driver
host-bridges:
  - { p2p: carries, id: [8086:2020, 8086:2030-2033, 8086:09a2] }
  - { p2p: within, id: [8086:3c00-3c01, 8086:2f00-2f01] }
  - p2p: refuses  # Intel desktop and laptop processors, Sandy Bridge to Arrow Lake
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
