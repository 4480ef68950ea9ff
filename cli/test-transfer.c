/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "test-transfer.h"

struct run {
	struct cli *cli;
	const struct helper_request *request;
	struct helper_answer answer;
	bool has_result;
	char phase[80];
	char last_words[200]; /* the last line that was not ours */
};

static void take_rate(struct run *run, const char *text)
{
	struct p2p_arena *arena = &run->cli->arena;
	char *way;
	uint64_t rate = strtoull(text, &way, 10);

	run->answer.mb_per_s = MAX(run->answer.mb_per_s, MAX(rate, 1));
	run->answer.least_mb_per_s = MIN(run->answer.least_mb_per_s ?: rate, rate);
	P2P_APPEND(arena, run->answer.rates,
		   p2p_format(arena, "%s %.1f", p2p_import(arena, p2p_text_trim(way)),
			      (double)rate / 1000));
}

static void take_line(const char *line, void *userdata)
{
	struct run *run = userdata;
	struct helper_answer *answer = &run->answer;
	struct p2p_arena *arena = &run->cli->arena;
	const char *rest;

	if ((rest = startswith(line, P2P_PROBE_PHASE))) {
		p2p_text_escape(run->phase, sizeof(run->phase), rest);
		if (startswith(rest, P2P_PHASE_MOVING))
			answer->moved_data = true;
		if (isatty(STDERR_FILENO))
			fprintf(stderr, "\r\x1b[K%s: %s", run->request->title, run->phase);
	} else if ((rest = startswith(line, P2P_PROBE_RATE))) {
		take_rate(run, rest);
	} else if ((rest = startswith(line, P2P_PROBE_LATENCY))) {
		answer->latency_ns = strtoull(rest, NULL, 10);
	} else if ((rest = startswith(line, P2P_PROBE_FABRIC))) {
		answer->fabric = p2p_import(arena, rest);
	} else if ((rest = startswith(line, P2P_PROBE_METHOD))) {
		answer->method = (enum p2p_method)MAX(p2p_word_index(p2p_method_names, rest), 0);
	} else if ((rest = startswith(line, P2P_PROBE_DETAIL))) {
		answer->detail = p2p_import(arena, rest);
	} else if ((rest = startswith(line, P2P_PROBE_RESULT))) {
		run->has_result = p2p_word_index(p2p_result_names, rest) >= 0;
		answer->result = (enum p2p_result)MAX(p2p_word_index(p2p_result_names, rest), 0);
	} else if (line[0]) {
		p2p_text_escape(run->last_words, sizeof(run->last_words), line);
	}
}

static const char *describe_exit(const struct run *run, struct helper_exit exit)
{
	struct p2p_arena *arena = &run->cli->arena;
	const char *how = p2p_format(arena, "exited with status %d", exit.status);

	if (exit.signal)
		how = p2p_format(arena, "crashed (%s)", strsignal(exit.signal));
	return p2p_format(arena, "the helper %s while %s%s%s", how, run->phase,
			  run->last_words[0] ? ": " : "", run->last_words);
}

/* For a helper that gave no result. */
static void judge_silence(struct run *run, struct helper_exit exit)
{
	struct helper_answer *answer = &run->answer;

	if (exit.timed_out) {
		answer->result = P2P_RESULT_HANG;
		answer->detail = p2p_format(&run->cli->arena, "no answer within %g s, while %s",
					    (double)run->request->timeout / SECOND, run->phase);
	} else if (exit.interrupted) {
		answer->result = P2P_RESULT_SKIPPED;
		answer->detail = "interrupted";
	} else {
		answer->result = P2P_RESULT_ERROR;
		answer->detail = describe_exit(run, exit);
	}
}

struct helper_answer run_transfer(struct cli *cli, const struct helper_request *request)
{
	struct run run = {
		cli, request, { .method = request->method, .detail = "" }, .phase = "starting"
	};
	const char *arguments[] = {
		p2p_format(&cli->arena, "%04x", request->vendor),
		request->from,
		request->to,
		p2p_method_names[request->method],
		p2p_format(&cli->arena, "%" PRIu64, request->size),
		request->force ? "force" : "gently",
		NULL,
	};
	const struct helper_call call = { arguments, request->timeout, take_line, &run };
	struct helper_exit exit;

	int r = helper_run(cli, &call, &exit);
	if (isatty(STDERR_FILENO))
		fputs("\r\x1b[K", stderr);
	if (r < 0)
		return (struct helper_answer){
			.detail = p2p_format(&cli->arena, "%s cannot be started: %s",
					     p2p_import(&cli->arena, cli->engine->data.probe),
					     strerror(-r)),
		};

	run.answer.interrupted = exit.interrupted;
	run.answer.survivor = exit.survivor;
	if (!run.has_result)
		judge_silence(&run, exit);
	return run.answer;
}
