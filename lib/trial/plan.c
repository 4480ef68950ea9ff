/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/plan.h"
#include "model/kinds.h"
#include "model/link.h"
#include "source/kfd.h"

/* NULL among them is the host. */
static int choose_ends(const struct p2p_test_run *run, struct p2p_strings names,
		       struct p2p_gpus *ret, struct p2p_error *err)
{
	struct p2p_gpus all = {}, named = {};

	int r = p2p_gpus_by_name(run->arena, run->report, names, &named, err);
	if (r < 0)
		return r;
	EACH(peer, run->report->peers)
		if (peer->class == P2P_CLASS_GPU && !peer->vfio)
			P2P_APPEND(run->arena, all, peer);
	if ((named.count ?: all.count) > P2P_MOST_WORKERS)
		return p2p_fail(err, -E2BIG, "name at most %d GPUs", P2P_MOST_WORKERS);
	*ret = named.count ? named : all;
	if (ret->count == 1)
		P2P_APPEND(run->arena, *ret, NULL);
	return 0;
}

/* This uses each link's best speed and width, so that a link that trained badly shows as slow. */
static uint64_t ceiling_to_host(const struct p2p_report *report, const char *address)
{
	uint64_t ceiling = 0;

	for (const struct p2p_report_hop *hop = p2p_report_find_hop(report, address); hop;
	     hop = p2p_report_find_hop(report, hop->parent)) {
		if (!hop->link)
			continue;
		if (hop->link->max_generation <= 0 || hop->link->max_width <= 0)
			return 0;

		uint64_t rate = p2p_link_mb_per_s((unsigned)hop->link->max_generation,
						  (unsigned)hop->link->max_width);
		ceiling = ceiling ? MIN(ceiling, rate) : rate;
	}
	return ceiling;
}

/* Why the GPU must not be used, or NULL. */
static const char *objection_to(const struct p2p_test_run *run, const struct p2p_report_peer *gpu)
{
	p2p_address address = 0;

	if (!gpu)
		return NULL;
	if (gpu->vfio)
		return p2p_format(run->arena, "%s is bound to or reserved for VFIO", gpu->address);
	if (p2p_peer_vendor(gpu) != P2P_VENDOR_NVIDIA && p2p_peer_vendor(gpu) != P2P_VENDOR_AMD)
		return p2p_format(
			run->arena,
			"only NVIDIA's and AMD's GPUs can be tested, and this maker's ID is %04x",
			p2p_peer_vendor(gpu));
	p2p_address_parse(gpu->address, &address);
	if (!run->force && p2p_kfd_is_in_use(run->root, address))
		return p2p_format(run->arena, P2P_GPU_IN_USE, gpu->address);
	return NULL;
}

static const char *hazard_of(const struct p2p_report_pair *pair)
{
	return pair ? pair->hazard : NULL;
}

/* Only an earlier test against the host shows that another is unsafe. */
static const char *hazard_with_host(const struct p2p_report *report, const char *gpu)
{
	EACH(finding, report->findings) {
		const struct p2p_finding_kind *kind = p2p_finding_kind_of(finding->code);

		if ((kind == KIND(TEST_HANG) || kind == KIND(TEST_CORRUPT)) && !finding->peer &&
		    streq(finding->device, gpu))
			return finding->summary;
	}
	return NULL;
}

static struct p2p_trial plan_trial(const struct p2p_test_run *run,
				   const struct p2p_report_peer *from,
				   const struct p2p_report_peer *to, const char *objection)
{
	struct p2p_trial trial = { .from = from, .to = to, .obstacle = objection };

	if (!from || !to) {
		trial.ceiling = ceiling_to_host(run->report, p2p_end_address(from ?: to));
		trial.hazard = hazard_with_host(run->report, p2p_end_address(from ?: to));
	} else {
		const struct p2p_report_pair *own =
			p2p_report_find_pair(run->own_report->pairs, from->address, to->address);

		trial.pair = p2p_report_find_pair(run->report->pairs, from->address, to->address);
		trial.hazard = hazard_of(own) ?: hazard_of(trial.pair);
		if (p2p_peer_vendor(from) != p2p_peer_vendor(to))
			trial.obstacle =
				"no runtime drives GPUs of two makers; name one to test it against the host";
	}
	if (trial.pair && trial.pair->transport == P2P_TRANSPORT_PCIE &&
	    trial.pair->ceiling_mb_per_s > 0)
		trial.ceiling = (uint64_t)trial.pair->ceiling_mb_per_s;
	if (trial.obstacle)
		trial.hazard = NULL;
	return trial;
}

int p2p_trials_plan(struct p2p_test_run *run, struct p2p_strings names, struct p2p_error *err)
{
	const char *objections[P2P_MOST_WORKERS];
	struct p2p_gpus ends = {};

	int r = choose_ends(run, names, &ends, err);
	if (r < 0)
		return r;
	run->gpus_were_named = names.count;
	for (size_t i = 0; i < ends.count; i++) {
		objections[i] = objection_to(run, ends.items[i]);
		if (ends.items[i] && !objections[i])
			P2P_APPEND(run->arena, run->gpus, ends.items[i]);
	}
	for (size_t from = 0; from < ends.count; from++)
		for (size_t to = 0; to < ends.count; to++)
			if (from != to)
				P2P_APPEND(run->arena, run->trials,
					   plan_trial(run, ends.items[from], ends.items[to],
						      objections[from] ?: objections[to]));
	return run->arena->failed ? p2p_fail_memory(err) : 0;
}
