/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>
#include <stdio.h>

#include "import/format.h"
#include "import/smi-table.h"

#define MAX_LINKS 64

/* One GPU's block in -q, or its rows in the plain table. */
struct details {
	p2p_address address;
	const char *model; /* or NULL */
	uint16_t device;
	uint64_t vram, bar1;
	uint8_t speed, max_speed, width, max_width;
};

struct parser {
	LIST(struct details) details;
	struct p2p_label section; /* of -q: the last line that had no value */
	bool in_details, in_links, in_row;
	bool found_no_driver;
	size_t number; /* of the GPU whose links are being listed */
};

/* "GPU 00000000:02:00.0" opens a GPU's details. */
static bool opens_details(const char *line, p2p_address *ret)
{
	const char *rest = startswith(line, "GPU ");

	return rest && p2p_address_parse(rest, ret);
}

/* "GPU 0: NAME (UUID: ...)" opens a GPU's links. */
static bool opens_links(const char *line)
{
	const char *rest = startswith(line, "GPU ");

	if (!rest || !isdigit((uint8_t)rest[0]))
		return false;
	rest += strspn(rest, "0123456789");
	return startswith(rest, ": ") && strstr(rest, " (UUID: ");
}

static void parse_links_heading(struct parser *smi, struct p2p_facts *facts, const char *line)
{
	const char *model = strchr(line, ':') + strlen(": ");
	int length = (int)MAX(strstr(line, " (UUID: ") - model, 0);

	smi->number = strtoul(line + strlen("GPU "), NULL, 10);

	struct p2p_table_gpu *gpu =
		p2p_table_reach(&facts->arena, &facts->tables[P2P_NVIDIA_SMI], smi->number);
	smi->in_links = gpu;
	if (gpu && !gpu->model)
		gpu->model =
			p2p_import(&facts->arena, p2p_format(&facts->arena, "%.*s", length, model));
}

/*
 * "Link 0: 25.781 GB/s", "Link 4: <inactive>" or "Link 0: Remote Device 00000000:07:00.0: Link 46"
 */
static void parse_link(struct p2p_arena *arena, struct p2p_table_gpu *gpu, const char *rest)
{
	p2p_address remote;
	char *state;

	unsigned long number = strtoul(rest, &state, 10);
	if (!startswith(state, ": ") || number >= MAX_LINKS)
		return;

	const char *device = startswith(state, ": Remote Device ");
	if (device && p2p_address_scan(device, &remote)) {
		gpu->links_up |= UINT64_C(1) << number;
		if (gpu->remotes.count < MAX_LINKS && !p2p_addresses_have(gpu->remotes, remote))
			P2P_APPEND(arena, gpu->remotes, remote);
	} else if (strstr(state, " GB/s")) {
		gpu->links_up |= UINT64_C(1) << number;
	} else if (strstr(state, "<inactive>")) {
		gpu->links_down |= UINT64_C(1) << number;
	} else {
		return;
	}
	gpu->links_stated = true;
}

static void parse_links_line(struct parser *smi, struct p2p_facts *facts, const char *line)
{
	struct p2p_table_gpu *gpu = &facts->tables[P2P_NVIDIA_SMI].gpus.items[smi->number];

	if (startswith(line, "Link "))
		parse_link(&facts->arena, gpu, line + strlen("Link "));
	else if (strcasestr(line, "all links are inactive"))
		gpu->links_stated = true;
	else
		smi->in_links = false;
	if (gpu->links_up & gpu->links_down)
		facts->tables[P2P_NVIDIA_SMI].doubt =
			"nvidia-smi shows one NVLink as both up and inactive";
}

/* "Max : 4" or "Current : 16x". N/A gives 0. */
static void parse_link_value(const char *line, const char *value, uint8_t *current, uint8_t *max)
{
	unsigned long number = strtoul(value, NULL, 10);

	if (number > 32)
		return;
	if (startswith(line, "Current "))
		*current = (uint8_t)number;
	else if (startswith(line, "Max "))
		*max = (uint8_t)number;
}

static uint64_t larger_size(uint64_t known, const char *text)
{
	uint64_t bytes = 0;

	p2p_parse_size(text, &bytes);
	return MAX(known, bytes);
}

static void parse_details_line(struct parser *smi, const char *line)
{
	struct details *gpu = &smi->details.items[smi->details.count - 1];
	const char *section = smi->section.text, *value = strstr(line, ": ");
	uint64_t id;

	if (!value) {
		smi->section = p2p_label("%s", line);
		return;
	}
	value += strlen(": ");
	if (startswith(line, "Device Id ") && p2p_scan_hex(value, UINT32_MAX, &id))
		gpu->device = (uint16_t)(id >> 16);
	else if (streq(section, "PCIe Generation"))
		parse_link_value(line, value, &gpu->speed, &gpu->max_speed);
	else if (streq(section, "Link Width"))
		parse_link_value(line, value, &gpu->width, &gpu->max_width);
	/* Each MIG instance has these sections too, so the largest total is the GPU's. */
	else if (startswith(line, "Total") && streq(section, "FB Memory Usage"))
		gpu->vram = larger_size(gpu->vram, value);
	else if (startswith(line, "Total") && streq(section, "BAR1 Memory Usage"))
		gpu->bar1 = larger_size(gpu->bar1, value);
}

/* "|   0  NVIDIA GeForce RTX 3090   Off |   00000000:01:00.0 Off | ..." in the plain table. */
static bool opens_row(const char *line, p2p_address *ret)
{
	const char *bar = line[0] == '|' ? strchr(line + 1, '|') : NULL;

	if (!bar || !isdigit((uint8_t)line[1 + strspn(line + 1, " ")]))
		return false;
	return p2p_address_scan(bar + 1 + strspn(bar + 1, " "), ret);
}

/* The model stands between the GPU's number and its persistence mode. */
static const char *parse_model(struct p2p_reading *reading, const char *line)
{
	char cell[64];

	line += strspn(line, "| ");
	line += strspn(line, "0123456789");
	snprintf(cell, sizeof(cell), "%.*s", (int)strcspn(line, "|"), line);

	char *mode = strrchr(p2p_text_trim(cell), ' ');
	if (!mode)
		return NULL;
	*mode = '\0';
	return p2p_import(&reading->facts->arena, p2p_text_trim(cell));
}

/* "| 30%  35C  P8  20W / 350W |  1MiB / 24576MiB | ..." follows the row that opens a GPU. */
static void parse_memory_row(struct details *gpu, const char *line)
{
	const char *slash = strstr(line, "MiB /");

	if (slash)
		gpu->vram = strtoull(slash + strlen("MiB /"), NULL, 10) * MIB;
}

/* NULL if there are too many, or out of memory. */
static struct details *add_details(struct p2p_reading *reading, struct parser *smi,
				   p2p_address address)
{
	struct details *gpu = NULL;

	if (smi->details.count < P2P_MAX_FUNCTIONS)
		gpu = P2P_PUSH(&reading->scratch, smi->details);
	if (gpu)
		gpu->address = address;
	return gpu;
}

/* "Driver Version   : 580.178.04", at the top of -q and of the plain table. */
static void parse_version(struct p2p_facts *facts, const char *rest)
{
	const char *version = rest + strspn(rest, " :");
	int length = (int)strspn(version, "0123456789.");

	if (length && !facts->host.nvidia_version)
		facts->host.nvidia_version = p2p_format(&facts->arena, "%.*s", length, version);
}

static bool says_no_driver(const char *line)
{
	return startswith(line, "NVIDIA-SMI has failed because it couldn");
}

static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct parser *smi = state;
	struct p2p_facts *facts = reading->facts;
	p2p_address address;

	if (smi->in_row)
		parse_memory_row(&smi->details.items[smi->details.count - 1], line);
	smi->in_row = false;
	smi->found_no_driver |= says_no_driver(line);
	if (opens_details(line, &address)) {
		smi->in_links = false;
		smi->in_details = add_details(reading, smi, address);
	} else if (opens_row(line, &address)) {
		struct details *gpu = add_details(reading, smi, address);

		if (gpu)
			gpu->model = parse_model(reading, line);
		smi->in_row = gpu;
		smi->in_details = false;
	} else if (startswith(line, "| NVIDIA-SMI ") && strstr(line, "Driver Version")) {
		parse_version(facts, strstr(line, "Driver Version") + strlen("Driver Version"));
	} else if (opens_links(line)) {
		smi->in_details = false;
		parse_links_heading(smi, facts, line);
	} else if (startswith(line, "Driver Version ")) {
		parse_version(facts, line + strlen("Driver Version "));
	} else if (smi->in_links) {
		parse_links_line(smi, facts, line);
	} else if (smi->in_details) {
		parse_details_line(smi, line);
	}
	return P2P_LINE_PASSED_ON;
}

static bool detect(const char *line)
{
	p2p_address address;

	return opens_details(line, &address) || opens_row(line, &address) || opens_links(line) ||
	       says_no_driver(line);
}

static void add_gpus(const struct parser *smi, struct p2p_facts *facts)
{
	EACH(details, smi->details) {
		if (p2p_facts_find(facts, details->address) ||
		    facts->functions.count == P2P_TABLE_MAX_GPUS)
			continue;

		struct p2p_function *gpu = p2p_facts_add(facts, details->address);
		if (!gpu)
			return;
		gpu->vendor = P2P_VENDOR_NVIDIA;
		gpu->class_code = 0x030000;
		p2p_facts_sort(facts);
	}
}

static bool has_bar_sizes(const struct p2p_function *gpu)
{
	for (unsigned i = 0; i < P2P_BARS; i++)
		if (gpu->bar[i].bytes || gpu->bar[i].assigned || gpu->regs.bar[i].bytes)
			return true;
	return false;
}

static void assign_details(const struct details *details, struct p2p_function *gpu)
{
	gpu->vram = details->vram ?: gpu->vram;
	gpu->device = gpu->device ?: details->device;
	if (!gpu->device && !gpu->name)
		gpu->name = details->model;
	if (details->bar1 && !has_bar_sizes(gpu))
		gpu->bar[1] = (struct p2p_bar){ .assigned = P2P_YES, .bytes = details->bar1 };
	if (gpu->regs.max_speed || gpu->regs.gone)
		return;
	gpu->regs.speed = details->speed;
	gpu->regs.max_speed = details->max_speed;
	gpu->regs.width = details->width;
	gpu->regs.max_width = details->max_width;
}

static bool may_be_same_model(const struct details *details, const struct p2p_function *gpu)
{
	return !details->device || !gpu->device || gpu->id_guessed || gpu->regs.gone ||
	       details->device == gpu->device;
}

/* Fills in what lspci left out. */
static int finish(struct p2p_reading *reading, void *state)
{
	const struct parser *smi = state;
	struct p2p_facts *facts = reading->facts;

	if (!reading->has_lspci)
		add_gpus(smi, facts);
	EACH(fn, facts->functions)
		if (smi->found_no_driver && (*fn)->vendor == P2P_VENDOR_NVIDIA && !(*fn)->driver)
			(*fn)->shown_driverless = true;
	EACH(details, smi->details) {
		struct p2p_function *gpu = p2p_facts_edit(facts, details->address);

		if (gpu && may_be_same_model(details, gpu))
			assign_details(details, gpu);
		else
			facts->incomplete = "nvidia-smi shows a GPU that lspci's output does not";
	}
	return 0;
}

const struct p2p_format p2p_format_nvidia_smi = {
	.detect = detect,
	.source = P2P_EXCERPT_SOURCE,
	.state_size = sizeof(struct parser),
	.parse = parse,
	.finish = finish,
};
