/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/boot-audit.h"

#include "check/acs-word.h"
#include "cmdline/acs-option.h"
#include "cmdline/parameters.h"

struct auditor {
	struct p2p_arena *arena;
	const struct p2p_inspection *in;
	struct p2p_findings *out;
	struct p2p_remedy acs_remedy;
};

#define REMARK(a, kind, its_remedy, ...)                                                           \
	FINDING((a)->out, kind, .remedy = (its_remedy),                                            \
		.summary = p2p_format((a)->arena, __VA_ARGS__))

#define REMOVE "It is harmless, but misleads. Remove it from the boot loader's settings."

static struct p2p_remedy correction(const char *text)
{
	return (struct p2p_remedy){ .kind = P2P_REMEDY_PARAMETERS,
				    .text = text,
				    .needs_reboot = true };
}

static struct p2p_remedy acs_remedy(const struct p2p_inspection *in)
{
	if (!in->acs_word)
		return correction(
			"The policy wants no port changed, so it needs no ACS parameter. The form that works is pci=disable_acs_redir=DEVICE;DEVICE, given once.");

	struct p2p_remedy remedy = correction(TEXT(
		in,
		"p2pd needs no parameter, except under lockdown. The form that works is this; GRUB needs each ; written as \\;.%s",
		p2p_acs_word_caveat(in->host->kernel)));
	remedy.command = in->acs_word;
	return remedy;
}

static bool any_pair_is_blocked(const struct p2p_inspection *in)
{
	EACH(pair, in->pairs)
		if (p2p_pair_matters(pair) && pair->blockers.count)
			return true;
	return false;
}

static bool any_peer_has(const struct p2p_inspection *in, enum p2p_iommu mode)
{
	EACH(peer, in->peers.active)
		if (peer->dev->fn->iommu == mode)
			return true;
	return false;
}

/* Whether the machine is as the writer of this word wanted it. False if that cannot be guessed. */
static bool is_as_meant(const struct p2p_inspection *in, const char *word)
{
	const char *value = strchrnul(word, '=');

	if (strcasestr(word, "acs"))
		return !any_pair_is_blocked(in);
	if (!strstr(word, "iommu"))
		return false;
	if (streq(value, "=on"))
		return !any_peer_has(in, P2P_IOMMU_OFF);
	if (streq(value, "=off"))
		return !any_peer_has(in, P2P_IOMMU_PASSTHROUGH) &&
		       !any_peer_has(in, P2P_IOMMU_TRANSLATED);
	if (streq(value, "=pt") || streq(value, "=1"))
		return !any_peer_has(in, P2P_IOMMU_TRANSLATED);
	return false;
}

static void add_no_effect(struct auditor *a, const char *word, struct p2p_remedy remedy,
			  const char *summary)
{
	bool is_required = p2p_strings_have(a->in->policy->cmdline, word);

	FINDING(a->out, KIND(CMDLINE_NO_EFFECT),
		.severity = is_required || is_as_meant(a->in, word) ? P2P_INFO : P2P_WARN,
		.summary = summary,
		.remedy =
			is_required ? correction("The policy requires it, so it stays.") : remedy);
}

static bool is_option(const char *name, const char *item)
{
	if (streq(name, "pci") &&
	    (startswith(item, P2P_DISABLE_REDIR) || startswith(item, P2P_CONFIG_ACS)))
		return true;
	return p2p_parameter_takes(name, item);
}

static void audit_unknown_option(struct auditor *a, const struct p2p_word *list, const char *item)
{
	const char *word = TEXT(a->in, "%s=%s", list->name, item);
	struct p2p_remedy remedy = correction(REMOVE);
	const char *device = TEXT(a->in, "%.*s", (int)strcspn(item, ";"), item);

	if (streq(list->name, "pci") && p2p_acs_entry_parse(a->arena, device).valid) {
		REMARK(a, KIND(CMDLINE_ACS_SYNTAX), a->acs_remedy,
		       "The kernel splits pci= at commas, so '%s' is taken for an option of its own; only ; separates devices",
		       item);
		return;
	}
	if (strcasestr(item, "acs")) {
		remedy = a->acs_remedy;
		remedy.text = TEXT(a->in, "Remove it. %s", remedy.text);
	} else if (streq(item, "pt")) {
		remedy.text = "For passthrough, write iommu=pt.";
	}
	add_no_effect(
		a, word, remedy,
		TEXT(a->in, "%s does nothing: the kernel has no such option%s", word,
		     streq(word, "amd_iommu=on") ? ", and AMD's IOMMU is on by default" : ""));
}

/* Returns whether any of its items is an option. */
static bool audit_list(struct auditor *a, const struct p2p_word *word)
{
	struct p2p_strings items = p2p_split(a->arena, word->value, ',');
	bool has_option = false;

	EACH(item, items)
		if (is_option(word->name, *item))
			has_option = true;
		else
			audit_unknown_option(a, word, *item);
	return has_option;
}

static void audit_word_for_init(struct auditor *a, const struct p2p_word *word)
{
	bool would_work = streq(word->name, "iommu.passthrough");

	if (word->value && p2p_parameter_is_list(word->name))
		would_work = audit_list(a, word);
	if (would_work)
		add_no_effect(
			a, word->text, correction("Move it before the --."),
			TEXT(a->in, "%s does nothing: after --, words go to init", word->text));
}

static void audit_word(struct auditor *a, const struct p2p_word *word)
{
	const struct p2p_inspection *in = a->in;
	uint16_t cpu = in->host->cpu_vendor;

	if (word->for_init)
		audit_word_for_init(a, word);
	else if (streq(word->name, "disable_acs_redir") || streq(word->name, "config_acs") ||
		 streq(word->name, "noacs"))
		add_no_effect(
			a, word->text, a->acs_remedy,
			TEXT(in, "%s does nothing: the kernel has no such parameter", word->text));
	else if (streq(word->name, "pcie_acs_override"))
		add_no_effect(
			a, word->text,
			correction(
				"Keep it only if guests need the split groups. For P2P, ACS itself must be cleared, which p2pd does."),
			TEXT(in,
			     "%s clears no ACS bit: it only makes a patched kernel split IOMMU groups",
			     word->text));
	else if ((streq(word->name, "intel_iommu") && cpu == P2P_VENDOR_AMD_CPU) ||
		 (streq(word->name, "amd_iommu") && cpu == P2P_VENDOR_INTEL))
		add_no_effect(a, word->text, correction(REMOVE),
			      TEXT(in, "%s does nothing on an %s processor", word->text,
				   cpu == P2P_VENDOR_INTEL ? "Intel" : "AMD"));
	else if (in->host->arm && streq(word->name, "iommu"))
		add_no_effect(a, word->text,
			      correction("For passthrough, write iommu.passthrough=1."),
			      TEXT(in, "%s does nothing on Arm", word->text));
	else if (word->value && p2p_parameter_is_list(word->name))
		audit_list(a, word);
}

static void audit_passthrough(struct auditor *a)
{
	const struct p2p_word *last = NULL;
	enum p2p_tristate result = p2p_cmdline_passthrough(a->arena, a->in->cmdline, &last);

	EACH(word, a->in->cmdline) {
		enum p2p_tristate asked =
			p2p_cmdline_passthrough(a->arena, (struct p2p_cmdline){ word, 1 }, NULL);

		if (last && asked && asked != result)
			REMARK(a, KIND(CMDLINE_OVERRIDDEN),
			       correction("Keep only the one you mean."),
			       "%s does nothing: the later %s overrides it", word->text,
			       last->text);
	}
}

static bool names_any(struct auditor *a, struct p2p_acs_entry *entry)
{
	EACH(dev, a->in->snap->devices)
		if (p2p_acs_entries_name(a->arena, (struct p2p_acs_entries){ entry, 1 }, dev) ||
		    dev->fn->id_guessed)
			return true;
	return a->in->snap->facts->incomplete;
}

/* Some distributions have given older kernels the option. */
static bool ports_obey(struct auditor *a, struct p2p_acs_entries entries)
{
	bool any = false;

	EACH(step, a->in->plan.steps) {
		const struct p2p_acs_entry *entry =
			p2p_acs_entries_find(a->arena, entries, step->port);
		const struct p2p_registers *regs = &step->port->fn->regs;

		if (!entry)
			continue;
		if (regs->acs != P2P_YES ||
		    ((regs->acs_control ^ entry->value) & entry->mask & regs->acs_supported))
			return false;
		any = true;
	}
	return any;
}

/* Returns the entries in force, if there is nothing to say against them. */
static struct p2p_acs_entries audit_acs_option(struct auditor *a, const char *option)
{
	struct p2p_strings items = p2p_cmdline_items(a->arena, a->in->cmdline, "pci");
	struct p2p_acs_entries entries = p2p_acs_entries(a->arena, a->in->cmdline, option);
	const char *kernel = a->in->host->kernel;
	size_t given = 0, before = a->out->count;

	EACH(item, items)
		given += startswith(*item, option) != NULL;
	if (given > 1)
		REMARK(a, KIND(CMDLINE_ACS_TWICE), a->acs_remedy,
		       "pci=%s is given %zu times, and only the last counts", option, given);
	if (given && kernel && streq(option, P2P_CONFIG_ACS) &&
	    p2p_version_compare(kernel, "6.11") < 0 && !ports_obey(a, entries))
		REMARK(a, KIND(CMDLINE_NO_EFFECT), a->acs_remedy,
		       "pci=%s does nothing before Linux 6.11", option);
	else if (given && p2p_kernel_mishandles_acs_options(kernel))
		REMARK(a, KIND(CMDLINE_KERNEL_BUG),
		       correction(
			       "Unless your distribution has backported the fix (commit 9cf8a952d57b), use a later kernel, or leave the ports to p2pd."),
		       "Linux %s may mishandle pci=%s: it cannot clear bits that the firmware set, and may turn others on",
		       kernel, option);
	EACH(entry, entries)
		if (!entry->valid)
			REMARK(a, KIND(CMDLINE_ACS_SYNTAX), a->acs_remedy,
			       "The kernel cannot parse '%s' in pci=%s, and ignores the list from there on",
			       entry->text, option);
		else if (!names_any(a, entry))
			REMARK(a, KIND(CMDLINE_ACS_UNMATCHED), a->acs_remedy,
			       "'%s' in pci=%s names no device of this machine", entry->text,
			       option);
	return a->out->count == before ? entries : (struct p2p_acs_entries){};
}

/* Whether it is a switch port between the peers that is not meant to redirect. */
static bool should_be_listed(const struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_device *port = step->port;

	if (port->type != P2P_TYPE_DOWNSTREAM || !in->on_route[port->index] || port->in_card ||
	    port->fn->id_guessed)
		return false;
	if (!step->rule)
		return p2p_device_redirects(port);
	return step->rule->mask & ~step->rule->value & P2P_ACS_REDIRECT;
}

/* GRUB ends the command at a bare semicolon, which leaves a list of one at the end of the line. */
static void audit_acs_coverage(struct auditor *a, struct p2p_acs_entries listed,
			       struct p2p_acs_entries configured)
{
	size_t missed = 0;

	EACH(step, a->in->plan.steps)
		missed += should_be_listed(a->in, step) &&
			  !p2p_acs_entries_name(a->arena, listed, step->port) &&
			  !p2p_acs_entries_name(a->arena, configured, step->port);
	if (missed && listed.count)
		REMARK(a, KIND(CMDLINE_ACS_PARTIAL), a->acs_remedy,
		       "pci=" P2P_DISABLE_REDIR " leaves out %zu port%s between the peers%s",
		       missed, plural(missed),
		       listed.count == 1 ? "; GRUB may have cut the line short at a ;" : "");
}

void p2p_cmdline_audit(const struct p2p_inspection *in, struct p2p_findings *out)
{
	struct auditor a = {
		.arena = in->arena, .in = in, .out = out, .acs_remedy = acs_remedy(in)
	};

	EACH(word, in->cmdline)
		audit_word(&a, word);
	audit_passthrough(&a);

	struct p2p_acs_entries listed = audit_acs_option(&a, P2P_DISABLE_REDIR);
	struct p2p_acs_entries configured = audit_acs_option(&a, P2P_CONFIG_ACS);
	audit_acs_coverage(&a, listed, configured);
}
