// SPDX-License-Identifier: GPL-2.0
/*
 * Does for the overlay's devices what firmware does for real ones.
 *
 * QEMU's firmware runs before pexsim, and sees none of the cards' BARs. A plain rescan would leave
 * the layout to the kernel, and Linux 7 then strands a card. So this module gives each BAR its
 * address, fits each window tightly around them, and has the kernel claim the result as at boot.
 */
#include <linux/module.h>
#include <linux/pci.h>

#define ROOT_PORT PCI_DEVFN(3, 0)
/* The bottom of q35's upper 32-bit window. QEMU's firmware fills it from the top. */
#define LOW_MEMORY 0xc0000000

void pexsim_power_on(void);

/* The prefetchable addresses, or the others. */
struct space {
	bool prefetchable;
	u64 next;
};

static struct resource *largest_unplaced_bar(struct pci_dev *dev, const struct space *space)
{
	struct resource *largest = NULL;

	for (int i = 0; i < PCI_STD_NUM_BARS; i++) {
		struct resource *bar = &dev->resource[i];

		if (bar->flags & IORESOURCE_MEM && bar->flags & IORESOURCE_UNSET &&
		    !!(bar->flags & IORESOURCE_PREFETCH) == space->prefetchable &&
		    (!largest || resource_size(bar) > resource_size(largest)))
			largest = bar;
	}
	return largest;
}

/* Each of these returns the first address that it used, or U64_MAX. */
static u64 place_bars(struct pci_dev *dev, struct space *space)
{
	u64 first = U64_MAX;
	struct resource *bar;

	for (int i = 0; i < PCI_STD_NUM_BARS; i++)
		if (dev->resource[i].flags & IORESOURCE_MEM &&
		    !!(dev->resource[i].flags & IORESOURCE_PREFETCH) == space->prefetchable)
			dev->resource[i].flags |= IORESOURCE_UNSET;

	while ((bar = largest_unplaced_bar(dev, space))) {
		int where = PCI_BASE_ADDRESS_0 + 4 * (bar - dev->resource);
		u64 bytes = resource_size(bar);

		bar->start = ALIGN(space->next, bytes);
		bar->end = bar->start + bytes - 1;
		bar->flags &= ~IORESOURCE_UNSET;
		pci_write_config_dword(dev, where, lower_32_bits(bar->start));
		if (bar->flags & IORESOURCE_MEM_64)
			pci_write_config_dword(dev, where + 4, upper_32_bits(bar->start));
		space->next = bar->end + 1;
		first = min_t(u64, first, bar->start);
	}
	return first;
}

static void write_window(struct pci_dev *bridge, bool prefetchable, u64 base, u64 limit)
{
	pci_write_config_dword(bridge, prefetchable ? PCI_PREF_MEMORY_BASE : PCI_MEMORY_BASE,
			       (base >> 16 & 0xfff0) | (limit & 0xfff00000));
	if (prefetchable) {
		pci_write_config_dword(bridge, PCI_PREF_BASE_UPPER32, upper_32_bits(base));
		pci_write_config_dword(bridge, PCI_PREF_LIMIT_UPPER32, upper_32_bits(limit));
	}
}

static u64 place_below(struct pci_dev *bridge, struct space *space)
{
	u64 first = U64_MAX;
	struct pci_dev *dev;

	list_for_each_entry(dev, &bridge->subordinate->devices, bus_list)
	{
		u64 start = dev->subordinate ? place_below(dev, space) : place_bars(dev, space);

		first = min(first, start);
	}
	space->next = ALIGN(space->next, SZ_1M);
	if (first == U64_MAX)
		write_window(bridge, space->prefetchable, SZ_1M, 0); /* closed */
	else
		write_window(bridge, space->prefetchable, first, space->next - 1);
	return first;
}

/* The scan read the old windows, and a closed one does not replace what was read. */
static int forget_windows(struct pci_dev *dev, void *unused)
{
	if (!dev->subordinate)
		return 0;
	pci_write_config_word(dev, PCI_IO_BASE, 0x00f0); /* closed: nothing here has I/O ports */
	for (int i = PCI_BRIDGE_RESOURCES; i <= PCI_BRIDGE_RESOURCE_END; i++) {
		dev->resource[i].flags = 0;
		dev->resource[i].start = dev->resource[i].end = 0;
	}
	return 0;
}

static int turn_decoding_on(struct pci_dev *dev, void *unused)
{
	u16 command;

	pci_read_config_word(dev, PCI_COMMAND, &command);
	pci_write_config_word(dev, PCI_COMMAND, command | PCI_COMMAND_MEMORY);
	return 0;
}

/* The start of the host bridge's 64-bit window. Without one, the rest of the 32-bit window. */
static u64 high_window(struct pci_bus *root, u64 otherwise)
{
	struct resource_entry *window;

	resource_list_for_each_entry(
		window,
		&to_pci_host_bridge(root->bridge)
			 ->windows) if (window->res->flags & IORESOURCE_MEM &&
					window->res->start >= SZ_4G) return window->res->start;
	return otherwise;
}

static void lay_out(struct pci_dev *port)
{
	struct space low = { false, LOW_MEMORY }, high = { true };

	forget_windows(port, NULL);
	pci_walk_bus(port->subordinate, forget_windows, NULL);
	place_below(port, &low);
	high.next = high_window(port->bus, low.next);
	place_below(port, &high);
	pci_walk_bus(port->subordinate, turn_decoding_on, NULL);
	pci_claim_resource(port, 0);
	pci_bus_claim_resources(port->subordinate);
}

static int power_on(void)
{
	struct pci_bus *root = pci_find_bus(0, 0);
	struct pci_dev *port;

	pci_lock_rescan_remove();
	port = pci_get_slot(root, ROOT_PORT);
	if (port)
		pci_stop_and_remove_bus_device(port);
	pci_dev_put(port);

	pexsim_power_on();
	pci_scan_child_bus(root);
	port = pci_get_slot(root, ROOT_PORT);
	if (port)
		lay_out(port);
	pci_dev_put(port);
	pci_bus_add_devices(root);
	pci_unlock_rescan_remove();
	return port ? 0 : -ENODEV;
}
module_init(power_on);

static int power_on_again(const char *text, const struct kernel_param *parameter)
{
	return power_on();
}

static const struct kernel_param_ops power_on_ops = { .set = power_on_again };
module_param_cb(power_on, &power_on_ops, NULL, 0200);
MODULE_PARM_DESC(power_on, "any write puts the switch and its devices back as at boot");

MODULE_DESCRIPTION("Lays out the overlay's BARs and windows as firmware would");
MODULE_LICENSE("GPL");
