/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/settings.h"
#include "cmdline/quote.h"
#include "job/own-settings.h"

/* A setting that a job needs. It overrides the owner's, with a warning. */
static void require(struct p2p_launch *launch, const char *assignment, const char *reason)
{
	launch->settings = p2p_environment_with(launch->host->arena, launch->settings, assignment);
	p2p_launch_note(launch, "%s: %s", assignment, reason);
	p2p_launch_warn_of_override(launch, assignment);
}

static void keep_own(struct p2p_launch *launch, const struct p2p_own_setting *own,
		     const char *assignment, const char *reason)
{
	p2p_launch_note(launch, "Your %s=%s, from %s, stays. Without it, this would set %s: %s",
			own->name, own->value, own->place, assignment, reason);
}

/* A setting that only makes a job faster. It gives way to the owner's. */
static void suggest(struct p2p_launch *launch, const char *assignment, const char *reason)
{
	const struct p2p_own_setting *own = p2p_launch_own(launch, assignment);

	if (own && !streq(own->value, strchr(assignment, '=') + 1))
		keep_own(launch, own, assignment, reason);
	else
		require(launch, assignment, reason);
}

static size_t count_in_job(const struct p2p_launch *launch, struct p2p_devices gpus)
{
	size_t count = 0;

	EACH(gpu, gpus)
		count += p2p_launch_has(launch, (*gpu)->label);
	return count;
}

static bool raises_level(const struct p2p_job_setting *setting)
{
	return setting->symptoms == 1U << P2P_SYMPTOM_UNUSED;
}

/*
 * A fault of the library or the runtime shows on any of their GPUs. A route's fault concerns the
 * jobs that could take it, and a faster level only those whose every route was tested.
 */
static bool applies(const struct p2p_launch *launch, const struct p2p_job_setting *setting,
		    const struct p2p_tested_group *group)
{
	size_t tested = count_in_job(launch, group->gpus);

	if (raises_level(setting))
		return tested == launch->gpus.count;
	return setting->limits ? tested >= 2 : streq(group->test->library, launch->library);
}

/* A capture is anybody's text, so only the settings that `test` tries are believed. */
static struct p2p_strings find_tested(const struct p2p_launch *launch)
{
	const struct p2p_inspection *in = launch->host->in;
	struct p2p_strings found = {};

	EACH(tested, in->tests.located)
		EACH(assignment, tested->transfer->environment)
			if (p2p_job_setting_find(launch->data, *assignment) &&
			    p2p_launch_has(launch, tested->gpu->label))
				found = p2p_environment_with(in->arena, found, *assignment);
	EACH(group, in->groups)
		EACH(assignment, group->test->environment) {
			const struct p2p_job_setting *setting =
				p2p_job_setting_find(launch->data, *assignment);

			if (setting && applies(launch, setting, group))
				found = p2p_environment_with(in->arena, found, *assignment);
		}
	return found;
}

static const char *tested_reason(const struct p2p_launch *launch, const char *assignment)
{
	return p2p_format(launch->host->arena, "'p2pctl test' found it. %s",
			  p2p_job_setting_find(launch->data, assignment)->reason);
}

static void set_ipc_mode(struct p2p_launch *launch)
{
	const struct p2p_inspection *in = launch->host->in;
	const char *assignment = "HSA_ENABLE_IPC_MODE_LEGACY=0";

	if (!streq(launch->library, "rccl") || in->host->amdgpu_version ||
	    p2p_environment_get(launch->settings, assignment))
		return;
	if (p2p_source_provides(in, P2P_PROVIDES_DRIVERS))
		require(launch, assignment,
			"this amdgpu is the kernel's own, with which processes can share GPU memory only by dma-buf. ROCm 6 and some images ask for the legacy way.");
	else
		p2p_launch_note(launch,
				"If amdgpu is the kernel's own, and not AMD's DKMS driver, add %s.",
				assignment);
}

static enum p2p_level level_in(const struct p2p_launch *launch, struct p2p_strings environment)
{
	return p2p_level_parse(launch->library,
			       p2p_environment_get(environment, "NCCL_P2P_DISABLE"),
			       p2p_environment_get(environment, "NCCL_P2P_LEVEL"));
}

static struct p2p_library_job library_job(const struct p2p_launch *launch)
{
	return (struct p2p_library_job){ launch->library, .gpus = launch->gpus.count };
}

/* With the settings so far, and the owner's. */
static enum p2p_level level_in_force(const struct p2p_launch *launch)
{
	const struct p2p_own_setting *own;
	enum p2p_level owners = p2p_launch_own_level(launch, &own);

	if (own && streq(own->name, "NCCL_P2P_DISABLE"))
		return owners;
	return level_in(launch, launch->settings)
		       ?: owners
			  ?: p2p_default_level(launch->host->in->host, launch->gpus.items[0]->dev,
					       library_job(launch));
}

static const char *pair_label(const struct p2p_launch *launch, const struct p2p_report_pair *pair)
{
	const struct p2p_report *report = launch->host->report;

	return p2p_format(launch->host->arena, "%s+%s",
			  p2p_report_find_peer(report, pair->a)->label,
			  p2p_report_find_peer(report, pair->b)->label);
}

static void warn_if_level_is_ignored(struct p2p_launch *launch, enum p2p_level wanted)
{
	if (wanted != P2P_LEVEL_PXB &&
	    p2p_level_may_be_ignored(launch->host->in->host, launch->gpus.items[0]->dev,
				     library_job(launch)))
		p2p_launch_warn(
			launch, "%s It then uses P2P within a switch, and never across the CPU.%s",
			P2P_LEVEL_IS_IGNORED,
			wanted < P2P_LEVEL_PXB
				? " Under NCCL_DEBUG=INFO, no line should say 'via P2P' for such a pair."
				: "");
}

/* An owner's level that is lower still is as safe. */
static void lower_level(struct p2p_launch *launch, enum p2p_level level, const char *reason)
{
	const char *assignment = p2p_level_assignment(launch->library, level);
	const struct p2p_own_setting *own;
	enum p2p_level owners = p2p_launch_own_level(launch, &own);

	if (own && owners < level) {
		keep_own(launch, own, assignment, reason);
		return;
	}
	require(launch, assignment, reason);
	if (own && owners > level && level == P2P_LEVEL_LOC)
		p2p_launch_warn(launch, "%s overrides your %s=%s, from %s.", assignment, own->name,
				own->value, own->place);
}

/* The unsafe pair that is nearest, or NULL. */
static const struct p2p_job_pair *find_unsafe(const struct p2p_launch *launch)
{
	const struct p2p_job_pair *nearest = NULL;

	EACH_JOB_PAIR(pair, launch)
		if (pair->harms_library &&
		    (!nearest || p2p_pair_level(pair->traced) < p2p_pair_level(nearest->traced)))
			nearest = pair;
	return nearest;
}

/* The library's PIX may not be ours, so switches are kept either all or not at all. */
static enum p2p_level level_short_of(const struct p2p_launch *launch, enum p2p_level unsafe)
{
	enum p2p_level kept = P2P_LEVEL_LOC;

	EACH_JOB_PAIR(pair, launch) {
		enum p2p_level level = p2p_pair_level(pair->traced);

		if (level == P2P_LEVEL_PIX)
			level = P2P_LEVEL_PXB;
		if (level < unsafe && level <= P2P_LEVEL_PXB)
			kept = MAX(kept, level);
	}
	return kept;
}

/* Whether every pair that a higher level would bring in is good, and there is one. */
static bool is_worth_raising(const struct p2p_launch *launch, enum p2p_level from,
			     enum p2p_level to)
{
	bool gains = false;

	EACH_JOB_PAIR(pair, launch) {
		enum p2p_level level = p2p_pair_level(pair->traced);

		if (level <= from || level > to)
			continue;
		if (pair->judged->verdict != P2P_VERDICT_GOOD)
			return false;
		gains = true;
	}
	return gains;
}

static void raise_level(struct p2p_launch *launch, enum p2p_level level)
{
	const char *assignment = p2p_level_assignment(launch->library, level);
	const struct p2p_own_setting *own;
	enum p2p_level owners = p2p_launch_own_level(launch, &own);

	if (own && owners < level)
		keep_own(launch, own, assignment, tested_reason(launch, assignment));
	else if (is_worth_raising(launch, level_in_force(launch), level))
		require(launch, assignment, tested_reason(launch, assignment));
}

/* `tested` is the level that a test ended with, if any. */
static void set_level(struct p2p_launch *launch, enum p2p_level tested)
{
	const struct p2p_job_pair *unsafe = find_unsafe(launch);
	enum p2p_level safe = unsafe ? level_short_of(launch, p2p_pair_level(unsafe->traced)) : 0;
	bool test_lowers = tested && tested <= P2P_LEVEL_PXB;

	if (test_lowers && (!unsafe || tested <= safe))
		lower_level(launch, tested,
			    tested_reason(launch, p2p_level_assignment(launch->library, tested)));
	else if (unsafe)
		lower_level(launch, safe,
			    p2p_format(launch->host->arena,
				       "P2P is unsafe for %s. %s 'sudo p2pctl check' has the cure.",
				       pair_label(launch, unsafe->judged), unsafe->judged->hazard));
	else if (tested)
		raise_level(launch, tested);

	const struct p2p_own_setting *own;
	if (level_in(launch, launch->settings) || p2p_launch_own_level(launch, &own))
		warn_if_level_is_ignored(launch, level_in_force(launch));
}

static void set_nics(struct p2p_launch *launch)
{
	const struct p2p_job_host *host = launch->host;
	const struct p2p_report_pair *unsafe = NULL;
	struct p2p_strings names = {};
	size_t served = 0;

	EACH(gpu, launch->gpus) {
		const struct p2p_report_pair *best = p2p_job_nic(host, *gpu);
		bool has_one = false;

		if (best && best->verdict == P2P_VERDICT_UNSAFE)
			unsafe = best;
		EACH(path, host->report->nics) {
			const char *name = path->nic_name;

			/* In NCCL's list, a comma parts names and a colon starts a port. */
			if (!best || !streq(path->a, best->a) || path->verdict != best->verdict ||
			    !name || !p2p_needs_no_quotes(name) || strpbrk(name, ",:="))
				continue;
			has_one = true;
			if (!p2p_strings_have(names, name))
				P2P_APPEND(host->arena, names, name);
		}
		served += has_one;
	}
	launch->uses_rdma = names.count;
	if (served == launch->gpus.count)
		suggest(launch,
			p2p_format(host->arena, "NCCL_IB_HCA==%s",
				   p2p_join(host->arena, names, ",")),
			"these are the RDMA NICs nearest to the GPUs, for a job that spans hosts.");
	if (unsafe)
		require(launch, "NCCL_NET_GDR_LEVEL=LOC",
			p2p_format(host->arena, "GPUDirect RDMA is unsafe. %s", unsafe->reason));
	else if (names.count && streq(launch->library, "rccl") &&
		 host->in->host->amd_peer_memory != P2P_YES)
		suggest(launch, "NCCL_DMABUF_ENABLE=1",
			"with no peer-memory module, GPUDirect RDMA needs dma-buf, which RCCL uses only if it is told to.");
}

static void predict_transports(struct p2p_launch *launch)
{
	enum p2p_level level = level_in_force(launch), farthest = P2P_LEVEL_UNSET;
	const struct p2p_report_pair *worst = NULL;
	const struct p2p_own_setting *own;

	EACH_JOB_PAIR(pair, launch) {
		const struct p2p_report_pair *judged = pair->judged;
		enum p2p_level distance = p2p_pair_level(pair->traced);

		if (level == P2P_LEVEL_LOC || distance > level ||
		    judged->verdict == P2P_VERDICT_REFUSED)
			P2P_APPEND(launch->host->arena, launch->without_p2p, judged);
		if (distance > level && judged->verdict == P2P_VERDICT_GOOD)
			farthest = MAX(farthest, distance);
		if (!pair->harms_library && (!worst || judged->verdict > worst->verdict))
			worst = judged;
	}
	if (worst && worst->verdict != P2P_VERDICT_GOOD)
		p2p_launch_warn(launch, "%s is %s. %s 'sudo p2pctl check' says more.",
				pair_label(launch, worst), p2p_verdict_names[worst->verdict],
				worst->reason);
	if (!farthest || level_in(launch, launch->settings))
		return;
	if (p2p_launch_own_level(launch, &own))
		p2p_launch_note(launch, "Your %s=%s, from %s, keeps P2P off a route that is good.",
				own->name, own->value, own->place);
	else
		p2p_launch_note(
			launch,
			"On these GPUs, %s sends what crosses the CPU through host memory. 'sudo p2pctl test' shows whether %s pays.",
			p2p_library_title(launch->library),
			p2p_level_assignment(launch->library, farthest));
}

static bool is_about_p2p(const struct p2p_launch *launch, const char *name)
{
	EACH(setting, launch->data->settings)
		if (startswith(setting->assignment, name) == strchr(setting->assignment, '='))
			return true;
	return startswith(name, "NCCL_P2P_") || startswith(name, "NCCL_IB_") ||
	       startswith(name, "NCCL_NET_GDR_") || streq(name, "NCCL_DMABUF_ENABLE");
}

/* Others, such as paths and the names of interfaces, may mean nothing in a container. */
static void carry_own_settings(struct p2p_launch *launch)
{
	struct p2p_arena *arena = launch->host->arena;
	const struct p2p_own_setting *own_level;
	enum p2p_level level = p2p_launch_own_level(launch, &own_level);
	struct p2p_strings left = {};

	EACH(own, launch->own) {
		const char *assignment = p2p_format(arena, "%s=%s", own->name, own->value);
		bool sets_level =
			streq(own->name, "NCCL_P2P_DISABLE") || streq(own->name, "NCCL_P2P_LEVEL");

		if (own == own_level)
			assignment = p2p_level_assignment(launch->library, level);
		if (p2p_environment_get(launch->settings, assignment) ||
		    (sets_level && own != own_level))
			continue;
		if (is_about_p2p(launch, own->name) && p2p_needs_no_quotes(assignment))
			P2P_APPEND(arena, launch->carried, assignment);
		else if (strstr(own->name, "CCL_") || startswith(own->name, "HSA_"))
			P2P_APPEND(arena, left, own->name);
	}
	if (launch->launcher == P2P_LAUNCH_SH)
		return;
	if (launch->carried.count)
		p2p_launch_note(launch, "%s: passed on from your own settings.",
				p2p_join(arena, launch->carried, " "));
	if (left.count)
		p2p_launch_note(launch, "Your %s: not passed on, so add what the job needs.",
				p2p_join(arena, left, ", "));
}

void p2p_launch_find_settings(struct p2p_launch *launch)
{
	if (launch->gpus.count > 1) {
		const struct p2p_strings tested = find_tested(launch);

		EACH(assignment, tested)
			if (!startswith(*assignment, "NCCL_P2P_"))
				require(launch, *assignment, tested_reason(launch, *assignment));
		set_ipc_mode(launch);
		set_level(launch, level_in(launch, tested));
		predict_transports(launch);
	}
	set_nics(launch);
	carry_own_settings(launch);
}
