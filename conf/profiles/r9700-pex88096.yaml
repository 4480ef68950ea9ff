# Two Radeon AI PRO R9700 behind a PEX88096 card, with the settings that their owner found good.
# Change `count` to the number of cards. It opens no port: the default policy does that.
version: 1
peers:
  - name: r9700
    match: { id: 1002:7551, class: gpu }
    count: 2
    bar: 32G
    link: { generation: 4, width: 16 }
iommu: passthrough
cmdline: [iommu=pt, pci=realloc, amdgpu.runpm=0, amdgpu.cwsr_enable=0]
