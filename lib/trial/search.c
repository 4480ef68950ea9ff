/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/search.h"
#include "trial/all-reduce.h"
#include "trial/keep-group.h"

/* Two runs of one job differ by about this much, in percent. */
#define NOISE 5

struct search {
	struct p2p_test_run *run;
	const struct p2p_library *library;
	struct p2p_collective *collective;
	struct p2p_watch watch;
	struct p2p_strings spent;        /* the assignments that have had their turn */
	struct p2p_group_test harm_note; /* of the worst attempt so far */
	bool is_over;
};

static bool works(const struct p2p_attempt *attempt)
{
	return attempt->result == P2P_RESULT_OK;
}

static bool may_use_p2p(const struct p2p_attempt *attempt)
{
	return attempt->transport != P2P_VIA_SHM && attempt->transport != P2P_VIA_NET;
}

static bool has_done_harm(const struct p2p_attempt *attempt)
{
	return attempt->result >= P2P_RESULT_HANG && attempt->moved_data && may_use_p2p(attempt);
}

/* Harm is stored at once, since p2pctl may not live to the end of the search. */
static void add_attempt(struct search *s, const struct p2p_attempt *attempt)
{
	const struct p2p_group_test earlier = s->harm_note;

	P2P_APPEND(s->run->arena, s->collective->tried, *attempt);
	if (!has_done_harm(attempt) || attempt->result <= earlier.harm)
		return;
	s->harm_note = p2p_collective_note_harm(s->run, attempt);
	p2p_group_drop_note(s->run, &earlier);
}

static bool may_try_another(struct search *s)
{
	const struct p2p_collective *collective = s->collective;

	s->is_over |= s->run->stopped != NULL;
	if (s->is_over)
		return false;
	if (!collective->tried.count ||
	    collective->tried.items[collective->tried.count - 1].result < P2P_RESULT_HANG)
		return true;
	if (p2p_run_may_go_on(
		    s->run,
		    "The all-reduce has hung or damaged data. A setting may cure that, and trying them is next."))
		return true;
	p2p_run_note(
		s->run,
		"No further settings were tried, since the all-reduce hung or damaged data. --force goes on.");
	s->is_over = true;
	return false;
}

/* Its result is skipped once the search is over. */
static struct p2p_attempt attempt_with(struct search *s, struct p2p_strings environment)
{
	struct p2p_test_run *run = s->run;

	EACH(earlier, s->collective->tried)
		if (p2p_strings_equal(earlier->environment, environment))
			return *earlier;
	if (!may_try_another(s))
		return (struct p2p_attempt){};

	p2p_run_begin(run, "all-reduce%s%s", environment.count ? " with " : "",
		      p2p_join(run->arena, environment, " "));

	const struct p2p_attempt attempt = p2p_all_reduce(run, s->library, environment, &s->watch);
	if (attempt.result != P2P_RESULT_SKIPPED) {
		add_attempt(s, &attempt);
		return attempt;
	}

	/* The GPUs have opened before, so one may have been left stuck. */
	if (!run->stopped)
		run->stopped =
			p2p_format(run->arena, "a GPU can no longer be opened: %s", attempt.detail);
	s->is_over = true;
	return attempt;
}

static struct p2p_attempt attempt_adding(struct search *s, const struct p2p_attempt *base,
					 const char *assignment)
{
	return attempt_with(s, p2p_environment_with(s->run->arena, base->environment, assignment));
}

static bool crosses_cpu(const struct search *s)
{
	EACH(trial, s->run->trials)
		if (p2p_trial_is_among(trial, s->library->gpus) && trial->pair &&
		    trial->pair->route == P2P_ROUTE_HOST &&
		    trial->pair->transport == P2P_TRANSPORT_PCIE)
			return true;
	return false;
}

static bool may_help(const struct search *s, const struct p2p_job_setting *setting,
		     const struct p2p_attempt *base)
{
	if (p2p_strings_have(s->spent, setting->assignment) ||
	    p2p_strings_have(s->collective->inherited, setting->assignment))
		return false;
	if (setting->limits && !may_use_p2p(base))
		return false;
	if (setting->limits == P2P_LIMITS_CPU && !crosses_cpu(s))
		return false;
	return p2p_job_setting_suits(setting, s->collective->library, p2p_attempt_symptom(base));
}

/* The one that the log names, or else the least costly. NULL if none is left. */
static const struct p2p_job_setting *next_setting(const struct search *s,
						  const struct p2p_attempt *base)
{
	const struct p2p_job_data *data = &s->run->job_data;
	const struct p2p_job_setting *named = NULL;

	if (s->is_over || (base->message && !base->message->assignment))
		return NULL;
	if (base->message)
		named = p2p_job_setting_find(data, base->message->assignment);
	if (named && may_help(s, named, base))
		return named;
	EACH(setting, data->settings)
		if (may_help(s, setting, base))
			return setting;
	return NULL;
}

/*
 * Adds one setting at a time, and keeps it only if the all-reduce then gets further. Two faults can
 * look alike, so before P2P is given up, those that changed nothing are also tried together.
 */
static struct p2p_attempt find_working(struct search *s, struct p2p_attempt base)
{
	struct p2p_arena *arena = s->run->arena;
	struct p2p_strings together = base.environment;
	const struct p2p_job_setting *setting;

	while (!works(&base) && (setting = next_setting(s, &base))) {
		if (setting->limits) {
			const struct p2p_attempt combined = attempt_with(s, together);

			if (works(&combined))
				return combined;
		}
		P2P_APPEND(arena, s->spent, setting->assignment);

		const struct p2p_attempt attempt = attempt_adding(s, &base, setting->assignment);
		if (works(&attempt) || (attempt.result && attempt.progress > base.progress)) {
			base = attempt;
			together = base.environment;
		} else if (attempt.progress == base.progress && !setting->limits &&
			   !p2p_environment_get(together, setting->assignment)) {
			together = p2p_environment_with(arena, together, setting->assignment);
		}
	}
	return base;
}

static struct p2p_attempt drop_needless(struct search *s, struct p2p_attempt working)
{
	const struct p2p_strings all = working.environment;

	EACH(assignment, all) {
		const struct p2p_attempt attempt =
			attempt_with(s, p2p_strings_without(s->run->arena, working.environment,
							    (struct p2p_strings){ assignment, 1 }));

		if (works(&attempt))
			working = attempt;
	}
	return working;
}

static void blame_p2p(struct search *s, const struct p2p_attempt *attempt)
{
	if (!has_done_harm(attempt) || attempt->result <= s->collective->harm)
		return;
	s->collective->harm = attempt->result;
	s->collective->fault = *attempt;
}

static struct p2p_attempt use_more_p2p(struct search *s, const struct p2p_attempt base)
{
	const struct p2p_job_setting *setting;
	struct p2p_attempt best = base;
	size_t least_unused = base.unused_paths;

	while (least_unused && (setting = next_setting(s, &base))) {
		P2P_APPEND(s->run->arena, s->spent, setting->assignment);

		const struct p2p_attempt attempt = attempt_adding(s, &base, setting->assignment);
		blame_p2p(s, &attempt);
		if (!works(&attempt))
			break;
		if (attempt.unused_paths >= least_unused || !attempt.transport)
			continue;
		least_unused = attempt.unused_paths;
		s->collective->is_p2p_slower =
			attempt.bus_mb_per_s * 100 < best.bus_mb_per_s * (100 - NOISE);
		if (!s->collective->is_p2p_slower)
			best = attempt;
	}
	return best;
}

static struct p2p_attempt search(struct search *s, const struct p2p_attempt plain)
{
	struct p2p_attempt best = find_working(s, plain);

	if (works(&best))
		best = drop_needless(s, best);

	/* A hang that a setting cures is the library's fault, if P2P stays in use. */
	bool is_cured =
		works(&best) && !p2p_environment_limits_p2p(&s->run->job_data, best.environment);
	EACH(attempt, s->collective->tried) {
		if (!is_cured || attempt->result == P2P_RESULT_CORRUPT ||
		    best.p2p_percent < attempt->p2p_percent)
			blame_p2p(s, attempt);
		if (!works(&best) && !s->collective->harm &&
		    attempt->result > s->collective->fault.result)
			s->collective->fault = *attempt;
	}
	if (is_cured)
		return use_more_p2p(s, best);
	return works(&best) ? best : plain;
}

static const char *explain(const struct search *s, const struct p2p_job_message *message)
{
	return p2p_format(s->run->arena, "%s. %s", message->cause, message->cure);
}

/* What the log says of a cause that no setting has cured. */
static const char *find_cure(const struct search *s, const struct p2p_attempt *best)
{
	const char *cure = NULL;

	if (works(best) && !p2p_environment_limits_p2p(&s->run->job_data, best->environment))
		return best->unused_paths && best->message ? explain(s, best->message) : NULL;
	EACH(attempt, s->collective->tried) {
		const struct p2p_job_message *message = attempt->message;

		if (works(attempt) || !message)
			continue;
		if (!message->assignment ||
		    p2p_strings_have(attempt->environment, message->assignment) ||
		    p2p_strings_have(s->collective->inherited, message->assignment))
			cure = explain(s, message);
	}
	return cure;
}

static void judge_speed(const struct search *s, struct p2p_attempt *best)
{
	uint64_t ceiling = UINT64_MAX;

	EACH(trial, s->run->trials)
		if (p2p_trial_is_among(trial, s->library->gpus))
			ceiling = MIN(ceiling, trial->ceiling ?: UINT64_MAX);

	/* A small all-reduce is all latency. */
	if (ceiling == UINT64_MAX || best->transport != P2P_VIA_P2P || !works(best) ||
	    p2p_run_size(s->run) < P2P_TEST_SIZE)
		return;

	uint64_t share = 100 * best->bus_mb_per_s / ceiling;
	if (share < P2P_SHARE_NORMAL_FOR_COLLECTIVES)
		best->detail =
			p2p_format(s->run->arena, "%u%% of a ceiling of %.1f GB/s is below normal",
				   (unsigned)share, (double)ceiling / 1000);
	if (share >= P2P_SHARE_SLOW_FOR_COLLECTIVES)
		return;
	best->result = P2P_RESULT_SLOW;
	if (!s->collective->harm)
		s->collective->fault = *best;
}

static struct p2p_collective collective_of(struct p2p_arena *arena,
					   const struct p2p_library *library)
{
	struct p2p_collective collective = {
		.gpus = library->gpus,
		.library = p2p_collective_library(library->vendor),
		.version = p2p_reply_text(&library->loaded, "version"),
		.path = p2p_reply_text(&library->loaded, "path"),
	};

	EACH(fact, library->loaded.facts)
		if (startswith(*fact, "inherited "))
			P2P_APPEND(arena, collective.inherited, startswith(*fact, "inherited "));
	return collective;
}

void p2p_collective_run(struct p2p_test_run *run, const struct p2p_library *library)
{
	struct p2p_collective *collective = &run->collective;
	struct search s = { run, library, collective, p2p_watch_start(run, library->gpus) };

	*collective = collective_of(run->arena, library);

	const struct p2p_group_test running =
		p2p_group_note_start(run, P2P_GROUP_COLLECTIVE, library->gpus);
	const struct p2p_attempt plain = attempt_with(&s, (struct p2p_strings){});
	if (plain.result != P2P_RESULT_SKIPPED) {
		collective->best = search(&s, plain);
		collective->is_searched = !s.is_over;
		collective->cure = find_cure(&s, &collective->best);
		collective->errors =
			p2p_watch_describe(&s.watch, MAX(plain.result, collective->fault.result));
		judge_speed(&s, &collective->best);
		p2p_collective_keep(run);
	}
	p2p_group_drop_note(run, &s.harm_note);
	p2p_group_drop_note(run, &running);
}
