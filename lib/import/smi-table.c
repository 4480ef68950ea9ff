/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "import/smi-table.h"

#define NOT_ITS_TABLE "the table of %s is not of this machine: "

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

static uint16_t vendor_of(enum p2p_smi_tool tool)
{
	return tool == P2P_NVIDIA_SMI ? P2P_VENDOR_NVIDIA : P2P_VENDOR_AMD;
}

static bool is_gpu_of(const struct p2p_function *fn, enum p2p_smi_tool tool)
{
	unsigned base_class = fn->class_code >> 16;

	return fn->vendor == vendor_of(tool) && (base_class == 0x03 || base_class == 0x12);
}

static size_t count_gpus(const struct p2p_facts *facts, enum p2p_smi_tool tool)
{
	size_t count = 0;

	EACH(fn, facts->functions)
		count += is_gpu_of(*fn, tool);
	return count;
}

static void add_gpus(struct p2p_facts *facts, enum p2p_smi_tool tool)
{
	const struct p2p_gpu_table *table = &facts->tables[tool];

	if (count_gpus(facts, tool))
		return;
	EACH(gpu, table->gpus) {
		unsigned number = (unsigned)(gpu - table->gpus.items);
		p2p_address placeholder = P2P_ADDRESS(P2P_PLACEHOLDER_DOMAIN, number, tool << 3);
		struct p2p_function *fn =
			p2p_facts_add(facts, tool == P2P_AMD_SMI ? gpu->address : placeholder);

		if (!fn)
			return;
		fn->vendor = vendor_of(tool);
		fn->class_code = 0x030000;
		fn->name = gpu->model;
	}
}

void p2p_tables_add_gpus(struct p2p_facts *facts)
{
	add_gpus(facts, P2P_NVIDIA_SMI);
	add_gpus(facts, P2P_AMD_SMI);
	add_gpus(facts, P2P_ROCM_SMI);
	p2p_facts_sort(facts);
}

/* The GPUs that the tool would list, in the order of their addresses. */
static struct functions list_gpus(struct p2p_facts *facts, enum p2p_smi_tool tool)
{
	const char *driver = tool == P2P_NVIDIA_SMI ? "nvidia" : "amdgpu";
	struct functions gpus = {};

	EACH(item, facts->functions) {
		struct p2p_function *fn = *item;

		if (is_gpu_of(fn, tool) && !fn->virtual_function && !fn->regs.gone &&
		    (!fn->driver || streq(fn->driver, driver)))
			P2P_APPEND(&facts->arena, gpus, fn);
	}
	return gpus;
}

/* Those of amd-smi's GPUs that the facts have, in the table's order. */
static struct functions find_gpus(struct p2p_facts *facts)
{
	struct functions gpus = {};

	EACH(gpu, facts->tables[P2P_AMD_SMI].gpus) {
		struct p2p_function *fn = p2p_facts_edit(facts, gpu->address);

		if (fn && is_gpu_of(fn, P2P_AMD_SMI))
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

/* The table does not say whether it asked about PCIe only, so NVLink must be ruled out. */
static void assign_nvidia_refusals(struct p2p_facts *facts, const struct p2p_hardware *hw,
				   struct functions gpus, size_t row)
{
	const struct p2p_gpu_table *table = &facts->tables[P2P_NVIDIA_SMI];
	struct p2p_function *gpu = gpus.items[row];

	for (size_t column = 0; column < gpus.count; column++) {
		enum p2p_nvml_status refusal = table->gpus.items[row].refusals[column];
		enum p2p_cell cell = p2p_table_cell(table, row, column);

		if (!refusal || cell == P2P_CELL_NVLINK)
			continue;
		if (cell || p2p_function_in(gpu, hw->unlinkable))
			P2P_APPEND(&facts->arena, gpu->nvml,
				   (struct p2p_nvml_answer){ gpus.items[column]->label, refusal });
		else if (!facts->incomplete)
			facts->incomplete =
				"a table of nvidia-smi shows a refusal, but only 'nvidia-smi topo -m' shows whether NVLink joins those cards";
	}
}

/* amd-smi's table of access shows the links that KFD has made. */
static void assign_amd_refusals(struct p2p_arena *arena, const struct p2p_table_gpu *row,
				struct functions gpus, struct p2p_function *gpu)
{
	if (gpu->kfd_node)
		return;
	gpu->kfd_node = true;
	for (size_t column = 0; column < gpus.count; column++)
		if (!row->refusals[column] && gpus.items[column] != gpu)
			P2P_APPEND(arena, gpu->kfd_links, gpus.items[column]->address);
}

/* Fails if the table gives the GPU in this row links that it cannot have. */
static int check_links(const struct p2p_hardware *hw, const struct p2p_gpu_table *table, size_t row,
		       const struct p2p_function *fn, const char *tool, struct p2p_error *err)
{
	const struct p2p_table_gpu *gpu = &table->gpus.items[row];
	const struct p2p_model *model = p2p_hardware_model(hw, fn);
	unsigned nvlinks = MAX(gpu->widest_nvlink, p2p_table_links_up(gpu)), partners = 0;

	for (size_t column = 0; column < table->gpus.count; column++)
		partners += p2p_table_cell(table, row, column) >= P2P_CELL_NVLINK;
	if ((partners || nvlinks) && p2p_function_in(fn, hw->unlinkable))
		return p2p_fail(err, -EINVAL,
				NOT_ITS_TABLE "it gives %s (%s) %s, which that card lacks", tool,
				fn->label, p2p_function_id(fn).text,
				fn->vendor == P2P_VENDOR_AMD ? "xGMI" : "NVLink");
	if (partners > 1 && p2p_function_in(fn, hw->linked_in_pairs))
		return p2p_fail(err, -EINVAL,
				NOT_ITS_TABLE "%s (%s) can have NVLinks to only one other card",
				tool, fn->label, p2p_function_id(fn).text);
	if (model && model->nvlinks && nvlinks > model->nvlinks)
		return p2p_fail(err, -EINVAL,
				NOT_ITS_TABLE "%s (%s) has at most %" PRIu64 " NVLinks", tool,
				fn->label, p2p_function_id(fn).text, model->nvlinks);
	return 0;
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

static void forget_cut_links(struct p2p_facts *facts, struct p2p_gpu_table *table)
{
	struct p2p_table_gpu *last = NULL;

	EACH(gpu, table->gpus)
		if (gpu->links_stated)
			last = gpu;
	if (!last || !links_end_early(table, last))
		return;
	last->links_stated = false;
	facts->incomplete = facts->incomplete ?: "nvidia-smi's list of NVLinks is cut off";
}

/* Whether the table's Nth GPU is certainly the Nth of `gpus`. */
static bool order_is_known(const struct p2p_gpu_table *table, enum p2p_smi_tool tool,
			   struct functions gpus)
{
	/* The tools leave out GPUs that a container hides, so all must be there. */
	if ((table->has_matrix || table->has_refusals) && table->gpus.count < gpus.count)
		return false;
	/* nvidia-smi numbers GPUs by address, and rocm-smi need not. */
	return tool != P2P_ROCM_SMI || all_pairs_alike(table) ||
	       P2P_DOMAIN(gpus.items[0]->address) == P2P_PLACEHOLDER_DOMAIN;
}

/* The table has a GPU that the facts lack. rocm-smi also counts the partitions of one GPU. */
static int explain_surplus(struct p2p_facts *facts, enum p2p_smi_tool tool, struct p2p_error *err)
{
	size_t present = count_gpus(facts, tool);
	bool is_foreign = tool == P2P_AMD_SMI || present == 0 ||
			  (tool == P2P_NVIDIA_SMI && facts->tables[tool].gpus.count > present);

	if (facts->incomplete)
		return 0;
	if (is_foreign && p2p_facts_provide(facts, P2P_PROVIDES_TREE))
		return p2p_fail(err, -EINVAL, NOT_ITS_TABLE "it has a GPU that the capture lacks",
				p2p_smi_tool_name(tool));
	facts->incomplete = p2p_format(&facts->arena, "a table of %s has more GPUs than are listed",
				       p2p_smi_tool_name(tool));
	return 0;
}

static int assign_table(struct p2p_facts *facts, const struct p2p_hardware *hw,
			enum p2p_smi_tool tool, struct p2p_error *err)
{
	struct p2p_gpu_table *table = &facts->tables[tool];
	struct functions gpus = tool == P2P_AMD_SMI ? find_gpus(facts) : list_gpus(facts, tool);
	/* KFD's own list of xGMI links outranks a table. */
	bool is_needed = tool == P2P_NVIDIA_SMI || !p2p_facts_provide(facts, P2P_PROVIDES_XGMI);

	if (!gpus.items || table->gpus.count > gpus.count)
		return explain_surplus(facts, tool, err);
	if (!order_is_known(table, tool, gpus))
		return 0;
	for (size_t i = 0; i < table->gpus.count; i++) {
		int r = check_links(hw, table, i, gpus.items[i], p2p_smi_tool_name(tool), err);
		if (r < 0)
			return r;

		struct p2p_table_gpu *row = &table->gpus.items[i];
		row->matched = true;
		row->address = gpus.items[i]->address;
		assign_links(&facts->arena, row, gpus.items[i]);
		if (table->has_refusals && tool == P2P_NVIDIA_SMI)
			assign_nvidia_refusals(facts, hw, gpus, i);
		if (table->has_refusals && tool == P2P_AMD_SMI)
			assign_amd_refusals(&facts->arena, row, gpus, gpus.items[i]);
		if (table->has_matrix && is_needed)
			assign_row(&facts->arena, table, gpus, i);
	}
	return 0;
}

int p2p_tables_assign(struct p2p_facts *facts, const struct p2p_hardware *hw, struct p2p_error *err)
{
	for (enum p2p_smi_tool tool = 0; tool < P2P_SMI_TOOLS; tool++) {
		struct p2p_gpu_table *table = &facts->tables[tool];

		if (table->doubt)
			facts->incomplete = table->doubt;
		if (table->doubt || !table->gpus.count)
			continue;
		forget_cut_links(facts, table);

		int r = assign_table(facts, hw, tool, err);
		if (r < 0)
			return r;
	}
	return 0;
}
