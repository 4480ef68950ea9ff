/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Splits pasted text into functions, and joins what their text and their hex rows say. */

#include <ctype.h>
#include <linux/pci_regs.h>
#include <search.h>

#include "source/bug-report.h"
#include "source/lspci.h"
#include "source/names.h"

#define CONFIG_BYTES 4096
#define ROW_BYTES 16
#define MAX_LINE 8192 /* no line of any format we read is longer */

struct parser {
	struct p2p_snapshot *snap;
	struct p2p_arena scratch;
	LIST(struct p2p_lspci_function *) functions;
	void *by_address; /* a bug report lists each function several times */
	struct p2p_bug_report report;

	struct p2p_lspci_function *current;
	uint8_t config[CONFIG_BYTES];
	bool has_row[CONFIG_BYTES / ROW_BYTES];
	unsigned rows;
	unsigned rows_before; /* of the function before */
	bool verbose_before;
	const char *last_line; /* the current function's, unless something has closed it */
	const char *flaw;      /* what is wrong with the file as far as it has been read */
	bool cut;              /* the last function ends early */
};

static bool config_read(void *source, unsigned offset, uint32_t *ret)
{
	const struct parser *p = source;
	const uint8_t *bytes = &p->config[offset];

	*ret = (uint32_t)bytes[3] << 24 | bytes[2] << 16 | bytes[1] << 8 | bytes[0];
	return p->has_row[offset / ROW_BYTES];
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

		int high = p2p_hex_digit(line[0]), low = high < 0 ? -1 : p2p_hex_digit(line[1]);
		if (low < 0)
			return false;
		row[i] = (uint8_t)(high << 4 | low);
	}
	memcpy(&p->config[offset], row, sizeof(row));
	p->rows += !p->has_row[offset / ROW_BYTES];
	p->has_row[offset / ROW_BYTES] = true;
	return true;
}

/* -v lists BARs without their numbers, so its guesses may be off. The registers tell. */
static void place_bars(struct p2p_device *dev)
{
	struct p2p_bar listed[P2P_BARS];

	memcpy(listed, dev->bar, sizeof(listed));
	for (unsigned from = 0; from < P2P_BARS; from++)
		for (unsigned to = 0; to < P2P_BARS; to++)
			if (to != from && listed[from].start &&
			    listed[from].start == dev->regs.bar[to].address &&
			    listed[from].start != dev->regs.bar[from].address) {
				if (dev->bar[from].start == listed[from].start)
					dev->bar[from] = (struct p2p_bar){};
				dev->bar[to] = listed[from];
			}
}

static void decode_rows(struct parser *p, struct p2p_lspci_function *function)
{
	struct p2p_device *dev = function->dev;
	struct p2p_registers alone = {};

	/* A virtual function's ID reads as all ones, but unlike a dead device it has a class. */
	if (p->has_row[0] && memcmp(p->config, "\xff\xff\xff\xff", 4) == 0 &&
	    p->config[11] != 0xff) {
		dev->virtual_function = true;
		return;
	}
	p2p_registers_decode(&alone, P2P_READ_ALL, config_read, p);
	p2p_registers_decode(&dev->regs, P2P_READ_ALL, config_read, p);
	function->acs_from_hex |= alone.acs == P2P_YES;
	function->listed |= alone.type != P2P_TYPE_UNKNOWN;
	function->extended |=
		p->has_row[256 / ROW_BYTES] && memcmp(&p->config[256], "\0\0\0\0", 4) != 0;
	function->acs_named |= p->rows > 256 / ROW_BYTES && dev->regs.acs == P2P_UNKNOWN;
	function->rebar_named |= p->rows > 256 / ROW_BYTES && dev->regs.rebar == P2P_UNKNOWN;
	if (alone.vendor) {
		dev->vendor = alone.vendor;
		dev->device = alone.device;
		dev->class_code = alone.class_code;
	}
	place_bars(dev);
}

/* Whether the current function lacks what it, or the one before it, promised. */
static bool ends_early(const struct parser *p)
{
	const struct p2p_lspci_function *function = p->current;
	const struct p2p_registers *regs = &function->dev->regs;

	if (p->rows)
		return p->rows != 4 && p->rows != 8 && p->rows != 16 && p->rows != 256;
	if (p->rows_before || (p->verbose_before && !function->verbose && !regs->gone))
		return true;
	if (function->closed)
		return false;
	return function->promised || (function->section == P2P_IN_ACS && regs->acs != P2P_YES) ||
	       (function->section == P2P_IN_EXPRESS && regs->type != P2P_TYPE_INTEGRATED &&
		!regs->max_speed);
}

/* What follows `a` in `b`, or NULL. Any two numbers count as equal, and so do + and -. */
static const char *rest_after_like(const char *a, const char *b)
{
	static const char digits[] = "0123456789abcdef";

	while (*a && *b) {
		size_t in_a = strspn(a, digits), in_b = strspn(b, digits);

		if (!(in_a && in_b) && *a != *b && !(strchr("+-", *a) && strchr("+-", *b)))
			return NULL;
		a += in_a && in_b ? in_a : 1;
		b += in_a && in_b ? in_b : 1;
	}
	return *a ? NULL : b;
}

/* A last line that elsewhere in the file always goes on has been cut. */
static bool is_partial(const struct p2p_buffer *text, const char *last)
{
	bool partial = false;

	for (const char *line = text->data; line < last; line += strlen(line) + 1) {
		const char *rest = rest_after_like(last, line);

		if (rest && (!*rest || *rest == ','))
			return false;
		partial |= rest != NULL;
	}
	return partial;
}

static void close_function(struct parser *p)
{
	if (!p->current)
		return;
	p->cut = ends_early(p);
	p->rows_before = p->rows;
	p->verbose_before = p->current->verbose;
	if (p->rows)
		decode_rows(p, p->current);
	memset(p->has_row, 0, sizeof(p->has_row));
	p->rows = 0;
	p->current = NULL;
}

static int function_compare(const void *a, const void *b)
{
	return COMPARE(((const struct p2p_lspci_function *)a)->dev->address,
		       ((const struct p2p_lspci_function *)b)->dev->address);
}

static int open_function(struct parser *p, p2p_address address, const char *rest,
			 struct p2p_error *err)
{
	const struct p2p_lspci_function key = { .dev = &(struct p2p_device){ .address = address } };
	struct p2p_lspci_function **found = tfind(&key, &p->by_address, function_compare),
				  *function = found ? *found : NULL;

	if (p->current)
		p->current->closed = true;
	close_function(p);
	if (!function) {
		if (p->functions.count == P2P_MAX_FUNCTIONS)
			return p2p_fail(err, -E2BIG, "more than the limit of %d PCI functions",
					P2P_MAX_FUNCTIONS);
		function = p2p_alloc(&p->scratch, 1, sizeof(*function));
		if (!function || !(function->dev = p2p_snapshot_add(p->snap, address)) ||
		    !tsearch(function, &p->by_address, function_compare))
			return p2p_fail_memory(err);
		P2P_APPEND(&p->scratch, p->functions, function);
	}
	function->section = P2P_IN_HEADER;
	function->next_bar = 0;
	function->closed = false;
	p2p_lspci_parse_heading(&p->snap->arena, function->dev, rest);
	p->current = function;
	return 0;
}

static int parse_line(struct parser *p, const char *line, struct p2p_error *err)
{
	p2p_address address;
	const char *rest;

	p->last_line = NULL;
	if (p->current && parse_row(p, line))
		return 0;
	if (p2p_lspci_is_heading(line, &address, &rest))
		return open_function(p, address, rest, err);
	if ((rest = p2p_address_scan(line, &address)) && *rest == '/') {
		p->flaw = "lspci -P leaves out the bus numbers";
		close_function(p);
	}
	/* Some forums put an empty line after every line, so only a report's rule ends a block. */
	if (p->current && (!line[0] || startswith(line, "____")))
		p->current->closed = true;
	if (startswith(line, "____")) {
		close_function(p);
		p->rows_before = p->verbose_before = false;
	}
	if (p->current && line[0]) {
		p2p_lspci_parse_detail(&p->snap->arena, p->current, line);
		p->last_line = p->current->closed ? NULL : line;
	}
	p2p_bug_report_line(&p->report, p->snap, line);
	return 0;
}

/* Turns "not mentioned" into "not there", where the file would have mentioned it. */
static void conclude(const struct p2p_hardware *hw, struct p2p_lspci_function *function,
		     bool file_has_extended)
{
	struct p2p_device *dev = function->dev;
	struct p2p_registers *regs = &dev->regs;
	bool whole = function->listed && function->closed, known_switch = false;

	EACH(family, hw->families)
		known_switch |= p2p_device_in(dev, family->ids);
	if (whole && regs->type == P2P_TYPE_UNKNOWN)
		regs->type = P2P_TYPE_CONVENTIONAL;
	whole &= regs->type == P2P_TYPE_CONVENTIONAL || function->extended ||
		 (file_has_extended && !known_switch);
	if (whole && regs->acs == P2P_UNKNOWN && !function->acs_named)
		regs->acs = P2P_NO;
	if (whole && regs->rebar == P2P_UNKNOWN && !function->rebar_named)
		regs->rebar = P2P_NO;
	for (unsigned i = 0; function->verbose && i < P2P_BARS; i++)
		if (dev->bar[i].assigned == P2P_UNKNOWN && !regs->bars_read &&
		    (function->closed || function->listed))
			dev->bar[i].assigned = P2P_NO;

	regs->vendor = dev->vendor;
	regs->device = dev->device;
	dev->acs_misplaced = regs->acs == P2P_YES && !function->acs_from_hex &&
			     p2p_acs_control_offset(regs) != PCI_ACS_CTRL;
}

/*
 * With no word from the kernel, an empty BAR may be unassigned or wiped by a reset. If all of them
 * are empty though the bridge above has room, it is the reset.
 */
static void recognise_reset(struct p2p_device *dev)
{
	for (unsigned i = 0; i < P2P_BARS; i++)
		if (dev->regs.bar[i].address || dev->bar[i].bytes)
			return;
	for (unsigned i = 0; dev->parent && i < P2P_BARS; i++)
		if (dev->regs.bar[i].bytes &&
		    dev->regs.bar[i].bytes <= dev->parent->regs.window_bytes) {
			dev->bar[i].assigned = P2P_YES;
			dev->regs.bars_read = true;
		}
}

static const char *find_missing(struct p2p_snapshot *snap)
{
	EACH(item, snap->devices) {
		const struct p2p_device *dev = *item;

		if (!dev->vendor &&
		    (dev->class_code >> 16 == 0x03 || dev->class_code >> 16 == 0x12))
			return p2p_format(
				&snap->arena,
				"the maker of %s cannot be told, as when long lines are wrapped",
				dev->label);
		if (dev->gap)
			return p2p_format(&snap->arena,
					  "the file does not show the bridge above %s", dev->label);
		if (!dev->children && dev->regs.secondary && !snap->host.virtual_machine &&
		    (dev->regs.type == P2P_TYPE_UPSTREAM ||
		     (dev->regs.link_active && dev->regs.window == P2P_YES)))
			return p2p_format(&snap->arena, "the file does not show what is below %s",
					  dev->label);
	}
	return snap->devices.items[0]->address & 0xff00 ? "the file does not start at bus 00"
							: NULL;
}

static void finish(struct parser *p, const struct p2p_hardware *hw)
{
	struct p2p_snapshot *snap = p->snap;
	bool extended = false, groups = false;

	p2p_snapshot_sort(snap);
	p2p_names_identify(hw, snap);
	EACH(function, p->functions) {
		extended |= (*function)->extended;
		groups |= (*function)->iommu_group;
	}
	EACH(function, p->functions)
		conclude(hw, *function, extended);
	p2p_bug_report_finish(&p->report, snap, groups);
	p2p_snapshot_resolve(snap, hw);
	EACH(dev, snap->devices)
		recognise_reset(*dev);
	snap->incomplete = p->cut ? "the file is cut off" : p->flaw ?: find_missing(snap);
}

static void keep(void *node)
{
}

static void parser_done(struct parser *p)
{
	tdestroy(p->by_address, keep);
	p->snap->arena.failed |= p->scratch.failed;
	p2p_arena_done(&p->scratch);
}

int p2p_lspci_parse(struct p2p_buffer *text, const struct p2p_hardware *hw,
		    struct p2p_snapshot *snap, struct p2p_error *err)
{
	AUTO(parser_done) struct parser p = { .snap = snap };

	snap->source = P2P_SOURCE_LSPCI;
	for (char *line = text->data, *end; line < text->data + text->size; line = end + 1) {
		end = strchrnul(line, '\n');
		*end = '\0';

		int r = end - line > MAX_LINE ? 0 : parse_line(&p, p2p_text_trim(line), err);
		if (r < 0)
			return r;
	}
	close_function(&p);
	p.cut = p.cut || (p.last_line && is_partial(text, p.last_line));
	if (!snap->devices.count)
		return p2p_fail(
			err, -EINVAL,
			"no PCI device found; expected a 'p2pctl capture', the output of 'sudo lspci -nnDvvvxxxx', or an nvidia-bug-report.log.gz");
	finish(&p, hw);
	return 0;
}
