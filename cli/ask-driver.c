/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "ask-driver.h"
#include "client.h"
#include "source/nvml.h"
#include "trial/helper.h"

/* Without persistence mode, the driver first has to start each GPU. */
#define TIMEOUT_PER_GPU (2500 * MSEC)

struct reply {
	struct p2p_facts *facts;
	struct p2p_nvml_record record;
	size_t pairs;
};

static struct p2p_nvml_gpu *find_gpu(const struct reply *reply, const char *address)
{
	EACH(gpu, reply->record.gpus)
		if (streq(gpu->address, address))
			return gpu;
	return NULL;
}

static void take_gpu(struct reply *reply, const char **words)
{
	struct p2p_nvml_gpu *gpu = find_gpu(reply, words[0]);

	if (gpu && p2p_parse_count(words[1], INT64_MAX, &gpu->vram))
		gpu->drives_display = streq(words[2], "1");
}

static void take_pair(struct reply *reply, const char **words)
{
	struct p2p_nvml_gpu *a = find_gpu(reply, words[0]), *b = find_gpu(reply, words[1]);
	int status = p2p_word_index(p2p_nvml_status_names, words[2]);

	if (!a || !b || status <= P2P_NVML_UNKNOWN)
		return;
	P2P_APPEND(&reply->facts->arena, a->answers,
		   (struct p2p_nvml_answer){ b->address, status });
	P2P_APPEND(&reply->facts->arena, b->answers,
		   (struct p2p_nvml_answer){ a->address, status });
	reply->pairs++;
}

/* This is not stored: it changes with each job. */
static void take_use(struct reply *reply, const char *address)
{
	p2p_address number = 0;
	struct p2p_function *fn =
		p2p_address_parse(address, &number) ? p2p_facts_edit(reply->facts, number) : NULL;

	if (fn)
		fn->in_use = true;
}

static void take_fact(struct reply *reply, const char *fact)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *gpu = startswith(fact, "gpu "), *pair = startswith(fact, "pair ");
	struct p2p_strings words = p2p_split(&scratch, gpu ?: pair ?: "", ' ');

	if (startswith(fact, "in-use "))
		take_use(reply, startswith(fact, "in-use "));
	if (words.count != 3)
		return;
	if (gpu)
		take_gpu(reply, words.items);
	else
		take_pair(reply, words.items);
}

/* Returns whether the driver answered for any pair. */
static bool run_helper(struct cli *cli, struct reply *reply)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	AUTO(p2p_helper_freep) struct p2p_helper *helper = NULL;
	const struct p2p_helper_options options = {
		.path = cli->engine->data.probe,
		.timeout = reply->record.gpus.count * TIMEOUT_PER_GPU,
	};
	struct p2p_strings words = {};
	struct p2p_error err;

	if (p2p_helper_start(&scratch, &options, &helper, &err) < 0) {
		complain(EXIT_OK, "NVIDIA's driver was not asked: %s", err.text);
		return false;
	}
	P2P_APPEND(&scratch, words, "nvml");
	EACH(gpu, reply->record.gpus)
		P2P_APPEND(&scratch, words, gpu->address);
	p2p_helper_send(helper, 0, p2p_join(&scratch, words, " "));

	const struct p2p_reply answer = p2p_helper_await(helper);
	if (answer.result == P2P_RESULT_OK) {
		EACH(fact, answer.facts)
			take_fact(reply, *fact);
		return reply->pairs;
	}
	if (answer.result == P2P_RESULT_HANG)
		complain(EXIT_OK, "NVIDIA's driver did not answer within %g s",
			 (double)options.timeout / SECOND);
	else
		complain(EXIT_OK, "NVIDIA's driver did not answer: its library, NVML, crashed");
	p2p_nvml_doubt_links(cli->facts);
	return false;
}

static bool some_gpu_sleeps(const struct p2p_facts *facts)
{
	EACH(fn, facts->functions)
		if ((*fn)->asleep && streq((*fn)->driver, "nvidia"))
			return true;
	return false;
}

void ask_driver(struct cli *cli, bool may_wake)
{
	const struct p2p_root *root = &cli->engine->root;
	struct reply reply = { cli->facts, p2p_nvml_question(cli->facts) };
	struct p2p_error err;

	if (!reply.record.gpus.count || (!may_wake && some_gpu_sleeps(cli->facts)) ||
	    !run_helper(cli, &reply))
		return;
	p2p_nvml_assign(root, &reply.record, cli->facts);
	if (cli->dry_run)
		return;

	/* Others than root may not write there, which is no error. */
	int r = p2p_nvml_record_save(root, &reply.record, &err);
	if (r > 0)
		daemon_refresh(cli);
	else if (r < 0 && geteuid() == 0)
		complain(EXIT_OK, "the driver's answer cannot be kept for the daemon: %s",
			 err.text);
}
