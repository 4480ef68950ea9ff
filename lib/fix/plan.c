/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix/plan.h"
#include "cmdline/acs-option.h"
#include "cmdline/reservation.h"
#include "fix/boot-change.h"
#include "source/modprobe.h"
#include "store/preparation.h"

struct planner {
	const struct p2p_fix_context *context;
	const struct p2p_inspection *in;
	const struct p2p_judged_findings *findings;
	bool *to_open; /* by device index */
};

/* 0000-01-00.0 */
static const char *dashed_address(struct p2p_arena *arena, const struct p2p_device *top)
{
	return p2p_join(arena, p2p_split(arena, top->label, ':'), "-");
}

/* A port with a rule has an owner, and one that a guest depends on stays shut. */
static bool may_open(const struct p2p_inspection *in, const struct p2p_device *port)
{
	const struct p2p_planned_port *planned = p2p_plan_find(&in->plan, port);

	return planned && !planned->rule && !planned->paused_for &&
	       port->type == P2P_TYPE_DOWNSTREAM && !port->external && !port->chipset &&
	       !p2p_device_guest_reach(port)->guest;
}

static void add_once(struct p2p_arena *arena, struct p2p_strings *list, const char *text)
{
	const char *quoted = p2p_format(arena, "\"%s\"", text);

	if (!p2p_strings_have(*list, quoted))
		P2P_APPEND(arena, *list, quoted);
}

/*
 * NULL if the switch needs none. IDs and `leads-to` keep it off other ports if buses are
 * renumbered.
 */
static const char *drop_in_for(const struct planner *p, const struct p2p_device *top)
{
	struct p2p_arena *arena = p->context->arena;
	const char *name = p2p_format(arena, "fix-%s", dashed_address(arena, top));
	struct p2p_strings addresses = {}, ids = {};
	bool is_needed = false;

	EACH(planned, p->in->plan.ports) {
		const struct p2p_device *port = planned->port;
		bool is_new = p->to_open[port->index] && p2p_device_guest_reach(port) == top;

		if (!is_new && !(planned->rule && streq(planned->rule->rule.name, name)))
			continue;
		is_needed |= is_new;
		add_once(arena, &addresses, port->label);
		add_once(arena, &ids, p2p_function_id(port->fn).text);
	}
	if (!is_needed)
		return NULL;
	return p2p_format(
		arena,
		"# Written by 'p2pctl fix' for the switch at %s. 'p2pctl fix --undo' takes it away.\n"
		"version: 1\n"
		"acs:\n"
		"  - name: %s\n"
		"    match:\n"
		"      address: [%s]\n"
		"      id: [%s]\n"
		"      port: downstream\n"
		"      leads-to: [gpu, rdma, nic, nvme]\n"
		"    want: no-redirect\n",
		top->label, name, p2p_join(arena, addresses, ", "), p2p_join(arena, ids, ", "));
}

/* The files sort early, so that any rule of the admin's overrides them. */
static int plan_policy(const struct planner *p, struct p2p_fix_plan *plan, struct p2p_error *err)
{
	struct p2p_arena *arena = p->context->arena;

	EACH(finding, *p->findings) {
		if (finding->remedy->kind != P2P_REMEDY_OPEN_PORTS || finding->severity == P2P_INFO)
			continue;
		plan->starts_service = true;
		EACH(port, finding->remedy->ports)
			p->to_open[(*port)->index] |= may_open(p->in, *port);
	}
	EACH(dev, p->in->snap->devices) {
		const char *text = dev->type == P2P_TYPE_UPSTREAM ? drop_in_for(p, dev) : NULL;

		if (!text)
			continue;

		const char *path =
			p2p_format(arena, "/etc/p2pd/policy.d/" P2P_FIX_DROP_IN "%s.yaml",
				   dashed_address(arena, dev));
		int r = p2p_file_change_plan(
			p->context, (struct p2p_file_change){ path, .after = text, .mode = 0644 },
			&plan->policy_files, err);
		if (r < 0)
			return r;
	}
	return 0;
}

static bool names_port(struct p2p_arena *arena, struct p2p_cmdline line,
		       const struct p2p_device *port)
{
	return p2p_acs_entries_name(arena, p2p_acs_entries(arena, line, P2P_DISABLE_REDIR), port) ||
	       p2p_acs_entries_name(arena, p2p_acs_entries(arena, line, P2P_CONFIG_ACS), port);
}

/*
 * A device that the host has now may be reserved for the next boot. Under lockdown, nothing could
 * shut its port then.
 */
static int check_future_guests(const struct planner *p, const struct p2p_boot_change *boot,
			       struct p2p_error *err)
{
	struct p2p_arena *arena = p->context->arena;
	struct p2p_strings parameters =
		p2p_edit_apply(arena, &boot->edit, boot->menu.items[0].line);
	struct p2p_cmdline next = p2p_cmdline_parse(arena, p2p_join(arena, parameters, " "));
	struct p2p_cmdline added = p2p_cmdline_parse(arena, p2p_join(arena, boot->edit.add, " "));
	struct p2p_cmdline options = p2p_modprobe_options(p->context->root, arena);

	EACH(parameter, next)
		P2P_APPEND(arena, options, *parameter);

	struct p2p_reservations reservations = p2p_reservations_parse(arena, options);
	EACH(dev, p->in->snap->devices) {
		if (!p2p_reservations_name(&reservations, dev->fn))
			continue;
		EACH(planned, p->in->plan.ports)
			if (p2p_device_leads_to(p2p_device_guest_reach(planned->port), dev) &&
			    names_port(arena, added, planned->port))
				return p2p_fail(
					err, -EBUSY,
					"the next boot reserves %s for a guest, and the ACS parameter would let it reach its neighbours",
					dev->label);
	}
	return 0;
}

static void plan_boot(const struct planner *p, struct p2p_fix_plan *plan)
{
	const struct p2p_loader_type *loader = p2p_loader_type_of(p->in->host->loader);
	struct p2p_error *obstacle = &plan->boot_obstacle;
	struct p2p_boot_change boot = {};

	plan->goal = p2p_boot_goal_for_fix(p->in, p->findings);

	struct p2p_edit edit = p2p_edit_make(p->context->arena, p->in->cmdline, plan->goal);
	if (p2p_edit_is_empty(&edit))
		return;
	if (p->in->host->loader == P2P_LOADER_UNKNOWN)
		p2p_error_set(
			obstacle, -ENOENT,
			"cannot tell what booted this machine: neither EFI's variables nor the kernel command line show GRUB or systemd-boot, with its settings");
	if (!loader)
		return;

	int r = p2p_boot_change_plan_fix(p->context, loader, plan->goal, &boot, obstacle);
	if (r < 0) {
		plan->edit_is_harmful = r == -E2BIG;
		return;
	}
	if (check_future_guests(p, &boot, obstacle) < 0) {
		plan->edit_is_harmful = true;
		return;
	}
	plan->boot = boot;
	plan->parameters = p2p_edit_explain(p->in, p->findings, &boot.edit);
}

static bool has_ports_to_keep_open(const struct p2p_inspection *in)
{
	EACH(planned, in->plan.ports)
		if (planned->entry.owned && !planned->entry.isolated &&
		    p2p_planned_is_managed(planned))
			return true;
	return false;
}

int p2p_fix_plan_make(const struct p2p_fix_context *context, const struct p2p_inspection *in,
		      const struct p2p_judged_findings *findings,
		      const struct p2p_prepare_setup *prepare, struct p2p_fix_plan *ret,
		      struct p2p_error *err)
{
	const struct planner p = { context, in, findings,
				   p2p_alloc(context->arena, in->snap->devices.count,
					     sizeof(bool)) };
	bool is_enabled = p2p_unit_is_enabled(context->root, "p2pd.service");
	struct p2p_fix_plan plan = { .prepare = prepare };

	if (!p.to_open)
		return p2p_fail_memory(err);

	int r = plan_policy(&p, &plan, err);
	if (r < 0)
		return r;
	if (!prepare) {
		plan_boot(&p, &plan);
	} else {
		EACH(file, prepare->policy_files)
			P2P_APPEND(context->arena, plan.policy_files, *file);
	}

	/* Ports that were opened by hand would be shut again by the reboot. */
	if (plan.parameters.count && !is_enabled && has_ports_to_keep_open(in))
		plan.starts_service = true;
	/* The daemon takes over the ports that the initramfs opens. */
	if (prepare && !is_enabled)
		plan.starts_service = true;
	plan.enables_service = plan.starts_service && !is_enabled;
	if (context->arena->failed)
		return p2p_fail_memory(err);
	*ret = plan;
	return 0;
}
