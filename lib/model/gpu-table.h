/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What the pasted tables of a GPU maker's tool say. */

#include "model/address.h"
#include "model/nvml.h"

#define P2P_TABLE_MAX_GPUS 256

enum p2p_smi_tool {
	P2P_NVIDIA_SMI,
	P2P_ROCM_SMI,
	P2P_AMD_SMI, /* names GPUs by address; the others name them by number */
	P2P_SMI_TOOLS,
};

static inline const char *p2p_smi_tool_name(enum p2p_smi_tool tool)
{
	return (const char *[]){ "nvidia-smi", "rocm-smi", "amd-smi" }[tool];
}

/* What joins two GPUs. PCIe relations come first, from near to far. */
enum p2p_cell {
	P2P_CELL_UNKNOWN,
	P2P_CELL_PIX,
	P2P_CELL_PXB,
	P2P_CELL_PHB,
	P2P_CELL_NODE,
	P2P_CELL_SYS,
	P2P_CELL_PCIE, /* AMD's tools say no more than that */
	P2P_CELL_NVLINK,
	P2P_CELL_XGMI,
	P2P_CELLS,
};

struct p2p_table_gpu {
	const char *model;                    /* or NULL */
	uint8_t cells[P2P_TABLE_MAX_GPUS];    /* an enum p2p_cell for each other GPU */
	uint8_t refusals[P2P_TABLE_MAX_GPUS]; /* an enum p2p_nvml_status for each, or 0 */
	uint8_t widest_nvlink;                /* the largest NV# in its row */
	bool links_stated;
	uint64_t links_up, links_down; /* a bit for each NVLink, since several sections list them */
	struct p2p_addresses remotes;
	bool matched; /* to the function at `address` */
	p2p_address address;
};

struct p2p_gpu_table {
	LIST(struct p2p_table_gpu) gpus; /* by the tool's number */
	bool has_matrix, has_refusals;
	const char *doubt; /* why the table cannot be believed, or NULL */
};

/* A table that is cut off may have only one of a pair's two cells. */
static inline enum p2p_cell p2p_table_cell(const struct p2p_gpu_table *table, size_t a, size_t b)
{
	return table->gpus.items[a].cells[b] ?: table->gpus.items[b].cells[a];
}

/* The cell of the GPUs that are matched to these addresses. */
static inline enum p2p_cell p2p_table_cell_between(const struct p2p_gpu_table *table, p2p_address a,
						   p2p_address b)
{
	const struct p2p_table_gpu *first = table->gpus.items, *row = NULL, *column = NULL;

	EACH(gpu, table->gpus) {
		if (gpu->matched && gpu->address == a)
			row = gpu;
		if (gpu->matched && gpu->address == b)
			column = gpu;
	}
	if (!row || !column)
		return P2P_CELL_UNKNOWN;
	return p2p_table_cell(table, (size_t)(row - first), (size_t)(column - first));
}

static inline unsigned p2p_table_links_up(const struct p2p_table_gpu *gpu)
{
	return (unsigned)__builtin_popcountll(gpu->links_up);
}

static inline unsigned p2p_table_links_down(const struct p2p_table_gpu *gpu)
{
	return (unsigned)__builtin_popcountll(gpu->links_down & ~gpu->links_up);
}
