/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lspci text and hex, bug reports and captures. The seeds decide which. */

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = fuzz_buffer(data, size);

	fuzz_file(&text, NULL);
	return 0;
}
