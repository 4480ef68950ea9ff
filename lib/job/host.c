/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/host.h"
#include "job/groups.h"
#include "model/numbering.h"
#include "source/attributes.h"
#include "source/drivers.h"
#include "source/kfd.h"

#define MOST_FOR_DISPLAY (8 * GIB)

static const char *objection_to(const struct p2p_snapshot *snap, const struct p2p_job_gpu *gpu)
{
	const struct p2p_function *fn = gpu->dev->fn;

	if (gpu->peer->vfio || p2p_function_is_guest(fn))
		return "it is bound to or reserved for VFIO";
	if (fn->vendor != P2P_VENDOR_NVIDIA && fn->vendor != P2P_VENDOR_AMD)
		return "only the runtimes of NVIDIA and AMD are known";
	if (!p2p_gpu_is_in_runtime(snap, gpu->dev))
		return "no compute driver has it";
	if (gpu->is_dead)
		return "it has stopped responding";
	return NULL;
}

static bool has_twin(const struct p2p_job_host *host, const struct p2p_job_gpu *gpu)
{
	EACH(other, host->gpus)
		if (other != gpu && !other->objection && streq(other->peer->id, gpu->peer->id))
			return true;
	return false;
}

/* The largest aperture on offer covers the memory, where a card can resize it. */
static uint64_t memory_of(const struct p2p_job_gpu *gpu, bool by_aperture)
{
	const struct p2p_report_bar *bar = gpu->peer->bar;

	if (!by_aperture)
		return gpu->dev->vram;
	return bar ? (uint64_t)MAX(MAX(bar->bytes, bar->max_bytes), 0) : 0;
}

static bool is_small_beside(const struct p2p_job_gpu *gpu, const struct p2p_job_gpu *other,
			    unsigned factor)
{
	bool by_aperture = !gpu->dev->vram || !other->dev->vram;
	uint64_t memory = memory_of(gpu, by_aperture);

	return memory && MAX(memory, gpu->dev->vram) <= MOST_FOR_DISPLAY &&
	       memory * factor <= memory_of(other, by_aperture);
}

/* It is small beside another card; or it has the monitor, and is the odd one beside twins. */
static bool is_for_display(const struct p2p_job_host *host, const struct p2p_job_gpu *gpu)
{
	const struct p2p_function *fn = gpu->dev->fn;

	if (fn->class_code >> 8 != 0x0300)
		return false;

	bool is_odd = !has_twin(host, gpu);
	bool has_monitor = is_odd && (fn->drives_display ||
				      (host->root && p2p_sysfs_has_monitor(host->root, fn)));
	EACH(other, host->gpus) {
		if (other->objection || streq(other->peer->id, gpu->peer->id))
			continue;
		if (is_small_beside(gpu, other, is_odd ? 2 : 4) ||
		    (has_monitor && has_twin(host, other) && !is_small_beside(other, gpu, 4)))
			return true;
	}
	return false;
}

static bool is_busy(const struct p2p_job_host *host, const struct p2p_function *fn)
{
	if (fn->busy || fn->in_use)
		return true;
	return host->root && fn->kfd_numbers.count && p2p_kfd_is_in_use(host->root, fn->address);
}

/* The start of a UUID is enough. */
static bool names_gpu(const char *entry, int64_t number, const char *uuid)
{
	uint64_t listed;

	if (startswith(entry, "GPU-"))
		return startswith(uuid, entry);
	return p2p_parse_count(entry + strspn(entry, " "), INT64_MAX, &listed) &&
	       (int64_t)listed == number;
}

/*
 * The GPU's number once the variable has been applied, or -1 if that hides it. One that is empty,
 * or names GPUs in a way that cannot be matched, is passed over.
 */
static int64_t apply_filter(struct p2p_arena *arena, const char *name, int64_t number,
			    const char *uuid)
{
	const char *value = getenv(name) ?: "";
	const struct p2p_strings listed = p2p_split(arena, value, ',');

	if (!value[0] || number < 0 || (!uuid && strstr(value, "GPU-")))
		return number;
	EACH(entry, listed)
		if (names_gpu(*entry, number, uuid ?: ""))
			return entry - listed.items;
	return -1;
}

/* A scheduler gives a job its GPUs in these variables. */
static bool is_hidden(const struct p2p_job_host *host, const struct p2p_job_gpu *gpu)
{
	int64_t number = p2p_gpu_number(host->in->snap, gpu->dev);
	const char *last = "CUDA_VISIBLE_DEVICES";

	if (number < 0)
		return false;
	if (gpu->dev->fn->vendor == P2P_VENDOR_AMD) {
		number = apply_filter(host->arena, "ROCR_VISIBLE_DEVICES", number, NULL);
		if (!streq(getenv("HIP_VISIBLE_DEVICES") ?: "", ""))
			last = "HIP_VISIBLE_DEVICES";
	}
	return apply_filter(host->arena, last, number, gpu->uuid) < 0;
}

static void find_gpus(struct p2p_job_host *host)
{
	EACH(peer, host->report->peers) {
		struct p2p_job_gpu gpu = { peer,
					   p2p_snapshot_find_label(host->in->snap, peer->address) };

		if (peer->class != P2P_CLASS_GPU || !gpu.dev)
			continue;
		gpu.uuid = host->root ? p2p_nvidia_read_uuid(host->root, host->arena, gpu.dev->fn)
				      : NULL;
		gpu.is_dead =
			gpu.dev->fn->regs.gone ||
			p2p_facts_logged(host->in->snap->facts, gpu.dev->address).fell_off_bus;
		gpu.is_hidden = host->root && is_hidden(host, &gpu);
		gpu.objection = objection_to(host->in->snap, &gpu);
		gpu.is_busy = is_busy(host, gpu.dev->fn);
		P2P_APPEND(host->arena, host->gpus, gpu);
	}
	EACH(gpu, host->gpus)
		gpu->is_for_display = is_for_display(host, gpu);
}

static int compare_gpu(const void *dev, const void *gpu)
{
	return COMPARE((const struct p2p_device *)dev, ((const struct p2p_job_gpu *)gpu)->dev);
}

/* NULL unless both are GPUs. */
static struct p2p_job_pair *find_pair(const struct p2p_job_host *host, const char *a, const char *b)
{
	const char *addresses[] = { a, b };
	const struct p2p_job_gpu *ends[2];

	for (size_t i = 0; i < ELEMENTS(ends); i++) {
		ends[i] =
			bsearch(p2p_snapshot_find_label(host->in->snap, addresses[i]),
				host->gpus.items, host->gpus.count, sizeof(*ends[i]), compare_gpu);
		if (!ends[i])
			return NULL;
	}
	return (struct p2p_job_pair *)p2p_job_pair(host, ends[0], ends[1]);
}

/*
 * The daemon may not yet have seen a fault or NVML's answer. But a user cannot tell that a test
 * still outranks a prediction, since that takes the registers.
 */
static const struct p2p_report_pair *with_own_evidence(struct p2p_arena *arena,
						       const struct p2p_report_pair *judged,
						       const struct p2p_judgement *own)
{
	bool has_passed = judged->tested && p2p_result_is_intact(judged->tested->result);
	struct p2p_report_pair *worse;

	if (!p2p_judgement_rules_out(own) || (has_passed && !own->cause->kind->observed) ||
	    !(worse = p2p_alloc(arena, 1, sizeof(*worse))))
		return judged;
	*worse = *judged;
	worse->hazard = judged->hazard ?: own->hazard;
	if (own->verdict > judged->verdict) {
		worse->verdict = own->verdict;
		worse->reason = own->reason;
	}
	return worse;
}

static void find_pairs(struct p2p_job_host *host, const struct p2p_results *results)
{
	EACH(judged, host->report->pairs) {
		struct p2p_job_pair *pair = find_pair(host, judged->a, judged->b);

		if (pair)
			pair->judged = judged;
	}
	EACH(traced, host->in->pairs) {
		const struct p2p_judgement *own =
			&results->judgements[traced - host->in->pairs.items];
		struct p2p_job_pair *pair = find_pair(host, traced->a->label, traced->b->label);

		if (!pair || !pair->judged)
			continue;
		pair->traced = traced;
		pair->judged = with_own_evidence(host->arena, pair->judged, own);
		pair->are_unlike = traced->a->fn->vendor != traced->b->fn->vendor ||
				   (pair->judged->verdict == P2P_VERDICT_REFUSED &&
				    p2p_judgement_is_of_unlike(own));
		pair->harms_library =
			pair->judged->hazard &&
			!(own->spares_library && streq(own->hazard, pair->judged->hazard));
		*find_pair(host, traced->b->label, traced->a->label) = *pair;
	}
}

int p2p_job_host_init(struct p2p_job_host *host, const struct p2p_root *root,
		      const struct p2p_inspection *in, const struct p2p_results *results,
		      const struct p2p_report *report, struct p2p_error *err)
{
	*host = (struct p2p_job_host){ in->arena, root, in, report };
	if (in->peers.active.count > P2P_MAX_PAIRED)
		return p2p_fail(err, -E2BIG, "there are too many peers to trace pairs");
	find_gpus(host);
	if (!host->gpus.count)
		return 0;
	host->pairs =
		p2p_alloc(host->arena, host->gpus.count * host->gpus.count, sizeof(*host->pairs));
	if (host->arena->failed)
		return p2p_fail_memory(err);
	find_pairs(host, results);
	EACH(a, host->gpus)
		EACH(b, host->gpus)
			if (a < b && !a->objection && !b->objection &&
			    !p2p_job_pair(host, a, b)->traced)
				return p2p_fail(
					err, -EAGAIN,
					"the daemon has not yet judged %s and %s under this policy",
					a->peer->label, b->peer->label);
	return 0;
}

const struct p2p_report_pair *p2p_job_nic(const struct p2p_job_host *host,
					  const struct p2p_job_gpu *gpu)
{
	const struct p2p_report_pair *best = NULL;

	EACH(path, host->report->nics)
		if (streq(path->a, gpu->peer->address) && (!best || path->verdict < best->verdict))
			best = path;
	return best;
}

const char *p2p_job_gpus_label(struct p2p_arena *arena, struct p2p_job_gpus gpus)
{
	struct p2p_strings labels = {};

	EACH(gpu, gpus)
		P2P_APPEND(arena, labels, (*gpu)->peer->label);
	return p2p_labels_abridge(arena, labels);
}
