/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <fnmatch.h>

#include "boot/acs-option.h"
#include "boot/audit.h"
#include "boot/suggest.h"

#define REMOVE "It is harmless, but misleads. 'p2pctl cmdline' prints the line without it."

/* What the kernel's parsers take, as globs: pci_setup(), x86's pcibios_setup() and the IOMMUs'. */
static const char *const pci_options[] = {
	"",
	"nomsi",
	"noats*",
	"noaer",
	"earlydump",
	"realloc",
	"realloc=o[nf]*",
	"nodomains",
	"noari*",
	"notph*",
	"cbiosize=*",
	"cbmemsize=*",
	"resource_alignment=*",
	"ecrc=*",
	"hpiosize=*",
	"hpmmiosize=*",
	"hpmmioprefsize=*",
	"hpmemsize=*",
	"hpbussize=*",
	"pcie_bus_tune_off*",
	"pcie_bus_safe*",
	"pcie_bus_perf*",
	"pcie_bus_peer2peer*",
	"pcie_scan_all*",
	"off",
	"bfsort",
	"nobfsort",
	"bios",
	"nobios",
	"biosirq",
	"pirqaddr=*",
	"conf1",
	"conf2",
	"nommconf",
	"check_enable_amd_mmconf",
	"noacpi",
	"noearly",
	"usepirqmask",
	"irqmask=*",
	"lastbus=*",
	"rom",
	"norom",
	"nobar",
	"assign-busses",
	"use_crs",
	"nocrs",
	"use_e820",
	"no_e820",
	"big_root_window",
	"routeirq",
	"skip_isa_align",
	"noioapicquirk",
	"ioapicreroute",
	"noioapicreroute",
	"firmware",
	"nofirmware",
	"force_floating",
	"nomio",
	"norid",
	NULL,
};
static const char *const iommu_options[] = {
	"",         "off*",     "force*",    "noforce*",   "biomerge*",    "panic*",  "nopanic*",
	"merge*",   "nomerge*", "forcesac*", "allowdac*",  "nodac*",       "usedac*", "soft*",
	"pt*",      "nopt*",    "[0-9]*",    "fullflush*", "nofullflush*", "noagp*",  "noaperture*",
	"allowed*", "memaper*", "nobypass*", NULL,
};
static const char *const intel_options[] = {
	"",        "on*",    "off*",    "igfx_off*",      "forcedac*", "strict*",
	"sp_off*", "sm_on*", "sm_off*", "tboot_noforce*", NULL,
};
static const char *const amd_options[] = {
	"",
	"off*",
	"fullflush*",
	"force_enable*",
	"force_isolation*",
	"pgtbl_v[12]*",
	"irtcachedis*",
	"nohugepages*",
	"v2_pgsizes_only*",
	NULL,
};

struct auditor {
	struct p2p_arena *arena;
	const struct p2p_snapshot *snap;
	struct p2p_plan plan;
	struct p2p_audit audit;
	const char *acs_remedy;
};

#define REMARK(a, remark_code, remark_remedy, ...)                                                 \
	P2P_APPEND((a)->arena, (a)->audit.remarks,                                                 \
		   (struct p2p_remark){ remark_code, p2p_format((a)->arena, __VA_ARGS__),          \
					remark_remedy })

static bool is_listed(const char *const *globs, const char *item)
{
	for (; *globs; globs++)
		if (fnmatch(*globs, item, 0) == 0)
			return true;
	return false;
}

static const char *acs_remedy(struct auditor *a)
{
	const char *word = a->acs_remedy ? NULL : p2p_suggest_acs_word(a->arena, a->snap, a->plan);

	if (word)
		a->acs_remedy = p2p_format(
			a->arena,
			"p2pd needs no parameter, except under lockdown. The form that works is this; GRUB needs each ; written as \\; ('p2pctl cmdline' does that):\n  %s",
			word);
	return a->acs_remedy =
		       a->acs_remedy
			       ?: "Remove it: the policy wants no port changed. The form that works is pci=disable_acs_redir=DEVICE;DEVICE, given once.";
}

/* Returns whether the item belongs in the sound line. */
static bool audit_pci_item(struct auditor *a, const char *item)
{
	if (startswith(item, P2P_DISABLE_REDIR) || startswith(item, P2P_CONFIG_ACS))
		return false;
	if (is_listed(pci_options, item))
		return true;
	if (p2p_acs_entry_parse(a->arena,
				p2p_format(a->arena, "%.*s", (int)strcspn(item, ";"), item))
		    .valid)
		REMARK(a, "cmdline.acs-syntax", acs_remedy(a),
		       "The kernel splits pci= at commas, so '%s' is taken for an option of its own; only ; separates devices",
		       item);
	else
		REMARK(a, "cmdline.no-effect", strcasestr(item, "acs") ? acs_remedy(a) : REMOVE,
		       "pci=%s does nothing: the kernel has no such option", item);
	return false;
}

static bool audit_item(struct auditor *a, const char *name, const char *item)
{
	if (streq(name, "pci"))
		return audit_pci_item(a, item);
	if (is_listed(streq(name, "iommu")       ? iommu_options
		      : streq(name, "amd_iommu") ? amd_options
						 : intel_options,
		      item))
		return true;
	REMARK(a, "cmdline.no-effect",
	       streq(item, "pt") ? "For passthrough, write iommu=pt." : REMOVE,
	       "%s=%s does nothing: the kernel has no such option%s", name, item,
	       streq(name, "amd_iommu") && streq(item, "on") ? ", and AMD's IOMMU is on by default"
							     : "");
	return false;
}

static void audit_list(struct auditor *a, const struct p2p_word *word)
{
	struct p2p_strings items = p2p_split(a->arena, word->value, ','), kept = {};

	EACH(item, items)
		if (audit_item(a, word->name, *item))
			P2P_APPEND(a->arena, kept, *item);
	if (kept.count)
		P2P_APPEND(a->arena, a->audit.sound,
			   kept.count == items.count ? word->text
						     : p2p_format(a->arena, "%s=%s", word->name,
								  p2p_join(a->arena, kept, ",")));
}

static bool has_guest(const struct p2p_snapshot *snap)
{
	EACH(dev, snap->devices)
		if ((*dev)->guest)
			return true;
	return false;
}

static void audit_word(struct auditor *a, const struct p2p_word *word)
{
	uint16_t cpu = a->snap->host.cpu_vendor;
	bool ours = p2p_cmdline_is_list(word->name) || streq(word->name, "iommu.passthrough");

	if (word->for_init && ours) {
		REMARK(a, "cmdline.no-effect", "Move it before the --.",
		       "%s does nothing: after --, words go to init", word->text);
	} else if (word->for_init) {
		P2P_APPEND(a->arena, a->audit.for_init, word->text);
	} else if (streq(word->name, "disable_acs_redir") || streq(word->name, "config_acs") ||
		   streq(word->name, "noacs")) {
		REMARK(a, "cmdline.no-effect", acs_remedy(a),
		       "%s does nothing: the kernel has no such parameter", word->text);
	} else if (streq(word->name, "pcie_acs_override")) {
		REMARK(a, "cmdline.no-effect",
		       "Keep it only if guests need the split groups. For P2P, ACS itself must be cleared, which p2pd does.",
		       "%s clears no ACS bit: it only makes a patched kernel split IOMMU groups",
		       word->text);
		if (has_guest(a->snap))
			P2P_APPEND(a->arena, a->audit.sound, word->text);
	} else if ((streq(word->name, "intel_iommu") && cpu == P2P_VENDOR_AMD_CPU) ||
		   (streq(word->name, "amd_iommu") && cpu == P2P_VENDOR_INTEL)) {
		REMARK(a, "cmdline.no-effect", REMOVE, "%s does nothing on an %s processor",
		       word->text, cpu == P2P_VENDOR_INTEL ? "Intel" : "AMD");
	} else if (a->snap->host.arm && streq(word->name, "iommu")) {
		REMARK(a, "cmdline.no-effect", "For passthrough, write iommu.passthrough=1.",
		       "%s does nothing on Arm", word->text);
	} else if (word->value && p2p_cmdline_is_list(word->name)) {
		audit_list(a, word);
	} else {
		P2P_APPEND(a->arena, a->audit.sound, word->text);
	}
}

static void audit_passthrough(struct auditor *a)
{
	const struct p2p_word *last = NULL;
	enum p2p_fact result = p2p_cmdline_passthrough(a->arena, a->audit.line, &last);

	EACH(word, a->audit.line) {
		enum p2p_fact asked =
			p2p_cmdline_passthrough(a->arena, (struct p2p_cmdline){ word, 1 }, NULL);

		if (last && asked && asked != result)
			REMARK(a, "cmdline.overridden", "Keep only the one you mean.",
			       "%s does nothing: the later %s overrides it", word->text,
			       last->text);
	}
}

static bool names_any(struct auditor *a, struct p2p_acs_entry *entry)
{
	EACH(dev, a->snap->devices)
		if (p2p_acs_entries_name(a->arena, (struct p2p_acs_entries){ entry, 1 }, *dev) ||
		    (*dev)->id_guessed)
			return true;
	return a->snap->incomplete;
}

/* Returns the entries in force, if there is nothing to say against them. */
static struct p2p_acs_entries audit_acs_option(struct auditor *a, const char *option)
{
	struct p2p_strings items = p2p_cmdline_items(a->arena, a->audit.line, "pci");
	struct p2p_acs_entries entries = p2p_acs_entries(a->arena, a->audit.line, option);
	const char *kernel = a->snap->host.kernel;
	size_t given = 0, before = a->audit.remarks.count;

	EACH(item, items)
		given += startswith(*item, option) != NULL;
	if (given > 1)
		REMARK(a, "cmdline.acs-twice", acs_remedy(a),
		       "pci=%s is given %zu times, and only the last counts", option, given);
	if (given && kernel && streq(option, P2P_CONFIG_ACS) &&
	    p2p_version_compare(kernel, "6.11") < 0)
		REMARK(a, "cmdline.no-effect", acs_remedy(a),
		       "pci=%s does nothing before Linux 6.11", option);
	else if (given && kernel && p2p_kernel_mishandles_acs_options(kernel))
		REMARK(a, "cmdline.kernel-bug",
		       "Unless your distribution has backported the fix (commit 9cf8a952d57b), use a later kernel, or leave the ports to p2pd.",
		       "Linux %s may mishandle pci=%s: it cannot clear bits that the firmware set, and may turn others on",
		       kernel, option);
	EACH(entry, entries)
		if (!entry->valid)
			REMARK(a, "cmdline.acs-syntax", acs_remedy(a),
			       "The kernel cannot parse '%s' in pci=%s, and ignores the list from there on",
			       entry->text, option);
		else if (!names_any(a, entry))
			REMARK(a, "cmdline.acs-unmatched", acs_remedy(a),
			       "'%s' in pci=%s names no device of this machine", entry->text,
			       option);
	return a->audit.remarks.count == before ? entries : (struct p2p_acs_entries){};
}

/* GRUB ends the command at a bare semicolon, which leaves a list of one at the end of the line. */
static void audit_acs_coverage(struct auditor *a, struct p2p_acs_entries listed,
			       struct p2p_acs_entries configured)
{
	size_t missed = 0;

	EACH(step, a->plan) {
		const struct p2p_device *port = step->port;
		bool wanted = step->rule ? step->rule->mask & ~step->rule->value & P2P_ACS_REDIRECT
					 : p2p_device_redirects(port);

		missed += wanted && port->type == P2P_TYPE_DOWNSTREAM && port->on_route &&
			  !port->in_card && !port->id_guessed &&
			  !p2p_acs_entries_name(a->arena, listed, port) &&
			  !p2p_acs_entries_name(a->arena, configured, port);
	}
	if (missed && listed.count)
		REMARK(a, "cmdline.acs-partial", acs_remedy(a),
		       "pci=" P2P_DISABLE_REDIR " leaves out %zu port%s between the peers%s",
		       missed, plural(missed),
		       listed.count == 1 ? "; GRUB may have cut the line short at a ;" : "");
}

struct p2p_audit p2p_cmdline_audit(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				   struct p2p_plan plan)
{
	struct auditor a = { .arena = arena, .snap = snap, .plan = plan };

	a.audit.line = p2p_cmdline_parse(arena, snap->host.cmdline);
	EACH(word, a.audit.line)
		audit_word(&a, word);
	audit_passthrough(&a);

	struct p2p_acs_entries listed = audit_acs_option(&a, P2P_DISABLE_REDIR);
	audit_acs_coverage(&a, listed, audit_acs_option(&a, P2P_CONFIG_ACS));
	return a.audit;
}
