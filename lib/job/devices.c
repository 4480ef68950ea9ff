/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "job/devices.h"
#include "model/numbering.h"

static struct p2p_strings variables_for(struct p2p_arena *arena, unsigned vendor,
					struct p2p_strings numbers)
{
	const char *list = p2p_join(arena, numbers, ",");
	struct p2p_strings variables = {};

	if (!numbers.count)
		return variables;
	if (vendor == P2P_VENDOR_AMD) {
		P2P_APPEND(arena, variables, p2p_format(arena, "ROCR_VISIBLE_DEVICES=%s", list));
		return variables;
	}
	P2P_APPEND(arena, variables, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
	P2P_APPEND(arena, variables, p2p_format(arena, "CUDA_VISIBLE_DEVICES=%s", list));
	return variables;
}

static struct p2p_strings numbers_of(struct p2p_arena *arena, struct p2p_gpus gpus)
{
	struct p2p_strings numbers = {};

	EACH(gpu, gpus) {
		if ((*gpu)->device_number == P2P_NO_NUMBER)
			return (struct p2p_strings){};
		P2P_APPEND(arena, numbers, p2p_format(arena, "%" PRId64, (*gpu)->device_number));
	}
	return numbers;
}

struct p2p_strings p2p_devices_by_number(struct p2p_arena *arena, struct p2p_gpus gpus)
{
	return variables_for(arena, p2p_peer_vendor(gpus.items[0]), numbers_of(arena, gpus));
}

static struct p2p_strings count_up_to(struct p2p_arena *arena, size_t count)
{
	struct p2p_strings numbers = {};

	for (size_t i = 0; i < count; i++)
		P2P_APPEND(arena, numbers, p2p_format(arena, "%zu", i));
	return numbers;
}

/* An integrated GPU counts too, though it is no peer. */
static bool takes_every_gpu(const struct p2p_launch *launch, unsigned vendor)
{
	const struct p2p_snapshot *snap = launch->host->in->snap;
	size_t count = 0;

	EACH(dev, snap->devices)
		count += dev->fn->vendor == vendor &&
			 (dev->fn->class_code >> 16 == 0x03 || p2p_gpu_is_in_runtime(snap, dev));
	return count == launch->gpus.count && !snap->facts->incomplete;
}

/* A GPU that is split into partitions has a number for each. */
static struct p2p_strings find_numbers(const struct p2p_launch *launch, unsigned vendor)
{
	struct p2p_arena *arena = launch->host->arena;
	struct p2p_strings numbers = {};

	EACH(gpu, launch->gpus) {
		const struct p2p_device *dev = (*gpu)->dev;
		int64_t number = p2p_gpu_number(launch->host->in->snap, dev);

		if (number < 0)
			return count_up_to(
				arena, takes_every_gpu(launch, vendor) ? launch->gpus.count : 0);
		P2P_APPEND(arena, numbers, p2p_format(arena, "%" PRId64, number));
		for (size_t i = 1; i < dev->fn->kfd_numbers.count; i++)
			P2P_APPEND(arena, numbers,
				   p2p_format(arena, "%" PRIu32,
					      dev->fn->kfd_numbers.items[i].number));
	}
	return numbers;
}

/* A UUID names the same card even where a scheduler hides some, or one has gone. */
static void prefer_uuids(struct p2p_launch *launch)
{
	struct p2p_arena *arena = launch->host->arena;
	struct p2p_strings uuids = {};

	EACH(gpu, launch->gpus) {
		if (!(*gpu)->uuid)
			return;
		P2P_APPEND(arena, uuids, (*gpu)->uuid);
	}
	launch->devices = (struct p2p_strings){};
	P2P_APPEND(arena, launch->devices,
		   p2p_format(arena, "CUDA_VISIBLE_DEVICES=%s", p2p_join(arena, uuids, ",")));

	/* It is not known whether CUDA still counts a GPU that has stopped responding. */
	EACH(gpu, launch->host->gpus)
		if (gpu->is_dead)
			launch->numbers = (struct p2p_strings){};
	launch->uses_uuids = launch->launcher != P2P_LAUNCH_DOCKER;
}

/* HIP applies these to the GPUs that ROCR_VISIBLE_DEVICES has left, which it numbers anew. */
static void reset_hip_filters(struct p2p_launch *launch, size_t count)
{
	static const char *const names[] = { "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES" };
	struct p2p_arena *arena = launch->host->arena;

	for (size_t i = 0; i < ELEMENTS(names); i++)
		if (p2p_launch_own(launch, names[i]))
			P2P_APPEND(arena, launch->devices,
				   p2p_format(arena, "%s=%s", names[i],
					      p2p_join(arena, count_up_to(arena, count), ",")));
}

void p2p_launch_name_devices(struct p2p_launch *launch)
{
	struct p2p_arena *arena = launch->host->arena;
	unsigned vendor = launch->gpus.items[0]->dev->fn->vendor;
	const struct p2p_strings numbers = find_numbers(launch, vendor);

	launch->numbers = variables_for(arena, vendor, numbers);
	launch->devices = variables_for(arena, vendor, numbers);
	if (vendor == P2P_VENDOR_AMD && numbers.count &&
	    !launch->gpus.items[0]->dev->fn->kfd_numbers.count && !takes_every_gpu(launch, vendor))
		p2p_launch_warn(
			launch,
			"ROCm has no GPU yet, so these numbers are a guess. Ask again once amdgpu has loaded.");
	if (vendor == P2P_VENDOR_AMD && numbers.count)
		reset_hip_filters(launch, numbers.count);
	prefer_uuids(launch);
	EACH(assignment, launch->devices)
		p2p_launch_warn_of_override(launch, *assignment);
}
