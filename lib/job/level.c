/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/level.h"
#include "job/distance.h"
#include "job/own-settings.h"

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
	const struct p2p_own_setting *own = p2p_launch_own_level(launch);
	enum p2p_level ours = level_in(launch, launch->settings);

	if (own && (!ours || streq(own->name, "NCCL_P2P_DISABLE")))
		return own->level;
	if (ours)
		return ours;
	return p2p_default_level(launch->host->in->host, launch->gpus.items[0]->dev,
				 library_job(launch));
}

/* The pair, and how many others of the job's have its verdict. */
static const char *pairs_label(const struct p2p_launch *launch, const struct p2p_report_pair *first)
{
	const struct p2p_job_host *host = launch->host;
	const char *label = p2p_format(host->arena, "%s+%s",
				       p2p_report_find_peer(host->report, first->a)->label,
				       p2p_report_find_peer(host->report, first->b)->label);
	size_t more = 0;

	EACH_JOB_PAIR(pair, launch)
		more += pair->judged != first && pair->judged->verdict == first->verdict;
	return more ? p2p_format(host->arena, "%s and %zu more pair%s", label, more, plural(more))
		    : label;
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
	const struct p2p_own_setting *own = p2p_launch_own_level(launch);

	if (own && own->level < level) {
		p2p_launch_keep_own(launch, own, assignment, reason);
		return;
	}
	p2p_launch_require(launch, assignment, reason);
	if (own && own->level > level && level == P2P_LEVEL_LOC)
		p2p_launch_override_own(launch, own, assignment);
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

/* What counts as PIX varies with the library, so switches are kept either all or not at all. */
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
	const struct p2p_own_setting *own = p2p_launch_own_level(launch);

	if (own && own->level < level)
		p2p_launch_keep_own(launch, own, assignment,
				    p2p_launch_tested_reason(launch, assignment));
	else if (is_worth_raising(launch, level_in_force(launch), level))
		p2p_launch_require(launch, assignment,
				   p2p_launch_tested_reason(launch, assignment));
}

/* `tested` is the level that a test ended with, if any. */
static void set_level(struct p2p_launch *launch, enum p2p_level tested)
{
	const struct p2p_job_pair *unsafe = find_unsafe(launch);
	enum p2p_level safe = unsafe ? level_short_of(launch, p2p_pair_level(unsafe->traced)) : 0;
	bool test_lowers = tested && tested <= P2P_LEVEL_PXB;

	if (test_lowers && (!unsafe || tested <= safe))
		lower_level(launch, tested,
			    p2p_launch_tested_reason(
				    launch, p2p_level_assignment(launch->library, tested)));
	else if (unsafe)
		lower_level(launch, safe,
			    p2p_format(launch->host->arena,
				       "P2P is unsafe for %s. %s 'sudo p2pctl check' has the cure.",
				       pairs_label(launch, unsafe->judged),
				       unsafe->judged->hazard));
	else if (tested)
		raise_level(launch, tested);

	if (level_in(launch, launch->settings) || p2p_launch_own_level(launch))
		warn_if_level_is_ignored(launch, level_in_force(launch));
}

static void warn_of_verdicts(struct p2p_launch *launch)
{
	const struct p2p_report_pair *worst = NULL;

	EACH_JOB_PAIR(pair, launch)
		if (!pair->harms_library && (!worst || pair->judged->verdict > worst->verdict))
			worst = pair->judged;
	if (worst && worst->verdict != P2P_VERDICT_GOOD)
		p2p_launch_warn(launch,
				"the verdict is %s for %s. %s 'sudo p2pctl check' says more.",
				p2p_verdict_names[worst->verdict], pairs_label(launch, worst),
				worst->reason);
}

static void predict_transports(struct p2p_launch *launch)
{
	enum p2p_level level = level_in_force(launch), farthest = P2P_LEVEL_UNSET;
	const struct p2p_own_setting *own = p2p_launch_own_level(launch);

	EACH_JOB_PAIR(pair, launch) {
		const struct p2p_report_pair *judged = pair->judged;
		enum p2p_level distance = p2p_job_distance(launch->host, pair->traced);

		if (level == P2P_LEVEL_LOC || distance > level ||
		    judged->verdict == P2P_VERDICT_REFUSED)
			P2P_APPEND(launch->host->arena, launch->without_p2p, judged);
		if (distance > level && judged->verdict == P2P_VERDICT_GOOD)
			farthest = MAX(farthest, distance);
	}
	if (!farthest || level_in(launch, launch->settings))
		return;
	if (own)
		p2p_launch_note(launch, "Your %s=%s, from %s, keeps P2P off a route that is good.",
				own->name, own->value, own->place);
	else
		p2p_launch_note(
			launch,
			"On these GPUs, %s sends what crosses the CPU through host memory. 'sudo p2pctl test' shows whether %s pays.",
			p2p_library_title(launch->library),
			p2p_level_assignment(launch->library, farthest));
}

void p2p_launch_set_level(struct p2p_launch *launch, struct p2p_strings tested)
{
	set_level(launch, level_in(launch, tested));
	warn_of_verdicts(launch);
	predict_transports(launch);
}
