/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * The matrices of nvidia-smi topo -m and rocm-smi --showtopo:
 *           GPU0  GPU1  NIC0  CPU Affinity
 *     GPU0   X    NV4   SYS   0-63
 */

#include <ctype.h>

#include "import/smi-matrix.h"
#include "import/smi-table.h"

#define BLANKS " \t"
#define ROCM_TITLE "Link Type between two GPUs"

struct matrix {
	size_t columns;  /* of GPUs, in the last header; 0 outside a matrix */
	bool link_types; /* it is rocm-smi's table of them */
};

/* "GPU3". Returns the start of the next word, or NULL. */
static const char *scan_gpu(const char *text, size_t *ret_number)
{
	const char *digits = startswith(text, "GPU");
	char *end;

	if (!digits || !isdigit((uint8_t)*digits))
		return NULL;

	unsigned long number = strtoul(digits, &end, 10);
	if (number >= P2P_TABLE_MAX_GPUS || (*end && !isblank((uint8_t)*end)))
		return NULL;
	*ret_number = number;
	return end + strspn(end, BLANKS);
}

/* The number of GPUs that a header names, or 0 for another line. */
static size_t count_columns(const char *line)
{
	size_t count = 0, number;
	const char *next;

	/* Some pastes keep what is left of the header's underlining. */
	line = startswith(line, "[4m") ?: line;
	while ((next = scan_gpu(line, &number)) && number == count) {
		line = next;
		count++;
	}
	return count > 1 || strstr(line, "CPU Affinity") ? count : 0;
}

static enum p2p_cell parse_cell(const char *word)
{
	static const char *const names[] = {
		[P2P_CELL_PIX] = "PIX",   [P2P_CELL_PXB] = "PXB", [P2P_CELL_PHB] = "PHB",
		[P2P_CELL_NODE] = "NODE", [P2P_CELL_SYS] = "SYS", [P2P_CELL_PCIE] = "PCIE",
		[P2P_CELL_XGMI] = "XGMI",
	};

	if (startswith(word, "NV") && isdigit((uint8_t)word[2]))
		return P2P_CELL_NVLINK;
	if (streq(word, "SOC")) /* SYS, in old drivers */
		return P2P_CELL_SYS;
	for (size_t i = 0; i < ELEMENTS(names); i++)
		if (streq(word, names[i]))
			return (enum p2p_cell)i;
	return P2P_CELL_UNKNOWN;
}

static void parse_row(const struct matrix *matrix, struct p2p_facts *facts, size_t row,
		      const char *text)
{
	struct p2p_gpu_table *table = matrix->link_types ? &facts->amd_table : &facts->nvidia_table;

	for (size_t column = 0; column < matrix->columns && *text; column++) {
		size_t length = strcspn(text, BLANKS);
		enum p2p_cell cell = parse_cell(p2p_label("%.*s", (int)length, text).text);

		text += length;
		text += strspn(text, BLANKS);
		if (column == row)
			continue;
		/* Other matrices, of weights or of P2P status, have the same shape. */
		if (!cell || !p2p_table_reach(&facts->arena, table, matrix->columns - 1))
			return;

		uint8_t *stored = &table->gpus.items[row].cells[column];
		if (*stored && *stored != cell)
			facts->incomplete = "two tables of the GPUs contradict each other";
		*stored = (uint8_t)cell;
		table->has_matrix = true;
	}
}

static bool is_first_nvidia_row(const char *line)
{
	size_t number;
	const char *cells = scan_gpu(line, &number);

	return cells && number == 0 && cells[0] == 'X' && isblank((uint8_t)cells[1]);
}

static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct matrix *matrix = state;
	struct p2p_facts *facts = reading->facts;
	size_t columns = count_columns(line), row;
	const char *cells = scan_gpu(line, &row);

	if (columns)
		matrix->columns = columns;
	else if (!cells)
		*matrix = (struct matrix){ .link_types = strstr(line, ROCM_TITLE) };
	else if (row < matrix->columns)
		parse_row(matrix, facts, row, cells);
	else if (is_first_nvidia_row(line))
		facts->incomplete = "a table of nvidia-smi lacks its header line";
	return P2P_LINE_PASSED_ON;
}

static bool detect(const char *line)
{
	return is_first_nvidia_row(line) || strstr(line, ROCM_TITLE);
}

const struct p2p_format p2p_format_smi_matrix = {
	.detect = detect,
	.source = P2P_EXCERPT_SOURCE,
	.state_size = sizeof(struct matrix),
	.parse = parse,
};
