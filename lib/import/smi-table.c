/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/smi-table.h"

struct functions {
	struct p2p_function **items;
	size_t count;
};

struct p2p_table_gpu *p2p_table_reach(struct p2p_arena *arena, struct p2p_gpu_table *table,
				      size_t number)
{
	if (number >= P2P_TABLE_MAX_GPUS)
		return NULL;
	while (table->gpus.count <= number)
		if (!P2P_PUSH(arena, table->gpus))
			return NULL;
	return &table->gpus.items[number];
}

/* The GPUs that the driver's tool would list, by address. */
static struct functions list_gpus(struct p2p_facts *facts, uint16_t vendor, const char *driver)
{
	struct functions gpus = {};

	EACH(item, facts->functions) {
		struct p2p_function *fn = *item;
		unsigned base_class = fn->class_code >> 16;

		if (fn->vendor == vendor && (base_class == 0x03 || base_class == 0x12) &&
		    !fn->virtual_function && !fn->regs.gone &&
		    (!fn->driver || streq(fn->driver, driver)))
			P2P_APPEND(&facts->arena, gpus, fn);
	}
	return gpus;
}

static void assign_links(struct p2p_arena *arena, const struct p2p_table_gpu *from,
			 struct p2p_function *gpu)
{
	if (!from->links_stated)
		return;
	gpu->nvlinks_known = true;
	gpu->nvlinks_up = (uint8_t)p2p_table_links_up(from);
	gpu->nvlinks_down = (uint8_t)p2p_table_links_down(from);
	EACH(remote, from->remotes)
		P2P_APPEND(arena, gpu->fabric_links, *remote);
}

static void assign_row(struct p2p_arena *arena, const struct p2p_gpu_table *table,
		       struct functions gpus, size_t row)
{
	struct p2p_function *gpu = gpus.items[row];

	gpu->fabric_links_known = true;
	for (size_t column = 0; column < gpus.count; column++) {
		enum p2p_cell cell = p2p_table_cell(table, row, column);

		if (cell == P2P_CELL_NVLINK || cell == P2P_CELL_XGMI)
			P2P_APPEND(arena, gpu->fabric_links, gpus.items[column]->address);
		else if (!cell && column != row)
			gpu->fabric_links_known = false;
	}
}

/* Both tools leave out GPUs that a container hides, so the numbers tell only if all are there. */
static void assign_table(struct p2p_facts *facts, struct p2p_gpu_table *table,
			 struct functions gpus)
{
	if (table->gpus.count > gpus.count && !facts->incomplete)
		facts->incomplete =
			"a table of nvidia-smi or rocm-smi has more GPUs than are listed";
	if (table->gpus.count > gpus.count || (table->has_matrix && table->gpus.count < gpus.count))
		return;
	for (size_t i = 0; i < table->gpus.count; i++) {
		table->gpus.items[i].matched = true;
		table->gpus.items[i].address = gpus.items[i]->address;
		assign_links(&facts->arena, &table->gpus.items[i], gpus.items[i]);
		if (table->has_matrix)
			assign_row(&facts->arena, table, gpus, i);
	}
}

static bool all_pairs_alike(const struct p2p_gpu_table *table)
{
	for (size_t a = 0; a < table->gpus.count; a++)
		for (size_t b = a + 1; b < table->gpus.count; b++)
			if (p2p_table_cell(table, a, b) != p2p_table_cell(table, 0, 1))
				return false;
	return true;
}

/* nvidia-smi lists every link of a GPU, in order, whether it is up or not. */
static bool links_end_early(const struct p2p_gpu_table *table, const struct p2p_table_gpu *gpu)
{
	bool has_gap = gpu->links_up & (gpu->links_up + 1);

	if (!gpu->links_up || gpu->links_down || has_gap || gpu->remotes.count)
		return false;
	EACH(other, table->gpus)
		if (streq(other->model, gpu->model) &&
		    (other->links_up | other->links_down) > gpu->links_up)
			return true;
	return false;
}

static void forget_cut_links(struct p2p_facts *facts)
{
	struct p2p_table_gpu *last = NULL;

	EACH(gpu, facts->nvidia_table.gpus)
		if (gpu->links_stated)
			last = gpu;
	if (!last || !links_end_early(&facts->nvidia_table, last))
		return;
	last->links_stated = false;
	facts->incomplete = facts->incomplete ?: "nvidia-smi's list of NVLinks is cut off";
}

void p2p_tables_assign(struct p2p_facts *facts)
{
	forget_cut_links(facts);
	if (facts->nvidia_table.gpus.count)
		assign_table(facts, &facts->nvidia_table,
			     list_gpus(facts, P2P_VENDOR_NVIDIA, "nvidia"));

	/* nvidia-smi numbers GPUs by address. rocm-smi need not, so its order must not matter. */
	if (facts->amd_table.gpus.count && all_pairs_alike(&facts->amd_table) &&
	    !p2p_facts_provide(facts, P2P_PROVIDES_XGMI))
		assign_table(facts, &facts->amd_table, list_gpus(facts, P2P_VENDOR_AMD, "amdgpu"));
}
