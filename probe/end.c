/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/random.h>

#include "end.h"
#include "nvml.h"
#include "options.h"

#define STAGING_BYTES (4 * MIB)

static struct end *ends;
static struct flow connections[P2P_MOST_WORKERS];
static size_t connection_count;
static bool is_warm;

static struct end *find_end(const char *address)
{
	struct end *end = ends;

	while (end && !streq(end->address.text, address))
		end = end->next;
	return end;
}

static struct end *add_end(const char *address, struct gpu *gpu, enum memory kind)
{
	struct end *end = must_allocate(sizeof(*end));

	*end = (struct end){ p2p_label("%s", address), .next = ends };
	ends = end;
	if (getrandom(&end->seed, sizeof(end->seed), 0) != sizeof(end->seed))
		conclude(P2P_RESULT_ERROR, "getrandom failed: %m");
	end->staging = runtime->allocate(gpu, STAGING_BYTES, MEMORY_HOST);
	end->source = runtime->allocate(gpu, options.size, kind);
	end->target = runtime->allocate(gpu, options.size, kind);
	return end;
}

struct end *end_get(const char *address)
{
	struct end *end = find_end(address);

	if (end)
		return end;
	tell_phase("starting the GPU runtime");

	struct gpu *gpu = runtime->open(address);
	end = add_end(address, gpu, MEMORY_BULK);
	end->gpu = gpu;
	end->nvml = runtime->nvml_device ? runtime->nvml_device(gpu) : NULL;
	end->replays = nvml_count_replays(end->nvml);
	return end;
}

/* A run pairs the host with one GPU only, so only that needs to reach its memory. */
static struct end *host_for(const struct end *gpu)
{
	return find_end(P2P_HOST) ?: add_end(P2P_HOST, gpu->gpu, MEMORY_HOST);
}

struct flow flow_get(const char **words)
{
	struct flow flow;

	if (streq(words[0], P2P_HOST)) {
		flow.to = end_get(words[1]);
		flow.from = host_for(flow.to);
	} else {
		flow.from = end_get(words[0]);
		flow.to = streq(words[1], P2P_HOST) ? host_for(flow.from) : end_get(words[1]);
	}
	return flow;
}

static bool joins_same_ends(const struct flow *flows, size_t count, struct flow wanted)
{
	for (size_t i = 0; i < count; i++)
		if ((flows[i].from == wanted.from && flows[i].to == wanted.to) ||
		    (flows[i].from == wanted.to && flows[i].to == wanted.from))
			return true;
	return false;
}

static void disconnect(struct flow flow)
{
	runtime->disconnect(flow.from->gpu, flow.to->gpu);
	runtime->disconnect(flow.to->gpu, flow.from->gpu);
}

static bool connect_ends(struct flow flow)
{
	tell_phase("asking the driver for peer access");

	const char *refusal = runtime->connect(flow.from->gpu, flow.to->gpu);
	if (!refusal)
		refusal = runtime->connect(flow.to->gpu, flow.from->gpu);
	if (refusal) {
		answer(P2P_RESULT_REFUSED, "%s", refusal);
		disconnect(flow);
		return false;
	}
	connections[connection_count++] = flow;
	is_warm = false;
	return true;
}

bool flows_connect(const struct flow *flows, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < connection_count; i++)
		if (joins_same_ends(flows, count, connections[i]))
			connections[kept++] = connections[i];
		else
			disconnect(connections[i]);
	connection_count = kept;

	for (size_t i = 0; i < count; i++) {
		const struct flow *flow = &flows[i];

		if (!flow->from->gpu || !flow->to->gpu)
			continue;
		if (!joins_same_ends(connections, connection_count, *flow) && !connect_ends(*flow))
			return false;
		if (nvml_pair_status(flow->from->nvml, flow->to->nvml) == P2P_NVML_NVLINK)
			tell_fact("fabric NVLink");
	}
	return true;
}

bool flows_need_warming(void)
{
	bool was_warm = is_warm;

	is_warm = true;
	return !was_warm;
}

bool end_load_kernels(struct end *end)
{
	if (!end->gpu || end->has_kernels)
		return true;
	tell_phase("loading the kernels");

	const char *why_not = runtime->load_kernels(end->gpu);
	if (why_not)
		answer(P2P_RESULT_SKIPPED, "the kernels did not run: %s", why_not);
	end->has_kernels = !why_not;
	return end->has_kernels;
}

void end_tell_replays(struct end *end)
{
	unsigned replays = nvml_count_replays(end->nvml);

	if (replays > end->replays)
		tell_fact("replays %s %u", end->address.text, replays - end->replays);
	end->replays = replays;
}

static void store(const struct end *end, uint64_t *to, size_t size)
{
	if (end->gpu)
		runtime->copy(end->gpu, to, NULL, end->staging, size);
	else
		memcpy(to, end->staging, size);
}

const uint64_t *end_fetch(const struct end *end, const uint64_t *buffer, size_t size)
{
	if (!end->gpu)
		return buffer;
	runtime->copy(NULL, end->staging, end->gpu, buffer, size);
	return end->staging;
}

void end_fill(const struct end *end, uint64_t *buffer, size_t size, struct pattern pattern)
{
	for (size_t offset = 0; offset < size; offset += STAGING_BYTES) {
		size_t chunk = MIN(STAGING_BYTES, size - offset), start = offset / WORD_BYTES;

		pattern_fill(pattern, start, end->staging, chunk / WORD_BYTES);
		store(end, buffer + start, chunk);
	}
}

void end_set(const struct end *end, uint64_t *buffer, size_t size, uint8_t byte)
{
	memset(end->staging, byte, MIN(STAGING_BYTES, size));
	for (size_t offset = 0; offset < size; offset += STAGING_BYTES)
		store(end, buffer + offset / WORD_BYTES, MIN(STAGING_BYTES, size - offset));
}

struct damage end_inspect(const struct end *end, const uint64_t *buffer, size_t size,
			  struct pattern pattern)
{
	struct damage damage = {};

	for (size_t offset = 0; offset < size; offset += STAGING_BYTES) {
		size_t chunk = MIN(STAGING_BYTES, size - offset), start = offset / WORD_BYTES;

		pattern_check(pattern, start, end_fetch(end, buffer + start, chunk),
			      chunk / WORD_BYTES, &damage);
	}
	return damage;
}

void end_fill_source(struct end *end)
{
	if (end->is_filled)
		return;
	tell_phase("filling the buffers");
	end_fill(end, end->source, options.size, pattern_of(end->seed));
	end->is_filled = true;
}
