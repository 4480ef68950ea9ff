/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "trial/channel.h"
#include "trial/helper.h"

/* For what p2pctl does between two commands, such as storing a result. */
#define PATIENCE_MARGIN (15 * SECOND)

/* An engine may have to set up a container's storage first. */
#define TIME_TO_START MINUTE

struct worker {
	bool is_running, is_awaited;
	struct p2p_reply reply;
	const char *phase;
	char stray_line[200]; /* the last that a library printed */
};

struct p2p_helper {
	struct p2p_arena *arena;
	uint64_t timeout;
	struct p2p_channel *channel;
	struct p2p_helper_listener listener;
	struct p2p_strings setup;
	const char *version;
	const char *cut_short;

	struct worker workers[P2P_MOST_WORKERS];
	size_t awaited;
	const struct worker *decider; /* the first that has failed, or else the last to answer */
	bool must_stop, is_stopping;
	uint64_t survivor;
};

static bool has_failed(const struct worker *worker)
{
	return worker && worker->reply.result != P2P_RESULT_OK;
}

static void settle(struct p2p_helper *helper, struct worker *worker, enum p2p_result result,
		   const char *detail)
{
	worker->reply.result = result;
	worker->reply.detail = detail;
	worker->is_awaited = false;
	helper->awaited--;
	if (!has_failed(helper->decider))
		helper->decider = worker;
}

static void take_result(struct p2p_helper *helper, struct worker *worker, const char *text)
{
	int length = (int)strcspn(text, " ");
	int result = p2p_word_index(p2p_result_names, p2p_label("%.*s", length, text).text);

	settle(helper, worker, result < 0 ? P2P_RESULT_ERROR : (enum p2p_result)result,
	       p2p_import(helper->arena, text + length + (text[length] == ' ')));
}

static void take_log(struct p2p_helper *helper, struct worker *worker, const char *line)
{
	p2p_text_escape(worker->stray_line, sizeof(worker->stray_line), line);
	if (helper->listener.on_log)
		helper->listener.on_log(line, helper->listener.userdata);
}

static void take_phase(struct p2p_helper *helper, struct worker *worker, const char *phase)
{
	worker->phase = p2p_import(helper->arena, phase);
	worker->reply.moved_data |= startswith(phase, P2P_PHASE_MOVING) != NULL;
	if (helper->listener.on_phase)
		helper->listener.on_phase(worker->phase, helper->listener.userdata);
}

static void take_worker_line(struct p2p_helper *helper, struct worker *worker, const char *line)
{
	const char *rest;

	if (!worker->is_awaited) {
		take_log(helper, worker, line);
		return;
	}
	if ((rest = startswith(line, P2P_PROBE_PHASE))) {
		take_phase(helper, worker, rest);
	} else if ((rest = startswith(line, P2P_PROBE_FACT))) {
		P2P_APPEND(helper->arena, worker->reply.facts, p2p_import(helper->arena, rest));
	} else if ((rest = startswith(line, P2P_PROBE_RESULT))) {
		take_result(helper, worker, rest);
	} else if ((rest = startswith(line, P2P_PROBE_FATAL))) {
		take_result(helper, worker, rest);
		helper->must_stop = true;
	} else {
		take_log(helper, worker, line);
	}
}

static void take_end(struct p2p_helper *helper, const char *text)
{
	char *at;
	uint64_t number = strtoull(text, &at, 10);
	long status = strtol(at, &at, 10), signal = strtol(at, NULL, 10);

	if (number >= P2P_MOST_WORKERS)
		return;

	struct worker *worker = &helper->workers[number];
	worker->is_running = false;
	if (!worker->is_awaited || helper->is_stopping)
		return;

	const char *how = signal ? p2p_format(helper->arena, "crashed (%s)", strsignal((int)signal))
				 : p2p_format(helper->arena, "exited with status %ld", status);
	helper->must_stop = true;
	settle(helper, worker, P2P_RESULT_ERROR,
	       p2p_format(helper->arena, "the helper %s while %s%s%s", how, worker->phase,
			  worker->stray_line[0] ? ": " : "", worker->stray_line));
}

static void take_line(char *line, void *userdata)
{
	struct p2p_helper *helper = userdata;
	const char *rest;
	char *text;
	uint64_t number = strtoull(line, &text, 10);

	if (helper->version && text > line && *text == ' ' && number < P2P_MOST_WORKERS) {
		take_worker_line(helper, &helper->workers[number], text + 1);
	} else if ((rest = startswith(line, P2P_PROBE_READY))) {
		helper->version = p2p_import(helper->arena, rest);
	} else if ((rest = startswith(line, P2P_PROBE_ENDED))) {
		take_end(helper, rest);
	} else if ((rest = startswith(line, P2P_PROBE_STOPPED))) {
		helper->survivor = strtoull(rest, NULL, 10);
		helper->is_stopping = false;
	}
}

static const char *with_complaint(const struct p2p_helper *helper, const char *text)
{
	const char *complaint = p2p_channel_complaint(helper->channel);

	return p2p_format(helper->arena, "%s%s%s", text, complaint[0] ? ": " : "", complaint);
}

/* Takes lines until the condition holds. Returns 0, or as p2p_channel_run() does. */
static int run_until(struct p2p_helper *helper, bool (*is_done)(const struct p2p_helper *helper),
		     uint64_t timeout)
{
	int r = 0;

	p2p_channel_set_timeout(helper->channel, timeout);
	while (r == 0 && !is_done(helper))
		r = p2p_channel_run(helper->channel);
	if (r == -EINTR)
		helper->cut_short = helper->cut_short ?: "interrupted";
	else if (r < 0 && r != -ETIMEDOUT)
		helper->cut_short =
			helper->cut_short ?: with_complaint(helper, "the helper has gone");
	return r;
}

static bool is_ready(const struct p2p_helper *helper)
{
	return helper->version;
}

static bool has_stopped(const struct p2p_helper *helper)
{
	return !helper->is_stopping;
}

static bool is_decided(const struct p2p_helper *helper)
{
	return !helper->awaited || has_failed(helper->decider);
}

static void stop_workers(struct p2p_helper *helper)
{
	bool has_workers = false;

	for (size_t i = 0; i < P2P_MOST_WORKERS; i++)
		has_workers |= helper->workers[i].is_running;
	helper->is_stopping = has_workers || helper->must_stop;
	if (helper->is_stopping)
		p2p_channel_send(helper->channel, P2P_PROBE_STOP);
	if (run_until(helper, has_stopped, 2 * P2P_TIME_TO_DIE) == -ETIMEDOUT)
		helper->cut_short = "the helper no longer answers";
	if (helper->survivor)
		helper->cut_short = p2p_format(
			helper->arena,
			"process %" PRIu64
			" cannot be killed, so the GPUs need a reset or the machine a reboot",
			helper->survivor);

	for (size_t i = 0; i < P2P_MOST_WORKERS; i++)
		helper->workers[i].is_running = helper->workers[i].is_awaited = false;
	helper->awaited = 0;
	helper->must_stop = false;
}

static struct p2p_strings command_for(struct p2p_arena *arena,
				      const struct p2p_helper_options *options)
{
	uint64_t patience = MIN(options->timeout, UINT64_MAX - PATIENCE_MARGIN) + PATIENCE_MARGIN;
	struct p2p_strings argv = {};
	struct stat root = {};

	stat("/", &root);
	EACH(word, options->wrapper)
		P2P_APPEND(arena, argv, *word);
	P2P_APPEND(arena, argv, options->path);
	P2P_APPEND(arena, argv, p2p_format(arena, "%" PRIu64, patience));
	P2P_APPEND(arena, argv, p2p_format(arena, "%" PRIu64, options->size));
	P2P_APPEND(arena, argv,
		   p2p_format(arena, "%jx:%jx", (uintmax_t)root.st_dev, (uintmax_t)root.st_ino));
	if (options->library)
		P2P_APPEND(arena, argv, options->library);
	return argv;
}

int p2p_helper_start(struct p2p_arena *arena, const struct p2p_helper_options *options,
		     struct p2p_helper **ret, struct p2p_error *err)
{
	AUTO(p2p_helper_freep) struct p2p_helper *helper = calloc(1, sizeof(*helper));
	const struct p2p_strings argv = command_for(arena, options);

	if (!helper || arena->failed || !argv.items)
		return p2p_fail_memory(err);
	helper->arena = arena;
	helper->timeout = options->timeout;

	int r = p2p_channel_open(argv, take_line, helper, &helper->channel);
	if (r < 0)
		return p2p_fail(err, r, "%s cannot be started: %s", argv.items[0], strerror(-r));

	r = run_until(helper, is_ready, MAX(options->timeout, TIME_TO_START));
	if (r == -EINTR)
		return p2p_fail(err, r, "interrupted");
	if (r < 0)
		return p2p_fail(
			err, r, "%s",
			with_complaint(helper, p2p_format(arena, "%s did not start the helper, %s",
							  argv.items[0], options->path)));
	if (!streq(helper->version, VERSION_STRING))
		return p2p_fail(err, -EPROTO, "%s is of p2pd %s, and this is " VERSION_STRING,
				options->path, helper->version);

	/* With no worker yet, this only shows that it hears us. */
	helper->is_stopping = true;
	p2p_channel_send(helper->channel, P2P_PROBE_STOP);
	r = run_until(helper, has_stopped, MAX(options->timeout, 2 * P2P_TIME_TO_DIE));
	if (r == -EINTR)
		return p2p_fail(err, r, "interrupted");
	if (r < 0)
		return p2p_fail(
			err, -EPIPE,
			"the helper's standard input does not reach it; podman and docker need -i");
	*ret = STEAL(helper);
	return 0;
}

void p2p_helper_free(struct p2p_helper *helper)
{
	if (!helper)
		return;
	helper->listener = (struct p2p_helper_listener){};
	if (helper->channel)
		p2p_channel_send(helper->channel, P2P_PROBE_QUIT);
	p2p_channel_close(helper->channel,
			  helper->survivor || !helper->version ? 0 : 2 * P2P_TIME_TO_DIE);
	free(helper);
}

void p2p_helper_listen(struct p2p_helper *helper, struct p2p_helper_listener listener)
{
	helper->listener = listener;
}

void p2p_helper_end_workers(struct p2p_helper *helper)
{
	if (!helper->cut_short)
		stop_workers(helper);
}

void p2p_helper_reset(struct p2p_helper *helper, struct p2p_strings setup)
{
	p2p_helper_end_workers(helper);
	helper->setup = setup;
}

static void send_line(struct p2p_helper *helper, size_t worker, const char *command)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};

	p2p_channel_send(helper->channel, p2p_format(&scratch, "%zu %s", worker, command));
}

void p2p_helper_send(struct p2p_helper *helper, size_t number, const char *command)
{
	struct worker *worker = &helper->workers[number];

	if (helper->cut_short)
		return;
	if (!worker->is_running)
		EACH(line, helper->setup)
			send_line(helper, number, *line);
	send_line(helper, number, command);
	*worker = (struct worker){ .is_running = true, .is_awaited = true, .phase = "starting" };
	helper->awaited++;
}

/* Blames the first worker that has not answered. */
static void time_out(struct p2p_helper *helper)
{
	struct worker *worker = helper->workers;

	while (!worker->is_awaited)
		worker++;
	helper->must_stop = true;
	settle(helper, worker, P2P_RESULT_HANG,
	       p2p_format(helper->arena, "no answer within %g s, while %s",
			  (double)helper->timeout / SECOND, worker->phase));
}

struct p2p_reply p2p_helper_await(struct p2p_helper *helper)
{
	struct p2p_reply reply = {};

	if (helper->cut_short)
		return (struct p2p_reply){ .detail = helper->cut_short };
	helper->decider = NULL;
	if (run_until(helper, is_decided, helper->timeout) == -ETIMEDOUT && !is_decided(helper))
		time_out(helper);
	if (helper->decider && is_decided(helper))
		reply = helper->decider->reply;
	else
		reply.detail = helper->cut_short ?: "";
	if (helper->must_stop || helper->awaited)
		stop_workers(helper);
	return reply;
}

const struct p2p_reply *p2p_helper_reply_of(const struct p2p_helper *helper, size_t number)
{
	return &helper->workers[number].reply;
}

const char *p2p_helper_cut_short(const struct p2p_helper *helper)
{
	return helper->cut_short;
}

const char *p2p_reply_text(const struct p2p_reply *reply, const char *name)
{
	EACH(fact, reply->facts) {
		const char *rest = startswith(*fact, name);

		if (rest && *rest == ' ')
			return rest + 1;
	}
	return NULL;
}

uint64_t p2p_reply_number(const struct p2p_reply *reply, const char *name)
{
	return strtoull(p2p_reply_text(reply, name) ?: "", NULL, 10);
}
