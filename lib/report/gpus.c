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

/* "gpu0-2,gpu5", as the text shows a set, gives a name for each. Any other word stays as it is. */
static struct p2p_strings expand(struct p2p_arena *arena, struct p2p_strings words)
{
	const struct p2p_strings runs = p2p_split(arena, p2p_join(arena, words, ","), ',');
	struct p2p_strings names = {};

	for (size_t i = 0; words.count && i < runs.count; i++) {
		const struct p2p_strings ends =
			p2p_split(arena, startswith(runs.items[i], "gpu") ?: "", '-');
		uint64_t first, last;

		if (ends.count != 2 || !p2p_parse_count(ends.items[0], UINT16_MAX, &first) ||
		    !p2p_parse_count(ends.items[1], UINT16_MAX, &last) || first > last) {
			P2P_APPEND(arena, names, runs.items[i]);
			continue;
		}
		for (uint64_t number = first; number <= last; number++)
			P2P_APPEND(arena, names, p2p_format(arena, "gpu%u", (unsigned)number));
	}
	return names;
}

int p2p_gpus_by_name(struct p2p_arena *arena, const struct p2p_report *report,
		     struct p2p_strings words, struct p2p_gpus *ret, struct p2p_error *err)
{
	const struct p2p_strings names = expand(arena, words);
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
