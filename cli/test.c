/* SPDX-License-Identifier: GPL-2.0-or-later */

/* test: which transfers to make, whether each may be made, and keeping the results. */

#include <stdio.h>

#include "client.h"
#include "look.h"
#include "model/link.h"
#include "source/kfd.h"
#include "store/transfers.h"
#include "test-errors.h"
#include "text/labels.h"
#include "text/terminal.h"
#include "text/test-results.h"
#include "verbs.h"

#define DEFAULT_SIZE (128 * MIB) /* more than most GPUs' caches hold */
#define DEFAULT_TIMEOUT MINUTE
#define PAGE 4096

/* Starting a transfer costs up to this, which must not make a small one look slow. */
#define START_TIME_US 50

struct ends {
	const struct p2p_report_peer **items;
	size_t count;
};

struct session {
	struct cli *cli;
	struct trials trials;
	uint64_t size;
	bool keeps_results;
};

static bool has_end(struct ends ends, const struct p2p_report_peer *gpu)
{
	EACH(end, ends)
		if (*end == gpu)
			return true;
	return false;
}

static const struct p2p_report_peer *find_gpu(const struct p2p_report *report, const char *name)
{
	EACH(peer, report->peers)
		if (peer->class == P2P_CLASS_GPU && device_is_called(report, peer->address, name))
			return peer;
	return NULL;
}

static int choose_ends(struct cli *cli, struct ends *ret)
{
	struct p2p_strings labels = {};
	struct ends all = {}, named = {};

	EACH(peer, cli->report.peers)
		if (peer->class == P2P_CLASS_GPU) {
			P2P_APPEND(&cli->arena, labels, peer->label);
			if (!peer->vfio)
				P2P_APPEND(&cli->arena, all, peer);
		}
	EACH(name, cli->operands) {
		const struct p2p_report_peer *gpu = find_gpu(&cli->report, *name);

		if (!gpu)
			return complain(EXIT_USAGE, "'%s' is not a GPU; this machine has %s", *name,
					labels.count ? p2p_join(&cli->arena, labels, ", ")
						     : "none");
		if (!has_end(named, gpu))
			P2P_APPEND(&cli->arena, named, gpu);
	}

	*ret = named.count ? named : all;
	if (ret->count == 1)
		P2P_APPEND(&cli->arena, *ret, NULL);
	return EXIT_OK;
}

/* By what each link could do, so that one which has trained badly shows as slow. */
static uint64_t ceiling_to_host(const struct p2p_report *report, const char *address)
{
	uint64_t ceiling = 0;

	for (const struct p2p_report_hop *hop = p2p_report_find_hop(report, address); hop;
	     hop = p2p_report_find_hop(report, hop->parent)) {
		if (!hop->link)
			continue;
		if (hop->link->max_generation <= 0 || hop->link->max_width <= 0)
			return 0;

		uint64_t rate = p2p_link_mb_per_s((unsigned)hop->link->max_generation,
						  (unsigned)hop->link->max_width);
		ceiling = ceiling ? MIN(ceiling, rate) : rate;
	}
	return ceiling;
}

static struct trial plan_trial(const struct p2p_report *report, const struct p2p_report_peer *from,
			       const struct p2p_report_peer *to)
{
	struct trial trial = { from, to, .answer.detail = "" };

	if (!from || !to) {
		trial.ceiling = ceiling_to_host(report, end_address(from ?: to));
		return trial;
	}
	trial.pair = p2p_report_find_pair(report->pairs, from->address, to->address);
	if (trial.pair && trial.pair->transport == P2P_TRANSPORT_PCIE &&
	    trial.pair->ceiling_mb_per_s > 0)
		trial.ceiling = (uint64_t)trial.pair->ceiling_mb_per_s;
	return trial;
}

/* NULL if nothing that can be seen from here speaks against using the GPU. */
static const char *objection_to(struct cli *cli, const struct p2p_report_peer *gpu)
{
	p2p_address address = 0;

	if (!gpu)
		return NULL;
	if (gpu->vfio)
		return p2p_format(&cli->arena, "%s is bound to or reserved for VFIO", gpu->address);
	p2p_address_parse(gpu->address, &address);
	if (!cli->force && p2p_kfd_is_in_use(&cli->engine->root, address))
		return p2p_format(&cli->arena, P2P_GPU_IN_USE, gpu->address);
	return NULL;
}

static const char *obstacle_to(struct cli *cli, const struct trial *trial)
{
	if (trial->from && trial->to && peer_vendor(trial->from) != peer_vendor(trial->to))
		return "no runtime drives GPUs of two makers; name one to test it against the host";
	return objection_to(cli, trial->from) ?: objection_to(cli, trial->to);
}

static bool is_unsafe(const struct trial *trial)
{
	return !trial->answer.detail[0] && trial->pair &&
	       trial->pair->verdict == P2P_VERDICT_UNSAFE;
}

/* One question for all, before any transfer. */
static void ask_about_unsafe_pairs(struct session *s)
{
	size_t count = 0;

	EACH(trial, s->trials) {
		if (!is_unsafe(trial) || trial->from > trial->to)
			continue;
		fprintf(stderr, "%s and %s are unsafe: %s\n", trial->from->label, trial->to->label,
			trial->pair->reason);
		count++;
	}
	if (!count)
		return;
	fputs("A transfer between them may hang or crash this machine.\n", stderr);
	if (s->cli->force || confirm("Test them anyway?"))
		return;
	EACH(trial, s->trials)
		if (is_unsafe(trial))
			trial->answer.detail =
				"the pair's verdict is unsafe; --force tests it anyway";
}

static bool is_slow(const struct trial *trial, uint64_t size, uint64_t mb_per_s)
{
	if (!trial->ceiling || !trial->answer.mb_per_s)
		return false;

	double took = (double)size / (double)MAX(mb_per_s, 1) - START_TIME_US;
	return took * (double)trial->ceiling * SHARE_SLOW / 100 > (double)size;
}

static void run_trial(struct session *s, struct trial *trial)
{
	struct cli *cli = s->cli;
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct error_watch watch = error_watch_start(cli, &scratch, trial);
	const struct helper_request request = {
		.from = end_address(trial->from),
		.to = end_address(trial->to),
		.vendor = peer_vendor(trial->from ?: trial->to),
		.method = cli->method,
		.size = s->size,
		.timeout = cli->has_timeout ? cli->timeout : DEFAULT_TIMEOUT,
		.force = cli->force,
		.title = p2p_format(&scratch, "[%zu/%zu] %s to %s",
				    (size_t)(trial - s->trials.items) + 1, s->trials.count,
				    end_label(trial->from), end_label(trial->to)),
	};

	trial->answer = run_transfer(cli, &request);
	if (trial->answer.fabric)
		trial->ceiling = 0;
	if (trial->answer.result != P2P_RESULT_OK)
		trial->answer.mb_per_s = trial->answer.latency_ns = 0;
	if (is_slow(trial, s->size, trial->answer.mb_per_s))
		trial->answer.result = P2P_RESULT_SLOW;
	else if (is_slow(trial, s->size, trial->answer.least_mb_per_s))
		trial->answer.detail = p2p_format(
			&cli->arena, "one of these ways is slow, and so are jobs that use it%s%s",
			trial->answer.detail[0] ? "; " : "", trial->answer.detail);
	if (trial->answer.result != P2P_RESULT_SKIPPED)
		trial->errors = error_watch_finish(cli, &watch, trial);
}

/* Only a test that is at least as searching, and in which data arrives, outweighs a failure. */
static bool outweighs(const struct p2p_transfer *new, const struct p2p_transfer *old)
{
	if (old->result < P2P_RESULT_ERROR || new->result >= old->result)
		return true;
	return new->result <= P2P_RESULT_SLOW &&new->bytes >= MIN(old->bytes, DEFAULT_SIZE) &&
	       (new->method == P2P_METHOD_ALL || new->method == old->method);
}

static bool hides_failure(const struct p2p_facts *facts, const struct p2p_transfer *new)
{
	EACH(old, facts->transfers)
		if (streq(old->from, new->from) && streq(old->to, new->to) &&
		    streq(old->conditions, new->conditions))
			return !outweighs(new, old);
	return false;
}

/* At once, since the next pair may crash the machine or the user may give up on it. */
static void keep_result(struct session *s, struct trial *trial)
{
	struct cli *cli = s->cli;
	const struct p2p_inspection *in = &cli->diagnosis.inspection;
	const struct p2p_device *from = p2p_snapshot_find_label(in->snap, end_address(trial->from));
	const struct p2p_device *to = p2p_snapshot_find_label(in->snap, end_address(trial->to));
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_transfer transfer = {
		.from = end_address(trial->from),
		.to = end_address(trial->to),
		.result = trial->answer.result,
		.method = trial->answer.method,
		.mb_per_s = trial->answer.mb_per_s,
		.bytes = s->size,
		.boot_id = in->host->boot_id,
		.detail = trial_detail(cli, trial),
		.conditions = p2p_transfer_conditions(&scratch, in->hardware, in->snap, from ?: to,
						      from ? to : NULL),
	};

	/* A runtime that is slow to start says nothing about the path. */
	if (transfer.result == P2P_RESULT_HANG && !trial->answer.moved_data)
		transfer.result = P2P_RESULT_ERROR;
	if (hides_failure(cli->facts, &transfer)) {
		if (transfer.result == P2P_RESULT_OK)
			trial->answer.detail =
				"an earlier failure still stands; to clear it, test without --size and --method";
		return;
	}

	struct p2p_error err;
	if (p2p_transfer_save(&cli->engine->root, &transfer, &err) < 0) {
		complain(EXIT_OK, "the results cannot be kept: %s", err.text);
		s->keeps_results = false;
	} else if (transfer.result >= P2P_RESULT_ERROR) {
		daemon_refresh(cli);
	}
}

/* Returns whether it got through them all. */
static bool run_trials(struct session *s)
{
	const char *stopped = NULL;

	helper_defer_interrupts();
	EACH(trial, s->trials) {
		if (trial->answer.detail[0])
			continue;
		if (stopped) {
			trial->answer.detail = stopped;
			continue;
		}

		run_trial(s, trial);
		if (s->keeps_results && trial->answer.result != P2P_RESULT_SKIPPED)
			keep_result(s, trial);
		if (trial->answer.interrupted)
			stopped = "interrupted";
		if (trial->answer.survivor) {
			stopped = "an earlier test could not be ended";
			trial->answer.detail = p2p_format(
				&s->cli->arena,
				"%s; process %d cannot be killed, so the GPUs need a reset or the machine a reboot",
				trial->answer.detail, trial->answer.survivor);
		}
	}
	return !stopped;
}

static bool may_keep_results(const struct p2p_root *root)
{
	return root->path[0] ? access(root->path, W_OK) == 0 : geteuid() == 0;
}

int verb_test(struct cli *cli)
{
	struct session s = {
		.cli = cli,
		.size = ((cli->size ?: DEFAULT_SIZE) + PAGE - 1) / PAGE * PAGE,
		.keeps_results = may_keep_results(&cli->engine->root),
	};
	struct ends ends = {};

	if (cli->has_timeout && cli->timeout < SECOND)
		return complain(EXIT_USAGE, "--timeout: no GPU runtime starts in less than 1s");

	/* A result is kept with the facts that it rests on, which a report does not have. */
	int status = s.keeps_results ? look(cli) : obtain_report(cli);
	if (status)
		return status;
	status = choose_ends(cli, &ends);
	if (status)
		return status;

	EACH(from, ends)
		EACH(to, ends)
			if (from != to)
				P2P_APPEND(&cli->arena, s.trials,
					   plan_trial(&cli->report, *from, *to));
	/* All before the first transfer, as KFD lists our own helper for a while after its end. */
	EACH(trial, s.trials)
		trial->answer.detail = obstacle_to(cli, trial) ?: "";
	if (cli->arena.failed)
		return EXIT_UNKNOWN;
	ask_about_unsafe_pairs(&s);

	bool is_complete = run_trials(&s);
	status = print_trials(cli, s.trials, is_complete);
	if (s.keeps_results)
		daemon_refresh(cli);
	return status;
}
