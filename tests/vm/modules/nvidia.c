// SPDX-License-Identifier: GPL-2.0
#include "probe.h"

static int probe(struct pci_dev *gpu, const struct pci_device_id *id)
{
	struct findings found;

	return probe_gpu(gpu, 1, 3, 0, &found);
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(0x10de, 0x2b85) }, {} };
MODULE_DEVICE_TABLE(pci, ids);

static struct pci_driver stand_in = {
	.name = "nvidia",
	.id_table = ids,
	.probe = probe,
	.remove = pci_disable_device,
};
module_pci_driver(stand_in);

MODULE_DESCRIPTION("Stands in for NVIDIA's driver");
MODULE_LICENSE("GPL");
