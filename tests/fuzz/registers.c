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
	struct p2p_registers regs = {}, brief = {};

	p2p_registers_decode(&regs, P2P_READ_ALL, config_read, &config);
	p2p_registers_decode(&brief, P2P_READ_ACS, config_read, &config);
	/* Reading less may find ACS where reading all gives up, but never gives another answer. */
	if (regs.acs != P2P_UNKNOWN &&
	    (brief.acs != regs.acs || brief.acs_offset != regs.acs_offset))
		abort();
	/* This is where a write would go. */
	if (brief.acs == P2P_YES &&
	    (brief.acs_offset < 256 ||
	     brief.acs_offset + p2p_acs_control_offset(&brief) + 2 > MIN(size, 4096)))
		abort();
	return 0;
}
