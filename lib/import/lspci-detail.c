/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The indented lines of lspci -v, -vv and -vvv, from pciutils 3.1 on. */

#include "import/lspci-detail.h"

static const char *after(const char *line, const char *marker)
{
	const char *at = strstr(line, marker);

	return at ? at + strlen(marker) : NULL;
}

static uint64_t hex_after(const char *line, const char *marker)
{
	return strtoull(after(line, marker) ?: "", NULL, 16);
}

static uint64_t decimal_after(const char *line, const char *marker)
{
	return strtoull(after(line, marker) ?: "", NULL, 10);
}

/* 32G, 256MB. Sizes past terabytes are not real, and give 0. */
static uint64_t size_at(const char *text)
{
	uint64_t bytes = 0;

	if (text)
		p2p_parse_size(p2p_label("%.*s", (int)strcspn(text, " ,]"), text).text, &bytes);
	return bytes;
}

static uint8_t speed_after(const char *line, const char *marker)
{
	static const char *const speeds[] = { "2.5GT", "5GT", "8GT", "16GT", "32GT", "64GT" };
	const char *text = after(line, marker);

	for (size_t i = 0; text && i < ELEMENTS(speeds); i++)
		if (startswith(text, speeds[i]))
			return (uint8_t)(i + 1);
	return 0;
}

static void parse_memory(struct p2p_lspci_function *function, unsigned index, const char *line)
{
	struct p2p_function *fn = function->fn;
	uint64_t start = hex_after(line, "Memory at ");
	bool wide = strstr(line, "64-bit");

	function->next_bar = index + 1 + wide;
	if (index >= P2P_BARS)
		return;
	fn->bar[index] = (struct p2p_bar){ .assigned = p2p_tristate(start),
					   .start = start,
					   .bytes = size_at(after(line, "[size=")) };
	fn->regs.bar[index].wide = wide;
	fn->regs.bar[index].address = strstr(line, "[virtual]") ? 0 : start;
	fn->regs.bars_read |= strstr(line, "[virtual]") != NULL;
}

static void parse_window(struct p2p_registers *regs, const char *range)
{
	uint64_t base = 0, limit = 0;

	range = p2p_scan_hex(range, UINT64_MAX, &base);
	if (range && *range == '-')
		p2p_scan_hex(range + 1, UINT64_MAX, &limit);
	regs->window = p2p_tristate(base < limit && limit > 0xfffff);
	regs->window_bytes = regs->window == P2P_YES ? limit - base + 1 : 0;
}

static void parse_header(struct p2p_lspci_function *function, const char *line)
{
	struct p2p_function *fn = function->fn;
	const char *region = startswith(line, "Region ");
	const char *plain_window = startswith(line, "Memory behind bridge: ");
	const char *window = startswith(line, "Prefetchable memory behind bridge: ");
	const char *numa = after(line, "NUMA node");

	if (region && strstr(line, "Memory at ")) {
		parse_memory(function, (unsigned)strtoul(region, NULL, 10), line);
	} else if (startswith(line, "Memory at ") || startswith(line, "[virtual] Memory at ")) {
		parse_memory(function, function->next_bar, line);
	} else if (startswith(line, "I/O ports at ")) {
		function->next_bar++;
	} else if (startswith(line, "Bus: primary=")) {
		fn->regs.secondary = (uint8_t)hex_after(line, "secondary=");
		fn->regs.subordinate = (uint8_t)hex_after(line, "subordinate=");
	} else if (plain_window) {
		struct p2p_registers plain = {};

		parse_window(&plain, plain_window);
		fn->regs.plain_window = plain.window == P2P_YES;
	} else if (window) {
		parse_window(&fn->regs, window);
	} else if (startswith(line, "Status: Cap") || startswith(line, "Flags: ")) {
		function->verbose = true;
		function->caps_pending = startswith(line, "Status: Cap+");
		function->caps_listed |= startswith(line, "Status: Cap-") != NULL;
	} else if (startswith(line, "!!! Unknown header type 7f")) {
		fn->regs.gone = true;
	}
	/* The legend of nvidia-smi topo -m, which may follow, speaks of NUMA nodes too. */
	if (numa && (*numa == ':' || *numa == ' ')) {
		numa++;
		fn->numa = (uint32_t)(strtol(numa, NULL, 10) + 1);
	}
	function->iommu_group |= strstr(line, "IOMMU group") != NULL;
}

static enum p2p_type express_type(const char *text)
{
	static const struct {
		const char *words;
		enum p2p_type type;
	} types[] = {
		{ "Root Port", P2P_TYPE_ROOT },
		{ "Upstream Port", P2P_TYPE_UPSTREAM },
		{ "Downstream Port", P2P_TYPE_DOWNSTREAM },
		{ "Root Complex", P2P_TYPE_INTEGRATED },
		{ "Bridge", P2P_TYPE_BRIDGE },
	};

	for (size_t i = 0; i < ELEMENTS(types); i++)
		if (strstr(text, types[i].words))
			return types[i].type;
	return P2P_TYPE_ENDPOINT;
}

/* "[2a0 v1] Access Control Services". Old versions print one that they cannot name as #15. */
static void parse_capability(struct p2p_lspci_function *function, const char *text)
{
	const char *name = after(text, "] ");

	function->section = P2P_IN_OTHER;
	if (text[0] != '[' || !name) /* <access denied> */
		return;
	function->caps_listed = true;
	function->extended |= hex_after(text, "[") >= 0x100;
	if (startswith(name, "Express ")) {
		function->section = P2P_IN_EXPRESS;
		function->fn->regs.type = express_type(name);
	} else if (startswith(name, "Access Control Services") || startswith(name, "#0d")) {
		function->section = P2P_IN_ACS;
		function->acs_named = true;
	} else if (startswith(name, "Physical Resizable BAR") ||
		   startswith(name, "Resizable BAR") || startswith(name, "#15")) {
		function->section = P2P_IN_REBAR;
		function->rebar_named = true;
	} else if (startswith(name, "Single Root I/O")) {
		function->section = P2P_IN_SRIOV;
	} else if (startswith(name, "Advanced Error Reporting")) {
		function->section = P2P_IN_AER;
	}
}

static void parse_express(struct p2p_registers *regs, const char *line)
{
	if (startswith(line, "LnkCap:")) {
		regs->max_speed = speed_after(line, "Speed ");
		regs->max_width = (uint8_t)decimal_after(line, "Width x");
	} else if (startswith(line, "LnkSta:")) {
		regs->speed = speed_after(line, "Speed ");
		regs->width = (uint8_t)decimal_after(line, "Width x");
	} else if (startswith(line, "LnkCtl2:")) {
		regs->target_speed = speed_after(line, "Target Link Speed: ");
	} else if (startswith(line, "AtomicOpsCap:")) {
		regs->completes_atomics =
			p2p_tristate(strstr(line, "32bit+") && strstr(line, "64bit+"));
	}
	regs->link_active |= strstr(line, "DLActive+") != NULL;
	regs->reports_link_active |= strstr(line, "LLActRep+") != NULL;
	regs->tag_completer |= strstr(line, "10BitTagComp+") != NULL;
	if (!strstr(line, "10BitTagReq+"))
		return;

	/* DevCap2 and DevCtl2 both have this flag. Only DevCap2 has 10BitTagComp beside it. */
	if (strstr(line, "10BitTagComp"))
		regs->tag_requester = true;
	else
		regs->tag_enabled = true;
}

/* Sets bit N if names[N] is followed by "+". Returns false if the line lacks the last flag. */
static bool parse_flags(const char *line, const char *const *names, size_t count, uint32_t *ret)
{
	const char *sign = NULL;

	*ret = 0;
	for (size_t bit = 0; bit < count; bit++) {
		if (!names[bit])
			continue;
		sign = after(line, names[bit]);
		if (sign && *sign == '+')
			*ret |= 1U << bit;
	}
	return sign && (*sign == '+' || *sign == '-');
}

static void parse_acs(struct p2p_registers *regs, const char *line)
{
	static const char *const names[] = {
		"SrcValid",    "TransBlk",   "ReqRedir",    "CmpltRedir",
		"UpstreamFwd", "EgressCtrl", "DirectTrans",
	};
	uint32_t bits;

	if (!parse_flags(line, names, ELEMENTS(names), &bits))
		return;
	if (startswith(line, "ACSCap:")) {
		regs->acs_supported = (uint16_t)bits;
	} else if (startswith(line, "ACSCtl:")) {
		regs->acs = P2P_YES;
		regs->acs_control = (uint16_t)bits;
		regs->acs_supported |= bits;
	}
}

static void parse_aer(struct p2p_lspci_function *function, const char *line)
{
	static const char *const uncorrectable[] = {
		[4] = "DLP",
		"SDES",
		[12] = " TLP",
		"FCP",
		"CmpltTO",
		"CmpltAbrt",
		"UnxCmplt",
		"RxOF",
		"MalfTLP",
		"ECRC",
		[21] = "ACSViol",
		"UncorrIntErr",
		[24] = "AtomicOpBlocked",
	};
	static const char
		*const correctable[] = { "RxErr",    [6] = "BadTLP",   "BadDLLP",
					 "Rollover", [12] = "Timeout", [14] = "CorrIntErr",
					 "HeaderOF" };
	struct p2p_registers *regs = &function->fn->regs;
	uint32_t bits;

	/* From pciutils 3.13 on, a register's flags continue on lines that have no label. */
	if (strchr(line, ':'))
		function->aer_register = p2p_label("%.*s", (int)strcspn(line, ":"), line);

	/* The mask's line follows the status's line, and hides the errors that it masks. */
	const char *name = function->aer_register.text;
	if (streq(name, "UESta")) {
		parse_flags(line, uncorrectable, ELEMENTS(uncorrectable), &bits);
		regs->aer_uncorrectable |= bits;
	} else if (streq(name, "UEMsk")) {
		parse_flags(line, uncorrectable, ELEMENTS(uncorrectable), &bits);
		regs->aer_uncorrectable &= ~bits;
	} else if (streq(name, "CESta")) {
		parse_flags(line, correctable, ELEMENTS(correctable), &bits);
		regs->aer_correctable |= bits;
	} else if (streq(name, "CEMsk")) {
		parse_flags(line, correctable, ELEMENTS(correctable), &bits);
		regs->aer_correctable &= ~bits;
	}
}

/* "BAR 1: current size: 256MB, supported: 64MB 128MB 256MB" */
static void parse_rebar(struct p2p_registers *regs, const char *line)
{
	uint64_t index = decimal_after(line, "BAR ");
	const char *sizes = after(line, "supported:");

	if (!startswith(line, "BAR ") || index >= P2P_BARS || !sizes)
		return;
	regs->rebar = P2P_YES;
	regs->bar[index].bytes = size_at(after(line, "current size: "));
	for (sizes = strchr(sizes, ' '); sizes; sizes = strchr(sizes + 1, ' '))
		regs->bar[index].max_bytes = MAX(regs->bar[index].max_bytes, size_at(sizes + 1));
}

static void parse_sriov(struct p2p_lspci_function *function, const char *line)
{
	struct p2p_registers *regs = &function->fn->regs;

	if (startswith(line, "IOVCtl:")) {
		function->vfs_enabled = strstr(line, "Enable+");
	} else if (startswith(line, "Initial VFs:") && function->vfs_enabled) {
		regs->vf_count = (uint16_t)decimal_after(line, "Number of VFs: ");
	} else if (startswith(line, "VF offset:")) {
		regs->vf_offset = (uint16_t)decimal_after(line, "VF offset: ");
		regs->vf_stride = (uint16_t)decimal_after(line, "stride: ");
	}
}

void p2p_lspci_parse_detail(struct p2p_arena *arena, struct p2p_lspci_function *function,
			    const char *line)
{
	struct p2p_function *fn = function->fn;
	const char *capability = startswith(line, "Capabilities:");
	const char *driver = startswith(line, "Kernel driver in use:");

	if (capability) {
		function->text_complete = false;
		function->caps_pending = false;
		parse_capability(function, capability + strspn(capability, " \t"));
	} else if (driver) {
		if (!fn->driver)
			fn->driver = p2p_import(arena, driver + strspn(driver, " \t"));
		function->section = P2P_IN_OTHER;
		function->text_complete = true;
	} else if (function->section == P2P_IN_HEADER) {
		parse_header(function, line);
	} else if (function->section == P2P_IN_EXPRESS) {
		parse_express(&fn->regs, line);
	} else if (function->section == P2P_IN_ACS) {
		parse_acs(&fn->regs, line);
	} else if (function->section == P2P_IN_AER) {
		parse_aer(function, line);
	} else if (function->section == P2P_IN_REBAR) {
		parse_rebar(&fn->regs, line);
	} else if (function->section == P2P_IN_SRIOV) {
		parse_sriov(function, line);
	}
}
