/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Every matrix has a header that names the GPUs, and then a row for each:
 *
 *     nvidia-smi topo -m      rocm-smi --showtopo        amd-smi topology
 *
 *                             == Link Type between ...   LINK TYPE TABLE:
 *           GPU0  GPU1              GPU0  GPU1                        0000:0c:00.0 0000:22:00.0
 *     GPU0   X    NV4         GPU0  0     PCIE           0000:0c:00.0 SELF         XGMI
 *
 * Matrices of the same shape give weights or hops, which are not read, and the driver's refusals.
 */

#include <ctype.h>

#include "import/format.h"
#include "import/smi-table.h"

#define BLANKS " \t"
#define ROCM_TITLE " between two GPUs"
#define NO_GPU SIZE_MAX

/* The matrix that is being read. */
struct matrix {
	enum p2p_smi_tool tool;
	bool has_diagonal_x; /* only nvidia-smi writes X there, and it prints no title */
	size_t column_count; /* 0 outside a matrix */
	struct column {
		uint64_t name; /* a GPU's number, or its address */
		size_t gpu;    /* its index in the table, or NO_GPU */
	} columns[P2P_TABLE_MAX_GPUS];
};

/* "GPU3". Returns the start of the next word, or NULL. */
static const char *scan_number(const char *text, uint64_t *ret)
{
	const char *digits = startswith(text, "GPU");
	char *end;

	if (!digits || !isdigit((uint8_t)*digits))
		return NULL;
	*ret = strtoull(digits, &end, 10);
	return !*end || isblank((uint8_t)*end) ? end + strspn(end, BLANKS) : NULL;
}

/* The same for "0000:0c:00.0". */
static const char *scan_address(const char *text, uint64_t *ret)
{
	const char *end = p2p_address_scan(text, ret);

	return end && (!*end || isblank((uint8_t)*end)) ? end + strspn(end, BLANKS) : NULL;
}

/* "LINK TYPE TABLE:", and the like. */
static bool is_amd_smi_title(const char *line)
{
	static const char *const titles[] = { "ACCESS TABLE:", "WEIGHT TABLE:", "HOPS TABLE:",
					      "LINK TYPE TABLE:", NULL };

	return isupper((uint8_t)line[0]) && p2p_word_index(titles, line) >= 0;
}

static bool is_first_nvidia_row(const char *line)
{
	uint64_t number;
	const char *cells = scan_number(line, &number);

	return cells && number == 0 && cells[0] == 'X' && isblank((uint8_t)cells[1]);
}

static bool detect(const char *line)
{
	return is_first_nvidia_row(line) || strstr(line, ROCM_TITLE) || is_amd_smi_title(line);
}

/* Returns whether the line is a header: GPU0, GPU1 and so on. */
static bool parse_numbered_header(struct matrix *matrix, const char *line)
{
	size_t count = 0;
	uint64_t number;

	/* The header may follow a shell's prompt, or what is left of its underlining. */
	line = strstr(line, "GPU0") ?: "";
	for (const char *next; (next = scan_number(line, &number)) && number == count; line = next)
		count++;
	if (count > P2P_TABLE_MAX_GPUS || count == 0)
		return false;
	if (count == 1 && *line && !strstr(line, "CPU Affinity"))
		return false;
	for (size_t i = 0; i < count; i++)
		matrix->columns[i] = (struct column){ i, i };
	matrix->column_count = count;
	return true;
}

static size_t find_or_add_gpu(struct p2p_arena *arena, struct p2p_gpu_table *table,
			      p2p_address address)
{
	/* The further partitions of an Instinct have function numbers, but are not on the bus. */
	if (P2P_FUNCTION(address))
		return NO_GPU;
	EACH(gpu, table->gpus)
		if (gpu->address == address)
			return (size_t)(gpu - table->gpus.items);

	struct p2p_table_gpu *added = p2p_table_reach(arena, table, table->gpus.count);
	if (!added)
		return NO_GPU;
	added->address = address;
	return table->gpus.count - 1;
}

/* Returns whether the line is a header: nothing but addresses. */
static bool parse_address_header(struct matrix *matrix, struct p2p_facts *facts, const char *line)
{
	p2p_address addresses[P2P_TABLE_MAX_GPUS];
	size_t count = 0;

	while (line && *line && count < ELEMENTS(addresses))
		line = scan_address(line, &addresses[count++]);
	if (!line || *line)
		return false;
	for (size_t i = 0; i < count; i++) {
		size_t gpu =
			find_or_add_gpu(&facts->arena, &facts->tables[P2P_AMD_SMI], addresses[i]);

		matrix->columns[i] = (struct column){ addresses[i], gpu };
	}
	matrix->column_count = count;
	return true;
}

static enum p2p_cell parse_cell(const char *word, struct p2p_table_gpu *gpu)
{
	static const char *const names[] = {
		[P2P_CELL_PIX] = "PIX",   [P2P_CELL_PXB] = "PXB", [P2P_CELL_PHB] = "PHB",
		[P2P_CELL_NODE] = "NODE", [P2P_CELL_SYS] = "SYS", [P2P_CELL_PCIE] = "PCIE",
		[P2P_CELL_XGMI] = "XGMI",
	};
	const char *links = startswith(word, "NV");
	uint64_t count;

	if (links && p2p_parse_count(links, UINT8_MAX, &count)) {
		gpu->widest_nvlink = MAX(gpu->widest_nvlink, (uint8_t)count);
		return P2P_CELL_NVLINK;
	}
	if (streq(word, "SOC")) /* SYS, in old drivers */
		return P2P_CELL_SYS;
	for (size_t i = 0; i < ELEMENTS(names); i++)
		if (streq(word, names[i]))
			return (enum p2p_cell)i;
	return P2P_CELL_UNKNOWN;
}

/* NS is left out: 'topo -p2p n' and 'topo -p2p a' print it for pairs that do have P2P. */
static enum p2p_nvml_status parse_refusal(const char *word)
{
	static const char *const names[] = {
		[P2P_NVML_CHIPSET] = "CNS",          [P2P_NVML_GPU] = "GNS",
		[P2P_NVML_TOPOLOGY] = "TNS",         [P2P_NVML_REGISTRY_KEY] = "DR",
		[P2P_NVML_UNSUPPORTED] = "DISABLED", /* in amd-smi's ACCESS TABLE */
	};

	for (size_t i = 0; i < ELEMENTS(names); i++)
		if (streq(word, names[i]))
			return (enum p2p_nvml_status)i;
	return P2P_NVML_UNKNOWN;
}

static void parse_row(const struct matrix *matrix, struct p2p_gpu_table *table, size_t row,
		      const char *text)
{
	struct p2p_table_gpu *gpu = &table->gpus.items[row];

	for (size_t i = 0; i < matrix->column_count && *text; i++) {
		size_t column = matrix->columns[i].gpu, length = strcspn(text, BLANKS);
		struct p2p_label word = p2p_label("%.*s", (int)length, text);

		text += length + strspn(text + length, BLANKS);
		if (column == row || column == NO_GPU)
			continue;

		enum p2p_nvml_status refusal = parse_refusal(word.text);
		if (refusal) {
			gpu->refusals[column] = (uint8_t)refusal;
			table->has_refusals = true;
		}

		enum p2p_cell cell = parse_cell(word.text, gpu);
		if (!cell)
			continue;

		enum p2p_cell known = p2p_table_cell(table, row, column);
		if (known && known != cell)
			table->doubt = "two cells of the GPUs' tables contradict each other";
		gpu->cells[column] = (uint8_t)cell;
		table->has_matrix = true;
	}
}

/* The index in the table of the GPU that a row names, or NO_GPU. */
static size_t find_row(const struct matrix *matrix, uint64_t name)
{
	for (size_t i = 0; i < matrix->column_count; i++)
		if (matrix->columns[i].name == name)
			return matrix->columns[i].gpu;
	return NO_GPU;
}

/* Any line outside a matrix. Only a title says that the next matrix is not nvidia-smi's. */
static void parse_title(struct matrix *matrix, const char *line)
{
	matrix->column_count = 0;
	matrix->has_diagonal_x = false;
	if (strstr(line, ROCM_TITLE))
		matrix->tool = P2P_ROCM_SMI;
	else
		matrix->tool = is_amd_smi_title(line) ? P2P_AMD_SMI : P2P_NVIDIA_SMI;
}

static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct matrix *matrix = state;
	struct p2p_facts *facts = reading->facts;
	struct p2p_gpu_table *table = &facts->tables[matrix->tool];
	bool by_address = matrix->tool == P2P_AMD_SMI;
	uint64_t name;

	if (by_address ? parse_address_header(matrix, facts, line)
		       : parse_numbered_header(matrix, line))
		return P2P_LINE_PASSED_ON;

	const char *cells = by_address ? scan_address(line, &name) : scan_number(line, &name);
	if (!cells) {
		parse_title(matrix, line);
		return P2P_LINE_PASSED_ON;
	}

	size_t row = find_row(matrix, name);
	matrix->has_diagonal_x |= is_first_nvidia_row(line);
	if (matrix->has_diagonal_x && !matrix->column_count)
		table->doubt = "a table of nvidia-smi lacks its header line";
	if (row == NO_GPU || matrix->has_diagonal_x != (matrix->tool == P2P_NVIDIA_SMI))
		return P2P_LINE_PASSED_ON;
	if (by_address || p2p_table_reach(&facts->arena, table, matrix->column_count - 1))
		parse_row(matrix, table, row, cells);
	return P2P_LINE_PASSED_ON;
}

static int finish(struct p2p_reading *reading, void *state)
{
	if (!reading->has_lspci && reading->machine == reading->facts)
		p2p_tables_add_gpus(reading->facts);
	return 0;
}

const struct p2p_format p2p_format_smi_matrix = {
	.detect = detect,
	.source = P2P_EXCERPT_SOURCE,
	.state_size = sizeof(struct matrix),
	.parse = parse,
	.finish = finish,
};
