/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/gpus.h"

bool p2p_gpus_have(struct p2p_gpus gpus, const struct p2p_report_peer *gpu)
{
	EACH(other, gpus)
		if (*other == gpu)
			return true;
	return false;
}

static const struct p2p_report_peer *find_gpu(const struct p2p_report *report, const char *name)
{
	p2p_address address = 0;
	bool is_address = p2p_address_parse(name, &address);

	EACH(peer, report->peers) {
		if (peer->class != P2P_CLASS_GPU)
			continue;
		if (is_address ? streq(p2p_address_label(address).text, peer->address)
			       : strcasecmp(name, peer->label) == 0)
			return peer;
	}
	return NULL;
}

int p2p_gpus_by_name(struct p2p_arena *arena, const struct p2p_report *report,
		     struct p2p_strings names, struct p2p_gpus *ret, struct p2p_error *err)
{
	struct p2p_strings labels = {};
	struct p2p_gpus named = {};

	EACH(peer, report->peers)
		if (peer->class == P2P_CLASS_GPU)
			P2P_APPEND(arena, labels, peer->label);
	EACH(name, names) {
		const struct p2p_report_peer *gpu = find_gpu(report, *name);

		if (!gpu)
			return p2p_fail(err, -ENODEV, "'%s' is not a GPU; this machine has %s",
					*name,
					labels.count ? p2p_join(arena, labels, ", ") : "none");
		if (!p2p_gpus_have(named, gpu))
			P2P_APPEND(arena, named, gpu);
	}
	*ret = named;
	return 0;
}
