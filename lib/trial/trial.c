/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/trial.h"

/* Starting a transfer costs up to this, which must not make a small one look slow. */
#define START_TIME_US 50

const char *p2p_way_title(enum p2p_way way)
{
	static const char *const titles[P2P_WAYS] = {
		"kernel writes", "kernel reads",      "flags",
		"copy engine",   "both ways at once", "two processes",
	};

	return titles[way];
}

bool p2p_rate_is_below(uint64_t mb_per_s, uint64_t size, uint64_t reference, unsigned share)
{
	if (!reference || !mb_per_s)
		return false;

	double took = (double)size / (double)mb_per_s - START_TIME_US;
	return took * (double)reference * share / 100 > (double)size;
}

struct p2p_trial *p2p_trials_find(struct p2p_trials trials, const struct p2p_report_peer *from,
				  const struct p2p_report_peer *to)
{
	EACH(trial, trials)
		if (trial->from == from && trial->to == to)
			return trial;
	return NULL;
}

enum p2p_way p2p_trial_worst_way(const struct p2p_trial *trial)
{
	enum p2p_way worst = 0;

	for (enum p2p_way way = 0; way < P2P_WAYS; way++)
		if (trial->ways[way].result > trial->ways[worst].result)
			worst = way;
	return worst;
}

/* A run that was cut short proves nothing by the ways that it had passed. */
enum p2p_result p2p_trial_result(const struct p2p_trial *trial)
{
	enum p2p_result worst = trial->ways[p2p_trial_worst_way(trial)].result;

	return trial->obstacle && worst == P2P_RESULT_OK ? P2P_RESULT_SKIPPED : worst;
}

bool p2p_trial_failed_only_in(const struct p2p_trial *trial, enum p2p_way way)
{
	for (enum p2p_way other = 0; other < P2P_WAYS; other++)
		if ((trial->ways[other].result > P2P_RESULT_OK) != (other == way))
			return false;
	return trial->ways[P2P_WAY_WRITE].result == P2P_RESULT_OK;
}

bool p2p_trial_writes_intact(const struct p2p_trial *trial)
{
	return trial && p2p_result_is_intact(p2p_trial_result(trial)) &&
	       p2p_result_is_intact(trial->ways[P2P_WAY_WRITE].result);
}

bool p2p_trial_has_done_harm(const struct p2p_trial *trial)
{
	for (enum p2p_way way = 0; way < P2P_WAYS; way++)
		if (trial->ways[way].result >= P2P_RESULT_HANG && trial->ways[way].moved_data)
			return true;
	return false;
}

uint64_t p2p_trial_rate(const struct p2p_trial *trial)
{
	uint64_t fastest = 0, slowest = UINT64_MAX;

	if (!p2p_result_is_intact(p2p_trial_result(trial)))
		return 0;
	for (enum p2p_way way = 0; way < P2P_WAYS; way++) {
		uint64_t rate = trial->ways[way].mb_per_s / (way == P2P_WAY_BOTH ? 2 : 1);

		if (trial->ways[way].result == P2P_RESULT_SLOW)
			slowest = MIN(slowest, MAX(rate, 1));
		else if (way != P2P_WAY_BOTH)
			fastest = MAX(fastest, rate);
	}
	return slowest == UINT64_MAX ? fastest : slowest;
}

static const char *describe_rates(struct p2p_arena *arena, const struct p2p_trial *trial)
{
	struct p2p_strings rates = {};

	for (enum p2p_way way = 0; way < P2P_WAYS; way++)
		if (trial->ways[way].mb_per_s)
			P2P_APPEND(arena, rates,
				   p2p_format(arena, "%s %.1f", p2p_way_title(way),
					      (double)trial->ways[way].mb_per_s / 1000));
	if (!rates.count)
		return NULL;
	return p2p_format(arena, "%s GB/s%s%s", p2p_join(arena, rates, ", "),
			  trial->fabric ? " over " : "", trial->fabric ?: "");
}

/* Names all ways with the worst result, and gives the detail of the first. */
static const char *describe_worst(struct p2p_arena *arena, const struct p2p_trial *trial)
{
	const struct p2p_way_result *worst = &trial->ways[p2p_trial_worst_way(trial)];
	struct p2p_strings titles = {};

	if (worst->result == P2P_RESULT_REFUSED || (!worst->moved_data && worst == trial->ways))
		return worst->detail;
	for (enum p2p_way way = 0; way < P2P_WAYS; way++)
		if (trial->ways[way].result == worst->result)
			P2P_APPEND(arena, titles, p2p_way_title(way));
	return p2p_format(arena, "%s: %s", p2p_join(arena, titles, ", "), worst->detail);
}

static void add_part(struct p2p_arena *arena, struct p2p_strings *parts, const char *text)
{
	if (text && text[0] && !p2p_strings_have(*parts, text))
		P2P_APPEND(arena, *parts, text);
}

static const char *describe(struct p2p_arena *arena, const struct p2p_trial *trial, bool with_rates)
{
	enum p2p_result result = p2p_trial_result(trial);
	const char *rates = with_rates && result ? describe_rates(arena, trial) : NULL;
	struct p2p_strings parts = {};

	if (result > P2P_RESULT_OK)
		add_part(arena, &parts, describe_worst(arena, trial));
	if (rates && result > P2P_RESULT_SLOW)
		rates = p2p_format(arena, "these passed: %s", rates);
	add_part(arena, &parts, rates);
	add_part(arena, &parts, trial->obstacle);
	for (enum p2p_way way = 0; way < P2P_WAYS && result <= P2P_RESULT_SLOW; way++)
		if (trial->ways[way].result <= P2P_RESULT_OK)
			add_part(arena, &parts, trial->ways[way].detail);
	add_part(arena, &parts, trial->remark);
	if (trial->errors)
		add_part(arena, &parts, p2p_format(arena, "meanwhile: %s", trial->errors));
	return p2p_join(arena, parts, "; ");
}

const char *p2p_trial_remarks(struct p2p_arena *arena, const struct p2p_trial *trial)
{
	return describe(arena, trial, false);
}

const char *p2p_trial_describe(struct p2p_arena *arena, const struct p2p_trial *trial)
{
	return describe(arena, trial, true);
}
