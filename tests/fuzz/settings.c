/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "config/settings.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = fuzz_buffer(data, size);
	struct p2p_settings settings;
	struct p2p_error err;

	if (p2p_settings_parse("fuzz.conf", &text, &settings, &err) == 0 &&
	    (settings.poll_interval < 10 * MSEC || settings.log_level < LOG_ERR))
		abort();
	return 0;
}
