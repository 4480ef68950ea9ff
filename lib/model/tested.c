/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "model/link.h"
#include "model/tested.h"

static const char *describe_end(struct p2p_arena *arena, const struct p2p_device *gpu)
{
	const struct p2p_function *fn = gpu->fn;
	const char *text =
		p2p_format(arena, "%s %s %s %" PRIu64 " %s", gpu->label, p2p_function_id(fn).text,
			   fn->driver ?: "-", fn->binding, p2p_iommu_names[fn->iommu]);

	for (size_t i = 0; i < P2P_BARS; i++)
		if (fn->bar[i].bytes)
			text = p2p_format(arena, "%s %" PRIx64 "+%" PRIx64, text, fn->bar[i].start,
					  fn->bar[i].bytes);
	return fn->drives_display ? p2p_format(arena, "%s display", text) : text;
}

const char *p2p_gpu_place(struct p2p_arena *arena, const struct p2p_device *gpu)
{
	if (!gpu)
		return P2P_HOST;
	return p2p_format(arena, "%s %s", p2p_device_path(arena, gpu),
			  p2p_function_id(gpu->fn).text);
}

/* The machine's state as it bears on two ends, in the texts that a result stores. */
struct setting {
	const char *route, *versions, *conditions;
	bool is_refused; /* by NVIDIA's driver */
	bool is_readable;
	bool reaches_cpu;
};

/* A GPU card's own link is left out, since it may narrow whenever the GPU is idle. */
static const char *describe_way_up(struct p2p_arena *arena, const struct p2p_device *gpu,
				   const struct p2p_device *turn, bool *is_readable)
{
	const struct p2p_function *fn = gpu->fn;
	struct p2p_strings parts = {};
	struct p2p_link link;

	*is_readable &= !fn->regs.gone;
	P2P_APPEND(arena, parts,
		   p2p_format(arena, "%s %s", fn->driver ?: "-", p2p_iommu_names[fn->iommu]));
	for (size_t i = 0; i < P2P_BARS; i++)
		if (fn->bar[i].bytes)
			P2P_APPEND(arena, parts,
				   p2p_format(arena, "bar=%" PRIx64, fn->bar[i].bytes));
	for (const struct p2p_device *dev = gpu; dev != turn; dev = dev->parent) {
		if (p2p_device_is_port(dev)) {
			*is_readable &= dev->fn->regs.acs == P2P_YES;
			P2P_APPEND(arena, parts,
				   p2p_format(arena, "acs=%04x", dev->fn->regs.acs_control));
		}
		if (!p2p_link_leads_to_gpu_card(dev) && p2p_link_above(dev, &link))
			P2P_APPEND(arena, parts, p2p_format(arena, "x%u", link.width));
	}
	return p2p_join(arena, parts, " ");
}

/* `a` has the lower address. A NULL `b` is the host. */
static struct setting setting_of(struct p2p_arena *arena, const struct p2p_hardware *hw,
				 const struct p2p_snapshot *snap, const struct p2p_device *a,
				 const struct p2p_device *b)
{
	const char *drivers = p2p_format(arena, "%s %s", snap->host->nvidia_version ?: "-",
					 snap->host->amdgpu_version ?: "-");
	struct setting now = {
		.versions = p2p_format(arena, "%s %s", drivers, snap->host->kernel ?: "-"),
		.is_readable = true,
		.reaches_cpu = true,
	};

	if (!b) {
		now.conditions = p2p_format(arena, "%s; %s", describe_end(arena, a), drivers);
		now.route = describe_way_up(arena, a, NULL, &now.is_readable);
		return now;
	}

	const struct p2p_pair pair = p2p_pair_trace(arena, hw, snap, a, b);
	const struct p2p_device *turn = p2p_pair_actual_turn(&pair);
	const char *transport = p2p_transport_names[pair.transport];
	const char *from_a = describe_way_up(arena, a, turn, &now.is_readable);
	const char *from_b = describe_way_up(arena, b, turn, &now.is_readable);
	struct p2p_strings blockers = {};

	EACH(port, pair.blockers)
		P2P_APPEND(arena, blockers, (*port)->label);
	now.is_refused = p2p_nvml_refusal(p2p_nvml_status_between(a->fn, b->fn));
	now.conditions =
		p2p_format(arena, "%s; %s; %s; %s route %s %s%s", describe_end(arena, a),
			   describe_end(arena, b), drivers, transport, p2p_route_names[pair.route],
			   p2p_join(arena, blockers, " "), now.is_refused ? "; refused" : "");
	now.route = p2p_format(arena, "%s; %s; %s", from_a, from_b, transport);
	now.reaches_cpu = !turn;
	return now;
}

static struct p2p_tested between(const struct p2p_transfer *transfer, const struct p2p_device *from,
				 const struct p2p_device *to)
{
	if (!from || !to)
		return (struct p2p_tested){ transfer, from, from ?: to };
	return (struct p2p_tested){ transfer, from, MIN(from, to), MAX(from, to) };
}

void p2p_transfer_describe(struct p2p_arena *arena, const struct p2p_hardware *hw,
			   const struct p2p_snapshot *snap, const struct p2p_device *from,
			   const struct p2p_device *to, struct p2p_transfer *transfer)
{
	const struct p2p_tested ends = between(transfer, from, to);
	const struct setting now = setting_of(arena, hw, snap, ends.gpu, ends.peer);

	transfer->from_place = p2p_gpu_place(arena, from);
	transfer->to_place = p2p_gpu_place(arena, to);
	transfer->conditions = now.conditions;
	transfer->route = now.route;
	transfer->versions = now.versions;
}

struct placed_gpu {
	const char *place;
	const struct p2p_device *dev;
};

struct places {
	struct placed_gpu *items;
	size_t count;
};

static int compare_places(const void *a, const void *b)
{
	return strcmp(((const struct placed_gpu *)a)->place, ((const struct placed_gpu *)b)->place);
}

static struct places index_places(struct p2p_arena *arena, const struct p2p_snapshot *snap)
{
	struct places places = {};

	EACH(dev, snap->devices)
		if (dev->class == P2P_CLASS_GPU)
			P2P_APPEND(arena, places,
				   (struct placed_gpu){ p2p_gpu_place(arena, dev), dev });
	if (places.count)
		qsort(places.items, places.count, sizeof(*places.items), compare_places);
	return places;
}

/* Bus numbers can change in a reboot, so the address is used only if the result has no place. */
static const struct p2p_device *find_end(const struct p2p_snapshot *snap, struct places places,
					 const char *address, const char *place)
{
	const struct placed_gpu key = { place }, *found = NULL;

	if (!place) {
		const struct p2p_device *dev = p2p_snapshot_find_label(snap, address);

		return dev && dev->class == P2P_CLASS_GPU ? dev : NULL;
	}
	if (places.count)
		found = bsearch(&key, places.items, places.count, sizeof(key), compare_places);
	return found ? found->dev : NULL;
}

/* `gpu` is NULL if a device has gone. */
static struct p2p_tested locate(const struct p2p_snapshot *snap, struct places places,
				const struct p2p_transfer *transfer)
{
	const struct p2p_device *from =
		find_end(snap, places, transfer->from, transfer->from_place);
	const struct p2p_device *to = find_end(snap, places, transfer->to, transfer->to_place);

	if (from == to || (!from && !streq(transfer->from, P2P_HOST)) ||
	    (!to && !streq(transfer->to, P2P_HOST)))
		return (struct p2p_tested){ transfer };
	return between(transfer, from, to);
}

static int compare_ends(const void *a, const void *b)
{
	const struct p2p_tested *x = a, *y = b;

	if (x->gpu != y->gpu)
		return COMPARE(x->gpu->index, y->gpu->index);
	return COMPARE(x->peer ? x->peer->index + 1 : 0, y->peer ? y->peer->index + 1 : 0);
}

static bool is_worse(const struct p2p_tested *a, const struct p2p_tested *b)
{
	if (a->transfer->result != b->transfer->result)
		return a->transfer->result > b->transfer->result;
	if (a->is_stale != b->is_stale)
		return b->is_stale;
	return a->transfer->mb_per_s < b->transfer->mb_per_s;
}

/* A result of 1.1.0 has no `route`, and its conditions leave out the root ports. */
static bool is_unchanged(const struct p2p_tested *tested, const struct setting *now)
{
	const struct p2p_transfer *transfer = tested->transfer;

	if (tested->gpu->fn->regs.gone || (tested->peer && tested->peer->fn->regs.gone))
		return false;
	if (transfer->of_earlier_boot || !streq(transfer->conditions, now->conditions))
		return false;
	return !transfer->route || streq(transfer->route, now->route);
}

/* What the results of one direction add up to. */
struct direction {
	bool has_result, data_arrives, by_copy, by_kernels;
};

/* Takes all the results of two ends. `transfer` is NULL in the sum if none counts. */
static struct p2p_tested sum_up(struct p2p_arena *arena, const struct setting *now,
				const struct p2p_tested *first, size_t count,
				struct p2p_tests *tests)
{
	struct direction ways[2] = {};
	struct p2p_tested sum = {};
	uint64_t largest_fault = 0;

	for (size_t i = 0; i < count; i++) {
		struct p2p_tested tested = first[i];
		const struct p2p_transfer *transfer = tested.transfer;
		struct direction *way = &ways[tested.from == tested.gpu];
		bool is_current = is_unchanged(&tested, now);
		bool is_same_route =
			transfer->route ? p2p_transfer_took(transfer, now->route, now->versions)
					: is_current;

		if (transfer->result == P2P_RESULT_OK && !is_current) {
			/* If registers are unreadable, the route may be the same. */
			if (now->is_readable)
				P2P_APPEND(arena, tests->outdated, transfer);
			continue;
		}
		if (transfer->passed_on_other_route && !is_same_route)
			continue;

		way->has_result = true;
		if (is_current && p2p_transfer_proves_arrival(transfer) &&
		    (transfer->route || !now->reaches_cpu)) {
			way->data_arrives = true;
			way->by_copy |= transfer->method != P2P_METHOD_KERNEL;
			way->by_kernels |= transfer->method != P2P_METHOD_COPY;
		}
		if (p2p_transfer_is_fault(transfer))
			largest_fault = MAX(largest_fault, transfer->bytes);
		tested.is_stale = transfer->of_earlier_boot || (now->is_readable && !is_same_route);
		if (!sum.transfer || is_worse(&tested, &sum))
			sum = tested;
	}
	if (sum.transfer && sum.transfer->result == P2P_RESULT_OK &&
	    !(ways[0].has_result && ways[1].has_result))
		return (struct p2p_tested){};
	sum.data_arrives = ways[0].data_arrives && ways[1].data_arrives;
	if (!ways[0].by_kernels || !ways[1].by_kernels)
		sum.method = P2P_METHOD_COPY;
	else if (!ways[0].by_copy || !ways[1].by_copy)
		sum.method = P2P_METHOD_KERNEL;
	sum.largest_fault = largest_fault;
	sum.cannot_be_repeated = sum.is_stale && now->is_refused;
	return sum;
}

struct p2p_tests p2p_tests_sort(struct p2p_arena *arena, const struct p2p_hardware *hw,
				const struct p2p_snapshot *snap)
{
	struct p2p_tests tests = {};

	if (!snap->facts->transfers.count)
		return tests;

	const struct places places = index_places(arena, snap);
	EACH(transfer, snap->facts->transfers) {
		struct p2p_tested tested = locate(snap, places, transfer);

		if (tested.gpu)
			P2P_APPEND(arena, tests.located, tested);
		else if (transfer->result == P2P_RESULT_OK)
			P2P_APPEND(arena, tests.outdated, transfer);
	}
	if (tests.located.count)
		qsort(tests.located.items, tests.located.count, sizeof(struct p2p_tested),
		      compare_ends);

	for (size_t i = 0, count; i < tests.located.count; i += count) {
		AUTO(p2p_arena_done) struct p2p_arena scratch = {};
		const struct p2p_tested *first = &tests.located.items[i];
		const struct setting now = setting_of(&scratch, hw, snap, first->gpu, first->peer);

		count = 1;
		while (i + count < tests.located.count && compare_ends(first, first + count) == 0)
			count++;

		struct p2p_tested sum = sum_up(arena, &now, first, count, &tests);
		if (sum.transfer)
			P2P_APPEND(arena, tests.worst, sum);
	}
	return tests;
}

const struct p2p_tested *p2p_tests_of(const struct p2p_tests *tests, const struct p2p_pair *pair)
{
	const struct p2p_tested key = between(NULL, pair->a, pair->b);

	if (!tests->worst.count)
		return NULL;
	return bsearch(&key, tests->worst.items, tests->worst.count, sizeof(key), compare_ends);
}

/* A plain test would skip an unsafe pair, and would not go to the host. */
const char *p2p_tested_command(struct p2p_arena *arena, const struct p2p_tested *tested)
{
	struct p2p_label size = {};

	if (tested->largest_fault > P2P_TEST_SIZE)
		size = p2p_label(" --size %" PRIu64 "M", p2p_mib_to_clear(tested->largest_fault));
	return p2p_format(arena, "sudo p2pctl test%s%s %s%s%s",
			  tested->transfer->result >= P2P_RESULT_ERROR ? " --force" : "", size.text,
			  tested->gpu->label, tested->peer ? " " : "",
			  tested->peer ? tested->peer->label : "");
}
