/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/missing.h"

/* If a bridge has a child, that is the first function at or after its secondary bus. */
static bool has_child(const struct p2p_facts *facts, const struct p2p_function *bridge)
{
	p2p_address bus = P2P_ADDRESS(P2P_DOMAIN(bridge->address), bridge->regs.secondary, 0);
	size_t index = p2p_facts_position(facts, bus);

	if (index == facts->functions.count)
		return false;
	return facts->functions.items[index]->parent == bridge &&
	       !facts->functions.items[index]->gap;
}

/* Not every port can report an active link. A switch's port with none has a width of zero. */
static bool must_have_child(const struct p2p_registers *regs)
{
	if (regs->type == P2P_TYPE_UPSTREAM)
		return true;
	if (regs->link_active)
		return regs->window == P2P_YES || regs->plain_window;
	return regs->window == P2P_YES && regs->type == P2P_TYPE_DOWNSTREAM &&
	       !regs->reports_link_active && regs->width;
}

/* Every card has a function 0, so that is the first on its bus. */
static bool lacks_function_zero(const struct p2p_facts *facts, const struct p2p_function *fn)
{
	size_t first = p2p_facts_position(facts, fn->address & ~(p2p_address)0xff);

	if (!fn->parent || fn->virtual_function || facts->host.virtual_machine)
		return false;
	return facts->functions.items[first] == fn && P2P_FUNCTION(fn->address) != 0;
}

/* Whether the file ends among a switch's ports, before any that leads to its last bus. */
static bool ends_among_ports(const struct p2p_facts *facts)
{
	const struct p2p_function *last = facts->functions.items[facts->functions.count - 1];
	const struct p2p_function *upstream = last->parent;

	if (!upstream || upstream->regs.type != P2P_TYPE_UPSTREAM || facts->host.virtual_machine)
		return false;
	EACH(port, facts->functions)
		if ((*port)->parent == upstream &&
		    (*port)->regs.subordinate >= upstream->regs.subordinate)
			return false;
	return p2p_function_is_bridge(last);
}

/* Says which gap in the tree shows that a file is filtered or cut; or NULL. */
static const char *describe_missing_part(struct p2p_facts *facts)
{
	EACH(item, facts->functions) {
		const struct p2p_function *fn = *item;

		if (!fn->vendor && (fn->class_code >> 16 == 0x03 || fn->class_code >> 16 == 0x12))
			return p2p_format(
				&facts->arena,
				"the maker of %s cannot be told, as when long lines are wrapped",
				fn->label);
		if (fn->gap)
			return p2p_format(&facts->arena,
					  "the file does not show the bridge above %s", fn->label);
		if (lacks_function_zero(facts, fn))
			return p2p_format(&facts->arena,
					  "the file shows %s, but not function 0 of that card",
					  fn->label);
		if (fn->regs.secondary && !has_child(facts, fn) && !facts->host.virtual_machine &&
		    must_have_child(&fn->regs))
			return p2p_format(&facts->arena, "the file does not show what is below %s",
					  fn->label);
	}
	if (ends_among_ports(facts))
		return "the file ends among the ports of a switch";
	if (facts->functions.items[0]->address & 0xff00)
		return "the file does not start at bus 00";
	return NULL;
}

/*
 * Without the kernel's view, an empty BAR may be unassigned or cleared by a reset. Assume a reset
 * if all BARs are empty although the window of the bridge above has room.
 */
static void recognise_reset(struct p2p_function *fn)
{
	for (unsigned i = 0; i < P2P_BARS; i++)
		if (fn->regs.bar[i].address || fn->bar[i].bytes)
			return;
	for (unsigned i = 0; fn->parent && i < P2P_BARS; i++)
		if (fn->regs.bar[i].bytes &&
		    fn->regs.bar[i].bytes <= fn->parent->regs.window_bytes) {
			fn->bar[i].assigned = P2P_YES;
			fn->regs.bars_read = true;
		}
}

void p2p_missing_explain(const struct p2p_reading *reading)
{
	struct p2p_facts *facts = reading->facts;

	if (!reading->has_lspci) {
		facts->lacks_lspci = true;
		facts->incomplete = reading->first_format == &p2p_format_job_log
					    ? "a job's log does not show the machine"
					    : "the file has no lspci output";
		return;
	}
	EACH(fn, facts->functions)
		recognise_reset(*fn);

	const char *cause = reading->lspci_damage ?: describe_missing_part(facts);
	if (cause)
		facts->incomplete = cause;
}
