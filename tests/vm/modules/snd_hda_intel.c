// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/pci.h>

static int probe(struct pci_dev *audio, const struct pci_device_id *id)
{
	return audio->resource[0].parent ? pci_enable_device(audio) : -ENODEV;
}

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(0x1002, 0xab40) },
	{ PCI_DEVICE(0x10de, 0x22e8) },
	{},
};
MODULE_DEVICE_TABLE(pci, ids);

static struct pci_driver stand_in = {
	.name = "snd_hda_intel",
	.id_table = ids,
	.probe = probe,
	.remove = pci_disable_device,
};
module_pci_driver(stand_in);

MODULE_DESCRIPTION("Stands in for the driver of a card's audio function");
MODULE_LICENSE("GPL");
