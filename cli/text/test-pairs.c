/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/labels.h"
#include "text/terminal.h"
#include "text/test-pairs.h"

#define MOST_IN_MATRIX 16
#define MOST_NAMED 8

static unsigned share_of(const struct p2p_trial *trial)
{
	return (unsigned)(100 * p2p_trial_rate(trial) / trial->ceiling);
}

static bool is_normal(const struct p2p_trial *trial)
{
	bool direct = trial->pair && trial->pair->route == P2P_ROUTE_DIRECT;

	return p2p_trial_result(trial) == P2P_RESULT_OK &&
	       share_of(trial) >= (direct ? P2P_SHARE_NORMAL : P2P_SHARE_NORMAL_THROUGH_CPU);
}

static struct p2p_label bandwidth_cell(const struct p2p_trial *trial)
{
	double rate = (double)p2p_trial_rate(trial) / 1000;
	const char *mark = "";

	if (!p2p_trial_rate(trial))
		return p2p_label("%s", p2p_result_names[p2p_trial_result(trial)]);
	if (!trial->ceiling)
		return p2p_label("%.1f", rate);
	if (!is_normal(trial))
		mark = p2p_trial_result(trial) == P2P_RESULT_SLOW ? "!" : "~";
	return p2p_label("%.1f %u%%%s", rate, share_of(trial), mark);
}

static struct p2p_label latency_cell(const struct p2p_trial *trial)
{
	if (!trial->latency_ns || !p2p_trial_rate(trial))
		return p2p_label("-");
	return p2p_label("%.1f", (double)trial->latency_ns / 1000);
}

/* The trials are every ordered pair of the ends, row by row. */
static void print_matrix(struct p2p_trials trials, const char *title,
			 struct p2p_label (*cell)(const struct p2p_trial *))
{
	size_t others = 1;

	while (others * (others + 1) < trials.count)
		others++;

	printf("\n%s%s%s\n%-6s", dim(), title, plain(), "");
	for (size_t end = 0; end <= others; end++)
		printf(" %10s", p2p_end_label(trials.items[end * others].from));
	for (size_t row = 0; row <= others; row++) {
		const struct p2p_trial *trial = &trials.items[row * others];

		printf("\n%-6s", p2p_end_label(trial->from));
		for (size_t column = 0; column <= others; column++)
			printf(" %10s", column == row ? "." : cell(trial++).text);
	}
	putchar('\n');
}

static void print_legend(struct cli *cli, struct p2p_trials trials)
{
	uint64_t lowest = UINT64_MAX;
	bool all_normal = true, between_gpus = false, above_ceiling = false;

	EACH(trial, trials) {
		if (!trial->ceiling || !p2p_trial_rate(trial))
			continue;
		lowest = MIN(lowest, trial->ceiling);
		all_normal &= is_normal(trial);
		above_ceiling |= share_of(trial) > 100;
		between_gpus |= trial->from && trial->to;
	}
	putchar('\n');
	if (lowest == UINT64_MAX) {
		print_marked("", "No ceiling is known here, so speed is not judged.");
		return;
	}

	if (above_ceiling) {
		print_marked(
			"",
			"A speed above its ceiling did not go by the route that p2pd sees, so speed is not judged.");
		return;
	}

	print_marked(
		"",
		p2p_format(
			&cli->arena,
			"%s Packets take their part of the ceiling, so %u%% or more is normal within a switch, and %u%% through the CPU.",
			all_normal
				? "These speeds are normal."
				: p2p_format(
					  &cli->arena,
					  "~ is below normal, but usable. ! is slow: under %u%% in some way of moving data, or little faster both ways at once.",
					  P2P_SHARE_SLOW),
			P2P_SHARE_NORMAL, P2P_SHARE_NORMAL_THROUGH_CPU));
	if (between_gpus)
		print_marked(
			"",
			p2p_format(
				&cli->arena,
				"NCCL and RCCL report less than a plain copy: under a ceiling of %.1f GB/s, anything from %.1f GB/s is fine there.",
				(double)lowest / 1000,
				(double)lowest / 1000 * P2P_SHARE_NORMAL_FOR_COLLECTIVES / 100));
}

static const char *advice_on_clean_host(const struct p2p_trial *trial)
{
	if (!trial->from || !trial->to)
		return "The host looks clean. Reseat the card, try another slot or cable, and test again.";
	if (p2p_trial_result(trial) == P2P_RESULT_REFUSED)
		return "The host looks clean, so this is the driver's own decision. Check that it supports P2P on these cards.";
	if (p2p_trial_result(trial) == P2P_RESULT_SLOW)
		return "The host looks clean. Test each GPU alone to find a bad link, and make sure that nothing else uses the switch. After a test by root, 'p2pctl check' says what else to try.";
	return "The host looks clean. Test each GPU alone to find a bad link or card. After a test by root, 'p2pctl check' says what else to try; last come another driver version, and new firmware for the board and the switch. Until it passes, set NCCL_P2P_DISABLE=1, which also stops the use of NVLink and xGMI.";
}

static bool has_other_findings(const struct p2p_report *report)
{
	EACH(finding, report->findings)
		if (finding->severity > P2P_INFO && finding->check != P2P_CHECK_TEST)
			return true;
	return false;
}

/* NULL if the row needs none. */
static const char *advice_for(struct cli *cli, const struct p2p_trial *trial)
{
	const struct p2p_report_pair *pair = trial->pair;

	if (p2p_trial_result(trial) <= P2P_RESULT_OK)
		return trial->errors
			       ? "A few errors or replays do no harm. Many, or a link below its best, point to the riser, cable or slot at that hop."
			       : NULL;
	if (p2p_trial_result(trial) == P2P_RESULT_HANG && !p2p_trial_has_done_harm(trial))
		return "No data had moved yet, so the runtime may only be slow to start. Try a longer --timeout.";
	if (p2p_trial_failed_only_in(trial, P2P_WAY_COPY))
		return P2P_ADVICE_COPY_ENGINE;
	if (p2p_trial_failed_only_in(trial, P2P_WAY_IPC) && !trial->ways[P2P_WAY_IPC].moved_data)
		return P2P_ADVICE_IPC;
	if (pair && pair->verdict != P2P_VERDICT_GOOD && !pair->tested)
		return p2p_format(&cli->arena, "%s For the steps:\n  p2pctl explain %s %s",
				  pair->reason, device_label(&cli->report, pair->a),
				  device_label(&cli->report, pair->b));
	if (trial->errors)
		return "That is the likely cause. Reseat the card, riser or cable at that hop, and see 'sudo p2pctl check'.";
	if (has_other_findings(&cli->report))
		return "Something on the host needs attention, and may be the cause: see 'sudo p2pctl check'.";
	return advice_on_clean_host(trial);
}

/* NULL if the matrix says it all. */
static const char *remark_on(struct cli *cli, const struct p2p_trial *trial)
{
	const char *remarks = p2p_trial_remarks(&cli->arena, trial);
	bool has_lagging_way = false;

	for (enum p2p_way way = 0; way < P2P_WAYS; way++)
		has_lagging_way |= trial->ways[way].mb_per_s &&
				   trial->ways[way].mb_per_s < p2p_trial_rate(trial) / 2;
	if (p2p_trial_result(trial) != P2P_RESULT_OK || has_lagging_way || cli->verbose)
		return p2p_trial_describe(&cli->arena, trial);
	return remarks[0] ? remarks : NULL;
}

/* Rows with the same remark are named together, and advice is given once. */
static void print_remarks(struct cli *cli, struct p2p_trials trials)
{
	const char **remarks = p2p_alloc(&cli->arena, trials.count, sizeof(*remarks));
	struct p2p_arena *arena = &cli->arena;
	struct p2p_strings given = {};

	for (size_t i = 0; remarks && i < trials.count; i++)
		remarks[i] = remark_on(cli, &trials.items[i]);
	for (size_t i = 0; remarks && i < trials.count; i++) {
		const char *remark = remarks[i], *advice = advice_for(cli, &trials.items[i]);
		struct p2p_strings names = {};
		size_t more = 0;

		if (!remark)
			continue;
		for (size_t j = i; j < trials.count; j++) {
			if (!streq(remarks[j], remark))
				continue;
			remarks[j] = NULL;
			if (names.count == MOST_NAMED)
				more++;
			else
				P2P_APPEND(arena, names,
					   p2p_format(arena, "%s to %s",
						      p2p_end_label(trials.items[j].from),
						      p2p_end_label(trials.items[j].to)));
		}
		if (more)
			P2P_APPEND(arena, names, p2p_format(arena, "and %zu more", more));
		putchar('\n');
		print_marked(p2p_result_names[p2p_trial_result(&trials.items[i])],
			     p2p_format(arena, "%s: %s", p2p_join(arena, names, ", "), remark));
		if (advice && !p2p_strings_have(given, advice)) {
			print_marked("      ->", advice);
			P2P_APPEND(arena, given, advice);
		}
	}
}

void print_trials(struct cli *cli, struct p2p_trials trials)
{
	bool any_measured = false;

	EACH(trial, trials)
		any_measured |= p2p_trial_rate(trial) != 0;
	if (any_measured && trials.count <= (size_t)MOST_IN_MATRIX * (MOST_IN_MATRIX - 1)) {
		print_matrix(trials, "GB/s from row to column, and its share of the ceiling",
			     bandwidth_cell);
		print_matrix(trials, "Latency in microseconds", latency_cell);
		print_legend(cli, trials);
	}
	print_remarks(cli, trials);
}
