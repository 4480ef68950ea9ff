/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "import/nccl-line.h"
#include "trial/all-reduce.h"

enum stage {
	STAGE_OPEN,
	STAGE_JOIN,
	STAGE_REDUCE,
};

struct job {
	struct p2p_test_run *run;
	struct p2p_gpus gpus; /* by rank */
	struct p2p_attempt attempt;
	enum stage stage;
	size_t connections, p2p_connections;
	const char *warning; /* the library's first that is not routine */
	LIST(const struct p2p_job_message *) messages;
};

enum p2p_job_symptom p2p_attempt_symptom(const struct p2p_attempt *attempt)
{
	if (attempt->result == P2P_RESULT_CORRUPT)
		return P2P_SYMPTOM_CORRUPT;
	if (attempt->result == P2P_RESULT_HANG)
		return P2P_SYMPTOM_HANG;
	return attempt->result == P2P_RESULT_OK ? P2P_SYMPTOM_UNUSED : P2P_SYMPTOM_ERROR;
}

/* By this run's transfers or else by the verdict. An unsafe pair is here only by consent. */
static bool is_sound(const struct p2p_test_run *run, const struct p2p_trial *trial)
{
	if (!trial || !trial->pair)
		return false;
	if (run->method == P2P_METHOD_COLLECTIVE)
		return trial->pair->verdict == P2P_VERDICT_GOOD ||
		       trial->pair->verdict == P2P_VERDICT_UNSAFE;
	return p2p_trial_result(trial) == P2P_RESULT_OK;
}

static void take_connection(struct job *job, const struct p2p_job_connection *connection)
{
	const struct p2p_gpus gpus = job->gpus;

	job->attempt.transport =
		p2p_job_transport_add(job->attempt.transport, connection->transport);
	job->connections++;
	job->p2p_connections += connection->transport == P2P_VIA_P2P;
	job->attempt.p2p_percent = 100 * job->p2p_connections / job->connections;
	if (connection->transport == P2P_VIA_P2P || connection->from.rank >= gpus.count ||
	    connection->to.rank >= gpus.count)
		return;
	job->attempt.unused_paths += is_sound(
		job->run, p2p_trials_find(job->run->trials, gpus.items[connection->from.rank],
					  gpus.items[connection->to.rank]));
}

static void take_message(struct job *job, const struct p2p_job_message *message)
{
	EACH(seen, job->messages)
		if (*seen == message)
			return;
	P2P_APPEND(job->run->arena, job->messages, message);
}

static void on_log(const char *line, void *userdata)
{
	struct job *job = userdata;
	const struct p2p_job_message *message = p2p_job_message_in(&job->run->job_data, line);
	struct p2p_job_connection connection;
	struct p2p_words words;

	p2p_words_split(&words, line);
	if (p2p_job_log_connection(&words, p2p_words_find(&words, "via"), &connection))
		take_connection(job, &connection);
	if (message)
		take_message(job, message);
	if (!job->warning && !p2p_job_message_is_routine(message))
		job->warning = p2p_import(job->run->arena, p2p_job_log_warning(line));
}

static void on_phase(const char *phase, void *userdata)
{
	p2p_run_show_phase(phase, ((struct job *)userdata)->run);
}

static struct p2p_reply run_ranks(struct job *job)
{
	struct p2p_test_run *run = job->run;
	struct p2p_arena *arena = run->arena;
	size_t count = job->gpus.count;

	for (size_t rank = 0; rank < count; rank++)
		p2p_helper_send(run->helper, rank,
				p2p_format(arena, "open %s", job->gpus.items[rank]->address));

	struct p2p_reply reply = p2p_run_await(run);
	if (reply.result != P2P_RESULT_OK)
		return reply;

	job->stage = STAGE_JOIN;
	reply = p2p_run_command(run, 0, "make-id");
	if (reply.result != P2P_RESULT_OK)
		return reply;
	for (size_t rank = 0; rank < count; rank++)
		p2p_helper_send(run->helper, rank,
				p2p_format(arena, "join %s %zu %zu %s",
					   job->gpus.items[rank]->address, rank, count,
					   p2p_reply_text(&reply, "handle") ?: ""));
	reply = p2p_run_await(run);
	if (reply.result != P2P_RESULT_OK)
		return reply;

	job->stage = STAGE_REDUCE;
	const char *command = p2p_format(arena, "all-reduce %" PRIx64, p2p_clock(CLOCK_REALTIME));
	for (size_t rank = 0; rank < count; rank++)
		p2p_helper_send(run->helper, rank, command);
	return p2p_run_await(run);
}

/* As nccl-tests has it: from the ranks' mean time, times what a ring moves over each link. */
static uint64_t bus_bandwidth(const struct job *job)
{
	double count = (double)job->gpus.count, time = 0;

	for (size_t rank = 0; rank < job->gpus.count; rank++) {
		uint64_t rate =
			p2p_reply_number(p2p_helper_reply_of(job->run->helper, rank), "rate");

		time += 1 / (double)MAX(rate, 1) / count;
	}
	return (uint64_t)(2 * (count - 1) / count / time + 0.5);
}

struct p2p_attempt p2p_all_reduce(struct p2p_test_run *run, const struct p2p_library *library,
				  struct p2p_strings environment, struct p2p_watch *watch)
{
	struct job job = { run, library->gpus, .attempt.environment = environment };
	struct p2p_attempt *attempt = &job.attempt;

	p2p_library_restart(run, library, environment);
	p2p_helper_listen(run->helper, (struct p2p_helper_listener){ on_phase, on_log, &job });

	const struct p2p_reply reply = run_ranks(&job);
	for (size_t rank = 0; job.stage == STAGE_REDUCE && rank < job.gpus.count; rank++)
		p2p_watch_take(watch, p2p_helper_reply_of(run->helper, rank), false);
	if (reply.result == P2P_RESULT_OK)
		attempt->bus_mb_per_s = bus_bandwidth(&job);

	/* Ending the ranks brings the last of their logs. */
	p2p_helper_end_workers(run->helper);
	p2p_helper_listen(run->helper,
			  (struct p2p_helper_listener){ p2p_run_show_phase, NULL, run });

	attempt->result = job.stage == STAGE_OPEN ? P2P_RESULT_SKIPPED : reply.result;
	attempt->detail = reply.detail;
	attempt->moved_data = reply.moved_data;
	attempt->progress = 2 * job.stage + (reply.result != P2P_RESULT_ERROR);
	if (reply.result == P2P_RESULT_ERROR && job.warning)
		attempt->detail =
			p2p_format(run->arena, "%s; its log says: %s", reply.detail, job.warning);
	EACH(message, job.messages)
		if (!attempt->message && (*message)->symptoms & 1U << p2p_attempt_symptom(attempt))
			attempt->message = *message;
	return *attempt;
}
