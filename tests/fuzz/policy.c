/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "config/policy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct p2p_policy_source source = {
		.data = fuzz_data(), .host = &(struct p2p_host){ .hostname = "gpu-1" }
	};
	AUTO(p2p_buffer_done) struct p2p_buffer text = fuzz_buffer(data, size);
	AUTO(p2p_policy_freep) struct p2p_policy *policy = calloc(1, sizeof(*policy));
	struct p2p_error err;

	if (!policy || p2p_policy_add(policy, &source, "fuzz.yaml", &text, &err) < 0)
		return 0;
	/* No rule that loads may reach beyond the seven bits. */
	EACH(rule, policy->acs)
		if (rule->mask & ~P2P_ACS_BITS || rule->value & ~rule->mask)
			abort();
	return 0;
}
