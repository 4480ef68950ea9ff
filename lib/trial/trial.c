/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/trial.h"

/* Starting a transfer costs up to this, which must not make a small one look slow. */
#define START_TIME_US 50

static void read_rate(struct p2p_arena *arena, struct p2p_trial *trial, const char *text)
{
	char *way;
	uint64_t rate = strtoull(text, &way, 10);

	trial->mb_per_s = MAX(trial->mb_per_s, MAX(rate, 1));
	trial->least_mb_per_s = MIN(trial->least_mb_per_s ?: rate, rate);
	P2P_APPEND(arena, trial->rates,
		   p2p_format(arena, "%s %.1f", p2p_import(arena, p2p_text_trim(way)),
			      (double)rate / 1000));
}

void p2p_trial_read_line(struct p2p_arena *arena, struct p2p_trial *trial, const char *line)
{
	const char *rest;

	if ((rest = startswith(line, P2P_PROBE_PHASE))) {
		trial->phase = p2p_import(arena, rest);
		trial->moved_data |= startswith(rest, P2P_PHASE_MOVING) != NULL;
		trial->ran_kernels |= startswith(rest, P2P_PHASE_MOVING_BY_KERNEL) != NULL;
		trial->reached_flags |= streq(rest, P2P_PHASE_FLAGS);
	} else if ((rest = startswith(line, P2P_PROBE_RATE))) {
		read_rate(arena, trial, rest);
	} else if ((rest = startswith(line, P2P_PROBE_LATENCY))) {
		trial->latency_ns = strtoull(rest, NULL, 10);
	} else if ((rest = startswith(line, P2P_PROBE_FABRIC))) {
		trial->fabric = p2p_import(arena, rest);
	} else if ((rest = startswith(line, P2P_PROBE_METHOD))) {
		trial->method = (enum p2p_method)MAX(p2p_word_index(p2p_method_names, rest), 0);
	} else if ((rest = startswith(line, P2P_PROBE_DETAIL))) {
		trial->detail = p2p_import(arena, rest);
	} else if ((rest = startswith(line, P2P_PROBE_RESULT))) {
		int index = p2p_word_index(p2p_result_names, rest);

		trial->has_result = index >= 0;
		trial->result = (enum p2p_result)MAX(index, 0);
	} else if (line[0]) {
		p2p_text_escape(trial->stray_line, sizeof(trial->stray_line), line);
	}
}

static bool is_slow(const struct p2p_trial *trial, uint64_t size, uint64_t mb_per_s)
{
	if (!trial->ceiling || !trial->mb_per_s)
		return false;

	double took = (double)size / (double)MAX(mb_per_s, 1) - START_TIME_US;
	return took * (double)trial->ceiling * P2P_SHARE_SLOW / 100 > (double)size;
}

void p2p_trial_finish(const struct p2p_test_run *run, struct p2p_trial *trial)
{
	if (trial->fabric)
		trial->ceiling = 0;
	if (trial->result != P2P_RESULT_OK)
		trial->mb_per_s = trial->latency_ns = 0;
	if (is_slow(trial, run->size, trial->mb_per_s))
		trial->result = P2P_RESULT_SLOW;
	else if (is_slow(trial, run->size, trial->least_mb_per_s))
		trial->detail = p2p_format(
			run->arena, "one of these ways is slow, and so are jobs that use it%s%s",
			trial->detail[0] ? "; " : "", trial->detail);
}

const char *p2p_trial_describe(struct p2p_arena *arena, const struct p2p_trial *trial)
{
	struct p2p_strings parts = {};

	if (trial->mb_per_s)
		P2P_APPEND(arena, parts,
			   p2p_format(arena, "%s GB/s%s%s", p2p_join(arena, trial->rates, ", "),
				      trial->fabric ? " over " : "", trial->fabric ?: ""));
	if (trial->detail[0])
		P2P_APPEND(arena, parts, trial->detail);
	if (trial->errors)
		P2P_APPEND(arena, parts, p2p_format(arena, "meanwhile: %s", trial->errors));
	return p2p_join(arena, parts, "; ");
}
