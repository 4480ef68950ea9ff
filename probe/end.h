/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One end of a transfer: a GPU or the host, with its buffers and its access to peers. */

#include "pattern.h"
#include "runtime.h"

struct end {
	struct p2p_label address;
	struct gpu *gpu;           /* NULL for the host */
	uint64_t *source, *target; /* options.size bytes each */
	uint64_t seed;             /* of the pattern in `source` */
	uint64_t *staging;         /* the host's window on a GPU's buffer */
	bool is_filled, has_kernels;
	void *nvml;
	unsigned replays; /* as of the last end_tell_replays() */
	struct end *next;
};

struct flow {
	struct end *from, *to;
};

/* Opens the GPU, if this is its first use. */
struct end *end_get(const char *address);

/* Takes FROM and TO. One of them may be the host. */
struct flow flow_get(const char **words);

/*
 * Gives the two ends of each flow access to each other, and ends any other access: NVIDIA's driver
 * allows a GPU only eight peers. If the driver refuses, this answers so and returns false.
 */
bool flows_connect(const struct flow *flows, size_t count);

/* True once after each change of connections. */
bool flows_need_warming(void);

/* If the GPU cannot run the kernels, this answers so and returns false. */
bool end_load_kernels(struct end *end);

/* Tells by how much the link's count of packets that were sent again has grown. */
void end_tell_replays(struct end *end);

/* A buffer is filled and checked only through its owner, so the path under test plays no part. */
void end_fill(const struct end *end, uint64_t *buffer, size_t size, struct pattern pattern);
void end_set(const struct end *end, uint64_t *buffer, size_t size, uint8_t byte);
struct damage end_inspect(const struct end *end, const uint64_t *buffer, size_t size,
			  struct pattern pattern);

/* At most STAGING_BYTES. The result lasts until the next call for this end. */
const uint64_t *end_fetch(const struct end *end, const uint64_t *buffer, size_t size);

/* With its pattern, unless it holds that already. */
void end_fill_source(struct end *end);
