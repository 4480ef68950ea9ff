/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/state.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = fuzz_buffer(data, size);
	AUTO(p2p_state_done)
	struct p2p_state state = { .boot_id = "5eed0000-0000-4000-8000-000000000001" };
	struct p2p_error err;

	if (p2p_state_parse(&state, text.data, &err) == 0)
		json_object_put(p2p_state_to_json(&state));
	return 0;
}
