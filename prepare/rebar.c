/* SPDX-License-Identifier: GPL-2.0-or-later */

/* PCIe base specification 7.8.6: a BAR must not be decoding while its size changes. */

#include <endian.h>
#include <linux/pci_regs.h>

#include "enforce/port.h"
#include "rebar.h"
#include "source/attributes.h"

#define SIZE_MASK 0x3f00
#define SIZE_SHIFT 8

static int change_bits(int config, unsigned offset, uint16_t mask, uint16_t bits)
{
	uint16_t value = 0;

	int r = p2p_config_word_read(config, offset, &value);
	if (r < 0)
		return r;
	value = htole16((value & ~mask) | bits);
	if (pwrite(config, &value, sizeof(value), offset) < 0)
		return -errno;
	r = p2p_config_word_read(config, offset, &value);
	if (r < 0)
		return r;
	return (value & mask) == bits ? 0 : -EIO;
}

int rebar_set_size(const struct p2p_root *root, const struct p2p_function *fn, unsigned index,
		   uint64_t bytes, struct p2p_error *err)
{
	AUTO(closep) int config = p2p_sysfs_open(root, fn, "config", O_RDWR);
	unsigned control = fn->regs.bar[index].control_offset;
	int r = control ? MIN(config, 0) : -ENODEV;

	if (r == 0)
		r = change_bits(config, PCI_COMMAND, PCI_COMMAND_MEMORY, 0);
	if (r == 0)
		r = change_bits(config, control, SIZE_MASK,
				(uint16_t)(rebar_size_code(bytes) << SIZE_SHIFT));
	if (r < 0)
		return p2p_fail(err, r, "the size of BAR %u of %s cannot be set (%s)", index,
				fn->label, strerror(-r));
	return 0;
}
