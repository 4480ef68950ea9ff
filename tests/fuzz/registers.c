/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The capability walk, over config space of any length. */

#include "fuzz.h"

static bool config_read(void *source, unsigned offset, uint32_t *ret)
{
	const struct p2p_buffer *config = source;

	if (offset % 4 || offset >= 4096)
		abort();
	if (offset + 4 > config->size)
		return false;
	memcpy(ret, config->data + offset, 4);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(p2p_buffer_done) struct p2p_buffer config = fuzz_buffer(data, size);
	struct p2p_registers regs = {};

	p2p_registers_decode(&regs, P2P_READ_ALL, config_read, &config);
	/* This is where a write would go. */
	if (regs.acs == P2P_YES &&
	    (regs.acs_offset < 256 ||
	     regs.acs_offset + p2p_acs_control_offset(&regs) + 2 > MIN(size, 4096)))
		abort();
	return 0;
}
