/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Splits pasted text into functions, and joins what their text and their hex rows say. */

#include <ctype.h>
#include <linux/pci_regs.h>
#include <search.h>

#include "import/format.h"
#include "import/identify.h"
#include "import/lspci-detail.h"
#include "import/lspci-heading.h"
#include "import/lspci-tree.h"
#include "import/merge.h"

#define CONFIG_BYTES 4096
#define ROW_BYTES 16
#define MAX_DETAIL_LINE 256
#define CLASS_BRIDGE 0x060400
#define CLASS_DISPLAY 0x030000
#define CLASS_NETWORK 0x020000
#define CLASS_UNASSIGNED 0xff0000
#define VENDOR_MELLANOX 0x15b3

struct parser {
	struct p2p_facts *facts;
	struct p2p_arena *scratch;
	LIST(struct p2p_lspci_function *) functions;
	void *by_address; /* a bug report lists each function several times */
	struct p2p_lspci_tree tree;

	struct p2p_lspci_function *current;
	struct p2p_function earlier; /* the current function, as its earlier blocks showed it */
	uint8_t config[CONFIG_BYTES];
	bool has_row[CONFIG_BYTES / ROW_BYTES];
	unsigned rows;
	unsigned previous_rows; /* of the previous function */
	bool previous_verbose;
	const char *last_line;      /* of the current function; NULL once its text is complete */
	const char *format_problem; /* why this form of output cannot show the whole machine */
	const char *first_line;
	bool truncated; /* the last function ends early */
	bool any_file_truncated, saw_tree;
};

static bool config_read(void *source, unsigned offset, uint32_t *ret)
{
	const struct parser *p = source;
	const uint8_t *bytes = &p->config[offset];

	*ret = (uint32_t)bytes[3] << 24 | bytes[2] << 16 | bytes[1] << 8 | bytes[0];
	return p->has_row[offset / ROW_BYTES];
}

/* Rows are most of a bug report, and strtoull() for each byte makes reading it a fifth slower. */
static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20; /* to lower case */
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* "1f0: 00 11 ...". A row that is cut short is left out whole. */
static bool parse_row(struct parser *p, const char *line)
{
	uint8_t row[ROW_BYTES];
	uint64_t offset;

	line = p2p_scan_hex(line, CONFIG_BYTES - 1, &offset);
	if (!line || line[0] != ':' || !isblank((uint8_t)line[1]) || offset % ROW_BYTES)
		return false;
	line++;
	for (unsigned i = 0; i < ROW_BYTES; i++, line += 2) {
		while (*line == ' ' || *line == '\t')
			line++;

		int high = hex_digit(line[0]);
		if (high < 0)
			return false;
		int low = hex_digit(line[1]);
		if (low < 0)
			return false;
		row[i] = (uint8_t)(high << 4 | low);
	}
	memcpy(&p->config[offset], row, sizeof(row));
	p->rows += !p->has_row[offset / ROW_BYTES];
	p->has_row[offset / ROW_BYTES] = true;
	return true;
}

/* lspci -v does not number BARs. Move each to the register that holds its address. */
static void place_bars(struct p2p_function *fn)
{
	struct p2p_bar listed[P2P_BARS];

	memcpy(listed, fn->bar, sizeof(listed));
	for (unsigned from = 0; from < P2P_BARS; from++)
		for (unsigned to = 0; to < P2P_BARS; to++)
			if (to != from && listed[from].start &&
			    listed[from].start == fn->regs.bar[to].address &&
			    listed[from].start != fn->regs.bar[from].address) {
				if (fn->bar[from].start == listed[from].start)
					fn->bar[from] = (struct p2p_bar){};
				fn->bar[to] = listed[from];
			}
}

static void decode_rows(struct parser *p, struct p2p_lspci_function *function)
{
	struct p2p_function *fn = function->fn;
	struct p2p_registers from_hex = {};
	uint32_t window;

	/* A virtual function's ID reads as all ones, but unlike a dead device it has a class. */
	if (p->has_row[0] && memcmp(p->config, "\xff\xff\xff\xff", 4) == 0 &&
	    p->config[11] != 0xff) {
		fn->virtual_function = true;
		return;
	}
	p2p_registers_decode(&from_hex, P2P_READ_ALL, config_read, p);
	p2p_registers_decode(&fn->regs, P2P_READ_ALL, config_read, p);
	function->acs_from_hex |= from_hex.acs == P2P_YES;
	function->caps_listed |= from_hex.type != P2P_TYPE_UNKNOWN;
	function->extended |=
		p->has_row[256 / ROW_BYTES] && memcmp(&p->config[256], "\0\0\0\0", 4) != 0;
	function->acs_named |= p->rows > 256 / ROW_BYTES && fn->regs.acs == P2P_UNKNOWN;
	function->rebar_named |= p->rows > 256 / ROW_BYTES && fn->regs.rebar == P2P_UNKNOWN;
	if (from_hex.vendor) {
		fn->vendor = from_hex.vendor;
		fn->device = from_hex.device;
		fn->class_code = from_hex.class_code;
	}
	if (p2p_function_is_bridge(fn) && config_read(p, PCI_MEMORY_BASE, &window))
		fn->regs.plain_window = window && (window & 0xfff0) <= window >> 16;
	place_bars(fn);
}

/* Whether the current function has less than its own lines, or the previous function, imply. */
static bool ends_early(const struct parser *p)
{
	const struct p2p_lspci_function *function = p->current;
	const struct p2p_registers *regs = &function->fn->regs;

	if (p->rows)
		return p->rows != 4 && p->rows != 8 && p->rows != 16 && p->rows != 256;
	if (p->previous_rows || (p->previous_verbose && !function->verbose && !regs->gone))
		return true;
	if (function->text_complete)
		return false;
	if (function->caps_pending)
		return true;
	if (function->section == P2P_IN_ACS)
		return regs->acs != P2P_YES;
	if (function->section == P2P_IN_EXPRESS)
		return regs->type != P2P_TYPE_INTEGRATED && !regs->max_speed;
	return false;
}

/* Like startswith(line, prefix), but any two numbers count as equal, and so do + and -. */
static const char *skip_similar_prefix(const char *prefix, const char *line)
{
	static const char digits[] = "0123456789abcdef";

	while (*prefix && *line) {
		size_t prefix_digits = strspn(prefix, digits);
		size_t line_digits = strspn(line, digits);
		bool both_signs = strchr("+-", *prefix) && strchr("+-", *line);

		if (prefix_digits && line_digits) {
			prefix += prefix_digits;
			line += line_digits;
		} else if (*prefix == *line || both_signs) {
			prefix++;
			line++;
		} else {
			return NULL;
		}
	}
	return *prefix ? NULL : line;
}

/* The last line is truncated if there are earlier lines like it, and all of them are longer. */
static bool last_line_is_truncated(const char *first, const char *last)
{
	bool partial = false;

	if (strlen(last) > MAX_DETAIL_LINE)
		return false;
	for (const char *line = first, *next; line < last; line = next) {
		next = line + strlen(line) + 1;

		const char *rest = skip_similar_prefix(last, line);

		if (rest && (!*rest || *rest == ','))
			return false;
		partial |= rest != NULL;
	}
	return partial;
}

static int close_function(struct parser *p, struct p2p_error *err)
{
	if (!p->current)
		return 0;
	p->truncated = ends_early(p);
	p->previous_rows = p->rows;
	p->previous_verbose = p->current->verbose;
	if (p->rows)
		decode_rows(p, p->current);
	memset(p->has_row, 0, sizeof(p->has_row));
	p->rows = 0;
	return p2p_function_check_same(&p->earlier, STEAL(p->current)->fn, err);
}

static int end_file(struct p2p_reading *reading, void *state)
{
	struct parser *p = state;

	int r = close_function(p, reading->err);
	if (r < 0)
		return r;
	if (p->truncated || (p->last_line && last_line_is_truncated(p->first_line, p->last_line)))
		p->any_file_truncated = true;
	if (p->tree.damaged || p->tree.depth)
		p->format_problem = "the drawing of lspci -t is cut or damaged";
	p->tree = (struct p2p_lspci_tree){};
	p->first_line = NULL;
	p->last_line = NULL;
	p->previous_rows = 0;
	p->previous_verbose = false;
	return 0;
}

static int function_compare(const void *a, const void *b)
{
	return COMPARE(((const struct p2p_lspci_function *)a)->fn->address,
		       ((const struct p2p_lspci_function *)b)->fn->address);
}

static struct p2p_lspci_function *find_function(const struct parser *p, p2p_address address)
{
	struct p2p_function fn = { .address = address };
	const struct p2p_lspci_function key = { .fn = &fn };
	struct p2p_lspci_function **found = tfind(&key, &p->by_address, function_compare);

	return found ? *found : NULL;
}

static int find_or_add_function(struct parser *p, p2p_address address,
				struct p2p_lspci_function **ret, struct p2p_error *err)
{
	struct p2p_lspci_function *function = find_function(p, address);

	if (function) {
		*ret = function;
		return 0;
	}
	if (p->functions.count == P2P_MAX_FUNCTIONS)
		return p2p_fail(err, -E2BIG, "more than the limit of %d PCI functions",
				P2P_MAX_FUNCTIONS);
	function = p2p_alloc(p->scratch, 1, sizeof(*function));
	if (!function)
		return p2p_fail_memory(err);
	function->fn = p2p_facts_add(p->facts, address);
	if (!function->fn || !tsearch(function, &p->by_address, function_compare))
		return p2p_fail_memory(err);
	P2P_APPEND(p->scratch, p->functions, function);
	*ret = function;
	return 0;
}

static int add_node(struct parser *p, const struct p2p_tree_node *node, struct p2p_error *err)
{
	struct p2p_lspci_function *function;

	int r = find_or_add_function(p, node->address, &function, err);
	if (r < 0)
		return r;

	struct p2p_function *fn = function->fn;
	const struct p2p_function earlier = *fn;
	if (node->name)
		function->name_in_tree = p2p_format(p->scratch, "%s", node->name);
	if (node->is_bridge && !fn->class_code)
		fn->class_code = CLASS_BRIDGE;
	if (node->secondary) {
		fn->regs.secondary = node->secondary;
		fn->regs.subordinate = MAX(fn->regs.subordinate, node->subordinate);
	}
	return p2p_function_check_same(&earlier, fn, err);
}

/* Adds the bridges of a -PP heading, "00:01.1/01:00.0/02:00.0 ...", which ends at `last`. */
static int parse_path(struct parser *p, const char *line, p2p_address last, struct p2p_error *err)
{
	p2p_address bridge, below;
	const char *rest = p2p_address_scan(line, &bridge);

	while (rest && *rest == '/') {
		rest = p2p_address_scan(rest + 1, &below);
		if (!rest)
			break;

		const struct p2p_lspci_function *known = find_function(p, bridge);
		struct p2p_tree_node node = {
			.address = bridge,
			.is_bridge = true,
			.secondary = (uint8_t)P2P_BUS(below),
			.subordinate = (uint8_t)P2P_BUS(last),
		};

		/* Virtual functions may lie on a later bus than the bridge's secondary one. */
		if (known && known->fn->regs.secondary)
			node.secondary = known->fn->regs.secondary;

		int r = add_node(p, &node, err);
		if (r < 0)
			return r;
		bridge = P2P_ADDRESS(P2P_DOMAIN(last), P2P_BUS(below), P2P_DEVFN(below));
	}
	return 0;
}

static int parse_tree_line(struct parser *p, const char *cursor, struct p2p_error *err)
{
	struct p2p_tree_node node;

	p->saw_tree = true;
	while (p2p_lspci_tree_next(&p->tree, &cursor, &node)) {
		int r = add_node(p, &node, err);
		if (r < 0)
			return r;
	}
	return 0;
}

static int open_function(struct parser *p, p2p_address address, const char *rest,
			 struct p2p_error *err)
{
	struct p2p_lspci_function *function;

	if (p->current)
		p->current->text_complete = true;

	int r = close_function(p, err);
	if (r < 0)
		return r;
	r = find_or_add_function(p, address, &function, err);
	if (r < 0)
		return r;
	function->listed = true;
	p->earlier = *function->fn;
	function->section = P2P_IN_HEADER;
	function->next_bar = 0;
	function->text_complete = false;
	p2p_lspci_parse_heading(&p->facts->arena, function->fn, rest);
	p->current = function;
	return 0;
}

/* A line between functions or within one. Other formats may know it too. */
static int parse_other_line(struct parser *p, const char *line, struct p2p_error *err)
{
	bool ends_section = startswith(line, "____");

	/* Some forums double-space text, so only a bug report's ____ line closes the function. */
	if (p->current && (!line[0] || ends_section))
		p->current->text_complete = true;
	if (ends_section) {
		int r = close_function(p, err);
		if (r < 0)
			return r;
		p->previous_rows = 0;
		p->previous_verbose = false;
	}
	if (!line[0])
		return P2P_LINE_TAKEN;
	if (p->current) {
		p2p_lspci_parse_detail(&p->facts->arena, p->current, line);
		p->last_line = p->current->text_complete ? NULL : line;
	}
	return P2P_LINE_PASSED_ON;
}

static int taken_unless_failed(int r)
{
	return r < 0 ? r : P2P_LINE_TAKEN;
}

static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct parser *p = state;
	struct p2p_error *err = reading->err;
	p2p_address address;
	const char *rest;

	p->facts = reading->facts;
	p->scratch = &reading->scratch;
	p->first_line = p->first_line ?: line;
	p->last_line = NULL;
	if (p->current && parse_row(p, line))
		return P2P_LINE_TAKEN;
	if (p2p_lspci_is_heading(line, &address, &rest)) {
		int r = open_function(p, address, rest, err);

		return r < 0 ? r : taken_unless_failed(parse_path(p, line, address, err));
	}
	rest = p2p_lspci_tree_line(&p->tree, line);
	if (rest)
		return taken_unless_failed(parse_tree_line(p, rest, err));
	rest = p2p_address_scan(line, &address);
	if (rest && *rest == '/') {
		p->format_problem = "lspci -P leaves out the bus numbers";
		return taken_unless_failed(close_function(p, err));
	}
	return parse_other_line(p, line, err);
}

/* Turns "not mentioned" into "not there", where the file would have mentioned it. */
static void infer_absent_features(const struct p2p_hardware *hw,
				  struct p2p_lspci_function *function, bool file_has_extended)
{
	struct p2p_function *fn = function->fn;
	struct p2p_registers *regs = &fn->regs;
	bool all_caps_seen = function->caps_listed && function->text_complete;
	bool known_switch = false;

	EACH(family, hw->families)
		known_switch |= p2p_function_in(fn, family->ids);
	if (all_caps_seen && regs->type == P2P_TYPE_UNKNOWN)
		regs->type = P2P_TYPE_CONVENTIONAL;
	all_caps_seen &= regs->type == P2P_TYPE_CONVENTIONAL || function->extended ||
			 (file_has_extended && !known_switch);
	if (all_caps_seen && regs->acs == P2P_UNKNOWN && !function->acs_named)
		regs->acs = P2P_NO;
	if (all_caps_seen && regs->rebar == P2P_UNKNOWN && !function->rebar_named)
		regs->rebar = P2P_NO;
	for (unsigned i = 0; function->verbose && i < P2P_BARS; i++)
		if (fn->bar[i].assigned == P2P_UNKNOWN && !regs->bars_read &&
		    (function->text_complete || function->caps_listed))
			fn->bar[i].assigned = P2P_NO;

	regs->vendor = fn->vendor;
	regs->device = fn->device;
	/* Where ACS control is not at its standard offset, lspci's text shows another register. */
	if (regs->acs == P2P_YES && !function->acs_from_hex &&
	    p2p_acs_control_offset(regs) != PCI_ACS_CTRL)
		regs->acs = P2P_UNKNOWN;
}

/* lspci -tv prints no class, so GPUs and NICs are recognised by their vendor and address. */
static uint32_t guess_class(const struct p2p_hardware *hw, const struct p2p_function *fn)
{
	if (fn->vendor == VENDOR_MELLANOX)
		return CLASS_NETWORK;
	if (!P2P_BUS(fn->address) || P2P_DEVFN(fn->address) || p2p_function_in(fn, hw->nvswitches))
		return 0;
	if (fn->vendor == P2P_VENDOR_NVIDIA || fn->vendor == P2P_VENDOR_AMD)
		return CLASS_DISPLAY;
	return p2p_hardware_model(hw, fn) ? CLASS_DISPLAY : 0;
}

static void identify_functions(struct parser *p, const struct p2p_hardware *hw)
{
	EACH(item, p->functions) {
		struct p2p_function *fn = (*item)->fn;

		if ((*item)->listed || !(*item)->name_in_tree)
			continue;
		p2p_lspci_parse_name(&p->facts->arena, fn, (*item)->name_in_tree);
		fn->class_code = fn->class_code ?: CLASS_UNASSIGNED;
	}
	p2p_identify_by_name(hw, p->facts);
	EACH(item, p->functions) {
		struct p2p_function *fn = (*item)->fn;

		fn->rdma_by_maker =
			fn->vendor == VENDOR_MELLANOX && !(*item)->verbose && !fn->driver;
		if ((*item)->listed)
			continue;
		if (fn->class_code == CLASS_UNASSIGNED)
			fn->class_code = guess_class(hw, fn);
		if (!p->format_problem)
			p->format_problem = p2p_format(
				&p->facts->arena, "the file has only the place of %s in the tree",
				fn->label);
	}
}

static int finish(struct p2p_reading *reading, void *state)
{
	struct parser *p = state;
	bool extended = false, shows_drivers = false;

	if (!p->functions.count && p->saw_tree)
		return p2p_fail(
			reading->err, -EINVAL,
			"no PCI device found; what looks like lspci's output is cut or damaged");
	if (!p->functions.count)
		return 0;

	p2p_facts_sort(p->facts);
	identify_functions(p, reading->hw);
	EACH(function, p->functions) {
		extended |= (*function)->extended;
		shows_drivers |= (*function)->fn->driver != NULL;
		p->facts->host.iommu_groups |= (*function)->iommu_group;
	}
	EACH(item, p->functions) {
		struct p2p_lspci_function *function = *item;

		infer_absent_features(reading->hw, function, extended);
		/* Output that was decoded from a dump, or filtered by grep, names no driver at all.
		 */
		function->fn->shown_driverless = shows_drivers && function->verbose &&
						 function->text_complete && !function->fn->driver;
	}
	/* A drawing ends with its last root bus, so a cut in it shows. */
	p->facts->may_be_cut = !p->saw_tree;
	reading->has_lspci = true;
	reading->lspci_damage = p->any_file_truncated ? "the file is cut off" : p->format_problem;
	return 0;
}

/* tdestroy() needs a function to free each node with, but the arena owns them. */
static void free_nothing(void *node)
{
}

static void done(void *state)
{
	tdestroy(((struct parser *)state)->by_address, free_nothing);
}

static bool is_heading(const char *line)
{
	p2p_address address;
	const char *rest;

	return p2p_lspci_is_heading(line, &address, &rest);
}

const struct p2p_format p2p_format_lspci = {
	.detect = is_heading,
	.source = P2P_TEXT_SOURCE("Save the whole output again as root, or use 'p2pctl capture':"),
	.state_size = sizeof(struct parser),
	.parse = parse,
	.end_file = end_file,
	.finish = finish,
	.done = done,
};

/* The parser above reads the drawing too, since both describe the same functions. */
const struct p2p_format p2p_format_lspci_tree = {
	.detect = p2p_lspci_tree_starts,
	.source = P2P_EXCERPT_SOURCE,
};
