// SPDX-License-Identifier: GPL-2.0
/* Asks the kernel's own P2P test about each pair of GPUs. */
#include <linux/module.h>
#include <linux/pci-p2pdma.h>
#include <linux/pci.h>

/* It takes over the caller's reference to `gpu`. */
static struct pci_dev *gpu_after(struct pci_dev *gpu)
{
	return pci_get_class(PCI_CLASS_DISPLAY_VGA << 8, gpu);
}

static int show_distances(char *text, const struct kernel_param *parameter)
{
	int length = 0;

	for (struct pci_dev *a = gpu_after(NULL); a; a = gpu_after(a))
		for (struct pci_dev *b = gpu_after(pci_dev_get(a)); b; b = gpu_after(b))
			length += scnprintf(text + length, PAGE_SIZE - length, "%s %s %d\n",
					    pci_name(a), pci_name(b),
					    pci_p2pdma_distance(a, &b->dev, false));
	return length;
}

static const struct kernel_param_ops distances_ops = { .get = show_distances };
module_param_cb(distances, &distances_ops, NULL, 0400);
MODULE_PARM_DESC(distances, "a line for each pair: two addresses, and -1 if the kernel refuses");

MODULE_DESCRIPTION("Shows what pci_p2pdma_distance answers");
MODULE_LICENSE("GPL");
