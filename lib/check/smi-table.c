/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a pasted table of nvidia-smi, rocm-smi or amd-smi says, and where it contradicts the tree.
 */

#include "check/checks.h"

#define MOST_PAIRS_NAMED 32
#define TABLE_LIMITS "The table does not show ACS, BARs or the IOMMU, any of which can stop P2P."

static const char *const cell_names[P2P_CELLS] = {
	"nothing", "PIX", "PXB", "PHB", "NODE", "SYS", "PCIe", "NVLink", "xGMI",
};

/* "NODE for 0-1, 2-3" */
static const char *describe_cell(const struct p2p_inspection *in, const struct p2p_gpu_table *table,
				 enum p2p_cell cell, size_t count)
{
	struct p2p_strings pairs = {};

	if (count > MOST_PAIRS_NAMED)
		return TEXT(in, "%s for %zu pairs", cell_names[cell], count);
	for (size_t a = 0; a < table->gpus.count; a++)
		for (size_t b = a + 1; b < table->gpus.count; b++)
			if (p2p_table_cell(table, a, b) == cell)
				P2P_APPEND(in->arena, pairs, TEXT(in, "%zu-%zu", a, b));
	return TEXT(in, "%s for %s", cell_names[cell], p2p_join(in->arena, pairs, ", "));
}

/* Repeats a matrix that there is no tree to compare with. */
static void report_matrix(const struct p2p_inspection *in, struct p2p_findings *out,
			  enum p2p_smi_tool tool)
{
	const struct p2p_gpu_table *table = &in->snap->facts->tables[tool];
	size_t counts[P2P_CELLS] = {};
	enum p2p_cell commonest = P2P_CELL_UNKNOWN;
	struct p2p_strings parts = {};

	if (!table->has_matrix || table->doubt ||
	    (table->gpus.items[0].matched && !in->snap->facts->lacks_lspci))
		return;
	for (size_t a = 0; a < table->gpus.count; a++)
		for (size_t b = a + 1; b < table->gpus.count; b++)
			counts[p2p_table_cell(table, a, b)]++;
	for (enum p2p_cell cell = 0; cell < P2P_CELLS; cell++)
		if (counts[cell] >= counts[commonest])
			commonest = cell;
	for (enum p2p_cell cell = 0; cell < P2P_CELLS; cell++)
		if (counts[cell] && cell != commonest)
			P2P_APPEND(in->arena, parts, describe_cell(in, table, cell, counts[cell]));

	const char *rest =
		TEXT(in, "%s for every %spair", cell_names[commonest], parts.count ? "other " : "");
	P2P_APPEND(in->arena, parts, rest);
	FINDING(out, KIND(ROUTE_TABLE),
		.summary = TEXT(in, "%s shows %zu GPUs, by its own numbers: %s",
				p2p_smi_tool_name(tool), table->gpus.count,
				p2p_join(in->arena, parts, "; ")),
		.remedy.text = TABLE_LIMITS);
}

static void compare_relation(const struct p2p_inspection *in, struct p2p_findings *out,
			     const struct p2p_pair *pair)
{
	if (!pair->relation || !pair->table_relation || pair->relation == pair->table_relation)
		return;

	struct p2p_finding finding = FINDING_OF(
		KIND(ROUTE_DISAGREES), ABOUT_PAIR(pair),
		.summary = TEXT(in, "nvidia-smi shows them as %s, and the tree as %s",
				p2p_relation_names[pair->table_relation],
				p2p_relation_names[pair->relation]),
		.remedy.text =
			"Check that both are from one machine, with no card moved in between.");
	if ((pair->table_relation <= P2P_PXB) == (pair->relation <= P2P_PXB)) {
		finding.severity = P2P_INFO;
		finding.effect = P2P_VERDICT_GOOD;
		finding.remedy.text =
			"Both agree on whether a switch joins them. NCCL's defaults follow its own view of the rest.";
	}
	p2p_findings_add(out, finding);
}

void p2p_check_table_routes(const struct p2p_inspection *in, struct p2p_findings *out)
{
	for (enum p2p_smi_tool tool = 0; tool < P2P_SMI_TOOLS; tool++)
		report_matrix(in, out, tool);
	EACH(pair, in->pairs)
		compare_relation(in, out, pair);
}

/* GPUs that are matched to a function are the fabric check's. */
void p2p_check_table_links(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_gpu_table *table = &in->snap->facts->tables[P2P_NVIDIA_SMI];

	EACH(gpu, table->gpus) {
		unsigned up = p2p_table_links_up(gpu), most = 0;
		size_t number = (size_t)(gpu - table->gpus.items);

		if (gpu->matched || !gpu->links_stated || (up && !p2p_table_links_down(gpu)))
			continue;
		EACH(other, table->gpus)
			if (streq(other->model, gpu->model))
				most = MAX(most, p2p_table_links_up(other));
		if (up && up < most)
			FINDING(out, KIND(FABRIC_INACTIVE), .effect = P2P_VERDICT_GOOD,
				.always_counts = true,
				.summary = TEXT(
					in,
					"nvidia-smi's GPU %zu has %u NVLinks up, where a GPU like it has %u",
					number, up, most),
				.remedy.text =
					"Power-cycle the machine. If links stay inactive, reseat the bridges or have the board checked.",
				.remedy.needs_reboot = true);
		else
			FINDING(out, KIND(FABRIC_INACTIVE), .severity = P2P_INFO,
				.effect = P2P_VERDICT_GOOD,
				.summary = TEXT(
					in,
					"nvidia-smi's GPU %zu has %u NVLinks up, and the rest inactive",
					number, up),
				.remedy.text =
					"That is normal for some models, and with fewer bridges than the card takes.");
	}
}
